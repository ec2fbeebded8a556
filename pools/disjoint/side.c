#include "pools/disjoint/side.h"

#include "base/meta.h"
#include "pool/pool.h"

/* Only threads that do little but allocate wait this often. */
constexpr int CROWDED_WAITS_A_MILLISECOND = 16;

/* How far a thread's heap may overstate its live bytes, so that it seldom writes a shared line. */
constexpr size_t UNTOLD_BYTES = 8 * MIB;

void sides_init(struct disjoint *pool)
{
    pool->large.owner = pool;
    atomic_init(&pool->heaps[LARGE_HEAP], &pool->large);

    /* Regions are small enough for a hole not to matter, and an idle limit is kept by one heap. */
    atomic_init(&pool->side_limit,
                pool->large.uses_ranges && !pool->has_idle_limit ? MIDDLE_LIMIT : 0);
}

static void side_delete(struct heap *heap)
{
    heap_destroy(heap);
    META_DELETE(heap);
}

void sides_destroy(struct disjoint *pool)
{
    for (struct heap *heap = next_heap(pool, &pool->large), *next; heap; heap = next) {
        next = next_heap(pool, heap);
        side_delete(heap);
    }
}

COLD struct heap *side_create(struct disjoint *pool, size_t number)
{
    struct heap *heap = META_NEW(struct heap);
    struct heap *first = nullptr;

    if (!heap)
        return &pool->large;
    heap_init(heap, pool->pool, false, NO_SLOT);
    heap->owner = pool;
    heap->number = number;
    if (atomic_compare_exchange_strong(&pool->heaps[number], &first, heap))
        return heap;
    side_delete(heap);
    return first;
}

void sides_watch_queues(struct disjoint *pool, uint64_t milliseconds)
{
    struct heap *middle = LOAD(pool->heaps[MIDDLE_HEAP], acquire);
    uint64_t waits = atomic_exchange(&pool->large.lock.waits, 0);

    if (middle)
        waits += atomic_exchange(&middle->lock.waits, 0);
    if (waits > CROWDED_WAITS_A_MILLISECOND * milliseconds &&
        LOAD(pool->side_limit, relaxed) == MIDDLE_LIMIT)
        STORE(pool->side_limit, THREAD_HEAP_LIMIT, relaxed);
}

void sides_forget_queues(struct disjoint *pool)
{
    if (LOAD(pool->side_limit, relaxed) == THREAD_HEAP_LIMIT)
        STORE(pool->side_limit, MIDDLE_LIMIT, relaxed);
}

void side_tell(struct heap *heap)
{
    struct heap *large = &heap->owner->large;
    size_t live = LOAD(heap->live_bytes, relaxed);
    size_t change = live - heap->told_bytes;

    if (heap->number != MIDDLE_HEAP && live > 0 && -change <= UNTOLD_BYTES)
        return;
    heap->told_bytes = live;
    heap_tell_other_bytes(heap->pool, large, change);
}
