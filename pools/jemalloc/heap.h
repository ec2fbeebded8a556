/* Blocks, and the state that jemalloc does not keep: which of them are live.
 *
 * Each unit of a region has a byte. It holds the size class where a live block starts, and 0
 * everywhere else, so one exchange both checks a free and settles a race between two. */
#ifndef TARN_JEMALLOC_HEAP_H
#define TARN_JEMALLOC_HEAP_H

#include "arena.h"

/* Four classes to a doubling: every one is also jemalloc's, so no size is rounded twice. */
constexpr int CLASS_STEP_BITS = 2;
constexpr int HEAP_CLASSES = ADDRESS_BITS << CLASS_STEP_BITS;

struct heap {
    struct arena arena;
    size_t capacity;
    alignas(64) atomic_size_t taken_bytes; /* live, or in a thread's cache */
    _Atomic uint64_t allocations;          /* all but those that living threads' caches served */
    atomic_size_t taken_blocks[HEAP_CLASSES];
    atomic_size_t lone_blocks; /* see take_lone */
};

struct block {
    uintptr_t address;
    _Atomic uint8_t *state;
};

/* Classes count from 1. */
static inline unsigned heap_class_of(const struct heap *heap, size_t size)
{
    return 1 + (unsigned)geometric_index(size - (size > 0), heap->arena.pages.unit_shift,
                                         CLASS_STEP_BITS);
}

static inline size_t heap_class_size(const struct heap *heap, unsigned size_class)
{
    return geometric_value(size_class, heap->arena.pages.unit_shift, CLASS_STEP_BITS);
}

/* NULL if no block can start at the address. */
[[gnu::always_inline]] static inline _Atomic uint8_t *region_state(const struct region *region,
                                                                   uintptr_t address)
{
    size_t offset = address - region->tracked.base;
    unsigned shift = region->pages->unit_shift;

    if (UNLIKELY(offset >= region->capacity || offset >> shift << shift != offset))
        return nullptr;
    return &region->states[offset >> shift];
}

/* Relaxed, since whoever frees or asks about the block must first be told its address. */
[[gnu::always_inline]] static inline void *block_hand_out(struct block block, unsigned size_class)
{
    STORE(*block.state, (uint8_t)size_class, relaxed);
    return (void *)block.address;
}

/* Takes up to `count` blocks that are not live yet, and grows the pool for the first only. Returns
 * how many, or 0 with the error set. */
size_t heap_take(struct heap *heap, unsigned size_class, size_t alignment, struct block *blocks,
                 size_t count);

/* Takes back blocks that are no longer live. */
void heap_put(struct heap *heap, unsigned size_class, const struct block *blocks, size_t count);

/* Both are operations of the pool's table. */
size_t heap_usable_size(tarn_region *tracked, const void *ptr);
void *heap_find_block(tarn_region *tracked, const void *ptr, size_t *size);

#endif
