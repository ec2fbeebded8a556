/* The pool object: an operation table, its settings, and the account of what it holds. */
#ifndef TARN_POOL_POOL_H
#define TARN_POOL_POOL_H

#include "base/lock.h"
#include "base/settings.h"
#include "provider/provider.h"

#include <tarn/pressure.h>

typedef tarn_status (*free_function)(tarn_region *region, void *ptr);

struct tarn_pool {
    /* All that an ordinary allocation and free read. The first three are for src/entry.c. */
    size_t cached_limit; /* blocks up to this size may be in threads' caches; 0 for most pools */
    size_t alignment_mask;
    size_t cache_slot;
    void *(*alloc_plain)(void *state, size_t size);
    void *alloc_plain_state;
    _Atomic free_function free; /* ops->free, until some block needs more than that */

    void *state;
    size_t block_alignment;
    const tarn_pool_ops *ops;
    bool is_inherited;         /* its provider is bound to the process that forked this one */
    struct observer *observer; /* NULL for most pools */
    tarn_provider *provider;
    tarn_budget *budget;
    void *_Atomic tag;
    struct ordering *_Atomic ordering; /* made when the pool first meets a stream or a fence */
    atomic_size_t peak_live_bytes;
    struct settings settings;

    /* Guarded by the RANK_POOLS lock. */
    struct link in_process;
    size_t visitors;

    alignas(64) struct lock lock; /* RANK_REGIONS; guards the rest */
    struct list holdings;
    struct list spare_holdings;
    size_t charged_bytes;         /* reserved, or about to be */
    atomic_size_t reserved_bytes; /* may be read without the lock */
    size_t peak_reserved_bytes;
    uint64_t provider_calls;
    uint64_t charges;     /* how often it has gone to the provider for more */
    atomic_bool is_tight; /* the provider has run out before; needs no lock */
    size_t transfers;     /* see pool_begin_transfer */
    struct thread *watch_editor;
    struct list watchers; /* also constant during a transfer */
    tarn_pressure_callback on_pressure;
    void *pressure_context;
};

static inline tarn_device *pool_device(const tarn_pool *pool)
{
    return pool->provider->info.device;
}

#define POOL_CALL(pool, operation, ...) \
    PLUGIN_CALL((pool)->ops->name, #operation, (pool)->ops->operation(__VA_ARGS__))

/* Refuses a table of an unknown version, or one that lacks operations. */
tarn_status pool_check_table(const tarn_pool_ops *ops);

/* Calls `lane_alloc` if there is a lane, else `alloc`. A NULL with no reason is out of memory. */
void *pool_alloc(tarn_pool *pool, void *lane, size_t size, size_t alignment);

void pool_publish(tarn_pool *pool);

/* Waits for visitors to leave. Call pool_withdrawal_end once the pool has let go of its memory, or
 * has been published again. */
void pool_withdraw(tarn_pool *pool);
void pool_withdrawal_end(void);

/* Steps through all pools, from NULL to NULL, keeping the current one from being destroyed. To stop
 * early, call pool_leave. */
tarn_pool *pool_visit_next(tarn_pool *current);
void pool_leave(tarn_pool *pool);

/* Brackets work that moves memory between pool and provider, during which that memory serves
 * nobody. Brackets nest. */
void pool_begin_transfer(tarn_pool *pool);
void pool_end_transfer(tarn_pool *pool);

/* Only this thread's part of pool_begin_transfer. Lowering self.transfer_depth undoes it. */
void pool_note_transfer(const tarn_pool *pool);

/* Both give other threads a moment to finish, and return whether one did. */
bool pool_await_transfers(tarn_pool *pool);
bool pools_await_withdrawn(void);

#endif
