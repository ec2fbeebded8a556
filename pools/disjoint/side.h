/* Heaps beside that of large blocks, for those just too big for slabs.
 *
 * One such block that lives long splits a large hole for good, so the first few megabytes of them
 * go to the middle heap. The rest stay with the large blocks, whose holes they can fill.
 *
 * While threads queue for these heaps, each takes such blocks from a heap of its own instead. */
#ifndef TARN_POOLS_DISJOINT_SIDE_H
#define TARN_POOLS_DISJOINT_SIDE_H

#include "pools/disjoint/state.h"

constexpr size_t MIDDLE_LIMIT = MIB;
constexpr size_t MIDDLE_BYTES = 8 * MIB;
constexpr size_t THREAD_HEAP_LIMIT = 4 * MIB;

void sides_init(struct disjoint *pool);
void sides_destroy(struct disjoint *pool);

/* Falls back on the large heap. */
struct heap *side_create(struct disjoint *pool, size_t number);

/* Turns the threads' heaps on if the last `milliseconds` saw much waiting. */
void sides_watch_queues(struct disjoint *pool, uint64_t milliseconds);
void sides_forget_queues(struct disjoint *pool);

/* Passes a change in a side heap's live bytes on to the pool's peak. Called with its lock. */
void side_tell(struct heap *heap);

[[gnu::always_inline]] static inline struct heap *heap_for(struct disjoint *pool, size_t size)
{
    size_t limit = LOAD(pool->side_limit, relaxed);

    if (size > limit)
        return &pool->large;

    size_t number =
        limit == MIDDLE_LIMIT
            ? MIDDLE_HEAP
            : FIRST_THREAD_HEAP + self.thread->number % (HEAP_COUNT - FIRST_THREAD_HEAP);
    struct heap *heap = LOAD(pool->heaps[number], acquire);
    if (UNLIKELY(!heap))
        return side_create(pool, number);
    return number == MIDDLE_HEAP && LOAD(heap->live_bytes, relaxed) + MIDDLE_LIMIT > MIDDLE_BYTES
               ? &pool->large
               : heap;
}

#endif
