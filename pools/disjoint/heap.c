#include "pools/disjoint/heap.h"

#include "base/error.h"

/* How many of a lane's extents are tried together with their idle neighbours. */
constexpr int RUN_PROBES = 64;

static bool is_usable(const struct heap *heap, const struct extent *extent, const struct bins *lane)
{
    return extent->owner == &heap->idle || extent->owner == lane;
}

/* A stream may use its own extents and idle ones alike, though they are not merged. Returns the
 * start of the shortest run of both that fits. A run into the tail is as long as the tail. */
static struct extent *find_run(const struct heap *heap, const struct bins *lane, size_t least)
{
    size_t left = RUN_PROBES;
    struct extent *best = nullptr;
    size_t best_size = SIZE_MAX;

    for (struct extent *own = nullptr; left > 0 && (own = bins_step(lane, own)); left--) {
        struct extent *first = own->prev->owner == &heap->idle ? own->prev : own;
        size_t size = 0;

        if (first->prev->owner == lane)
            continue;
        for (const struct extent *part = first; is_usable(heap, part, lane); part = part->next)
            size += part->size;
        if (size >= least && size < best_size) {
            best = first;
            best_size = size;
        }
    }
    return best;
}

static bool is_hole(const struct extent *extent)
{
    return extent && extent->bin != TAIL_BIN;
}

static struct extent *choose(const struct heap *heap, size_t size, size_t alignment,
                             const struct bins *lane)
{
    struct extent *own = lane ? bins_find(lane, size, alignment, PROBES) : nullptr;
    struct extent *idle = is_hole(own) ? own : bins_find(&heap->idle, size, alignment, PROBES);

    /* Before a new region is paid for, a long search is cheap. */
    if (!idle)
        idle = bins_find(&heap->idle, size, alignment, SIZE_MAX);
    if (!lane || is_hole(idle))
        return idle;

    struct extent *run = find_run(heap, lane, size);
    if (run || own)
        return run ? run : own;
    return idle && idle->prev->owner == lane ? idle->prev : idle;
}

/* Backs the idle extent that holds `gap`, in the run that starts at `extent`. */
static tarn_status back_some(struct heap *heap, struct extent *extent, uintptr_t gap, uintptr_t end)
{
    while (gap >= extent->base + extent->size)
        extent = extent->next;
    return heap_back(heap, extent, gap, end);
}

/* The first address in [start, end) that is not backed, or `end`. */
static uintptr_t find_gap(const struct extent *extent, uintptr_t start, uintptr_t end)
{
    struct area *area = area_of(extent);

    return tarn_region_find(&area->region, clamp_size(area->backed_end, start, end), end, false);
}

static void collect(struct heap *heap, const struct heap_lane *lane)
{
    lock_drop(&heap->lock);
    tarn_pool_collect(heap->pool, lane ? lane->handle : nullptr);
    lock_take(&heap->lock);
}

/* When the heap cannot grow, any backed place will do, however long the search. */
static struct extent *take_any_backed(struct heap *heap, size_t size, size_t alignment)
{
    for (struct extent *extent = nullptr; (extent = bins_step(&heap->idle, extent));) {
        uintptr_t end = extent->base + extent->size;

        for (uintptr_t start = align_up(extent->base, alignment); start + size <= end;) {
            uintptr_t gap = find_gap(extent, start, start + size);

            if (gap == start + size)
                return store_prepare(&heap->store) == TARN_OK
                           ? extent_take(&heap->store, extent, start, size)
                           : nullptr;
            start = align_up(tarn_region_find(&area_of(extent)->region, gap, end, true), alignment);
        }
    }
    return nullptr;
}

struct extent *heap_take(struct heap *heap, size_t size, size_t alignment,
                         const struct heap_lane *lane)
{
    bool has_collected = false;

    while (store_prepare(&heap->store) == TARN_OK) {
        struct extent *extent = choose(heap, size, alignment, lane ? lane->bins : nullptr);
        uintptr_t start = extent ? align_up(extent->base, alignment) : 0;
        uintptr_t gap = extent ? find_gap(extent, start, start + size) : 0;

        if (extent && gap == start + size)
            return extent_take(&heap->store, extent, start, size);
        if (!has_collected) {
            has_collected = true;
            collect(heap, lane);
            continue;
        }

        tarn_status status = extent ? back_some(heap, extent, gap, start + size)
                                    : heap_add_area(heap, size, alignment);
        if (status != TARN_OK)
            return status == TARN_ERROR_OUT_OF_MEMORY ? take_any_backed(heap, size, alignment)
                                                      : nullptr;
    }
    return nullptr;
}

bool heap_resize(struct heap *heap, struct extent *block, size_t size)
{
    uintptr_t end = block->base + size;

    while (size > block->size) {
        struct extent *next = block->next;

        if (next->owner != &heap->idle || next->base + next->size < end ||
            store_prepare(&heap->store) != TARN_OK)
            return false;

        uintptr_t gap = find_gap(next, next->base, end);
        if (gap == end)
            extent_extend(&heap->store, block, size);
        else if (heap_back(heap, next, gap, end) != TARN_OK)
            return false;
    }
    if (size < block->size) {
        if (store_prepare(&heap->store) != TARN_OK)
            return false;
        span_unindex(block->span, block->base);
        span_index(extent_split(&heap->store, block, size));
        heap_make_idle(heap, block);
    }
    return true;
}

bool heap_settle(struct heap *heap, struct bins *bins, uint64_t batch, struct bins *heir,
                 uint64_t heir_batch)
{
    size_t before = bins->bytes;

    for (struct extent *extent = bins_step(bins, nullptr), *next; extent; extent = next) {
        next = bins_step(bins, extent);
        if (extent->stamp > batch)
            continue;
        extent_take_front(&heap->store, extent, extent->size);
        if (heir)
            extent_give(&heap->store, extent, heir, heir_batch);
        else
            heap_make_idle(heap, extent);
    }
    return bins->bytes < before;
}
