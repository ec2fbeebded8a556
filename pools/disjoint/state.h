/* The state of one disjoint pool. */
#ifndef TARN_POOLS_DISJOINT_STATE_H
#define TARN_POOLS_DISJOINT_STATE_H

#include "pools/disjoint/cache.h"

/* The heaps of blocks that have an extent of their own: see side.h. */
enum { LARGE_HEAP, MIDDLE_HEAP, FIRST_THREAD_HEAP, HEAP_COUNT = FIRST_THREAD_HEAP + 32 };

struct disjoint {
    atomic_size_t slab_limit; /* the largest block that slabs serve now: see youth.h */
    size_t full_slab_limit;
    size_t unit_mask;         /* the block alignment less one */
    atomic_size_t side_limit; /* the largest block that a side heap may take now */
    tarn_pool *pool;
    void *unpooled; /* see capped.h */
    bool has_idle_limit;
    bool shares_idle_limit;
    struct caches caches;
    struct heap large; /* apart from slabs, so that they cannot pin its holes */
    struct heap *_Atomic heaps[HEAP_COUNT]; /* `large`, and the others once they are needed */
    struct list lanes;                      /* guarded by the global RANK_LANE lock */

    _Atomic uint64_t last_look_ms;
    _Atomic uint64_t last_ageing_ms;
};

/* Steps through the heaps that exist, from NULL to NULL. */
static inline struct heap *next_heap(struct disjoint *pool, const struct heap *current)
{
    struct heap *next = nullptr;

    for (size_t i = current ? current->number + 1 : 0; i < HEAP_COUNT && !next; i++)
        next = LOAD(pool->heaps[i], acquire);
    return next;
}

#endif
