/* A pool's statistics, gathered when they are asked for. */
#include "stream/deferred.h"

tarn_status tarn_pool_stats(tarn_pool *pool, tarn_stats *stats)
{
    REQUIRE(pool);
    REQUIRE(stats);
    *stats = (tarn_stats){0};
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
    lock_drop(&pool->lock);
    return TARN_OK;
}
