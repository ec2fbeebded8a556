/* Sharing a limit, acting before an allocation fails, and following a pool's backed memory.
 * Callbacks run on the thread whose call caused them, with no lock held, and may call Tarn. */
#ifndef TARN_PRESSURE_H
#define TARN_PRESSURE_H

#include <tarn/status.h>

/* A limit on the bytes that several pools reserve together: see tarn_pool_options.budget. 0 allows
 * nothing, and SIZE_MAX anything. */
TARN_API tarn_status tarn_budget_create(size_t limit, tarn_budget **budget);

/* Gives up the handle. The budget lives on until its last pool is destroyed. NULL is fine. */
TARN_API tarn_status tarn_budget_destroy(tarn_budget *budget);

/* Bounds the idle memory that the budget's disjoint pools keep together: a pool whose free passes
 * the bound returns what it can. Threads' caches and part-used regions may stay above it.
 * TARN_ERROR_BUSY once the budget has a pool. */
TARN_API tarn_status tarn_budget_limit_idle(tarn_budget *budget, size_t bytes);

/* The bytes that the budget's pools have reserved. */
TARN_API size_t tarn_budget_used(const tarn_budget *budget);

/* The last resort of an allocation of `size` bytes. Return true after freeing something: Tarn then
 * tries again, and calls back if that fails too. Allocations made inside it reclaim nothing. */
typedef bool (*tarn_pressure_callback)(tarn_pool *pool, size_t size, void *context);

/* Replaces the pool's callback; NULL removes it. */
TARN_API tarn_status tarn_pool_on_pressure(tarn_pool *pool, tarn_pressure_callback callback,
                                           void *context);

/* Every backed byte is reported once to `backed`, before a block on it is handed out, and once to
 * `released`, while it is still mapped. On a GPU the two calls have the same bounds. Host memory
 * may be released in parts, each with the id under which it was backed. */
typedef struct tarn_watcher {
    void (*backed)(void *base, size_t size, uint64_t backing_id, void *context);
    void (*released)(void *base, size_t size, uint64_t backing_id, void *context);
    void *context;
    uint64_t reserved[3];
} tarn_watcher;

/* Copies the watcher and reports the memory that the pool already has before it returns. */
TARN_API tarn_status tarn_pool_watch(tarn_pool *pool, const tarn_watcher *watcher);

/* Removes the watcher that has this context, after reporting all the pool's memory as released.
 * Neither call may be made from inside a watcher or a provider. */
TARN_API tarn_status tarn_pool_unwatch(tarn_pool *pool, void *context);

#endif
