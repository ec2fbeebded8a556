#include "pools/disjoint/frugal.h"

/* At this rate, exact fits take about a tenth of a thread's time. */
#define BUSY_ALLOCATIONS_A_MILLISECOND 1000

void frugal_begin(struct disjoint *pool)
{
    const struct settings *settings = &pool->pool->settings;

    if (!settings->is_frugal)
        return;
    STORE(pool->slab_limit, min_size(pool->full_slab_limit, FRUGAL_SLAB_LIMIT), relaxed);
    STORE(pool->caches.budget, min_size(settings->thread_cache, FRUGAL_THREAD_CACHE), relaxed);
}

void frugal_watch(struct disjoint *pool, uint64_t milliseconds, bool is_crowded)
{
    const struct settings *settings = &pool->pool->settings;
    uint64_t allocations = 0;

    if (!settings->is_frugal)
        return;
    for (struct heap *heap = NULL; (heap = next_heap(pool, heap));)
        allocations += LOAD(heap->allocations, relaxed);

    /* Another thread's look may have overtaken this one. */
    uint64_t before = atomic_exchange(&pool->watched_allocations, allocations);
    if (is_crowded || allocations > before + BUSY_ALLOCATIONS_A_MILLISECOND * milliseconds) {
        STORE(pool->slab_limit, pool->full_slab_limit, relaxed);
        STORE(pool->caches.budget, settings->thread_cache, relaxed);
    }
}
