/* Tarn's side of a tarn_region: a provider's grant, or a reserved range with its backed pieces.
 * The pool's lock guards the list and the tables. */
#ifndef TARN_POOL_HOLDING_H
#define TARN_POOL_HOLDING_H

#include "base/bitmap.h"
#include "pool/pool.h"

struct piece {
    uint64_t id;
    uint64_t handle;
};

struct holding {
    struct link in_pool;
    tarn_pool *pool; /* constant; what follows is cleared when the holding is used again */
    struct record *record;
    uintptr_t base; /* what the provider gave, which may have been padded for alignment */
    size_t size;
    uint64_t id;

    /* For a reserved range only, with an entry a granule. */
    struct piece *pieces; /* valid where `starts` is set */
    bitmap_word *starts;  /* set at the first granule of each piece */
    bitmap_word *backed;
    unsigned granule_shift;
};

/* A holding lasts as long as its pool, so this serves for as long as the pool keeps `region`. */
static inline tarn_pool *region_pool(const tarn_region *region)
{
    return ((const struct holding *)region->internal)->pool;
}

#endif
