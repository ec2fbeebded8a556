/* Cutting spans of addresses into extents and merging them again, without touching the memory.
 *
 * A span's extents tile it. Two neighbours never have the same owner, unless both are in use.
 * Separate spans never merge. The caller does the locking. */
#ifndef TARN_EXTENT_EXTENT_H
#define TARN_EXTENT_EXTENT_H

#include "base/bitmap.h"
#include "extent/bins.h"

#include <tarn/status.h>

struct span {
    /* Blocks by where they start: a chain for each cell, and a bit for each cell that has one. */
    struct extent **cells;
    bitmap_word *used_cells;
    unsigned cell_shift;
    uintptr_t base;
    size_t size;
    struct extent edge; /* of no size and always in use */
};

/* The descriptors for any number of spans. */
struct extent_store {
    struct extent *spares;
    struct extent_chunk *chunks;
    struct extent nobody; /* of no size: stands in for a neighbour that is not merged */
};

tarn_status store_grow(struct extent_store *store);
void store_destroy(struct extent_store *store);

/* Makes sure of the two descriptors that one cut may need. Merging needs none. */
[[gnu::always_inline]] static inline tarn_status store_prepare(struct extent_store *store)
{
    return LIKELY(store->spares && store->spares->chain) ? TARN_OK : store_grow(store);
}

[[gnu::always_inline]] static inline void store_put(struct extent_store *store,
                                                    struct extent *extent)
{
    extent->chain = store->spares;
    store->spares = extent;
}

/* Makes the cells for a span of `size` bytes. A `cell_shift` of 0 means no index. */
tarn_status span_create(struct span *span, size_t size, unsigned cell_shift);
void span_destroy(struct span *span);

/* Places the span and returns its one extent, in use. Needs a prepared store. */
struct extent *span_open(struct span *span, struct extent_store *store, uintptr_t base,
                         bool is_range);

/* The indexed block around an address of the span, or NULL. */
struct extent *span_block_around(const struct span *span, uintptr_t address);

/* Returns NULL, or the invariant that is broken. */
const char *span_verify(const struct span *span);
const char *bins_verify(const struct bins *bins);

[[gnu::always_inline]] static inline size_t span_cell(const struct span *span, uintptr_t address)
{
    return (address - span->base) >> span->cell_shift;
}

[[gnu::always_inline]] static inline void span_index(struct extent *block)
{
    struct span *span = block->span;
    size_t cell = span_cell(span, block->base);

    block->chain = span->cells[cell];
    span->cells[cell] = block;
    bitmap_put(span->used_cells, cell, true);
}

/* The pointer to the indexed block that starts at an address of the span, or to NULL. */
[[gnu::always_inline]] static inline struct extent **span_link(const struct span *span,
                                                               uintptr_t address)
{
    struct extent **link = &span->cells[span_cell(span, address)];

    while (LIKELY(*link) && UNLIKELY((*link)->base != address))
        link = &(*link)->chain;
    return link;
}

/* Takes the block that starts at the address out of the index. NULL if there is none. */
[[gnu::always_inline]] static inline struct extent *span_unindex(struct span *span,
                                                                 uintptr_t address)
{
    size_t cell = span_cell(span, address);
    struct extent **link = span_link(span, address);
    struct extent *block = *link;

    if (LIKELY(block)) {
        *link = block->chain;
        bitmap_put(span->used_cells, cell, span->cells[cell] != nullptr);
    }
    return block;
}

/* Gives the extent's first `size` bytes to a new one, in use. The caller refiles the rest. */
[[gnu::always_inline]] static inline struct extent *extent_split(struct extent_store *store,
                                                                 struct extent *rest, size_t size)
{
    struct extent *front = store->spares;

    store->spares = front->chain;
    front->base = rest->base;
    front->size = size;
    front->prev = rest->prev;
    front->next = rest;
    front->owner = nullptr;
    front->bin = 0;
    front->span = rest->span;
    rest->prev->next = front;
    rest->prev = front;
    rest->base += size;
    rest->size -= size;
    return front;
}

/* Takes the first `size` bytes of a free extent into use. Needs a prepared store. */
[[gnu::always_inline]] static inline struct extent *
extent_take_front(struct extent_store *store, struct extent *extent, size_t size)
{
    struct bins *bins = extent->owner;

    assert(bins);
    bins->bytes -= size;
    bins_remove(bins, extent);
    if (extent->size == size) {
        extent->owner = nullptr;
        extent->bin = 0;
        return extent;
    }

    struct extent *block = extent_split(store, extent, size);
    bins_insert(bins, extent, bin_of(extent));
    return block;
}

/* The same from `start`, which lies in the extent, going on into free neighbours if need be. */
struct extent *extent_take(struct extent_store *store, struct extent *extent, uintptr_t start,
                           size_t size);

/* Grows a block into the free extents that follow it. */
void extent_extend(struct extent_store *store, struct extent *block, size_t size);

/* Adds a neighbour's bytes to the extent, if `merges`, and recycles that neighbour. */
[[gnu::always_inline]] static inline void extent_absorb(struct extent_store *store,
                                                        struct bins *bins, struct extent *extent,
                                                        struct extent *neighbour, bool merges)
{
    struct extent *gone = choose_extent(merges, neighbour, &store->nobody);

    store->nobody.chain = nullptr;
    bins_remove(bins, gone);
    extent->size += gone->size;
    extent->stamp = max_size(extent->stamp, gone->stamp);
    gone->chain = store->spares;
    store->spares = choose_extent(merges, gone, store->spares);
}

/* Frees an extent that is in use and not indexed, merging it with the neighbours in `bins`. */
[[gnu::always_inline]] static inline void
extent_give(struct extent_store *store, struct extent *extent, struct bins *bins, uint64_t stamp)
{
    struct extent *prev = extent->prev;
    struct extent *next = extent->next;
    bool merges_prev = prev->owner == bins;
    bool merges_next = next->owner == bins;

    bins->bytes += extent->size;
    extent->owner = bins;
    extent->stamp = stamp;
    extent->base = choose_extent(merges_prev, prev, extent)->base;
    extent_absorb(store, bins, extent, prev, merges_prev);
    extent_absorb(store, bins, extent, next, merges_next);
    extent->prev = choose_extent(merges_prev, prev->prev, prev);
    extent->next = choose_extent(merges_next, next->next, next);
    extent->prev->next = extent;
    extent->next->prev = extent;
    bins_insert(bins, extent, bin_of(extent));
}

#endif
