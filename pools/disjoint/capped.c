#include "pools/disjoint/capped.h"

#include "pool/holding.h"
#include "pools/disjoint/disjoint.h"
#include "pools/disjoint/state.h"
#include "pools/proxy/proxy.h"

static bool is_pooled(const tarn_pool *pool, size_t size)
{
    return max_size(size, 1) <= pool->settings.largest_pooled;
}

static const tarn_pool_ops *ops_of(const tarn_region *region)
{
    return region->label == PROXY_LABEL ? &exact_pool_ops : &disjoint_pool_ops;
}

static tarn_status capped_create(tarn_pool *owner, void *argument, void **state)
{
    TRY(disjoint_pool_ops.create(owner, argument, state));

    struct disjoint *pool = *state;
    tarn_status status = exact_pool_ops.create(owner, argument, &pool->unpooled);
    if (status != TARN_OK)
        disjoint_pool_ops.destroy(pool);
    return status;
}

static void capped_destroy(void *state)
{
    exact_pool_ops.destroy(((struct disjoint *)state)->unpooled);
    disjoint_pool_ops.destroy(state);
}

static void *capped_alloc(void *state, size_t size, size_t alignment)
{
    struct disjoint *pool = state;

    return is_pooled(pool->pool, size) ? disjoint_pool_ops.alloc(pool, size, alignment)
                                       : exact_pool_ops.alloc(pool->unpooled, size, alignment);
}

static void *capped_alloc_plain(void *state, size_t size)
{
    tarn_pool *owner = ((struct disjoint *)state)->pool;
    void *block = capped_alloc(state, size, owner->block_alignment);

    return LIKELY(block) ? block : tarn_pool_retry(owner, size);
}

static tarn_status capped_free(tarn_region *region, void *ptr)
{
    return LIKELY(region->label != PROXY_LABEL) ? disjoint_free(region, ptr)
                                                : exact_pool_ops.free(region, ptr);
}

static size_t capped_usable_size(tarn_region *region, const void *ptr)
{
    return ops_of(region)->usable_size(region, ptr);
}

static void *capped_find_block(tarn_region *region, const void *ptr, size_t *size)
{
    return ops_of(region)->find_block(region, ptr, size);
}

static bool capped_resize(tarn_region *region, void *ptr, size_t size)
{
    return region->label != PROXY_LABEL && is_pooled(region_pool(region), size) &&
           disjoint_pool_ops.resize(region, ptr, size);
}

static void capped_flush(void *state, bool all_threads)
{
    disjoint_pool_ops.flush(state, all_threads);
}

static tarn_status capped_release(void *state, size_t bytes)
{
    return disjoint_pool_ops.release(state, bytes);
}

static void capped_stats(void *state, tarn_stats *stats)
{
    tarn_stats unpooled = {};

    disjoint_pool_ops.stats(state, stats);
    exact_pool_ops.stats(((struct disjoint *)state)->unpooled, &unpooled);
    stats->live_bytes += unpooled.live_bytes;
    stats->allocations += unpooled.allocations;
}

static void capped_census(void *state, tarn_census *census)
{
    disjoint_pool_ops.census(state, census);
    exact_pool_ops.census(((struct disjoint *)state)->unpooled, census);
}

const tarn_pool_ops capped_pool_ops = {
    .version = TARN_POOL_OPS_VERSION,
    .name = "disjoint",
    .create = capped_create,
    .destroy = capped_destroy,
    .alloc = capped_alloc,
    .alloc_plain = capped_alloc_plain,
    .free = capped_free,
    .usable_size = capped_usable_size,
    .find_block = capped_find_block,
    .resize = capped_resize,
    .flush = capped_flush,
    .release = capped_release,
    .stats = capped_stats,
    .census = capped_census,
    .settings = DISJOINT_SETTINGS,
};
