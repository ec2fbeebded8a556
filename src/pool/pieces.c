#include "pool/pieces.h"

#include "base/meta.h"

static size_t granule_of(const struct holding *range, uintptr_t address)
{
    return (address - range->base) >> range->granule_shift;
}

/* How many granules start below the address. */
static size_t granules_below(const struct holding *range, uintptr_t address)
{
    return granule_of(range, address + ((size_t)1 << range->granule_shift) - 1);
}

static uintptr_t address_of(const struct holding *range, size_t granule)
{
    return range->base + (granule << range->granule_shift);
}

static size_t granule_count(const struct holding *range)
{
    return range->size >> range->granule_shift;
}

static size_t table_bytes(const struct holding *range)
{
    return granule_count(range) * sizeof(struct piece) + 2 * bitmap_bytes(granule_count(range));
}

tarn_status pieces_create(struct holding *range)
{
    range->granule_shift = highest_bit(range->pool->provider->info.granule);
    range->pieces = meta_alloc(table_bytes(range));
    if (!range->pieces)
        return self.status;
    range->starts = (bitmap_word *)(range->pieces + granule_count(range));
    range->backed = (bitmap_word *)((char *)range->starts + bitmap_bytes(granule_count(range)));
    return TARN_OK;
}

void pieces_destroy(struct holding *range)
{
    meta_free(range->pieces, table_bytes(range));
}

void pieces_add(struct holding *range, struct run run)
{
    size_t first = granule_of(range, run.base);

    lock_take(&range->pool->lock);
    range->pieces[first] = run.piece;
    bitmap_put(range->starts, first, true);
    bitmap_fill(range->backed, first, granule_of(range, run.base + run.size), true);
    lock_drop(&range->pool->lock);
}

/* The end of the piece that has this granule. Looking a word at a time keeps the search from
 * running on through the whole range. */
static size_t piece_end(const struct holding *range, size_t granule)
{
    size_t end = granule + 1;

    for (size_t window = end; end == window && window < granule_count(range);) {
        window = min_size(align_down(end, 64) + 64, granule_count(range));
        end = bitmap_next(range->starts, end, bitmap_next(range->backed, end, window, false), true);
    }
    return end;
}

void pieces_remove(struct holding *range, struct run run)
{
    size_t first = granule_of(range, run.base);
    size_t end = granule_of(range, run.base + run.size);

    lock_take(&range->pool->lock);
    if (piece_end(range, end - 1) > end) {
        range->pieces[end] = run.piece;
        bitmap_put(range->starts, end, true);
    }
    bitmap_put(range->starts, first, false);
    bitmap_fill(range->backed, first, end, false);
    lock_drop(&range->pool->lock);
}

struct run pieces_last(struct holding *holding, uintptr_t base, uintptr_t end)
{
    struct run run = {};

    if (base >= end)
        return run;
    if (!holding->pieces)
        return (struct run){holding->base, holding->size, {.id = holding->id}};

    lock_take(&holding->pool->lock);
    size_t last =
        bitmap_last(holding->backed, granule_of(holding, base), granules_below(holding, end));
    if (last != BITMAP_NONE) {
        size_t first = bitmap_last(holding->starts, 0, last + 1);

        run.base = address_of(holding, first);
        run.size = address_of(holding, piece_end(holding, last)) - run.base;
        run.piece = holding->pieces[first];
    }
    lock_drop(&holding->pool->lock);
    return run;
}

uintptr_t tarn_region_find(const tarn_region *region, uintptr_t base, uintptr_t end, bool backed)
{
    const struct holding *holding = region->internal;

    if (!holding->pieces || base >= end)
        return backed ? min_size(base, end) : end;

    size_t found = bitmap_next(holding->backed, granule_of(holding, base),
                               granules_below(holding, end), backed);
    return clamp_size(address_of(holding, found), base, end);
}
