#include "extent/extent.h"

#include "base/error.h"
#include "base/meta.h"

struct extent_chunk {
    struct extent extents[51]; /* 4 KiB in all */
    struct extent_chunk *next;
};

tarn_status store_grow(struct extent_store *store)
{
    struct extent_chunk *chunk = META_NEW(struct extent_chunk);

    if (!chunk)
        return TARN_ERROR_OUT_OF_MEMORY;
    store->nobody.bin = NO_BIN;
    store->nobody.back = &store->nobody.next;
    chunk->next = store->chunks;
    store->chunks = chunk;
    for (size_t i = COUNT_OF(chunk->extents); i > 0; i--)
        store_put(store, &chunk->extents[i - 1]);
    return TARN_OK;
}

void store_destroy(struct extent_store *store)
{
    for (struct extent_chunk *chunk = store->chunks, *next; chunk; chunk = next) {
        next = chunk->next;
        META_DELETE(chunk);
    }
}

static size_t cell_count(const struct span *span)
{
    return ((span->size - 1) >> span->cell_shift) + 1;
}

static size_t index_bytes(const struct span *span)
{
    return cell_count(span) * sizeof(void *) + bitmap_bytes(cell_count(span));
}

tarn_status span_create(struct span *span, size_t size, unsigned cell_shift)
{
    *span = (struct span){.size = size, .cell_shift = cell_shift};
    if (cell_shift == 0)
        return TARN_OK;
    span->cells = meta_alloc(index_bytes(span));
    if (!span->cells)
        return TARN_ERROR_OUT_OF_MEMORY;
    span->used_cells = (bitmap_word *)(span->cells + cell_count(span));
    return TARN_OK;
}

void span_destroy(struct span *span)
{
    meta_free(span->cells, index_bytes(span));
}

struct extent *span_open(struct span *span, struct extent_store *store, uintptr_t base,
                         bool is_range)
{
    span->base = base;
    span->edge = (struct extent){
        .base = base,
        .size = span->size,
        .prev = &span->edge,
        .next = &span->edge,
        .span = span,
        .bin = is_range ? TAIL_BIN : 0,
    };
    return extent_split(store, &span->edge, span->size);
}

/* The block in a cell that starts last at or before the address. */
static struct extent *last_in_cell(const struct span *span, size_t cell, uintptr_t address)
{
    struct extent *last = nullptr;

    for (struct extent *block = span->cells[cell]; block; block = block->chain)
        if (block->base <= address && (!last || block->base > last->base))
            last = block;
    return last;
}

struct extent *span_block_around(const struct span *span, uintptr_t address)
{
    size_t cell = span_cell(span, address);
    struct extent *block = last_in_cell(span, cell, address);

    if (!block && (cell = bitmap_last(span->used_cells, 0, cell)) != BITMAP_NONE)
        block = last_in_cell(span, cell, address);
    return block && address - block->base < block->size ? block : nullptr;
}

void extent_extend(struct extent_store *store, struct extent *block, size_t size)
{
    while (block->size < size) {
        struct extent *part =
            extent_take_front(store, block->next, min_size(block->next->size, size - block->size));

        block->size += part->size;
        block->next = part->next;
        part->next->prev = block;
        store_put(store, part);
    }
}

struct extent *extent_take(struct extent_store *store, struct extent *extent, uintptr_t start,
                           size_t size)
{
    struct bins *bins = extent->owner;
    uint64_t stamp = extent->stamp;
    struct extent *padding =
        start > extent->base ? extent_take_front(store, extent, start - extent->base) : nullptr;
    struct extent *block = extent_take_front(store, extent, min_size(size, extent->size));

    if (padding)
        extent_give(store, padding, bins, stamp);
    extent_extend(store, block, size);
    return block;
}

static const char *verify_extent(const struct span *span, const struct extent *extent)
{
    if (extent->size == 0 || extent->span != span || extent->next->prev != extent)
        return "an extent is empty or badly linked";
    if (!extent->owner)
        return nullptr;
    if (extent->owner == extent->next->owner)
        return "two free neighbours were not merged";
    if ((extent->bin != bin_of_size(extent->size) && extent->bin != TAIL_BIN) ||
        *extent->back != extent)
        return "a free extent is not in its bin";
    if (span->cells && span_block_around(span, extent->base))
        return "the index has a block in free memory";
    return nullptr;
}

const char *span_verify(const struct span *span)
{
    uintptr_t cursor = span->base;

    for (const struct extent *extent = span->edge.next; extent != &span->edge;
         extent = extent->next) {
        const char *problem = verify_extent(span, extent);

        if (problem || extent->base != cursor)
            return problem ? problem : "extents leave a gap or overlap";
        cursor += extent->size;
    }
    return cursor == span->base + span->size ? nullptr : "extents do not fill their span";
}

const char *bins_verify(const struct bins *bins)
{
    size_t bytes = 0;

    for (size_t bin = 0; bin < NO_BIN; bin++) {
        if ((bins_next(bins, bin) == bin) != (bins->heads[bin] != nullptr))
            return "the bitmap disagrees with the bins";
        for (const struct extent *extent = bins->heads[bin]; extent; extent = extent->chain) {
            if (extent->owner != bins || extent->bin != bin)
                return "a bin holds an extent of another";
            bytes += extent->size;
        }
    }
    return bytes == bins->bytes ? nullptr : "the bins' bytes are miscounted";
}
