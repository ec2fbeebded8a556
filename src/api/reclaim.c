#include "api/reclaim.h"

#include "base/log.h"
#include "ipc/cache.h"
#include "pool/account.h"
#include "stream/attach.h"
#include "stream/collect.h"

/* Other threads may take what a round frees. Only rounds that free something are repeated. */
constexpr int MOST_ROUNDS = 64;

/* Finding idle memory takes a walk over all holes, so at least this share of a pool goes at once.
 */
constexpr int RELEASE_SHARES = 64;

struct request {
    tarn_pool *pool;
    size_t size;
    size_t alignment;
    struct lane *lane;
    void *block;
    bool has_progressed;
    struct saved_error error; /* why the latest attempt failed */
    unsigned shortage;
};

static void note_failure(struct request *request)
{
    error_save(&request->error);
    request->shortage = self.shortage;
}

/* Tries again if something has changed. True once the request is over, for better or worse. */
static bool is_over(struct request *request, bool has_changed)
{
    tarn_pool *pool = request->pool;
    void *own = request->lane ? LOAD(request->lane->own, acquire) : nullptr;

    if (!has_changed)
        return false;
    request->block = pool_alloc(pool, own, request->size, request->alignment);
    if (request->block)
        return true;
    note_failure(request);
    return request->error.status != TARN_ERROR_OUT_OF_MEMORY;
}

static bool flush(tarn_pool *pool, bool all_threads)
{
    if (pool->ops->flush)
        pool->ops->flush(pool->state, all_threads);
    return true;
}

static bool may_wait(const struct request *request, const tarn_pool *pool)
{
    return LOAD(pool->ordering, acquire) && !device_is_capturing(pool_device(pool)) &&
           !(request->lane && request->lane->line->kind == TIMELINE_CAPTURE);
}

/* Releases the pool's idle memory, a request's worth at a time. */
static bool is_over_after_release(struct request *request, tarn_pool *pool)
{
    /* Blocks that were collected have landed in this thread's cache. */
    if (LOAD(pool->ordering, acquire) && is_over(request, flush(pool, false)))
        return true;
    while (pool->ops->release) {
        size_t before = LOAD(pool->reserved_bytes, relaxed);

        pool->ops->release(pool->state, max_size(request->size, before / RELEASE_SHARES + 1));
        if (LOAD(pool->reserved_bytes, relaxed) >= before)
            break;
        request->has_progressed = true;
        if (is_over(request, true))
            return true;
    }
    return false;
}

static bool is_over_after_own_pool(struct request *request)
{
    tarn_pool *pool = request->pool;
    struct lane *lane = request->lane;

    return is_over(request, flush(pool, false)) || is_over(request, flush(pool, true)) ||
           is_over(request, collect_all(pool)) ||
           is_over(request, lane && may_wait(request, pool) && collect_for_stream(lane)) ||
           is_over(request, may_wait(request, pool) && collect_waiting(pool)) ||
           is_over_after_release(request, pool);
}

static bool is_in_gpu(tarn_memory_kind kind)
{
    return kind != TARN_KIND_HOST && kind != TARN_KIND_PINNED;
}

static bool can_help(const struct request *request, const tarn_pool *other)
{
    const tarn_provider *ours = request->pool->provider;
    const tarn_provider *theirs = other->provider;

    if (other == request->pool || request->shortage == SHORT_OF_LIMIT)
        return false;
    if (request->shortage == SHORT_OF_BUDGET)
        return other->budget == request->pool->budget;
    if (ours->is_self_contained || theirs->is_self_contained)
        return ours == theirs;
    return device_is_same(ours->info.device, theirs->info.device) &&
           is_in_gpu(ours->info.kind) == is_in_gpu(theirs->info.kind);
}

/* Memory on its way to or from a provider is neither idle nor gone, so it is worth waiting for. */
static bool is_over_after_transfers(struct request *request, tarn_pool *pool)
{
    bool had_transfers = pool_await_transfers(pool);

    request->has_progressed |= had_transfers;
    return is_over(request, had_transfers);
}

static bool is_over_after_sibling(struct request *request, tarn_pool *sibling, bool waits)
{
    if (!waits)
        flush(sibling, true);

    /* A pool that keeps nothing returns a finished block straight to its provider. */
    bool has_collected =
        waits ? may_wait(request, sibling) && collect_waiting(sibling) : collect_all(sibling);
    return is_over(request, has_collected) || is_over_after_release(request, sibling) ||
           (waits && is_over_after_transfers(request, sibling));
}

static bool is_over_after_siblings(struct request *request, bool waits)
{
    for (tarn_pool *other = nullptr; (other = pool_visit_next(other));) {
        if (can_help(request, other) && is_over_after_sibling(request, other, waits)) {
            pool_leave(other);
            return true;
        }
    }
    return false;
}

/* A closed import may be all that keeps another process's released memory in use. */
static bool is_over_after_imports(struct request *request)
{
    const tarn_provider *provider = request->pool->provider;
    bool competes = request->shortage != SHORT_OF_LIMIT && request->shortage != SHORT_OF_BUDGET &&
                    !provider->is_self_contained && provider->info.kind != TARN_KIND_PINNED;

    return is_over(request, competes && imports_release(provider->info.device));
}

static bool is_over_after_reclaim(struct request *request)
{
    request->has_progressed = true;
    for (int round = 0; round < MOST_ROUNDS && request->has_progressed; round++) {
        uint64_t harvests = collect_harvests();

        request->has_progressed = false;
        if (is_over_after_own_pool(request) || is_over_after_siblings(request, false) ||
            is_over_after_siblings(request, true) ||
            is_over_after_transfers(request, request->pool) || is_over_after_imports(request))
            return true;
        request->has_progressed |= harvests != collect_harvests() ||
                                   (request->shortage != SHORT_OF_LIMIT && pools_await_withdrawn());
    }
    /* Another thread may have released, between two of our attempts, all that was idle. */
    return is_over(request, true);
}

static bool ask_user(tarn_pool *pool, size_t size)
{
    lock_take(&pool->lock);
    tarn_pressure_callback callback = pool->on_pressure;
    void *context = pool->pressure_context;
    lock_drop(&pool->lock);
    return callback && callback(pool, size, context);
}

static void explain(const struct request *request)
{
    tarn_pool *pool = request->pool;
    const tarn_provider *provider = pool->provider;
    size_t limit = account_limit(pool);
    tarn_stats stats;

    size_t free_bytes =
        provider->ops->free_bytes ? provider->ops->free_bytes(provider->state) : SIZE_MAX;
    tarn_pool_stats(pool, &stats);
    tarn_fail(
        TARN_ERROR_OUT_OF_MEMORY,
        "out of memory in pool '%s': request %s (%zu bytes), live %s, pending %s, reserved %s, "
        "limit %s, free on the device %s: %s",
        tarn_pool_name(pool), size_text(request->size).text, request->size,
        size_text(stats.live_bytes).text, size_text(stats.pending_bytes).text,
        size_text(stats.reserved_bytes).text, limit == UNLIMITED ? "none" : size_text(limit).text,
        free_bytes == SIZE_MAX ? "unknown" : size_text(free_bytes).text, request->error.message);
}

void *reclaim_and_alloc(tarn_pool *pool, size_t size, size_t alignment, struct lane *lane)
{
    struct request request = {.pool = pool, .size = size, .alignment = alignment, .lane = lane};

    if (self.status != TARN_ERROR_OUT_OF_MEMORY)
        return nullptr;
    note_failure(&request);

    if (!self.reclaiming && size <= min_size(account_ceiling(pool), SIZE_LIMIT - 1)) {
        self.reclaiming = true;
        while (!is_over_after_reclaim(&request) && ask_user(pool, size))
            continue;
        self.reclaiming = false;
    }
    if (request.block)
        return request.block;
    if (request.error.status == TARN_ERROR_OUT_OF_MEMORY)
        explain(&request);
    else
        error_restore(&request.error);
    LOG(TARN_LOG_ERROR, "%s", tarn_last_error());
    return nullptr;
}

tarn_status tarn_pool_on_pressure(tarn_pool *pool, tarn_pressure_callback callback, void *context)
{
    REQUIRE(pool);
    lock_take(&pool->lock);
    pool->on_pressure = callback;
    pool->pressure_context = context;
    lock_drop(&pool->lock);
    return TARN_OK;
}

tarn_status tarn_pool_trim(tarn_pool *pool, size_t keep_bytes)
{
    REQUIRE(pool);
    collect_patiently(pool);
    flush(pool, true);

    size_t reserved = LOAD(pool->reserved_bytes, relaxed);
    if (reserved <= keep_bytes || !pool->ops->release)
        return TARN_OK;
    return POOL_CALL(pool, release, pool->state, reserved - keep_bytes);
}
