/* The proxy pool: every block is a region of its own, and nothing is kept. */
#include "pools/proxy/proxy.h"

#include "base/error.h"
#include "base/lock.h"
#include "base/meta.h"

struct proxy {
    tarn_pool *pool;
    size_t unit;
    atomic_size_t live_bytes;
    _Atomic uint64_t allocations;
    struct lock lock; /* RANK_HEAP; guards the lists */
    struct list blocks;
    struct list spares;
};

/* Kept until the pool goes, so that the loser of a racing double free still reads a block. */
struct block {
    tarn_region region;
    struct proxy *proxy;
    _Atomic uintptr_t live_base; /* 0 unless it is live */
    struct link in_proxy;
};

static tarn_status proxy_create(tarn_pool *pool, void *, void **state)
{
    struct proxy *proxy = META_NEW(struct proxy);
    tarn_provider_info info;

    if (!proxy)
        return TARN_ERROR_OUT_OF_MEMORY;
    tarn_provider_get_info(tarn_pool_provider(pool), &info);
    proxy->pool = pool;
    proxy->unit = info.block_alignment;
    lock_init(&proxy->lock, RANK_HEAP);
    *state = proxy;
    return TARN_OK;
}

static tarn_status exact_create(tarn_pool *pool, void *argument, void **state)
{
    TRY(proxy_create(pool, argument, state));
    ((struct proxy *)*state)->unit = 1;
    return TARN_OK;
}

static void delete_all(struct list *blocks)
{
    LIST_FOR_EACH (struct block, block, blocks, in_proxy)
        META_DELETE(block);
}

static void proxy_destroy(void *state)
{
    struct proxy *proxy = state;

    delete_all(&proxy->blocks);
    delete_all(&proxy->spares);
    lock_destroy(&proxy->lock, RANK_HEAP);
    META_DELETE(proxy);
}

static struct block *block_get(struct proxy *proxy)
{
    lock_take(&proxy->lock);
    struct block *block = LIST_FIRST(&proxy->spares, struct block, in_proxy);
    if (block)
        list_remove(&block->in_proxy);
    else if ((block = META_NEW(struct block)))
        *block = (struct block){.region.label = PROXY_LABEL, .proxy = proxy};
    if (block)
        list_push(&proxy->blocks, &block->in_proxy);
    lock_drop(&proxy->lock);
    return block;
}

static void block_put(struct block *block)
{
    lock_take(&block->proxy->lock);
    list_remove(&block->in_proxy);
    list_push(&block->proxy->spares, &block->in_proxy);
    lock_drop(&block->proxy->lock);
}

static void *proxy_alloc(void *state, size_t size, size_t alignment)
{
    struct proxy *proxy = state;

    if (size >= SIZE_LIMIT)
        return fail_too_large(size);
    size = align_up(max_size(size, 1), proxy->unit);

    struct block *block = block_get(proxy);
    if (!block)
        return nullptr;
    if (tarn_region_acquire(proxy->pool, size, alignment, &block->region) != TARN_OK) {
        block_put(block);
        return nullptr;
    }

    uintptr_t base = block->region.base;
    atomic_fetch_add(&proxy->allocations, 1);
    tarn_pool_note_live(proxy->pool, atomic_fetch_add(&proxy->live_bytes, size) + size);
    STORE(block->live_base, base, release);
    return (void *)base;
}

static tarn_status proxy_free(tarn_region *region, void *ptr)
{
    struct block *block = CONTAINER_OF(region, struct block, region);
    uintptr_t base = (uintptr_t)ptr;

    if (!atomic_compare_exchange_strong(&block->live_base, &base, 0))
        return tarn_refuse_free(ptr);

    tarn_status status = tarn_region_release(region);
    if (status != TARN_OK) {
        STORE(block->live_base, base, release);
        return status;
    }
    atomic_fetch_sub(&block->proxy->live_bytes, region->size);
    block_put(block);
    return TARN_OK;
}

static void *proxy_find_block(tarn_region *region, const void *, size_t *size)
{
    uintptr_t base = LOAD(CONTAINER_OF(region, struct block, region)->live_base, acquire);

    *size = region->size;
    return (void *)base;
}

static size_t proxy_usable_size(tarn_region *region, const void *ptr)
{
    size_t size = 0;

    return proxy_find_block(region, ptr, &size) == ptr ? size : 0;
}

static void proxy_stats(void *state, tarn_stats *stats)
{
    const struct proxy *proxy = state;

    stats->live_bytes = LOAD(proxy->live_bytes, relaxed);
    stats->allocations = LOAD(proxy->allocations, relaxed);
}

static void proxy_census(void *state, tarn_census *census)
{
    struct proxy *proxy = state;

    lock_take(&proxy->lock);
    LIST_FOR_EACH (struct block, block, &proxy->blocks, in_proxy)
        if (LOAD(block->live_base, acquire))
            tarn_census_add(census, block->region.size, 1);
    lock_drop(&proxy->lock);
}

#define HONOURED "thread_cache=0,slab_limit=0,decay=0,idle_limit=0,largest_pooled=0,alignment"

#define PROXY_OPS(type_name, create_function) \
    {                                         \
        .version = TARN_POOL_OPS_VERSION,     \
        .name = (type_name),                  \
        .create = (create_function),          \
        .destroy = proxy_destroy,             \
        .alloc = proxy_alloc,                 \
        .free = proxy_free,                   \
        .usable_size = proxy_usable_size,     \
        .find_block = proxy_find_block,       \
        .stats = proxy_stats,                 \
        .census = proxy_census,               \
        .settings = HONOURED,                 \
    }

const tarn_pool_ops proxy_pool_ops = PROXY_OPS("proxy", proxy_create);
const tarn_pool_ops exact_pool_ops = PROXY_OPS("exact", exact_create);
