#include "pools/disjoint/large.h"

#include "pool/pool.h"
#include "pools/disjoint/used.h"
#include "pools/disjoint/youth.h"

/* Entered with the lock, and drops it meanwhile. */
static void zero_used_parts(struct heap *heap, const struct extent *block, size_t size)
{
    const struct area *area = area_of(block);
    uintptr_t end = block->base + size;

    lock_drop(&heap->lock);
    for (uintptr_t at = block->base; at < end;) {
        uintptr_t start = used_find(area, at, end, true);

        at = used_find(area, start, end, false);
        provider_fill(heap->pool->provider, (void *)start, 0, at - start);
    }
    lock_take(&heap->lock);
}

static void *alloc_slowly(struct heap *heap, size_t size, size_t alignment,
                          const struct heap_lane *lane, bool zeroes)
{
    struct disjoint *pool = heap->owner;
    size_t reserved = LOAD(pool->pool->reserved_bytes, relaxed);
    void *address = nullptr;

    if (size > SIZE_LIMIT / 2)
        return fail_too_large(size);

    lock_take(&heap->lock);
    struct extent *block =
        heap_take(heap, align_up(max_size(size, 1), heap->unit), alignment, lane);
    if (block) {
        if (zeroes)
            zero_used_parts(heap, block, size);
        used_mark(block);
        address = large_hand_out(heap, block);
        youth_end_if_due(heap);
    }
    lock_drop(&heap->lock);

    if (address) {
        limit_idle_after_growth(pool, &pool->caches.slabs.heap, reserved);
        decay_look(pool);
    }
    return address;
}

void *large_alloc_slowly(struct heap *heap, size_t size, size_t alignment,
                         const struct heap_lane *lane)
{
    void *block = alloc_slowly(heap, size, alignment, lane, false);

    if (block || heap->number == LARGE_HEAP || self.status != TARN_ERROR_OUT_OF_MEMORY)
        return block;
    return alloc_slowly(&heap->owner->large, size, alignment, nullptr, false);
}

void *large_alloc_zeroed(struct disjoint *pool, size_t size)
{
    return alloc_slowly(&pool->large, size, pool->large.unit, nullptr, true);
}
