/* Finding, making and dropping the lanes that join a pool to timelines. */
#ifndef TARN_STREAM_LANE_H
#define TARN_STREAM_LANE_H

#include "base/address_table.h"
#include "pool/pool.h"
#include "stream/timeline.h"

constexpr int FILTER_BITS = 12;

/* A pool's state for streams and fences. */
struct ordering {
    struct lock lock; /* RANK_DEFERRED */
    struct list lanes;
    struct lane *cursor; /* where the next short collection starts */

    /* The blocks that are marked or deferred, by address. */
    struct address_table entries;
    size_t deferred_bytes;
    _Atomic uint32_t
        filter[1 << FILTER_BITS]; /* entries by hash, so that most frees take no lock */
};

static inline struct lane *_Atomic *lane_bucket(timeline *line, const tarn_pool *pool)
{
    return &line->lanes[hash_address(pool, highest_bit(LANE_BUCKETS))];
}

/* The pool's lane on the timeline, if it has one. It lasts while the stream is attached. */
static inline struct lane *lane_find(timeline *line, const tarn_pool *pool)
{
    struct lane *lane = LOAD(line->first_lane, acquire);

    if (LIKELY(lane && LOAD(lane->pool, acquire) == pool))
        return lane;
    lane = LOAD(*lane_bucket(line, pool), acquire);
    while (lane && LOAD(lane->pool, acquire) != pool)
        lane = lane->next_in_bucket;
    return lane;
}

/* The same, made if need be, and kept until lane_put. NULL with the error set. */
struct lane *lane_get(timeline *line, tarn_pool *pool);
void lane_put(struct lane *lane);

/* The pool's side of the lane, made if need be. NULL with the error set. */
void *lane_own(struct lane *lane);

/* Steps through a pool's lanes, from NULL to NULL, and puts the one that it leaves. */
struct lane *lane_next(tarn_pool *pool, struct lane *current);

/* Gets the lane after the one that the last call gave, going round. NULL if there is none. */
struct lane *lane_next_in_turn(tarn_pool *pool);

/* For a pool that is being destroyed, once it has no deferred blocks. */
void lanes_destroy(tarn_pool *pool);

#endif
