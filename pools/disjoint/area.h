/* A heap, and the areas that hold its memory: reserved ranges that are backed as blocks need it, or
 * plain regions.
 *
 * The heap's lock is never held across a provider call. Instead the addresses concerned are claimed
 * like a block, so that no other thread waits for them or uses them. A granule that is not backed
 * always lies wholly inside one idle extent, or inside such a claim. */
#ifndef TARN_POOLS_DISJOINT_AREA_H
#define TARN_POOLS_DISJOINT_AREA_H

#include "base/lock.h"
#include "extent/extent.h"
#include "pool/pool.h"

#include <tarn/plugin.h>

constexpr int PAGE_SHIFT = 16;
constexpr size_t PAGE_BYTES = (size_t)1 << PAGE_SHIFT;

struct area {
    tarn_region region;
    struct slab *_Atomic *pages; /* the slab that each is in; only in the heap of slabs */
    uint64_t guess_id; /* the region's id; 0 for plain regions, which are too many to guess among */
    size_t cache_slot;
    struct heap *heap;
    uintptr_t backed_end; /* everything below is backed */
    bitmap_word *used;    /* see used.h; NULL if use is not followed */
    struct span span;
    struct link in_heap;
};

/* When the pool next looks at the clock. */
struct pace {
    int32_t left;
    int32_t stride;
};

struct heap {
    alignas(64) struct lock lock; /* RANK_HEAP; guards all that changes */
    struct pace pace;
    atomic_size_t live_bytes;  /* may be read without the lock */
    atomic_size_t other_bytes; /* of the large heap: see heap_tell_other_bytes */
    size_t told_bytes;         /* of a side heap: its part of the large heap's other_bytes */
    uint64_t allocations;
    size_t unit; /* sizes and addresses are multiples of it */
    struct extent_store store;

    tarn_pool *pool;
    struct disjoint *owner;
    size_t number; /* see side.h */
    size_t cache_slot;
    bool holds_slabs;
    bool uses_ranges;
    size_t peak_need_bytes; /* in use or asked for, when the heap has grown */
    size_t address_bytes;   /* of all areas */
    size_t grown_bytes;     /* that are backed */
    struct list areas;

    /* For the setting idle_limit. */
    size_t stuck_bytes; /* idle, but the last release could not return them */
    size_t shed_bytes;  /* returned, and not yet backed again */
    size_t grown_after_shedding;
    size_t reusable_bytes;    /* see decay.c */
    size_t shared_idle_bytes; /* as the budget last heard */

    /* An idle extent's stamp is the address from which it has not been used since the last ageing.
     * Blocks are cut from the front, so that part is always its end. */
    struct bins idle;
};

static inline struct area *area_of(const struct extent *extent)
{
    return CONTAINER_OF(extent->span, struct area, span);
}

[[gnu::always_inline]] static inline void heap_make_idle(struct heap *heap, struct extent *extent)
{
    extent_give(&heap->store, extent, &heap->idle, extent->base + extent->size);
}

/* The pool's peak of live bytes is that of the large heap's own, plus what shards and side heaps
 * have told it of theirs. Needs no lock. `change` may have wrapped round. */
static inline void heap_tell_other_bytes(tarn_pool *pool, struct heap *large, size_t change)
{
    size_t other_bytes = atomic_fetch_add(&large->other_bytes, change) + change;

    raise_peak(&pool->peak_live_bytes, other_bytes + LOAD(large->live_bytes, relaxed));
}

size_t area_backed_bytes(const struct area *area, uintptr_t start, uintptr_t end);

void heap_init(struct heap *heap, tarn_pool *pool, bool holds_slabs, size_t cache_slot);
void heap_destroy(struct heap *heap);

/* These two are called with the lock held, and drop it for a while. */

/* Adds an area with room for the block. */
tarn_status heap_add_area(struct heap *heap, size_t size, size_t alignment);

/* Backs the idle extent from `gap`, which is not backed, to `end` or its own end, and a little
 * more. */
tarn_status heap_back(struct heap *heap, struct extent *extent, uintptr_t gap, uintptr_t end);

/* Returns idle memory to the provider, and takes what went from `*bytes`, stopping at 0. With
 * `only_aged`, it spares what was used since the last heap_age. */
tarn_status heap_release(struct heap *heap, size_t *bytes, bool only_aged);
void heap_age(struct heap *heap);

#endif
