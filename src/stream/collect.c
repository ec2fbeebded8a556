#include "stream/collect.h"

#include "base/os.h"
#include "stream/deferred.h"

/* Through os_backoff this is about a millisecond. An idle H100 takes 10 us. */
#define PATIENT_ROUNDS 40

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

    if (atomic_exchange(&lane->has_new, false)) {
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

    bool has_freed = deferred_settle(lane, finished);
    if (own)
        has_freed |= LOAD(lane->pool, relaxed)->ops->lane_settle(own, finished, NULL, 0);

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

bool tarn_pool_collect(tarn_pool *pool, void *lane)
{
    bool has_freed = false;

    for (struct lane *other = NULL; (other = lane_next(pool, other));) {
        if (!lane || LOAD(other->own, acquire) != lane) {
            has_freed |= collect_lane(other);
        } else if (cover(other) != 0) {
            uint64_t finished = timeline_poll(other->line);

            has_freed |= deferred_settle(other, finished);
            has_freed |= pool->ops->lane_settle(lane, finished, lane, 0);
        }
    }
    return has_freed;
}

static bool is_stream_with_blocks(struct lane *lane)
{
    return lane->line->kind == TIMELINE_STREAM && cover(lane) != 0;
}

bool collect_patiently(tarn_pool *pool)
{
    bool has_freed = tarn_pool_collect(pool, NULL);
    unsigned round = 0;

    for (struct lane *lane = NULL; (lane = lane_next(pool, lane));) {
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

    for (struct lane *lane = NULL; heirs_own && (lane = lane_next(pool, lane));) {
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
    return has_moved;
}

static tarn_status wait_for_lane(struct lane *lane, bool *has_freed)
{
    uint64_t batch = cover(lane);

    if (batch == 0)
        return TARN_OK;
    if (lane->line->kind == TIMELINE_STREAM)
        TRY(timeline_await(lane->line, batch, NULL));
    *has_freed |= settle(lane);
    return TARN_OK;
}

bool collect_waiting(tarn_pool *pool)
{
    bool has_freed = false;

    for (struct lane *lane = NULL; (lane = lane_next(pool, lane));)
        wait_for_lane(lane, &has_freed);
    return has_freed;
}

tarn_status collect_before_destroy(tarn_pool *pool)
{
    const char *obstacle = NULL;
    bool has_freed = false;

    for (struct lane *lane = NULL; (lane = lane_next(pool, lane));) {
        /* A wait fails once the context has, and then no work is running. */
        tarn_status status = wait_for_lane(lane, &has_freed);

        if (lane->line->kind == TIMELINE_FENCE && cover(lane) != 0)
            obstacle = "a block waits for a fence that is not done";
        else if (status == TARN_ERROR_BUSY)
            obstacle = "a block waits for a stream that was destroyed without being detached";
        else if (lane->line->is_exclusive && LOAD(lane->has_new, relaxed))
            obstacle = "a block waits for a command list that needs tarn_stream_flush";
        else if (lane->line->kind == TIMELINE_STREAM && LOAD(lane->has_new, relaxed) &&
                 self.status != TARN_ERROR_PROVIDER)
            obstacle = "a block waits for a stream that is capturing a graph";
    }
    if (!obstacle)
        return TARN_OK;
    return tarn_fail(TARN_ERROR_BUSY, "pool '%s' cannot be destroyed: %s", tarn_pool_name(pool),
                     obstacle);
}
