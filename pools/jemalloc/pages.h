/* A pool's regions, and which of their pages jemalloc has. Pages that are on their way to or from
 * the provider are claimed first, so the provider is called with no lock held and nobody waits. */
#ifndef TARN_JEMALLOC_PAGES_H
#define TARN_JEMALLOC_PAGES_H

#include "base/bitmap.h"
#include "base/lock.h"

#include <tarn/plugin.h>

constexpr int CHUNK_PAGES = 2048;

struct page_set {
    bitmap_word *bits;

    /* For each chunk, a size that no run starting in it reaches, or 0 if none is known. A search
     * learns it, so it passes over a chunk's holes only once until pages join there. */
    size_t *ceilings;
};

/* One mapping holds this and its tables. It is reused, and unmapped only with the pool, so that the
 * loser of a racing double free still reads a region. */
struct region {
    tarn_region tracked;
    struct pages *pages;
    size_t capacity; /* the most bytes that the tables can describe */

    /* For heap.h: a byte for each unit, and two bits for each page. All zero while nothing is live.
     */
    _Atomic uint8_t *states;
    bitmap_word *large_starts;
    bitmap_word *lone_starts;

    struct page_set vacant; /* neither jemalloc's nor claimed */
    struct page_set spare;  /* vacant and backed */
    struct link in_pages;
    struct link in_process;
};

struct pages {
    tarn_pool *pool;
    unsigned unit_shift; /* of the block alignment */
    unsigned page_shift; /* of jemalloc's page */
    size_t granule;      /* 0 if regions are whole grants */

    /* jemalloc knows an address as `address ^ disguise`. Fixed once there has been a region. */
    _Atomic uintptr_t disguise;
    bool has_disguise; /* guarded by the RANK_REGIONS lock */

    struct lock lock; /* RANK_HEAP; guards the lists and the page sets */
    struct list regions;
    struct list retired;
};

struct span {
    uintptr_t base;
    size_t size;
};

void pages_init(struct pages *pages, tarn_pool *pool, const tarn_provider_info *memory,
                size_t page_bytes);
void pages_destroy(struct pages *pages);

/* Both claim backed pages, and give their address or 0. Growing sets the error when it fails. */
uintptr_t pages_take_spare(struct pages *pages, size_t size, size_t alignment);
uintptr_t pages_grow(struct pages *pages, size_t size, size_t alignment);

/* Ends a claim. Never calls the provider. */
void pages_put(struct pages *pages, struct span span);

/* The region of an address that is claimed. */
struct region *pages_region_of(struct pages *pages, uintptr_t address);

/* Returns spare memory to the provider until `bytes` are gone or none is left. */
tarn_status pages_release(struct pages *pages, size_t bytes);

static inline size_t region_page(const struct region *region, uintptr_t address)
{
    return (address - region->tracked.base) >> region->pages->page_shift;
}

static inline uintptr_t region_address(const struct region *region, size_t page)
{
    return region->tracked.base + (page << region->pages->page_shift);
}

static inline bool region_bit(const struct region *region, const bitmap_word *map,
                              uintptr_t address)
{
    size_t page = region_page(region, address);

    return bitmap_next(map, page, page + 1, true) == page;
}

static inline bool region_has(const struct region *region, uintptr_t address)
{
    return address - region->tracked.base < region->tracked.size;
}

#endif
