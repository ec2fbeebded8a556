/* The blocks that one stream has freed, kept for reuse on that stream. These are the lane
 * operations of tarn_pool_ops. */
#ifndef TARN_POOLS_DISJOINT_LANE_H
#define TARN_POOLS_DISJOINT_LANE_H

#include "pools/disjoint/state.h"

void *disjoint_lane_create(void *state);
void disjoint_lane_destroy(void *handle);
void *disjoint_lane_alloc(void *handle, size_t size);
tarn_status disjoint_lane_free(void *handle, tarn_region *region, void *ptr, uint64_t batch);
bool disjoint_lane_settle(void *handle, uint64_t batch, void *heirs_handle, uint64_t heir_batch);

/* What all the pool's lanes hold. */
struct lane_bytes {
    size_t small;
    size_t large;
    uint64_t allocations; /* small ones that the lanes have served */
};

struct lane_bytes disjoint_lane_bytes(struct disjoint *pool);

#endif
