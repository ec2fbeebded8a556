/* First fit over the pages that jemalloc does not have. It keeps and reuses freed extents itself,
 * so this runs only when it has none that fits. */
#include "pages.h"

#include "base/error.h"
#include "region.h"

#include <string.h>

/* Whole gibibytes, in which Tarn finds the owner of an address fastest. */
constexpr size_t RANGE_BYTES = 4 * GIB;

/* A grant is an eighth of what the pool has, within these bounds, so that there are few. */
constexpr size_t LEAST_GRANT = 2 * MIB;
constexpr size_t LARGEST_GRANT = 256 * MIB;

void pages_init(struct pages *pages, tarn_pool *pool, const tarn_provider_info *memory,
                size_t page_bytes)
{
    pages->pool = pool;
    pages->unit_shift = highest_bit(memory->block_alignment);
    pages->page_shift = highest_bit(page_bytes);
    pages->granule = memory->granule >= page_bytes ? memory->granule : 0;
    lock_init(&pages->lock, RANK_HEAP);
}

void pages_destroy(struct pages *pages)
{
    regions_destroy(pages);
    lock_destroy(&pages->lock, RANK_HEAP);
}

static uintptr_t region_end(const struct region *region)
{
    return region->tracked.base + region->tracked.size;
}

/* The first page of [base, end) whose membership is as asked, else `end`. */
static uintptr_t set_next(const struct region *region, const struct page_set *set, uintptr_t base,
                          uintptr_t end, bool is_member)
{
    return region_address(region, bitmap_next(set->bits, region_page(region, base),
                                              region_page(region, end), is_member));
}

static size_t chunk_of(const struct region *region, uintptr_t address)
{
    return region_page(region, address) / CHUNK_PAGES;
}

static uintptr_t chunk_base(const struct region *region, size_t chunk)
{
    return region_address(region, chunk * CHUNK_PAGES);
}

static void set_fill(const struct region *region, struct page_set *set, uintptr_t base,
                     uintptr_t end, bool is_member)
{
    bitmap_fill(set->bits, region_page(region, base), region_page(region, end), is_member);
    if (!is_member || base >= end)
        return;

    /* The run that these pages lengthen may start in an earlier chunk. */
    size_t first = chunk_of(region, base);
    for (size_t page = region_page(region, base); first > 0; first--) {
        size_t before = first * CHUNK_PAGES - 1;

        if (bitmap_next(set->bits, before, page, false) < page)
            break;
        page = before;
    }
    memset(&set->ceilings[first], 0, (chunk_of(region, end - 1) - first + 1) * sizeof(size_t));
}

/* The lowest fit in a run that has pages in the chunk at or above `from`, or 0. */
static uintptr_t chunk_search(const struct region *region, struct page_set *set, size_t chunk,
                              uintptr_t from, size_t size, size_t alignment)
{
    uintptr_t stop = min_size(chunk_base(region, chunk + 1), region_end(region));
    uintptr_t run = max_size(chunk_base(region, chunk), from);
    size_t longest = 0;

    while ((run = set_next(region, set, run, stop, true)) < stop) {
        uintptr_t fit = align_up(run, alignment);
        uintptr_t gap = set_next(region, set, run, min_size(fit + size, region_end(region)), false);

        if (gap == fit + size)
            return fit;
        longest = max_size(longest, gap - run);
        run = gap;
    }
    if (from <= chunk_base(region, chunk))
        set->ceilings[chunk] = longest + 1;
    return 0;
}

/* The lowest fit at or above `from`, or 0. */
static uintptr_t set_search(const struct region *region, struct page_set *set, uintptr_t from,
                            size_t size, size_t alignment)
{
    size_t last = chunk_of(region, region_end(region) - 1);
    uintptr_t base = 0;

    from = max_size(from, region->tracked.base);
    for (size_t chunk = chunk_of(region, from); !base && chunk <= last; chunk++)
        if (set->ceilings[chunk] == 0 || size < set->ceilings[chunk])
            base = chunk_search(region, set, chunk, from, size, alignment);
    return base;
}

static void claim(struct region *region, uintptr_t base, uintptr_t end)
{
    set_fill(region, &region->vacant, base, end, false);
    set_fill(region, &region->spare, base, end, false);
}

static void unclaim(struct region *region, uintptr_t base, uintptr_t end)
{
    set_fill(region, &region->vacant, base, end, true);
    while ((base = tarn_region_find(&region->tracked, base, end, true)) < end) {
        uintptr_t backed_end = tarn_region_find(&region->tracked, base, end, false);

        set_fill(region, &region->spare, base, backed_end, true);
        base = backed_end;
    }
}

static struct region *find_region(struct pages *pages, uintptr_t address)
{
    LIST_FOR_EACH (struct region, region, &pages->regions, in_pages)
        if (region_has(region, address))
            return region;
    unreachable(); /* a region stays while any of its pages is claimed */
}

struct region *pages_region_of(struct pages *pages, uintptr_t address)
{
    lock_take(&pages->lock);
    struct region *region = find_region(pages, address);
    lock_drop(&pages->lock);
    return region;
}

void pages_put(struct pages *pages, struct span span)
{
    lock_take(&pages->lock);
    unclaim(find_region(pages, span.base), span.base, span.base + span.size);
    lock_drop(&pages->lock);
}

uintptr_t pages_take_spare(struct pages *pages, size_t size, size_t alignment)
{
    uintptr_t base = 0;

    lock_take(&pages->lock);
    LIST_FOR_EACH (struct region, region, &pages->regions, in_pages) {
        if ((base = set_search(region, &region->spare, 0, size, alignment))) {
            claim(region, base, base + size);
            break;
        }
    }
    lock_drop(&pages->lock);
    return base;
}

/* Lists a region, all of whose pages are claimed, and gives up those from `vacant_from` on. */
static void adopt(struct region *region, uintptr_t vacant_from)
{
    lock_take(&region->pages->lock);
    unclaim(region, vacant_from, region_end(region));
    list_push(&region->pages->regions, &region->in_pages);
    lock_drop(&region->pages->lock);
}

/* Settles for `least` bytes where a limit or the provider does not allow `wanted`. */
static struct region *open_within(struct pages *pages, size_t least, size_t wanted,
                                  size_t alignment)
{
    struct region *region = region_open(pages, max_size(least, wanted), alignment);

    if (region || wanted <= least || tarn_last_status() != TARN_ERROR_OUT_OF_MEMORY)
        return region;
    return region_open(pages, least, alignment);
}

static uintptr_t grow_by_grant(struct pages *pages, size_t size, size_t alignment)
{
    size_t held = 0;

    lock_take(&pages->lock);
    LIST_FOR_EACH (struct region, region, &pages->regions, in_pages)
        held += region->tracked.size;
    lock_drop(&pages->lock);

    size_t wanted = clamp_size(align_down(held / 8, LEAST_GRANT), LEAST_GRANT, LARGEST_GRANT);
    struct region *region = open_within(pages, size, wanted, alignment);
    if (!region)
        return 0;
    adopt(region, region->tracked.base + size);
    return region->tracked.base;
}

static bool is_spare(const struct region *region, uintptr_t address)
{
    return region_bit(region, region->spare.bits, address);
}

/* Vacant pages to be backed. The claim around them has the whole of each unbacked granule. */
struct growth {
    struct region *region;
    uintptr_t base;
    uintptr_t claim_base;
    uintptr_t claim_end;
};

static struct growth claim_vacant(struct pages *pages, size_t size, size_t alignment)
{
    struct growth growth = {};

    lock_take(&pages->lock);
    LIST_FOR_EACH (struct region, region, &pages->regions, in_pages) {
        uintptr_t base = set_search(region, &region->vacant, 0, size, alignment);
        uintptr_t end = base + size;

        if (base) {
            growth = (struct growth){
                region, base, is_spare(region, base) ? base : align_down(base, pages->granule),
                is_spare(region, end - 1) ? end : align_up(end, pages->granule)};
            claim(region, growth.claim_base, growth.claim_end);
            break;
        }
    }
    lock_drop(&pages->lock);
    return growth;
}

static uintptr_t grow_by_backing(struct pages *pages, size_t size, size_t alignment)
{
    struct growth growth;

    while (!(growth = claim_vacant(pages, size, alignment)).region) {
        size_t least = align_up(size + alignment, pages->granule);
        struct region *range = open_within(pages, least, align_up(least, RANGE_BYTES), alignment);

        if (!range)
            return 0;
        adopt(range, range->tracked.base);
    }

    bool is_backed = tarn_region_back(&growth.region->tracked, growth.base, size) == TARN_OK;
    lock_take(&pages->lock);
    unclaim(growth.region, growth.claim_base, growth.base);
    unclaim(growth.region, growth.base + (is_backed ? size : 0), growth.claim_end);
    lock_drop(&pages->lock);
    return is_backed ? growth.base : 0;
}

uintptr_t pages_grow(struct pages *pages, size_t size, size_t alignment)
{
    return pages->granule ? grow_by_backing(pages, size, alignment)
                          : grow_by_grant(pages, size, alignment);
}

/* Claims a grant that is wholly spare, and takes it off the list. */
static struct region *claim_idle_grant(struct pages *pages)
{
    struct region *found = nullptr;

    lock_take(&pages->lock);
    LIST_FOR_EACH (struct region, region, &pages->regions, in_pages) {
        if (set_search(region, &region->spare, 0, region->tracked.size, 1)) {
            claim(region, region->tracked.base, region_end(region));
            list_remove(&region->in_pages);
            found = region;
            break;
        }
    }
    lock_drop(&pages->lock);
    return found;
}

static tarn_status release_grants(struct pages *pages, size_t bytes)
{
    for (struct region *region; bytes > 0 && (region = claim_idle_grant(pages));) {
        bytes -= min_size(bytes, region->tracked.size);

        tarn_status status = region_close(region);
        if (status != TARN_OK) {
            adopt(region, region->tracked.base);
            return status;
        }
    }
    return TARN_OK;
}

/* Claims the first run of spare granules at or above `from`. Its size is 0 if there is none. */
static struct span claim_idle_granules(struct region *range, uintptr_t from)
{
    struct pages *pages = range->pages;
    struct span run = {};

    lock_take(&pages->lock);
    if ((run.base = set_search(range, &range->spare, from, pages->granule, pages->granule))) {
        uintptr_t end = set_next(range, &range->spare, run.base, region_end(range), false);

        run.size = align_down(end - run.base, pages->granule);
        claim(range, run.base, run.base + run.size);
    }
    lock_drop(&pages->lock);
    return run;
}

static tarn_status release_granules(struct pages *pages, size_t bytes)
{
    /* Ranges stay until the pool goes and join at the front, so the rest of the list is constant.
     */
    lock_take(&pages->lock);
    struct region *range = LIST_FIRST(&pages->regions, struct region, in_pages);
    lock_drop(&pages->lock);

    for (; range; range = LIST_NEXT(range, struct region, in_pages)) {
        struct span run = {};

        while (bytes > 0 && (run = claim_idle_granules(range, run.base + run.size)).size > 0) {
            size_t gone = bytes;
            tarn_status status = tarn_region_unback(&range->tracked, run.base, run.size, &gone);

            pages_put(pages, run);
            TRY(status);
            bytes -= min_size(bytes, gone);
        }
    }
    return TARN_OK;
}

tarn_status pages_release(struct pages *pages, size_t bytes)
{
    return pages->granule ? release_granules(pages, bytes) : release_grants(pages, bytes);
}
