/* Best fit in a heap. Where a block goes never depends on what is backed, so a program that repeats
 * itself uses the same addresses and needs no more memory. */
#ifndef TARN_POOLS_DISJOINT_HEAP_H
#define TARN_POOLS_DISJOINT_HEAP_H

#include "pools/disjoint/area.h"

/* How many extents of a bin are compared. Taking the first is a tenth faster, but costs the
 * cupy-solver trace 3% more memory. */
constexpr int PROBES = 8;

/* The stream that an allocation is for. */
struct heap_lane {
    struct bins *bins; /* the extents that it has freed, stamped with their batch; or NULL */
    void *handle;      /* what Tarn knows the lane by */
};

/* All these are called with the lock held. Sizes are multiples of the unit, below SIZE_LIMIT. */

/* Takes a block if that needs no second thought and no new memory, else returns NULL. */
[[gnu::always_inline]] static inline struct extent *
heap_take_quickly(struct heap *heap, struct bins *lane, size_t size)
{
    struct extent *extent = bins_find(lane ? lane : &heap->idle, size, 1, PROBES);

    if (UNLIKELY(!extent || !heap->store.spares))
        return nullptr;
    /* A lane's extents are always backed, but its tail comes after idle holes. */
    if (lane ? extent->bin == TAIL_BIN && bins_next(&heap->idle, 0) < TAIL_BIN
             : UNLIKELY(extent->base + size > area_of(extent)->backed_end))
        return nullptr;
    return extent_take_front(&heap->store, extent, size);
}

/* Takes a block, growing the heap if need be, and drops the lock meanwhile. `lane` may be NULL.
 * NULL with the error set. */
struct extent *heap_take(struct heap *heap, size_t size, size_t alignment,
                         const struct heap_lane *lane);

/* Changes a block's size without moving it, and may drop the lock. */
bool heap_resize(struct heap *heap, struct extent *block, size_t size);

/* Passes the extents of `bins` up to `batch` to the heir, or makes them idle if that is NULL. */
bool heap_settle(struct heap *heap, struct bins *bins, uint64_t batch, struct bins *heir,
                 uint64_t heir_batch);

#endif
