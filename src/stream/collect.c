#include "stream/collect.h"

#include "base/os.h"
#include "stream/deferred.h"

/* Through os_backoff this is about a millisecond. An idle H100 takes 10 us. */
constexpr int PATIENT_ROUNDS = 40;

/* A pool that is about to grow polls no more lanes than this, so many fences cost linear time. */
constexpr int LANES_BEFORE_GROWTH = 256;

static _Atomic uint64_t harvests;

uint64_t collect_harvests(void)
{
    return LOAD(harvests, seq_cst);
}

static bool count_harvest(bool has_freed)
{
    if (has_freed)
        atomic_fetch_add(&harvests, 1);
    return has_freed;
}

static struct ordering *ordering_of(struct lane *lane)
{
    return LOAD(LOAD(lane->pool, relaxed)->ordering, acquire);
}

/* Closes a batch over the lane's new blocks. Returns the batch that covers all that it has, or 0 if
 * it waits for nothing. */
static uint64_t cover(struct lane *lane)
{
    struct ordering *ordering = ordering_of(lane);
    uint64_t closed = 0;

    /* A thread that finds another halfway through cannot tell what that one will cover. */
    bool is_contended = atomic_fetch_add(&lane->coverers, 1) > 0;
    if (atomic_exchange(&lane->has_new, false) ||
        (is_contended && lane->line->kind == TIMELINE_STREAM)) {
        closed = timeline_close_batch(lane->line);
        if (closed == 0)
            STORE(lane->has_new, true, relaxed);
    }
    lock_take(&ordering->lock);
    if (closed != 0 && closed < lane->needed_batch)
        STORE(lane->has_new, true, relaxed);
    lane->awaited_batch = max_size(lane->awaited_batch, closed);
    /* A sealed stream has one last batch, which may have finished before the block came. */
    uint64_t awaited =
        closed || lane->awaited_batch > lane->settled_batch ? lane->awaited_batch : 0;
    atomic_fetch_sub(&lane->coverers, 1);
    lock_drop(&ordering->lock);
    return awaited;
}

void collect_flush(struct lane *lane)
{
    struct ordering *ordering = ordering_of(lane);

    lock_take(&ordering->lock);
    lane->needed_batch = LOAD(lane->line->open_batch, seq_cst);
    lock_drop(&ordering->lock);
    timeline_flush(lane->line); /* if it fails, the blocks wait for the next */
    STORE(lane->has_new, true, release);
}

static bool settle(struct lane *lane)
{
    struct ordering *ordering = ordering_of(lane);
    uint64_t finished = timeline_poll(lane->line);
    void *own = LOAD(lane->own, acquire);

    lock_take(&ordering->lock);
    bool has_advanced = finished > lane->settled_batch;
    lock_drop(&ordering->lock);

    bool has_freed = deferred_settle(lane, finished);
    /* On an exclusive stream a block arrives after its batch has been closed. */
    if (own && (has_advanced || lane->line->is_exclusive))
        has_freed |= LOAD(lane->pool, relaxed)->ops->lane_settle(own, finished, nullptr, 0);
    count_harvest(has_freed);

    lock_take(&ordering->lock);
    lane->settled_batch = max_size(lane->settled_batch, finished);
    lock_drop(&ordering->lock);
    return has_freed;
}

static bool collect_lane(struct lane *lane)
{
    /* A lane with no blocks is polled too, since it goes only when its timeline has ended. */
    if (cover(lane) != 0)
        return settle(lane);
    timeline_poll(lane->line);
    return false;
}

bool collect_some(struct lane *lane)
{
    tarn_pool *pool = LOAD(lane->pool, relaxed);
    bool has_freed = collect_lane(lane);

    for (int turn = 0; turn < 2; turn++) {
        struct lane *other = lane_next_in_turn(pool);

        if (other != lane)
            has_freed |= collect_lane(other);
        lane_put(other);
    }
    return has_freed;
}

/* For the lane that an allocation is on, which keeps what it can reuse. */
static bool collect_own_lane(tarn_pool *pool, struct lane *lane, void *own)
{
    if (cover(lane) == 0)
        return false;

    uint64_t finished = timeline_poll(lane->line);
    bool has_freed = deferred_settle(lane, finished);
    return count_harvest(pool->ops->lane_settle(own, finished, own, 0) || has_freed);
}

bool tarn_pool_collect(tarn_pool *pool, void *lane)
{
    struct lane *other = nullptr;
    bool has_freed = false;

    /* Streams come first in the list. The rest get their turn in collect_some. */
    for (size_t seen = 0; seen < LANES_BEFORE_GROWTH && (other = lane_next(pool, other)); seen++)
        has_freed |= lane && LOAD(other->own, acquire) == lane ? collect_own_lane(pool, other, lane)
                                                               : collect_lane(other);
    if (other)
        lane_put(other);
    return has_freed;
}

bool collect_all(tarn_pool *pool)
{
    bool has_freed = false;

    for (struct lane *lane = nullptr; (lane = lane_next(pool, lane));)
        has_freed |= collect_lane(lane);
    return has_freed;
}

void collect_detached(const tarn_device *device)
{
    for (tarn_pool *pool = nullptr; (pool = pool_visit_next(pool));)
        for (struct lane *lane = nullptr; !pool->is_inherited && (lane = lane_next(pool, lane));)
            if (lane->line->device == device && LOAD(lane->line->attachments, relaxed) == 0)
                collect_lane(lane);
}

static bool is_stream_with_blocks(struct lane *lane)
{
    return lane->line->kind == TIMELINE_STREAM && cover(lane) != 0;
}

bool collect_patiently(tarn_pool *pool)
{
    bool has_freed = collect_all(pool);
    unsigned round = 0;

    for (struct lane *lane = nullptr; (lane = lane_next(pool, lane));) {
        while (round < PATIENT_ROUNDS && is_stream_with_blocks(lane)) {
            os_backoff(round++);
            has_freed |= settle(lane);
        }
    }
    return has_freed;
}

bool collect_for_stream(struct lane *heir)
{
    tarn_pool *pool = LOAD(heir->pool, relaxed);
    void *heirs_own = LOAD(heir->own, acquire);
    bool has_moved = false;

    /* Until the heir is known to have new blocks, nobody else could collect them. */
    pool_begin_transfer(pool);
    for (struct lane *lane = nullptr; heirs_own && (lane = lane_next(pool, lane));) {
        void *own = LOAD(lane->own, acquire);
        uint64_t batch =
            own && lane != heir && lane->line->kind == TIMELINE_STREAM ? cover(lane) : 0;

        if (batch != 0 && timeline_await(lane->line, batch, heir->line) == TARN_OK)
            has_moved |= pool->ops->lane_settle(own, batch, heirs_own,
                                                LOAD(heir->line->open_batch, seq_cst));
    }
    if (has_moved && heir->line->is_exclusive)
        collect_flush(heir);
    else if (has_moved)
        STORE(heir->has_new, true, release);
    count_harvest(has_moved);
    pool_end_transfer(pool);
    return has_moved;
}

static tarn_status wait_for_lane(struct lane *lane, bool *has_freed)
{
    uint64_t batch = cover(lane);

    if (batch == 0)
        return TARN_OK;
    if (lane->line->kind == TIMELINE_STREAM)
        TRY(timeline_await(lane->line, batch, nullptr));
    *has_freed |= settle(lane);
    return TARN_OK;
}

bool collect_waiting(tarn_pool *pool)
{
    bool has_freed = false;

    for (struct lane *lane = nullptr; (lane = lane_next(pool, lane));) {
        /* A free that is half done may have merged all that the lane has into the open batch. */
        if (lane->line->kind == TIMELINE_STREAM && !lane->line->is_exclusive &&
            LOAD(lane->own, acquire))
            STORE(lane->has_new, true, relaxed);
        wait_for_lane(lane, &has_freed);
    }
    return has_freed;
}

/* Why the lane's memory cannot go yet, or NULL. Other failures mean that the context has failed,
 * and then no work is running. */
static const char *drain_lane(struct lane *lane)
{
    timeline *line = lane->line;
    bool has_freed = false;
    bool is_lost = wait_for_lane(lane, &has_freed) == TARN_ERROR_BUSY;

    if (line->kind == TIMELINE_FENCE && cover(lane) != 0)
        return "a block waits for a fence that is not done";
    if (is_lost && LOAD(line->attachments, relaxed) > 0)
        return "a block waits for a stream that is capturing, or was destroyed without being "
               "detached";
    if (line->kind != TIMELINE_STREAM || !LOAD(lane->has_new, relaxed))
        return nullptr;
    if (line->is_exclusive)
        return "a block waits for a command list that needs tarn_stream_flush";
    return timeline_drain(line) == TARN_ERROR_BUSY
               ? "a block waits for a stream that is capturing a graph"
               : nullptr;
}

tarn_status collect_before_destroy(tarn_pool *pool)
{
    const char *obstacle = nullptr;

    for (struct lane *lane = nullptr; (lane = lane_next(pool, lane));)
        obstacle = obstacle ? obstacle : drain_lane(lane);
    if (!obstacle)
        return TARN_OK;
    return tarn_fail(TARN_ERROR_BUSY, "pool '%s' cannot be destroyed: %s", tarn_pool_name(pool),
                     obstacle);
}
