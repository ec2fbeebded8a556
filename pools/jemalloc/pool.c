/* The jemalloc pool's table, which is registered as the library loads. */
#include "base/os.h"
#include "cache.h"

#include <string.h>
#include <sys/mman.h>

constexpr int LEAST_UNIT = 16;

struct jemalloc_pool {
    struct caches caches;
    uint8_t classes[LARGEST_CACHED / LEAST_UNIT + 1]; /* by size, rounded up to the least unit */
};

static tarn_status pool_create(tarn_pool *handle, void *, void **state)
{
    tarn_provider_info memory;
    tarn_setting growth;
    tarn_setting thread_cache;

    if (tarn_setting_get(handle, "growth", &growth) != TARN_OK ||
        tarn_setting_get(handle, "thread_cache", &thread_cache) != TARN_OK)
        return tarn_last_status();

    struct jemalloc_pool *pool = os_map(sizeof *pool, 1, PROT_READ | PROT_WRITE, 0);
    if (!pool)
        return tarn_fail(TARN_ERROR_OUT_OF_MEMORY, "cannot map a jemalloc pool's state");

    struct heap *heap = &pool->caches.heap;
    tarn_provider_get_info(tarn_pool_provider(handle), &memory);
    if (strcmp(growth.value, "regions") == 0)
        memory.granule = 0;
    tarn_status status = arena_init(&heap->arena, handle, &memory);
    if (status != TARN_OK) {
        munmap(pool, sizeof *pool);
        return status;
    }
    heap->capacity = memory.capacity ? min_size(memory.capacity, SIZE_LIMIT / 4) : SIZE_LIMIT / 4;
    caches_init(&pool->caches, thread_cache.number);
    for (size_t i = 0; i < COUNT_OF(pool->classes); i++)
        pool->classes[i] = (uint8_t)heap_class_of(heap, i * LEAST_UNIT);
    *state = pool;
    return TARN_OK;
}

static void pool_destroy(void *state)
{
    struct jemalloc_pool *pool = state;

    caches_destroy(&pool->caches);
    arena_destroy(&pool->caches.heap.arena);
    munmap(pool, sizeof *pool);
}

static void *pool_alloc(void *state, size_t size, size_t alignment)
{
    struct caches *caches = &((struct jemalloc_pool *)state)->caches;
    struct heap *heap = &caches->heap;
    struct block block;

    if (size > heap->capacity || alignment > heap->capacity) {
        tarn_fail(TARN_ERROR_OUT_OF_MEMORY, "%zu bytes at alignment %zu is more than there is",
                  size, alignment);
        return nullptr;
    }

    unsigned size_class = heap_class_of(heap, size);
    if (alignment > heap_class_size(heap, 1))
        return heap_take(heap, size_class, alignment, &block, 1) ? block_hand_out(block, size_class)
                                                                 : nullptr;
    if (size_class < CACHE_BINS && cache_pop(caches, size_class, &block, true))
        return block_hand_out(block, size_class);
    return cache_refill_and_pop(caches, size_class);
}

[[gnu::noinline]] static void *alloc_slowly(struct jemalloc_pool *pool, size_t size)
{
    struct heap *heap = &pool->caches.heap;
    void *block = pool_alloc(pool, size, heap_class_size(heap, 1));

    return block ? block : tarn_pool_retry(heap->arena.pages.pool, size);
}

static void *pool_alloc_plain(void *state, size_t size)
{
    struct jemalloc_pool *pool = state;
    struct block block;

    if (LIKELY(size <= LARGEST_CACHED)) {
        unsigned size_class = pool->classes[(size + LEAST_UNIT - 1) / LEAST_UNIT];

        if (LIKELY(cache_pop(&pool->caches, size_class, &block, true)))
            return block_hand_out(block, size_class);
    }
    return alloc_slowly(pool, size);
}

[[gnu::noinline]] static tarn_status free_slowly(struct caches *caches, unsigned size_class,
                                                 struct block block)
{
    cache_spill_and_push(caches, size_class, block);
    return TARN_OK;
}

static tarn_status pool_free(tarn_region *tracked, void *ptr)
{
    struct region *region = CONTAINER_OF(tracked, struct region, tracked);
    struct caches *caches = CONTAINER_OF(region->pages, struct caches, heap.arena.pages);
    struct block block = {(uintptr_t)ptr, region_state(region, (uintptr_t)ptr)};

    if (UNLIKELY(!block.state))
        return tarn_refuse_free(ptr);

    unsigned size_class = atomic_exchange_explicit(block.state, 0, memory_order_relaxed);
    if (UNLIKELY(size_class == 0))
        return tarn_refuse_free(ptr);
    if (LIKELY(size_class < CACHE_BINS && cache_push(caches, size_class, block)))
        return TARN_OK;
    return free_slowly(caches, size_class, block);
}

static void pool_flush(void *state, bool all_threads)
{
    caches_flush(&((struct jemalloc_pool *)state)->caches, all_threads);
}

static tarn_status pool_release(void *state, size_t bytes)
{
    return arena_release(&((struct jemalloc_pool *)state)->caches.heap.arena, bytes);
}

static void pool_stats(void *state, tarn_stats *stats)
{
    struct caches *caches = &((struct jemalloc_pool *)state)->caches;
    size_t taken = LOAD(caches->heap.taken_bytes, relaxed);
    struct cache_counts counts = caches_count(caches);
    size_t cached = 0;

    for (unsigned size_class = 1; size_class < CACHE_BINS; size_class++)
        cached += counts.blocks[size_class] * heap_class_size(&caches->heap, size_class);
    stats->cached_bytes = min_size(cached, taken);
    stats->live_bytes = taken - stats->cached_bytes;
    stats->allocations = counts.allocations + LOAD(caches->heap.allocations, relaxed);
}

static void pool_census(void *state, tarn_census *census)
{
    struct caches *caches = &((struct jemalloc_pool *)state)->caches;
    struct cache_counts counts = caches_count(caches);

    for (unsigned size_class = 1; size_class < HEAP_CLASSES; size_class++) {
        size_t taken = LOAD(caches->heap.taken_blocks[size_class], relaxed);
        size_t cached = size_class < CACHE_BINS ? counts.blocks[size_class] : 0;

        if (taken > cached)
            tarn_census_add(census, heap_class_size(&caches->heap, size_class), taken - cached);
    }
}

static const tarn_pool_ops jemalloc_pool_ops = {
    .version = TARN_POOL_OPS_VERSION,
    .name = "jemalloc",
    .create = pool_create,
    .destroy = pool_destroy,
    .alloc = pool_alloc,
    .free = pool_free,
    .usable_size = heap_usable_size,
    .alloc_plain = pool_alloc_plain,
    .find_block = heap_find_block,
    .flush = pool_flush,
    .release = pool_release,
    .stats = pool_stats,
    .census = pool_census,
    .settings = "growth,thread_cache,decay=never,idle_limit=none",
};

[[gnu::constructor]] static void register_pool(void)
{
    tarn_pool_register(&jemalloc_pool_ops);
}
