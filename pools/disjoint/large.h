/* Blocks that get an extent of their own. `lane` is NULL outside streams. */
#ifndef TARN_POOLS_DISJOINT_LARGE_H
#define TARN_POOLS_DISJOINT_LARGE_H

#include "base/error.h"
#include "pool/pool.h"
#include "pools/disjoint/decay.h"
#include "pools/disjoint/side.h"

/* These three run under the heap's lock. */

/* `change` may have wrapped round. */
[[gnu::always_inline]] static inline void large_count(struct heap *heap, size_t change)
{
    size_t live = LOAD(heap->live_bytes, relaxed) + change;

    STORE(heap->live_bytes, live, relaxed);
    if (heap->number != LARGE_HEAP)
        side_tell(heap);
    else if ((intptr_t)change > 0)
        raise_peak(&heap->pool->peak_live_bytes, live + LOAD(heap->other_bytes, relaxed));
}

[[gnu::always_inline]] static inline void *large_hand_out(struct heap *heap, struct extent *block)
{
    span_index(block);
    large_count(heap, block->size);
    heap->allocations++;
    return (void *)block->base;
}

[[gnu::always_inline]] static inline bool large_is_time_to_look(struct heap *heap)
{
    return UNLIKELY(--heap->pace.left < 0);
}

/* A side heap that cannot grow passes the request to the large one. */
void *large_alloc_slowly(struct heap *heap, size_t size, size_t alignment,
                         const struct heap_lane *lane);

/* See disjoint_alloc_zeroed. */
void *large_alloc_zeroed(struct disjoint *pool, size_t size);

[[gnu::always_inline]] static inline void *large_alloc(struct heap *heap, size_t size,
                                                       const struct heap_lane *lane)
{
    if (UNLIKELY(size - 1 >= SIZE_LIMIT / 2))
        return large_alloc_slowly(heap, size, 1, lane);

    atomic_uint *taken = lock_take_briefly(&heap->lock);
    struct extent *block =
        heap_take_quickly(heap, lane ? lane->bins : nullptr, align_up(size, heap->unit));
    if (UNLIKELY(!block)) {
        lock_drop_briefly(taken);
        return large_alloc_slowly(heap, size, 1, lane);
    }

    void *address = large_hand_out(heap, block);
    bool looks = large_is_time_to_look(heap);
    lock_drop_briefly(taken);
    if (looks) /* afterwards, so that the block reuses memory before that goes */
        decay_look_and_pace(heap);
    return address;
}

[[gnu::always_inline]] static inline tarn_status
large_free(struct area *area, void *ptr, const struct heap_lane *lane, uint64_t batch)
{
    struct heap *heap = area->heap;
    atomic_uint *taken = lock_take_briefly(&heap->lock);
    struct extent *block = span_unindex(&area->span, (uintptr_t)ptr);

    if (UNLIKELY(!block)) {
        lock_drop_briefly(taken);
        return tarn_refuse_free(ptr);
    }

    size_t size = block->size;
    large_count(heap, -size);
    /* First, since this block has not been idle. Not on a stream: a driver's free may wait. */
    if (!lane && large_is_time_to_look(heap)) {
        lock_drop_briefly(taken);
        decay_look_and_pace(heap);
        taken = lock_take_briefly(&heap->lock);
    }
    if (lane)
        extent_give(&heap->store, block, lane->bins, batch);
    else
        heap_make_idle(heap, block);
    if (!lane && UNLIKELY(heap->owner->has_idle_limit))
        limit_idle_after_free(heap, taken, size);
    else
        lock_drop_briefly(taken);
    return TARN_OK;
}

#endif
