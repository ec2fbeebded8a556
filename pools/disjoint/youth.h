/* Each size class holds memory of its own, in slabs and in caches, which a small program feels.
 * Exact fits share their holes, but take longer. So a range under an idle limit starts with slabs
 * for the smallest blocks only, until it is too large for the waste to show or too busy to wait.
 *
 * That happens once, and a free finds its block by address, so no thread need know when. */
#ifndef TARN_POOLS_DISJOINT_YOUTH_H
#define TARN_POOLS_DISJOINT_YOUTH_H

#include "pools/disjoint/state.h"

constexpr size_t YOUNG_SLAB_LIMIT = 4 * KIB;
constexpr size_t YOUNG_BYTES = 16 * MIB;
constexpr int YOUNG_ALLOCATIONS = 65536; /* of exact fits: a few milliseconds in all */

static inline void youth_begin(struct disjoint *pool)
{
    bool is_lean = pool->has_idle_limit && pool->large.uses_ranges;

    atomic_init(&pool->slab_limit,
                min_size(pool->full_slab_limit, is_lean ? YOUNG_SLAB_LIMIT : SIZE_MAX));
}

/* Called with the heap's lock. */
static inline void youth_end_if_due(const struct heap *heap)
{
    struct disjoint *pool = heap->owner;

    if (UNLIKELY(LOAD(pool->slab_limit, relaxed) < pool->full_slab_limit) &&
        (heap->allocations > YOUNG_ALLOCATIONS ||
         LOAD(pool->pool->reserved_bytes, relaxed) > YOUNG_BYTES))
        STORE(pool->slab_limit, pool->full_slab_limit, relaxed);
}

#endif
