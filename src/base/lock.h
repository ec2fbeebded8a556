/* Locks for short critical sections: one atomic exchange to take, a plain store to drop.
 *
 * Every lock has a rank. A thread takes, creates and destroys locks in rising rank only, so fork
 * can take them all and the child finds every structure whole. */
#ifndef TARN_BASE_LOCK_H
#define TARN_BASE_LOCK_H

#include "base/list.h"

enum lock_rank {
    RANK_DEVICES,   /* the open devices */
    RANK_POOLS,     /* the list of pools */
    RANK_TIMELINES, /* which timelines and lanes exist */
    RANK_TIMELINE,  /* one stream's events; the only lock held across a driver call */
    RANK_DEFERRED,  /* one pool's marked and waiting blocks */
    RANK_CACHES,    /* which thread caches exist */
    RANK_LANE,
    RANK_SHARD,
    RANK_HEAP,
    RANK_REGIONS, /* one pool's regions and their pieces */
    RANK_TRACKER,
    RANK_THREADS,
    RANK_META,
    RANK_COUNT
};

struct lock {
    atomic_bool held;
    struct link in_rank;
};

/* The process-wide lock of a rank. It also guards the list of that rank's other locks. */
struct lock *global_lock(enum lock_rank rank);

void lock_init(struct lock *lock, enum lock_rank rank);
void lock_destroy(struct lock *lock, enum lock_rank rank);
void lock_wait(struct lock *lock);

/* Drops a held lock for a moment, which grows with `round`, and takes it again. */
void lock_pause(struct lock *lock, unsigned round);

static inline void lock_take(struct lock *lock)
{
    if (UNLIKELY(atomic_exchange_explicit(&lock->held, true, memory_order_acquire)))
        lock_wait(lock);
}

static inline void lock_drop(struct lock *lock)
{
    STORE(lock->held, false, release);
}

#endif
