#include "pools/disjoint/large.h"

void *large_alloc_slowly(struct disjoint *pool, size_t size, size_t alignment,
                         const struct heap_lane *lane)
{
    struct heap *heap = &pool->large;

    if (size > SIZE_LIMIT / 2)
        return fail_too_large(size);

    lock_take(&heap->lock);
    struct extent *block =
        heap_take(heap, align_up(max_size(size, 1), heap->unit), alignment, lane);
    void *address = block ? large_hand_out(heap, block) : NULL;
    lock_drop(&heap->lock);

    if (address)
        decay_look(pool);
    return address;
}
