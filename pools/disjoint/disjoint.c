#include "pools/disjoint/disjoint.h"

#include "base/meta.h"
#include "base/os.h"
#include "pool/account.h"
#include "pools/disjoint/census.h"
#include "pools/disjoint/lane.h"
#include "pools/disjoint/large.h"
#include "pools/disjoint/small.h"
#include "pools/disjoint/used.h"
#include "pools/disjoint/youth.h"

static struct area *area_from(tarn_region *region)
{
    return CONTAINER_OF(region, struct area, region);
}

static tarn_status disjoint_create(tarn_pool *owner, void *, void **state)
{
    struct disjoint *pool = META_NEW(struct disjoint);
    if (!pool)
        return TARN_ERROR_OUT_OF_MEMORY;
    pool->pool = owner;
    pool->unit_mask = owner->block_alignment - 1;
    if (owner->block_alignment <= PAGE_BYTES)
        pool->full_slab_limit =
            min_size(owner->settings.slab_limit, owner->settings.largest_pooled);
    pool->shares_idle_limit = budget_limits_idle(owner->budget);
    pool->has_idle_limit = owner->settings.idle_limit != UNLIMITED || pool->shares_idle_limit;
    atomic_init(&pool->last_look_ms, os_milliseconds());
    atomic_init(&pool->last_ageing_ms, LOAD(pool->last_look_ms, relaxed));
    caches_init(&pool->caches, owner);
    pool->caches.kept_slab_bytes = pool->has_idle_limit ? 0 : pool->caches.budget;
    pool->caches.slabs.large = &pool->large;
    heap_init(&pool->large, owner, false, NO_SLOT);
    sides_init(pool);
    youth_begin(pool);
    owner->cached_limit = pool->full_slab_limit;
    owner->cache_slot = pool->caches.slot;
    *state = pool;
    return TARN_OK;
}

static void disjoint_destroy(void *state)
{
    struct disjoint *pool = state;

    budget_share_idle(pool->pool->budget, &pool->large.shared_idle_bytes, 0);
    budget_share_idle(pool->pool->budget, &pool->caches.slabs.heap.shared_idle_bytes, 0);
    caches_destroy(&pool->caches);
    sides_destroy(pool);
    heap_destroy(&pool->large);
    META_DELETE(pool);
}

[[gnu::noinline]] static void *disjoint_alloc(void *state, size_t size, size_t alignment)
{
    struct disjoint *pool = state;
    size_t last_byte = (max_size(size, 1) - 1) | (alignment - 1);

    /* A slab is aligned only to a page. */
    if (last_byte < LOAD(pool->slab_limit, relaxed) && alignment <= PAGE_BYTES)
        return small_alloc(pool, last_byte, alignment, nullptr);
    return alignment <= pool->large.unit
               ? large_alloc(heap_for(pool, size), size, nullptr)
               : large_alloc_slowly(heap_for(pool, max_size(size, alignment)), size, alignment,
                                    nullptr);
}

/* tarn_alloc has tried this thread's cache already. */
static void *disjoint_alloc_plain(void *state, size_t size)
{
    struct disjoint *pool = state;
    void *block = size > LOAD(pool->slab_limit, relaxed)
                      ? large_alloc(heap_for(pool, size), size, nullptr)
                      : disjoint_alloc(pool, size, pool->large.unit);

    return LIKELY(block) ? block : tarn_pool_retry(pool->pool, size);
}

void *disjoint_alloc_zeroed(void *state, size_t size)
{
    return large_alloc_zeroed(state, size);
}

[[gnu::noinline]] static tarn_status free_large(struct area *area, void *ptr)
{
    return large_free(area, ptr, nullptr, 0);
}

tarn_status disjoint_free(tarn_region *region, void *ptr)
{
    struct area *area = area_from(region);

    return LIKELY(area->pages) ? small_free(area, ptr) : free_large(area, ptr);
}

static void *disjoint_find_block(tarn_region *region, const void *ptr, size_t *size)
{
    struct area *area = area_from(region);

    if (area->pages)
        return slabs_find_block(area, (uintptr_t)ptr, size);

    lock_take(&area->heap->lock);
    const struct extent *block = span_block_around(&area->span, (uintptr_t)ptr);
    uintptr_t base = block ? block->base : 0;
    *size = block ? block->size : 0;
    lock_drop(&area->heap->lock);
    return (void *)base;
}

static size_t disjoint_usable_size(tarn_region *region, const void *ptr)
{
    size_t size = 0;

    return disjoint_find_block(region, ptr, &size) == ptr ? size : 0;
}

static bool disjoint_resize(tarn_region *region, void *ptr, size_t size)
{
    struct area *area = area_from(region);
    struct heap *heap = area->heap;

    /* A block that has become small moves to a slab, or it would pin a hole. */
    if (area->pages || size <= LOAD(heap->owner->slab_limit, relaxed) ||
        size > (heap->number == LARGE_HEAP ? SIZE_LIMIT / 2 : THREAD_HEAP_LIMIT))
        return false;
    size = align_up(size, heap->unit);

    lock_take(&heap->lock);
    struct extent *block = *span_link(&area->span, (uintptr_t)ptr);
    size_t old_size = block ? block->size : 0;
    bool is_resized = block && heap_resize(heap, block, size);
    if (is_resized) {
        large_count(heap, size - old_size);
        block = *span_link(&area->span, (uintptr_t)ptr);
        assert(block);
        used_mark(block);
    }
    lock_drop(&heap->lock);
    return is_resized;
}

static void disjoint_flush(void *state, bool all_threads)
{
    caches_flush(&((struct disjoint *)state)->caches, all_threads);
}

static tarn_status disjoint_release(void *state, size_t bytes)
{
    return release_idle(state, bytes, false);
}

static void disjoint_stats(void *state, tarn_stats *stats)
{
    struct disjoint *pool = state;
    struct lane_bytes pending = disjoint_lane_bytes(pool);

    stats->cached_bytes = caches_bytes(&pool->caches);
    stats->pending_bytes = pending.small + pending.large;
    stats->allocations = caches_allocations(&pool->caches) + pending.allocations;

    /* Blocks may move between these counts while they are read. */
    size_t drawn = slabs_drawn_bytes(&pool->caches.slabs);
    stats->live_bytes = drawn - min_size(stats->cached_bytes + pending.small, drawn);
    for (struct heap *heap = nullptr; (heap = next_heap(pool, heap));) {
        lock_take(&heap->lock);
        stats->live_bytes += heap->live_bytes;
        stats->allocations += heap->allocations;
        lock_drop(&heap->lock);
    }
}

const tarn_pool_ops disjoint_pool_ops = {
    .version = TARN_POOL_OPS_VERSION,
    .name = "disjoint",
    .create = disjoint_create,
    .destroy = disjoint_destroy,
    .alloc = disjoint_alloc,
    .alloc_plain = disjoint_alloc_plain,
    .free = disjoint_free,
    .usable_size = disjoint_usable_size,
    .find_block = disjoint_find_block,
    .resize = disjoint_resize,
    .flush = disjoint_flush,
    .release = disjoint_release,
    .stats = disjoint_stats,
    .census = disjoint_census,
    .settings = DISJOINT_SETTINGS,
    .lane_create = disjoint_lane_create,
    .lane_destroy = disjoint_lane_destroy,
    .lane_alloc = disjoint_lane_alloc,
    .lane_free = disjoint_lane_free,
    .lane_settle = disjoint_lane_settle,
};
