/* The disjoint pool's invariants, for tests to check after every step. */
#include "pools/disjoint/disjoint.h"

#include "pool/pool.h"
#include "pools/disjoint/state.h"

struct totals {
    size_t backed_bytes;
    size_t indexed_bytes;
};

static const char *verify_area(const struct area *area, struct totals *totals)
{
    const struct span *span = &area->span;

    if (tarn_region_find(&area->region, span->base, area->backed_end, false) != area->backed_end)
        return "the backed prefix has a gap";
    for (const struct extent *extent = span->edge.next; extent != &span->edge;
         extent = extent->next) {
        uintptr_t end = extent->base + extent->size;

        if (extent->owner != &area->heap->idle &&
            tarn_region_find(&area->region, extent->base, end, false) != end)
            return "an extent that is not idle is not backed";
        if (extent->owner || !span->cells)
            continue;
        if (span_block_around(span, end - 1) != extent)
            return "a block is missing from the index";
        totals->indexed_bytes += extent->size;
    }
    totals->backed_bytes += area_backed_bytes(area, span->base, span->base + span->size);
    return span_verify(span);
}

static const char *verify_heap(const struct heap *heap, struct totals *totals)
{
    const char *problem = bins_verify(&heap->idle);
    size_t before = totals->backed_bytes;

    LIST_FOR_EACH (struct area, area, &heap->areas, in_heap)
        problem = problem ? problem : verify_area(area, totals);
    if (!problem && totals->backed_bytes - before != heap->grown_bytes)
        return "a heap's backed bytes are miscounted";
    return problem;
}

const char *disjoint_verify(tarn_pool *pool)
{
    struct disjoint *state = pool->state;
    struct totals totals = {};
    const char *problem = verify_heap(&state->caches.slabs.heap, &totals);
    size_t live_bytes = 0;

    for (struct heap *heap = nullptr; !problem && (heap = next_heap(state, heap));) {
        problem = verify_heap(heap, &totals);
        live_bytes += heap->live_bytes;
    }
    if (!problem)
        problem = slabs_verify(&state->caches.slabs);
    if (problem)
        return problem;
    if (totals.indexed_bytes != live_bytes)
        return "the bytes in large blocks are miscounted";
    /* Reserved bytes also count what a provider added for alignment. */
    if (totals.backed_bytes > LOAD(pool->reserved_bytes, relaxed) ||
        (state->large.uses_ranges && totals.backed_bytes != LOAD(pool->reserved_bytes, relaxed)))
        return "reserved bytes are miscounted";
    return pool->charged_bytes == LOAD(pool->reserved_bytes, relaxed) ? nullptr
                                                                      : "a charge was left over";
}
