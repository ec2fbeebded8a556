#include "pools/disjoint/large.h"

#include "pool/pool.h"
#include "pools/disjoint/used.h"

/* The caller marks the block as used. Entered without the lock, and returns with it. */
static struct extent *lock_and_take(struct disjoint *pool, size_t size, size_t alignment,
                                    const struct heap_lane *lane)
{
    struct heap *heap = &pool->large;

    if (pool->has_idle_limit)
        limit_idle(pool, &pool->caches.slabs.heap, 0);
    lock_take(&heap->lock);
    return heap_take(heap, align_up(max_size(size, 1), heap->unit), alignment, lane);
}

static void *hand_out_and_unlock(struct disjoint *pool, struct extent *block)
{
    void *address = block ? large_hand_out(&pool->large, block) : NULL;

    if (block)
        used_mark(block);
    lock_drop(&pool->large.lock);
    if (address)
        decay_look(pool);
    return address;
}

void *large_alloc_slowly(struct disjoint *pool, size_t size, size_t alignment,
                         const struct heap_lane *lane)
{
    if (size > SIZE_LIMIT / 2)
        return fail_too_large(size);
    return hand_out_and_unlock(pool, lock_and_take(pool, size, alignment, lane));
}

void *large_alloc_zeroed(struct disjoint *pool, size_t size)
{
    if (size > SIZE_LIMIT / 2)
        return fail_too_large(size);

    struct extent *block = lock_and_take(pool, size, pool->large.unit, NULL);
    if (block) {
        const struct area *area = area_of(block);
        uintptr_t end = block->base + size;

        lock_drop(&pool->large.lock);
        for (uintptr_t at = block->base; at < end;) {
            uintptr_t start = used_find(area, at, end, true);

            at = used_find(area, start, end, false);
            provider_fill(pool->pool->provider, (void *)start, 0, at - start);
        }
        lock_take(&pool->large.lock);
    }
    return hand_out_and_unlock(pool, block);
}
