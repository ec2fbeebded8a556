#include "pools/disjoint/census.h"

#include "pools/disjoint/state.h"

static size_t longest_backed_run(const struct extent *extent)
{
    const tarn_region *region = &area_of(extent)->region;
    uintptr_t end = extent->base + extent->size;
    size_t longest = 0;

    for (uintptr_t at = extent->base; at < end;) {
        uintptr_t start = tarn_region_find(region, at, end, true);

        at = tarn_region_find(region, start, end, false);
        longest = max_size(longest, at - start);
    }
    return longest;
}

static void heap_census(struct heap *heap, tarn_census *census)
{
    lock_take(&heap->lock);
    LIST_FOR_EACH (struct area, area, &heap->areas, in_heap) {
        const struct span *span = &area->span;

        for (const struct extent *extent = span->edge.next; extent != &span->edge;
             extent = extent->next) {
            if (extent->owner == &heap->idle)
                census->largest_free_bytes =
                    max_size(census->largest_free_bytes, longest_backed_run(extent));
            else if (*span_link(span, extent->base) == extent) /* not a claim, nor a lane's */
                tarn_census_add(census, extent->size, 1);
        }
    }
    lock_drop(&heap->lock);
}

void disjoint_census(void *state, tarn_census *census)
{
    struct disjoint *pool = state;

    slabs_census(&pool->caches.slabs, census);
    for (struct heap *heap = nullptr; (heap = next_heap(pool, heap));)
        heap_census(heap, census);
}
