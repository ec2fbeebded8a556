#include "pools/disjoint/area.h"

#include "base/meta.h"
#include "base/os.h"
#include "pool/account.h"
#include "pool/region.h"
#include "pools/disjoint/used.h"

/* A range is backed this fraction ahead of need. That bounds the waste, and the calls to a few
 * hundred on the way to any size. */
constexpr int BACKING_STEPS = 64;
constexpr int SLAB_BACKING_STEPS = 4;
constexpr size_t LEAST_BACKING_STEP = MIB;
constexpr size_t LARGEST_BACKING_STEP = 32 * MIB;

constexpr int REGION_STEPS = 8;
constexpr size_t LARGEST_REGION_STEP = 64 * MIB;

/* A part-used region cannot go back, so under a ceiling it may take only this fraction. */
constexpr int CEILING_SHARES = 32;

constexpr size_t USUAL_CAPACITY = 64 * GIB;

void heap_init(struct heap *heap, tarn_pool *pool, bool holds_slabs, size_t cache_slot)
{
    heap->pool = pool;
    heap->cache_slot = cache_slot;
    heap->holds_slabs = holds_slabs;
    heap->unit = holds_slabs ? max_size(PAGE_BYTES, pool->block_alignment) : pool->block_alignment;
    heap->uses_ranges = pool->provider->info.granule > 0 && pool->settings.growth != GROWTH_REGIONS;
    lock_init(&heap->lock, RANK_HEAP);
}

size_t area_backed_bytes(const struct area *area, uintptr_t start, uintptr_t end)
{
    size_t bytes = 0;

    for (uintptr_t at = start; (at = tarn_region_find(&area->region, at, end, true)) < end;) {
        uintptr_t gap = tarn_region_find(&area->region, at, end, false);

        bytes += gap - at;
        at = gap;
    }
    return bytes;
}

static size_t page_table_bytes(const struct area *area)
{
    return (area->span.size >> PAGE_SHIFT) * sizeof(void *);
}

static size_t used_map_bytes(const struct area *area)
{
    return bitmap_bytes(area->span.size >> USED_SHIFT);
}

static bool follows_use(const struct heap *heap)
{
    const tarn_provider_info *info = &heap->pool->provider->info;

    return !heap->holds_slabs && heap->uses_ranges && info->kind == TARN_KIND_HOST &&
           info->granule >= USED_BYTES;
}

static void area_delete(struct area *area)
{
    meta_free(area->used, used_map_bytes(area));
    meta_free(area->pages, page_table_bytes(area));
    span_destroy(&area->span);
    META_DELETE(area);
}

void heap_destroy(struct heap *heap)
{
    LIST_FOR_EACH (struct area, area, &heap->areas, in_heap)
        area_delete(area);
    store_destroy(&heap->store);
    lock_destroy(&heap->lock, RANK_HEAP);
}

/* A cell is as large as the smallest block that slabs do not serve, so most hold one block. Small
 * areas get finer cells, since they take the small blocks that no slab had room for. */
static unsigned cell_shift(const struct heap *heap, size_t size)
{
    size_t usual = clamp_size(heap->pool->settings.slab_limit, 4 * KIB, LARGEST_SLAB_BLOCK);

    return heap->holds_slabs ? 0 : highest_bit(clamp_size(size / 64, 256, usual));
}

/* The tables come first, because a free may arrive as soon as the region is tracked. */
static tarn_status area_create(struct heap *heap, size_t size, size_t alignment,
                               struct area **result)
{
    struct area *area = META_NEW(struct area);

    if (!area)
        return TARN_ERROR_OUT_OF_MEMORY;
    area->heap = heap;
    area->cache_slot = heap->cache_slot;

    tarn_status status = span_create(&area->span, size, cell_shift(heap, size));
    if (status == TARN_OK && heap->holds_slabs &&
        !(area->pages = meta_alloc(page_table_bytes(area))))
        status = TARN_ERROR_OUT_OF_MEMORY;
    if (status == TARN_OK && follows_use(heap) && !(area->used = meta_alloc(used_map_bytes(area))))
        status = TARN_ERROR_OUT_OF_MEMORY;
    if (status == TARN_OK)
        status = heap->uses_ranges
                     ? tarn_region_reserve(heap->pool, size, &area->region)
                     : tarn_region_acquire(heap->pool, size, alignment, &area->region);
    if (status == TARN_OK)
        *result = area;
    else
        area_delete(area);
    return status;
}

/* Twice the device, so that holes cost no memory even when it is full. */
static size_t wanted_range_bytes(const struct heap *heap, size_t least)
{
    size_t capacity = heap->pool->provider->info.capacity;
    size_t ample = 2 * (capacity ? capacity : USUAL_CAPACITY) /
                   (heap->holds_slabs || heap->number > 0 ? 8 : 1);
    size_t size = max_size(min_size(ample, os_address_share()), heap->address_bytes);

    return size >= GIB / 2 ? align_up(max_size(size, least), GIB) : max_size(size, least);
}

static size_t wanted_region_bytes(const struct heap *heap, size_t least)
{
    size_t step = clamp_size(heap->grown_bytes / REGION_STEPS, HUGE_PAGE, LARGEST_REGION_STEP);
    size_t share = account_ceiling(heap->pool) / CEILING_SHARES;

    if (share < HUGE_PAGE)
        return max_size(share, least);
    return align_up(max_size(min_size(step, share), least), HUGE_PAGE);
}

static struct extent *area_open(struct heap *heap, struct area *area)
{
    area->guess_id = heap->uses_ranges ? region_id(&area->region) : 0;
    area->backed_end = area->region.base + (heap->uses_ranges ? 0 : area->region.size);
    heap->address_bytes += area->region.size;
    heap->grown_bytes += area->backed_end - area->region.base;
    list_push(&heap->areas, &area->in_heap);
    return span_open(&area->span, &heap->store, area->region.base, heap->uses_ranges);
}

/* Entered with the lock. Until end_transfer, reclaim knows that memory is on its way. */
static void begin_transfer(struct heap *heap)
{
    lock_drop(&heap->lock);
    pool_begin_transfer(heap->pool);
}

static void end_transfer(struct heap *heap)
{
    lock_take(&heap->lock);
    pool_end_transfer(heap->pool);
}

/* Regions never merge, so requests that keep growing would strand one after another. Programs that
 * repeat themselves stay under twice their need, and keep all that they have. */
static void shed_stranded_regions(struct heap *heap, size_t size)
{
    heap->peak_need_bytes =
        max_size(heap->peak_need_bytes, heap->address_bytes - heap->idle.bytes + size);

    size_t tolerated = 2 * heap->peak_need_bytes + LARGEST_REGION_STEP;
    size_t excess = max_size(heap->address_bytes + size, tolerated) - tolerated;
    lock_drop(&heap->lock);
    heap_release(heap, &excess, false);
    lock_take(&heap->lock);
}

tarn_status heap_add_area(struct heap *heap, size_t size, size_t alignment)
{
    size_t unit = max_size(heap->unit, heap->uses_ranges ? heap->pool->provider->info.granule : 1);
    size_t least = align_up(size + (heap->uses_ranges ? alignment : 0), unit);
    size_t wanted =
        heap->uses_ranges ? wanted_range_bytes(heap, least) : wanted_region_bytes(heap, least);
    struct area *area = nullptr;
    tarn_status status;

    size_t step = heap->uses_ranges ? 0 : align_up(heap->pool->settings.region_size, unit);
    if (step > 0)
        wanted = least = (least + step - 1) / step * step;
    TRY(account_check_size(heap->pool, size));
    if (!heap->uses_ranges)
        shed_stranded_regions(heap, size);
    TRY(store_prepare(&heap->store));

    /* Other threads may use up the store meanwhile, so one descriptor is set aside. */
    struct extent *spare = heap->store.spares;
    heap->store.spares = spare->chain;
    begin_transfer(heap);
    for (;; wanted = heap->uses_ranges ? max_size(wanted / 4, least) : least) {
        wanted = align_up(wanted, unit);
        status = area_create(heap, wanted, max_size(alignment, heap->unit), &area);
        if (status != TARN_ERROR_OUT_OF_MEMORY || wanted == least)
            break;
    }
    end_transfer(heap);
    store_put(&heap->store, spare);
    if (status == TARN_OK)
        heap_make_idle(heap, area_open(heap, area));
    return status;
}

/* What slabs need drifts with the caches, even when a program repeats itself. So their heap, which
 * is usually small beside the pool, gets enough spare to ride that out. */
static size_t backing_step(const struct heap *heap)
{
    size_t step = heap->grown_bytes / BACKING_STEPS;

    if (heap->holds_slabs)
        step = max_size(heap->grown_bytes / SLAB_BACKING_STEPS,
                        LOAD(heap->pool->reserved_bytes, relaxed) / BACKING_STEPS / 2);
    return clamp_size(step, LEAST_BACKING_STEP, LARGEST_BACKING_STEP);
}

tarn_status heap_back(struct heap *heap, struct extent *extent, uintptr_t gap, uintptr_t end)
{
    struct area *area = area_of(extent);
    size_t granule = heap->pool->provider->info.granule;
    size_t step = backing_step(heap);
    uintptr_t room_end = align_down(extent->base + extent->size, granule);
    uintptr_t start = align_down(gap, granule);
    uintptr_t needed_end = min_size(align_up(end, granule), room_end);
    uintptr_t wanted_end = clamp_size(align_down(start + step, granule), needed_end, room_end);

    TRY(account_check_size(heap->pool, needed_end - start));

    struct extent *claim = extent_take(&heap->store, extent, start, wanted_end - start);
    size_t backed_before = area_backed_bytes(area, start, wanted_end);
    begin_transfer(heap);
    tarn_status status = tarn_region_back(&area->region, start, wanted_end - start);
    if (status == TARN_ERROR_OUT_OF_MEMORY && wanted_end > needed_end)
        status = tarn_region_back(&area->region, start, needed_end - start);
    end_transfer(heap);

    heap_make_idle(heap, claim);
    heap->grown_bytes += area_backed_bytes(area, start, wanted_end) - backed_before;
    /* Another thread may have moved the mark over pieces that a failure then took back. */
    if (!area->used)
        area->backed_end = tarn_region_find(&area->region, min_size(area->backed_end, start),
                                            area->region.base + area->region.size, false);
    return status;
}

/* Claims the part of an idle extent that could go back, or returns NULL. */
static struct extent *claim_releasable(struct heap *heap, struct extent *extent, bool only_aged)
{
    struct area *area = area_of(extent);
    size_t granule = heap->pool->provider->info.granule;
    uintptr_t start = only_aged ? max_size(extent->base, extent->stamp) : extent->base;
    uintptr_t end = extent->base + extent->size;

    if (!heap->uses_ranges)
        return end == start + area->region.size
                   ? extent_take_front(&heap->store, extent, extent->size)
                   : nullptr;

    /* The unbacked end stays free, so that other threads can grow into it meanwhile. */
    end = region_backed_end(&area->region, align_up(start, granule), align_down(end, granule));
    start = tarn_region_find(&area->region, align_up(start, granule), end, true);
    if (start >= end || store_prepare(&heap->store) != TARN_OK)
        return nullptr;
    return extent_take(&heap->store, extent, start, end - start);
}

/* Claims all that could go back, and chains it with the tails and largest holes first. */
static struct extent *claim_all_releasable(struct heap *heap, bool only_aged)
{
    struct extent *claims = nullptr;

    /* What a claim leaves over is smaller or stays put, so it lands behind the walk. */
    for (struct extent *extent = bins_step(&heap->idle, nullptr), *next; extent; extent = next) {
        next = bins_step(&heap->idle, extent);

        struct extent *claim = claim_releasable(heap, extent, only_aged);
        if (claim) {
            claim->chain = claims;
            claims = claim;
        }
    }
    return claims;
}

/* Entered without the lock. Sets `*bytes` to what went, and ends the claim. */
static tarn_status release_claim(struct heap *heap, struct extent *claim, size_t *bytes)
{
    struct area *area = area_of(claim);
    bool is_area_gone = false;
    tarn_status status = TARN_OK;

    if (*bytes > 0 && heap->uses_ranges) {
        status = tarn_region_unback(&area->region, claim->base, claim->size, bytes);
    } else if (*bytes > 0) {
        status = tarn_region_release(&area->region);
        is_area_gone = status == TARN_OK;
        *bytes = is_area_gone ? claim->size : 0;
    }

    lock_take(&heap->lock);
    heap->grown_bytes -= min_size(*bytes, heap->grown_bytes);
    if (is_area_gone) {
        heap->address_bytes -= claim->size;
        list_remove(&area->in_heap);
        store_put(&heap->store, claim);
        area_delete(area);
    } else {
        if (area->backed_end > claim->base)
            area->backed_end =
                tarn_region_find(&area->region, claim->base, area->backed_end, false);
        used_forget(claim);
        heap_make_idle(heap, claim);
    }
    lock_drop(&heap->lock);
    return status;
}

tarn_status heap_release(struct heap *heap, size_t *bytes, bool only_aged)
{
    tarn_status status = TARN_OK;

    if (*bytes == 0)
        return TARN_OK;
    pool_begin_transfer(heap->pool);
    lock_take(&heap->lock);
    struct extent *claims = claim_all_releasable(heap, only_aged);
    lock_drop(&heap->lock);

    for (struct extent *claim = claims; claim; claim = claims) {
        size_t released = status == TARN_OK ? *bytes : 0;

        claims = claim->chain;

        /* A region that another pool is built on is not idle. */
        tarn_status outcome = release_claim(heap, claim, &released);
        if (outcome != TARN_OK && outcome != TARN_ERROR_BUSY)
            status = outcome;
        *bytes -= min_size(released, *bytes);
    }
    pool_end_transfer(heap->pool);
    return status;
}

void heap_age(struct heap *heap)
{
    lock_take(&heap->lock);
    for (struct extent *extent = nullptr; (extent = bins_step(&heap->idle, extent));)
        extent->stamp = extent->base;
    lock_drop(&heap->lock);
}
