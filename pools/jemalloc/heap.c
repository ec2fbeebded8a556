#include "heap.h"

/* From this size jemalloc starts every block on a page. Such a block also has a bit in
 * `large_starts`, so that finding it from the inside need not read a byte for each unit. */
static size_t least_large_size(const struct pages *pages)
{
    return (size_t)4 << pages->page_shift;
}

/* Atomic, because neighbours share the word. */
static void toggle_page(const struct region *region, bitmap_word *map, uintptr_t address)
{
    size_t page = region_page(region, address);

    atomic_fetch_xor_explicit(&map[page / 64], (uint64_t)1 << page % 64, memory_order_relaxed);
}

static void toggle_large_start(struct region *region, uintptr_t address)
{
    toggle_page(region, region->large_starts, address);
}

static size_t whole_pages(const struct pages *pages, size_t size)
{
    return align_up(size, (size_t)1 << pages->page_shift);
}

/* A thread that jemalloc no longer serves gets a lone block: one on pages of its own. */
static uintptr_t take_lone(struct heap *heap, size_t size, size_t alignment)
{
    struct pages *pages = &heap->arena.pages;
    uintptr_t address =
        arena_take_pages(&heap->arena, whole_pages(pages, size), whole_pages(pages, alignment));

    if (address) {
        struct region *region = pages_region_of(pages, address);

        toggle_page(region, region->lone_starts, address);
        atomic_fetch_add(&heap->lone_blocks, 1);
    }
    return address;
}

/* Returns false if the block is jemalloc's. */
static bool put_lone(struct heap *heap, uintptr_t address, size_t size)
{
    struct pages *pages = &heap->arena.pages;

    /* Relaxed, since a lone block was counted before anyone was told its address. */
    if (LIKELY(LOAD(heap->lone_blocks, relaxed) == 0))
        return false;

    struct region *region = pages_region_of(pages, address);
    if (!region_bit(region, region->lone_starts, address))
        return false;
    toggle_page(region, region->lone_starts, address);
    atomic_fetch_sub(&heap->lone_blocks, 1);
    pages_put(pages, (struct span){address, whole_pages(pages, size)});
    return true;
}

static uintptr_t take_one(struct heap *heap, size_t size, size_t alignment, bool may_grow)
{
    if (UNLIKELY(!arena_serves_thread()))
        return may_grow ? take_lone(heap, size, alignment) : 0;
    return may_grow ? arena_alloc(&heap->arena, size, alignment)
                    : arena_alloc_at_hand(&heap->arena, size, alignment);
}

size_t heap_take(struct heap *heap, unsigned size_class, size_t alignment, struct block *blocks,
                 size_t count)
{
    struct pages *pages = &heap->arena.pages;
    size_t size = heap_class_size(heap, size_class);
    struct region *region = nullptr;
    size_t taken = 0;

    for (; taken < count; taken++) {
        uintptr_t address = take_one(heap, size, alignment, taken == 0);

        if (!address)
            break;
        if (!region || !region_has(region, address))
            region = pages_region_of(pages, address);
        if (size >= least_large_size(pages))
            toggle_large_start(region, address);
        blocks[taken] = (struct block){address, region_state(region, address)};
    }
    atomic_fetch_add(&heap->allocations, taken > 0); /* the rest are for a cache */
    atomic_fetch_add(&heap->taken_blocks[size_class], taken);
    tarn_pool_note_live(pages->pool,
                        atomic_fetch_add(&heap->taken_bytes, taken * size) + taken * size);
    return taken;
}

void heap_put(struct heap *heap, unsigned size_class, const struct block *blocks, size_t count)
{
    struct pages *pages = &heap->arena.pages;
    size_t size = heap_class_size(heap, size_class);

    atomic_fetch_sub(&heap->taken_blocks[size_class], count);
    atomic_fetch_sub_explicit(&heap->taken_bytes, count * size, memory_order_relaxed);
    for (size_t i = 0; i < count; i++) {
        if (size >= least_large_size(pages))
            toggle_large_start(pages_region_of(pages, blocks[i].address), blocks[i].address);
        if (!put_lone(heap, blocks[i].address, size))
            arena_free(&heap->arena, blocks[i].address);
    }
}

static size_t live_size(const struct region *region, uintptr_t address)
{
    _Atomic uint8_t *state = region_state(region, address);
    const struct heap *heap = CONTAINER_OF(region->pages, struct heap, arena.pages);

    return state ? heap_class_size(heap, LOAD(*state, relaxed)) : 0;
}

size_t heap_usable_size(tarn_region *tracked, const void *ptr)
{
    return live_size(CONTAINER_OF(tracked, struct region, tracked), (uintptr_t)ptr);
}

/* The only start at or below the address that can be its block's, or 0. */
static uintptr_t nearest_start(const struct region *region, uintptr_t address)
{
    unsigned shift = region->pages->unit_shift;
    size_t end = ((address - region->tracked.base) >> shift) + 1;
    size_t lowest = end - min_size(end, (least_large_size(region->pages) >> shift) + 1);

    for (size_t unit = end; unit-- > lowest;)
        if (LOAD(region->states[unit], relaxed) != 0)
            return region->tracked.base + (unit << shift);

    size_t page = bitmap_last(region->large_starts, 0, region_page(region, address) + 1);
    return page == BITMAP_NONE ? 0 : region_address(region, page);
}

void *heap_find_block(tarn_region *tracked, const void *ptr, size_t *size)
{
    const struct region *region = CONTAINER_OF(tracked, struct region, tracked);
    uintptr_t start = nearest_start(region, (uintptr_t)ptr);

    *size = start ? live_size(region, start) : 0;
    return (uintptr_t)ptr - start < *size ? (void *)start : nullptr;
}
