/* From a caller's pointer to the pool and region that own it. */
#ifndef TARN_API_BLOCK_H
#define TARN_API_BLOCK_H

#include "pool/pool.h"
#include "tracker/tracker.h"

struct owner {
    tarn_pool *pool; /* NULL, with the error set, if no pool owns the address */
    tarn_region *region;
};

tarn_status refuse_unowned(const void *ptr, const struct record *record);

static ALWAYS_INLINE struct owner owner_of(const void *ptr)
{
    struct record *record = tracker_find((uintptr_t)ptr);
    tarn_pool *pool = record ? record_pool(record) : NULL;

    if (UNLIKELY(!pool)) {
        refuse_unowned(ptr, record);
        return (struct owner){0};
    }
    return (struct owner){pool, LOAD(record->region, acquire)};
}

/* The start of the live block around `ptr`, with its size. NULL with the error set. */
void *live_block_around(struct owner owner, const void *ptr, size_t *size);

/* As tarn_query_block, but gives the region where its pool cannot tell which block is meant. */
tarn_status query_bounds(const void *ptr, size_t size, tarn_block_info *info);

#endif
