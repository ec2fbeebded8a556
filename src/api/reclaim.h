/* What stands between a failed allocation and its caller. */
#ifndef TARN_API_RECLAIM_H
#define TARN_API_RECLAIM_H

#include "stream/lane.h"

/* Call after the pool has returned NULL. If it was out of memory, this frees what it can, cheapest
 * first, and tries again after each step. `lane` is the stream's, or NULL. */
void *reclaim_and_alloc(tarn_pool *pool, size_t size, size_t alignment, struct lane *lane);

#endif
