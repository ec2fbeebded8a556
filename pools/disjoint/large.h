/* Blocks that get an extent of their own. `lane` is NULL outside streams. */
#ifndef TARN_POOLS_DISJOINT_LARGE_H
#define TARN_POOLS_DISJOINT_LARGE_H

#include "base/error.h"
#include "pools/disjoint/decay.h"

static ALWAYS_INLINE void *large_alloc(struct disjoint *pool, size_t size, size_t alignment,
                                       const struct heap_lane *lane)
{
    struct heap *heap = &pool->large;
    struct extent *block = NULL;

    if (UNLIKELY(size >= SIZE_LIMIT / 2))
        return fail_too_large(size);
    size = align_up(size, heap->unit);

    lock_take(&heap->lock);
    if (LIKELY(alignment <= heap->unit))
        block = heap_take_quickly(heap, lane ? lane->bins : &heap->idle, size);
    if (UNLIKELY(!block))
        block = heap_take(heap, size, alignment, lane);

    uintptr_t address = 0;
    if (LIKELY(block)) {
        address = block->base;
        span_index(block);
        heap->live_bytes += size;
        decay_count(pool); /* afterwards, so that the block reuses memory before that goes */
    }
    lock_drop(&heap->lock);
    return (void *)address;
}

static ALWAYS_INLINE tarn_status large_free(struct area *area, void *ptr,
                                            const struct heap_lane *lane, uint64_t batch)
{
    struct heap *heap = area->heap;

    lock_take(&heap->lock);
    struct extent *block = span_unindex(&area->span, (uintptr_t)ptr);
    if (LIKELY(block)) {
        heap->live_bytes -= block->size;
        decay_count(CONTAINER_OF(heap, struct disjoint, large)); /* first: the block is not idle */
        if (lane)
            extent_give(&heap->store, block, lane->bins, batch);
        else
            heap_make_idle(heap, block);
    }
    lock_drop(&heap->lock);
    return LIKELY(block) ? TARN_OK : tarn_refuse_free(ptr);
}

#endif
