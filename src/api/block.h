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

/* Pool and region are read under one version: after a racing free the record may be reused. */
[[gnu::always_inline]] static inline struct owner find_owner(const void *ptr)
{
    for (;;) {
        uint64_t version = LOAD(tracker_version, acquire);
        const struct record *record = tracker_walk((uintptr_t)ptr);
        struct owner owner = {};

        if (LIKELY(record))
            owner = (struct owner){record_pool(record), LOAD(record->region, acquire)};
        if (LIKELY(version == LOAD(tracker_version, acquire)))
            return owner;
    }
}

[[gnu::always_inline]] static inline struct owner owner_of(const void *ptr)
{
    struct owner owner = find_owner(ptr);

    if (UNLIKELY(!owner.pool))
        refuse_unowned(ptr, tracker_find((uintptr_t)ptr));
    return owner;
}

/* The start of the live block around `ptr`, with its size. NULL with the error set. */
void *live_block_around(struct owner owner, const void *ptr, size_t *size);

/* As tarn_query_block, but gives the region where its pool cannot tell which block is meant. */
tarn_status query_bounds(const void *ptr, size_t size, tarn_block_info *info);

#endif
