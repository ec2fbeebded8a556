#include "stream/lane.h"

#include "base/meta.h"

static void ordering_delete(struct ordering *ordering)
{
    lock_destroy(&ordering->lock, RANK_DEFERRED);
    META_DELETE(ordering);
}

static struct ordering *ordering_get(tarn_pool *pool)
{
    struct ordering *first = LOAD(pool->ordering, acquire);
    struct ordering *made = first ? nullptr : META_NEW(struct ordering);

    if (!made)
        return first;
    lock_init(&made->lock, RANK_DEFERRED);
    if (atomic_compare_exchange_strong(&pool->ordering, &first, made))
        return made;
    ordering_delete(made);
    return first;
}

/* Called with the RANK_TIMELINES lock and the ordering's. */
static struct lane *lane_open(timeline *line, tarn_pool *pool, struct ordering *ordering)
{
    struct lane *lane = LOAD(*lane_bucket(line, pool), relaxed);

    while (lane && LOAD(lane->pool, acquire))
        lane = lane->next_in_bucket;
    if (!lane) {
        lane = META_NEW(struct lane);
        if (!lane)
            return nullptr;
        lane->line = line;
        lane->next_in_bucket = LOAD(*lane_bucket(line, pool), relaxed);
        STORE(*lane_bucket(line, pool), lane, release);
    }
    struct lane *first = LOAD(line->first_lane, relaxed);
    if (!first || !LOAD(first->pool, relaxed))
        STORE(line->first_lane, lane, release);
    lane->awaited_batch = 0;
    lane->settled_batch = 0;
    lane->needed_batch = 0;
    line->references++;

    /* A lane for a single block goes behind those of attached streams. */
    struct link **place = &ordering->lanes.first;
    while (LOAD(line->attachments, relaxed) == 0 && *place &&
           LOAD(CONTAINER_OF(*place, struct lane, in_pool)->line->attachments, relaxed) > 0)
        place = &(*place)->next;
    list_insert(place, &lane->in_pool);
    STORE(lane->pool, pool, release);
    return lane;
}

struct lane *lane_get(timeline *line, tarn_pool *pool)
{
    struct ordering *ordering = ordering_get(pool);

    if (!ordering)
        return nullptr;
    lock_take(global_lock(RANK_TIMELINES));
    lock_take(&ordering->lock);
    struct lane *lane = lane_find(line, pool);
    if (!lane)
        lane = lane_open(line, pool, ordering);
    if (lane)
        lane->users++;
    lock_drop(&ordering->lock);
    lock_drop(global_lock(RANK_TIMELINES));
    return lane;
}

/* Entered with the ordering's lock, which it drops. */
static void close_and_unlock(struct lane *lane, tarn_pool *pool, struct ordering *ordering)
{
    void *own = atomic_exchange(&lane->own, nullptr);
    timeline *line = lane->line;

    if (ordering->cursor == lane)
        ordering->cursor = LIST_NEXT(lane, struct lane, in_pool);
    list_remove(&lane->in_pool);
    lane->users = 0;
    STORE(lane->quick_own, nullptr, relaxed);
    STORE(lane->has_new, false, relaxed);
    STORE(lane->pool, nullptr, release);
    lock_drop(&ordering->lock);

    if (own) {
        pool->ops->lane_settle(own, EVERY_BATCH, nullptr, 0);
        pool->ops->lane_destroy(own);
    }
    timeline_release(line);
}

void lane_put(struct lane *lane)
{
    tarn_pool *pool = LOAD(lane->pool, relaxed);
    struct ordering *ordering = LOAD(pool->ordering, acquire);

    lock_take(&ordering->lock);
    if (--lane->users == 0 && LOAD(lane->line->finished_batch, acquire) == EVERY_BATCH &&
        LOAD(lane->line->attachments, relaxed) == 0)
        close_and_unlock(lane, pool, ordering);
    else
        lock_drop(&ordering->lock);
}

void *lane_own(struct lane *lane)
{
    tarn_pool *pool = LOAD(lane->pool, relaxed);
    void *first = LOAD(lane->own, acquire);
    void *made = first ? nullptr : pool->ops->lane_create(pool->state);

    if (!made)
        return first;
    if (atomic_compare_exchange_strong(&lane->own, &first, made)) {
        STORE(lane->quick_own, pool->observer ? nullptr : made, release);
        return made;
    }
    pool->ops->lane_destroy(made);
    return first;
}

struct lane *lane_next(tarn_pool *pool, struct lane *current)
{
    struct ordering *ordering = LOAD(pool->ordering, acquire);

    if (!ordering)
        return nullptr;
    lock_take(&ordering->lock);
    struct lane *next = current ? LIST_NEXT(current, struct lane, in_pool)
                                : LIST_FIRST(&ordering->lanes, struct lane, in_pool);
    if (next)
        next->users++;
    lock_drop(&ordering->lock);

    if (current)
        lane_put(current);
    return next;
}

struct lane *lane_next_in_turn(tarn_pool *pool)
{
    struct ordering *ordering = LOAD(pool->ordering, acquire);

    if (!ordering)
        return nullptr;
    lock_take(&ordering->lock);
    struct lane *lane =
        ordering->cursor ? ordering->cursor : LIST_FIRST(&ordering->lanes, struct lane, in_pool);
    if (lane) {
        lane->users++;
        ordering->cursor = LIST_NEXT(lane, struct lane, in_pool);
    }
    lock_drop(&ordering->lock);
    return lane;
}

void lanes_destroy(tarn_pool *pool)
{
    struct ordering *ordering = LOAD(pool->ordering, acquire);

    if (!ordering)
        return;
    LIST_FOR_EACH (struct lane, lane, &ordering->lanes, in_pool) {
        lock_take(&ordering->lock);
        close_and_unlock(lane, pool, ordering);
    }
    STORE(pool->ordering, nullptr, relaxed);
    ordering_delete(ordering);
}
