/* Each thread's state. Thread-local storage is scarce under dlopen, so it holds a few words and the
 * rest is mapped on first use. */
#ifndef TARN_BASE_THREAD_H
#define TARN_BASE_THREAD_H

#include "base/list.h"

#include <tarn/status.h>

constexpr int THREAD_SLOTS = 16384;
constexpr int DEEPEST_TRANSFER = 32;
constexpr int MESSAGE_BYTES = 640;

/* Something that a thread must give back when it exits. Guarded by the RANK_CACHES lock. */
struct thread_item {
    struct link in_thread;
    void (*retire)(struct thread_item *item); /* called with that lock held; unlinks the item */
};

struct thread {
    /* Set while the thread uses what a slot points to. See thread_enter. As a byte, its stores
     * would cost a tenth of a pair on Zen 3. */
    atomic_uint busy;
    /* The thread was busy when it vanished in a fork, so its items cannot be trusted. */
    bool torn;
    /* An object that must not be destroyed while the thread looks at it. */
    const void *_Atomic hazard;
    /* A slot and a word that the thread used last with the object that has this id. */
    struct {
        uint64_t id;
        size_t slot;
        uintptr_t word;
    } recent;
    const void *transfers[DEEPEST_TRANSFER]; /* the pool of each, outermost first */
    size_t number;                           /* in order of first use */
    struct list items;
    struct link in_process;
    char message[MESSAGE_BYTES];
    void *_Atomic slots[THREAD_SLOTS]; /* the first, NO_SLOT, is always empty */
};

struct thread_local_words {
    struct thread *thread; /* never NULL: at first, a shared stand-in whose slots are empty */
    const void *unknown_pointer;
    tarn_status status;
    enum { MESSAGE_WRITTEN, MESSAGE_UNKNOWN_POINTER, MESSAGE_LOST } message;
    enum { SHORT_OF_MEMORY, SHORT_OF_LIMIT, SHORT_OF_BUDGET } shortage; /* why a pool cannot grow */
    unsigned transfer_depth; /* how many calls that move memory this thread is inside */
    int driver_code;
    bool reclaiming;
    bool logging;
    bool exiting; /* its destructor has run, so nothing may be cached any more */
};

#ifdef TARN_DYNAMIC_TLS
#define TLS_MODEL
#else
#define TLS_MODEL [[gnu::tls_model("initial-exec")]]
#endif

extern thread_local struct thread_local_words self TLS_MODEL;

/* This thread's own state, or NULL if it cannot be mapped. Takes the RANK_THREADS lock at first. */
struct thread *thread_get(void);

/* A slot is named by its offset in a thread's state, so that the fast paths need no arithmetic. */
constexpr size_t NO_SLOT = offsetof(struct thread, slots);

[[gnu::always_inline]] static inline void *_Atomic *thread_slot(struct thread *thread, size_t slot)
{
    return (void *_Atomic *)((char *)thread + slot);
}

/* Returns NO_SLOT if all are taken. A slot must be empty in every thread when it is returned. */
size_t thread_slot_claim(void);
void thread_slot_return(size_t slot);

/* Lends the slot's content until thread_leave, with no atomic instruction. Another thread takes it
 * over by emptying the slot, then os_fence_threads, then thread_await: the barrier makes sure that
 * either it sees `busy` or the owner sees the empty slot. */
[[gnu::always_inline]] static inline void *thread_enter(struct thread *thread, size_t slot)
{
    STORE(thread->busy, true, relaxed);
    atomic_signal_fence(memory_order_seq_cst);
    return LOAD(*thread_slot(thread, slot), acquire); /* pairs with the store that hands it back */
}

[[gnu::always_inline]] static inline void thread_leave(struct thread *thread)
{
    STORE(thread->busy, false, release); /* pairs with thread_await */
}

void thread_await(struct thread *thread);

/* Returns once no other thread has `object` as its hazard. */
void thread_await_hazards(const void *object);

#endif
