/* Locks for short critical sections: one atomic exchange to take, a plain store to drop.
 *
 * Every lock has a rank. A thread takes, creates and destroys locks in rising rank only, so fork
 * can take them all and the child finds every structure whole. What a child cannot use, such as
 * a GPU's peers, may be under a plain mutex instead.
 *
 * A lock that one thread keeps taking may become that thread's own. The owner then enters with
 * plain stores, and the next other taker pays for a barrier on all threads to end that. */
#ifndef TARN_BASE_LOCK_H
#define TARN_BASE_LOCK_H

#include "base/list.h"

enum lock_rank {
    RANK_IPC,       /* exports and imports */
    RANK_DEVICES,   /* the open devices, and the symbols of loaded libraries */
    RANK_POOLS,     /* the list of pools */
    RANK_TIMELINES, /* which timelines and lanes exist */
    RANK_TIMELINE,  /* one stream's events; held across the driver's calls for them */
    RANK_DEFERRED,  /* one pool's marked and waiting blocks */
    RANK_CACHES,    /* which thread caches exist */
    RANK_LANE,      /* the blocks that a disjoint pool keeps for one stream */
    RANK_SHARD,     /* a shard's slabs; a purge of a jemalloc arena */
    RANK_HEAP,      /* the books of a heap, of another type of pool, or of a fixed buffer */
    RANK_REGIONS,   /* one pool's regions and pieces; the global one, jemalloc's regions */
    RANK_TRACKER,   /* changes to the address map */
    RANK_TUNER,     /* one tuner's history and picks */
    RANK_SETTINGS,  /* those of the process, and the log's callback */
    RANK_OBSERVER,  /* one pool's checked blocks; the global one, the trace and its writes */
    RANK_THREADS,   /* the threads' states */
    RANK_META,      /* Tarn's own memory */
    RANK_COUNT
};

constexpr int MOST_OWNERS = 8;

struct lock {
    /* A thread's identity plus its number among the owners, or 0. Changed only by the holder. */
    _Atomic uintptr_t owner;
    /* One for each owner, since an earlier one may not have noticed its loss yet. */
    atomic_uint is_owner_inside[MOST_OWNERS];
    atomic_uint held;
    uint8_t owner_count;
    uint32_t streak;        /* of uses by the last user */
    _Atomic uint32_t waits; /* how often a taker has had to; anyone may reset it */
    uintptr_t last_user;
    struct link in_rank;
};

/* The process-wide lock of a rank. It also guards the list of that rank's other locks. */
struct lock *global_lock(enum lock_rank rank);

/* For a lock in zeroed memory. */
void lock_init(struct lock *lock, enum lock_rank rank);
void lock_destroy(struct lock *lock, enum lock_rank rank);
void lock_wait(struct lock *lock);

/* Drops a held lock for a moment, which grows with `round`, and takes it again. */
void lock_pause(struct lock *lock, unsigned round);

void lock_disown(struct lock *lock);

/* As lock_take, and makes the thread the owner after a long enough streak. */
void lock_take_and_count(struct lock *lock);

[[gnu::always_inline]] static inline uintptr_t thread_identity(void)
{
    return (uintptr_t)__builtin_thread_pointer(); /* aligned, which leaves room for a number */
}

static inline void lock_take(struct lock *lock)
{
    if (UNLIKELY(atomic_exchange_explicit(&lock->held, true, memory_order_acquire)))
        lock_wait(lock);

    uintptr_t owner = LOAD(lock->owner, relaxed);
    if (UNLIKELY(owner) && owner - thread_identity() >= MOST_OWNERS)
        lock_disown(lock);
}

/* As lock_take_briefly, but gives NULL unless the thread owns the lock. lock_disown's barrier makes
 * sure that either it sees the flag or the second load here sees the loss. */
[[gnu::always_inline]] static inline atomic_uint *lock_take_if_owned(struct lock *lock)
{
    uintptr_t owner = LOAD(lock->owner, relaxed);
    uintptr_t number = owner - thread_identity();

    if (LIKELY(number < MOST_OWNERS)) {
        atomic_uint *is_inside = &lock->is_owner_inside[number];

        STORE(*is_inside, true, relaxed);
        atomic_signal_fence(memory_order_seq_cst);
        if (LIKELY(LOAD(lock->owner, relaxed) == owner))
            return is_inside;
        STORE(*is_inside, false, release);
    }
    return nullptr;
}

/* Takes the lock for a section that waits for nothing and takes no other lock. Pass the result to
 * lock_drop_briefly. */
[[gnu::always_inline]] static inline atomic_uint *lock_take_briefly(struct lock *lock)
{
    atomic_uint *is_inside = lock_take_if_owned(lock);

    if (LIKELY(is_inside))
        return is_inside;
    lock_take_and_count(lock);
    return &lock->held;
}

[[gnu::always_inline]] static inline void lock_drop_briefly(atomic_uint *flag)
{
    STORE(*flag, false, release);
}

static inline void lock_drop(struct lock *lock)
{
    STORE(lock->held, false, release);
}

#endif
