/* Regions' tables, and the addresses by which jemalloc knows their pages.
 *
 * jemalloc has one map from addresses to extents, so a pool built on a block of another jemalloc
 * pool would overwrite its parent's entries. It never touches our memory, so such a pool shows it
 * addresses in the other half of that map. */
#include "region.h"

#include "base/error.h"
#include "base/os.h"

#include <sys/mman.h>

constexpr size_t OTHER_HALF = SIZE_LIMIT / 2;

static struct list all_regions; /* guarded by the RANK_REGIONS lock */

static size_t set_bytes(const struct pages *pages, size_t capacity)
{
    return bitmap_bytes(capacity >> pages->page_shift);
}

static size_t chunk_count(const struct pages *pages, size_t capacity)
{
    return (capacity >> pages->page_shift) / CHUNK_PAGES + 1;
}

static size_t states_offset(const struct pages *pages, size_t capacity)
{
    return align_up(sizeof(struct region) + 4 * set_bytes(pages, capacity) +
                        2 * chunk_count(pages, capacity) * sizeof(size_t),
                    os_page_size());
}

static size_t mapping_bytes(const struct pages *pages, size_t capacity)
{
    return states_offset(pages, capacity) + (capacity >> pages->unit_shift) + 1;
}

static struct region *tables_create(struct pages *pages, size_t capacity)
{
    size_t bytes = mapping_bytes(pages, capacity);
    size_t words = set_bytes(pages, capacity) / sizeof(bitmap_word);
    struct region *region = os_map(bytes, 1, PROT_READ | PROT_WRITE, MAP_NORESERVE);

    if (!region) {
        tarn_fail(TARN_ERROR_OUT_OF_MEMORY, "cannot map %zu bytes for a region's tables", bytes);
        return nullptr;
    }
    madvise(region, bytes, MADV_NOHUGEPAGE); /* a large block touches one byte */
    region->pages = pages;
    region->capacity = capacity;
    region->large_starts = (bitmap_word *)(region + 1);
    region->lone_starts = region->large_starts + words;
    region->vacant.bits = region->lone_starts + words;
    region->spare.bits = region->vacant.bits + words;
    region->vacant.ceilings = (size_t *)(region->spare.bits + words);
    region->spare.ceilings = region->vacant.ceilings + chunk_count(pages, capacity);
    region->states = (_Atomic uint8_t *)region + states_offset(pages, capacity);
    return region;
}

static struct region *tables_get(struct pages *pages, size_t size)
{
    size_t capacity = (size_t)2 << highest_bit(size - 1);
    struct region *found = nullptr;

    lock_take(&pages->lock);
    LIST_FOR_EACH (struct region, region, &pages->retired, in_pages) {
        if (region->capacity == capacity) {
            list_remove(&region->in_pages);
            found = region;
            break;
        }
    }
    lock_drop(&pages->lock);
    return found ? found : tables_create(pages, capacity);
}

static void tables_retire(struct region *region)
{
    struct pages *pages = region->pages;

    madvise((void *)region->states, region->capacity >> pages->unit_shift, MADV_DONTNEED);
    lock_take(&pages->lock);
    list_push(&pages->retired, &region->in_pages);
    lock_drop(&pages->lock);
}

static bool would_clash(const struct region *region, uintptr_t disguise)
{
    LIST_FOR_EACH (struct region, other, &all_regions, in_process)
        if (LOAD(other->pages->disguise, relaxed) == disguise &&
            (region_has(other, region->tracked.base) || region_has(region, other->tracked.base)))
            return true;
    return false;
}

/* Lists the region, and returns whether its addresses are its own in jemalloc's eyes. */
static bool enlist(struct region *region)
{
    struct pages *pages = region->pages;

    lock_take(global_lock(RANK_REGIONS));
    if (!pages->has_disguise && would_clash(region, 0))
        STORE(pages->disguise, OTHER_HALF, relaxed);
    pages->has_disguise = true;

    bool is_alone = !would_clash(region, LOAD(pages->disguise, relaxed));
    list_push(&all_regions, &region->in_process);
    lock_drop(global_lock(RANK_REGIONS));
    return is_alone;
}

static void delist(struct region *region)
{
    lock_take(global_lock(RANK_REGIONS));
    list_remove(&region->in_process);
    lock_drop(global_lock(RANK_REGIONS));
}

struct region *region_open(struct pages *pages, size_t size, size_t alignment)
{
    struct region *region = tables_get(pages, size);

    if (!region)
        return nullptr;

    tarn_status status = pages->granule
                             ? tarn_region_reserve(pages->pool, size, &region->tracked)
                             : tarn_region_acquire(pages->pool, size, alignment, &region->tracked);
    if (status != TARN_OK) {
        tables_retire(region);
        return nullptr;
    }
    if (enlist(region))
        return region;

    /* If the provider will not take it back, it stays claimed until the pool goes. */
    if (region_close(region) != TARN_OK) {
        lock_take(&pages->lock);
        list_push(&pages->regions, &region->in_pages);
        lock_drop(&pages->lock);
    }
    tarn_fail(TARN_ERROR_UNSUPPORTED,
              "pool '%s' cannot use memory of another jemalloc pool: they nest only two deep, and "
              "the inner one must have all its memory from such a pool",
              tarn_pool_name(pages->pool));
    return nullptr;
}

tarn_status region_close(struct region *region)
{
    delist(region); /* first, since the provider may give the address to another pool at once */

    tarn_status status = tarn_region_release(&region->tracked);
    if (status == TARN_OK)
        tables_retire(region);
    else
        enlist(region);
    return status;
}

void regions_destroy(struct pages *pages)
{
    LIST_FOR_EACH (struct region, region, &pages->regions, in_pages) {
        delist(region);
        munmap(region, mapping_bytes(pages, region->capacity));
    }
    LIST_FOR_EACH (struct region, region, &pages->retired, in_pages)
        munmap(region, mapping_bytes(pages, region->capacity));
}
