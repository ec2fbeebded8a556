/* The statistics of pools, providers and devices, gathered when they are asked for. */
#include "api/stats.h"

#include "observe/observer.h"
#include "stream/deferred.h"

static atomic_size_t *live_peak(tarn_pool *pool)
{
    return observer_checks(pool) ? &pool->observer->checked_peak : &pool->peak_live_bytes;
}

tarn_status tarn_pool_stats(tarn_pool *pool, tarn_stats *stats)
{
    REQUIRE(pool);
    REQUIRE(stats);
    *stats = (tarn_stats){};
    if (pool->ops->stats)
        pool->ops->stats(pool->state, stats);

    /* The pool takes deferred blocks for live. */
    size_t deferred = deferred_bytes(pool);
    stats->live_bytes -= min_size(deferred, stats->live_bytes);
    stats->pending_bytes += deferred;

    lock_take(&pool->lock);
    stats->reserved_bytes = LOAD(pool->reserved_bytes, relaxed);
    stats->peak_reserved_bytes = pool->peak_reserved_bytes;
    stats->provider_calls = pool->provider_calls;
    stats->cache_misses = pool->charges;
    lock_drop(&pool->lock);

    raise_peak(live_peak(pool), stats->live_bytes);
    stats->peak_live_bytes = max_size(LOAD(*live_peak(pool), relaxed), stats->live_bytes);
    stats->cache_hits = stats->allocations - min_size(stats->cache_misses, stats->allocations);
    return TARN_OK;
}

tarn_status tarn_pool_census(tarn_pool *pool, tarn_census *census)
{
    REQUIRE(pool);
    REQUIRE(census);
    if (!pool->ops->census)
        return tarn_fail(TARN_ERROR_UNSUPPORTED, "a %s pool cannot count its blocks",
                         pool->ops->name);
    *census = (tarn_census){};
    pool->ops->census(pool->state, census);
    return TARN_OK;
}

static bool is_selected(struct selection selection, const tarn_pool *pool)
{
    return (!selection.provider || selection.provider == pool->provider) &&
           (!selection.device || selection.device == pool_device(pool)) &&
           (selection.kind == TARN_KIND_DEFAULT || selection.kind == pool->provider->info.kind);
}

tarn_pool *selection_next(struct selection selection, tarn_pool *current)
{
    do
        current = pool_visit_next(current);
    while (current && !is_selected(selection, current));
    return current;
}

static tarn_stats sum_up(struct selection selection, const struct gauge *reserved)
{
    tarn_stats sum = {};

    for (tarn_pool *pool = nullptr; (pool = selection_next(selection, pool));) {
        tarn_stats stats;

        tarn_pool_stats(pool, &stats);
        sum.live_bytes += stats.live_bytes;
        sum.reserved_bytes += stats.reserved_bytes;
        sum.provider_calls += stats.provider_calls;
        sum.pending_bytes += stats.pending_bytes;
        sum.cached_bytes += stats.cached_bytes;
        sum.peak_live_bytes += stats.peak_live_bytes;
        sum.allocations += stats.allocations;
        sum.cache_hits += stats.cache_hits;
        sum.cache_misses += stats.cache_misses;
    }
    sum.peak_reserved_bytes = max_size(LOAD(reserved->peak_bytes, relaxed), sum.reserved_bytes);
    sum.peak_live_bytes = min_size(sum.peak_live_bytes, sum.peak_reserved_bytes);
    return sum;
}

tarn_status tarn_provider_stats(tarn_provider *provider, tarn_stats *stats)
{
    REQUIRE(provider);
    REQUIRE(stats);
    *stats = sum_up((struct selection){.provider = provider}, &provider->reserved);
    return TARN_OK;
}

tarn_status tarn_device_stats(tarn_device *device, tarn_memory_kind kind, tarn_stats *stats)
{
    REQUIRE(device);
    REQUIRE(stats);
    if (kind != TARN_KIND_DEFAULT)
        TRY(device_resolve_kind(device, &kind));
    *stats = sum_up((struct selection){.device = device, .kind = kind}, &device->reserved[kind]);
    return TARN_OK;
}

tarn_status tarn_pool_reset_peaks(tarn_pool *pool)
{
    tarn_stats stats;

    REQUIRE(pool);
    /* The next peak would count cached blocks as live, and miss their reuse. */
    if (pool->ops->flush)
        pool->ops->flush(pool->state, true);
    lock_take(&pool->lock);
    pool->peak_reserved_bytes = LOAD(pool->reserved_bytes, relaxed);
    lock_drop(&pool->lock);
    atomic_store(live_peak(pool), 0);
    return tarn_pool_stats(pool, &stats); /* raises it to what is live */
}

static void reset_selected(struct selection selection)
{
    for (tarn_pool *pool = nullptr; (pool = selection_next(selection, pool));) {
        tarn_pool_reset_peaks(pool);
        gauge_reset_peak(&pool->provider->reserved);
    }
}

tarn_status tarn_provider_reset_peaks(tarn_provider *provider)
{
    REQUIRE(provider);
    reset_selected((struct selection){.provider = provider});
    gauge_reset_peak(&provider->reserved);
    return TARN_OK;
}

tarn_status tarn_device_reset_peaks(tarn_device *device)
{
    REQUIRE(device);
    reset_selected((struct selection){.device = device});
    for (size_t kind = 0; kind < KIND_COUNT; kind++)
        gauge_reset_peak(&device->reserved[kind]);
    return TARN_OK;
}
