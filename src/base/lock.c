#include "base/lock.h"

#include "base/os.h"

#include <pthread.h>

/* Ending an ownership costs microseconds, so it has to be earned, and each time four times harder.
 */
constexpr int FIRST_STREAK = 2048;

static struct rank {
    alignas(64) struct lock global;
    struct list others;
} ranks[RANK_COUNT];

struct lock *global_lock(enum lock_rank rank)
{
    return &ranks[rank].global;
}

void lock_init(struct lock *lock, enum lock_rank rank)
{
    lock_take(global_lock(rank));
    list_push(&ranks[rank].others, &lock->in_rank);
    lock_drop(global_lock(rank));
}

void lock_destroy(struct lock *lock, enum lock_rank rank)
{
    lock_take(global_lock(rank));
    list_remove(&lock->in_rank);
    lock_drop(global_lock(rank));
}

void lock_wait(struct lock *lock)
{
    unsigned round = 0;

    do
        os_backoff(round++);
    while (LOAD(lock->held, relaxed) ||
           atomic_exchange_explicit(&lock->held, true, memory_order_acquire));
    STORE(lock->waits, LOAD(lock->waits, relaxed) + 1, relaxed);
}

COLD void lock_disown(struct lock *lock)
{
    STORE(lock->owner, 0, relaxed);
    os_fence_threads();
    for (unsigned round = 0; LOAD(lock->is_owner_inside[lock->owner_count - 1], acquire); round++)
        os_backoff(round);
}

void lock_take_and_count(struct lock *lock)
{
    lock_take(lock);
    lock->streak = lock->last_user == thread_identity() ? lock->streak + 1 : 0;
    lock->last_user = thread_identity();
    if (UNLIKELY(lock->streak == (uint32_t)FIRST_STREAK << 2 * lock->owner_count) &&
        lock->owner_count < MOST_OWNERS && os_can_fence_threads_quickly()) {
        STORE(lock->owner, thread_identity() + lock->owner_count++, relaxed);
        lock->streak = 0;
    }
}

void lock_pause(struct lock *lock, unsigned round)
{
    lock_drop(lock);
    os_backoff(round);
    lock_take(lock);
}

static void take_all(void)
{
    for (struct rank *rank = ranks; rank < ranks + RANK_COUNT; rank++) {
        lock_take(&rank->global);
        LIST_FOR_EACH (struct lock, lock, &rank->others, in_rank)
            lock_take(lock);
    }
}

static void drop_all(void)
{
    for (struct rank *rank = ranks; rank < ranks + RANK_COUNT; rank++) {
        LIST_FOR_EACH (struct lock, lock, &rank->others, in_rank)
            lock_drop(lock);
        lock_drop(&rank->global);
    }
}

/* Registered early, so that it runs after the handlers of libraries that allocate in theirs. */
[[gnu::constructor(101)]] static void guard_fork(void)
{
    pthread_atfork(take_all, drop_all, drop_all);
}
