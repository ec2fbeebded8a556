#include "base/thread.h"

#include "base/bitmap.h"
#include "base/lock.h"
#include "base/os.h"

#include <pthread.h>
#include <sys/mman.h>

static struct thread stand_in;

thread_local struct thread_local_words self TLS_MODEL = {.thread = &stand_in};

/* Guarded by the RANK_THREADS lock. */
static struct list threads;
static size_t thread_count;
static bitmap_word claimed_slots[THREAD_SLOTS / 64];
static pthread_key_t exit_key;
static bool has_exit_key;

static void on_thread_exit(void *argument)
{
    struct thread *thread = argument;

    self.exiting = true;
    lock_take(global_lock(RANK_CACHES));
    LIST_FOR_EACH (struct thread_item, item, &thread->items, in_thread)
        item->retire(item);
    lock_drop(global_lock(RANK_CACHES));

    lock_take(global_lock(RANK_THREADS));
    list_remove(&thread->in_process);
    lock_drop(global_lock(RANK_THREADS));

    self.thread = &stand_in;
    self.message = MESSAGE_LOST;
    munmap(thread, sizeof *thread);
}

COLD static struct thread *thread_create(void)
{
    struct thread *thread = os_map(sizeof *thread, 1, PROT_READ | PROT_WRITE, MAP_NORESERVE);

    if (!thread)
        return nullptr;

    lock_take(global_lock(RANK_THREADS));
    thread->number = thread_count++;
    list_push(&threads, &thread->in_process);
    if (!has_exit_key)
        has_exit_key = pthread_key_create(&exit_key, on_thread_exit) == 0;
    bool is_told_of_exit = has_exit_key;
    lock_drop(global_lock(RANK_THREADS));

    /* In this order, because pthread_setspecific may call malloc, which may be Tarn. */
    self.thread = thread;
    if (is_told_of_exit)
        pthread_setspecific(exit_key, thread);
    return thread;
}

struct thread *thread_get(void)
{
    return self.thread != &stand_in ? self.thread : thread_create();
}

size_t thread_slot_claim(void)
{
    lock_take(global_lock(RANK_THREADS));
    size_t index = bitmap_next(claimed_slots, 1, THREAD_SLOTS, false) % THREAD_SLOTS;
    bitmap_put(claimed_slots, index, true);
    lock_drop(global_lock(RANK_THREADS));
    return NO_SLOT + index * sizeof(void *);
}

void thread_slot_return(size_t slot)
{
    lock_take(global_lock(RANK_THREADS));
    bitmap_put(claimed_slots, (slot - NO_SLOT) / sizeof(void *), false);
    lock_drop(global_lock(RANK_THREADS));
}

void thread_await(struct thread *thread)
{
    for (unsigned round = 0; LOAD(thread->busy, acquire); round++)
        os_backoff(round);
}

static bool is_hazard(const void *object)
{
    bool found = false;

    lock_take(global_lock(RANK_THREADS));
    LIST_FOR_EACH (struct thread, thread, &threads, in_process)
        found |= thread != self.thread && LOAD(thread->hazard, seq_cst) == object;
    lock_drop(global_lock(RANK_THREADS));
    return found;
}

void thread_await_hazards(const void *object)
{
    for (unsigned round = 0; is_hazard(object); round++)
        os_backoff(round);
}

/* The other threads are gone. What they had cached is taken over like any idle thread's. */
static void in_forked_child(void)
{
    LIST_FOR_EACH (struct thread, thread, &threads, in_process) {
        if (thread != self.thread) {
            thread->torn |= atomic_exchange(&thread->busy, false);
            STORE(thread->hazard, nullptr, relaxed);
        }
    }
}

[[gnu::constructor(101)]] static void follow_forks(void)
{
    pthread_atfork(nullptr, nullptr, in_forked_child);
}

/* A plug-in that holds the static library may be unloaded while its threads live on. */
[[gnu::destructor(101)]] static void forget_thread_exits(void)
{
    if (has_exit_key)
        pthread_key_delete(exit_key);
}
