#include "pool/watch.h"

#include "base/meta.h"
#include "ipc/share.h"
#include "tracker/tracker.h"

struct watcher {
    struct link in_pool;
    tarn_watcher calls;
};

typedef void (*report_function)(void *base, size_t size, uint64_t backing_id, void *context);

static void report(report_function function, struct run run, void *context)
{
    if (function)
        function((void *)run.base, run.size, run.piece.id, context);
}

void watchers_tell_backed(tarn_pool *pool, struct run run)
{
    LIST_FOR_EACH (struct watcher, watcher, &pool->watchers, in_pool)
        report(watcher->calls.backed, run, watcher->calls.context);
}

void watchers_tell_released(tarn_pool *pool, struct run run)
{
    shares_revoke(pool->provider, run.base, run.size, LEDGER_SLOTS);
    LIST_FOR_EACH (struct watcher, watcher, &pool->watchers, in_pool)
        report(watcher->calls.released, run, watcher->calls.context);
}

bool watchers_are_replaying(tarn_pool *pool)
{
    lock_take(&pool->lock);
    bool is_replaying = pool->watch_editor == self.thread;
    lock_drop(&pool->lock);
    return is_replaying;
}

void watchers_destroy(tarn_pool *pool)
{
    LIST_FOR_EACH (struct watcher, watcher, &pool->watchers, in_pool)
        META_DELETE(watcher);
}

/* Stops new transfers and waits for those in progress. Returns with the pool's lock held. */
static tarn_status begin_edit(tarn_pool *pool)
{
    struct thread *thread = thread_get();
    unsigned round = 0;

    if (!thread)
        return fail_errno("mapping this thread's state");
    if (self.transfer_depth > 0)
        return tarn_fail(TARN_ERROR_BUSY, "watchers cannot change inside a watcher or a provider");

    lock_take(&pool->lock);
    while (pool->watch_editor)
        lock_pause(&pool->lock, round++);
    pool->watch_editor = thread;
    while (pool->transfers > 0)
        lock_pause(&pool->lock, round++);
    return TARN_OK;
}

/* Reports all memory that is older than the edit: the watcher may itself make the pool grow. */
static void replay_and_end_edit(tarn_pool *pool, report_function function, void *context)
{
    uint64_t first_new_id = tracker_new_id();
    struct list existing = pool->holdings;

    lock_drop(&pool->lock);
    pool_note_transfer(pool);
    LIST_FOR_EACH (struct holding, holding, &existing, in_pool) {
        struct run run = {.base = holding->base + holding->size};

        while ((run = pieces_last(holding, holding->base, run.base)).size > 0)
            if (run.piece.id < first_new_id)
                report(function, run, context);
    }
    self.transfer_depth--;

    lock_take(&pool->lock);
    pool->watch_editor = nullptr;
    lock_drop(&pool->lock);
}

tarn_status tarn_pool_watch(tarn_pool *pool, const tarn_watcher *watcher)
{
    REQUIRE(pool);
    REQUIRE(watcher);

    struct watcher *added = META_NEW(struct watcher);
    if (!added || begin_edit(pool) != TARN_OK) {
        META_DELETE(added);
        return self.status;
    }
    added->calls = *watcher;
    list_push(&pool->watchers, &added->in_pool);
    replay_and_end_edit(pool, watcher->backed, watcher->context);
    return TARN_OK;
}

tarn_status tarn_pool_unwatch(tarn_pool *pool, void *context)
{
    REQUIRE(pool);
    TRY(begin_edit(pool));
    LIST_FOR_EACH (struct watcher, watcher, &pool->watchers, in_pool) {
        if (watcher->calls.context == context) {
            list_remove(&watcher->in_pool);
            replay_and_end_edit(pool, watcher->calls.released, context);
            META_DELETE(watcher);
            return TARN_OK;
        }
    }
    replay_and_end_edit(pool, nullptr, nullptr);
    return tarn_fail(TARN_ERROR_INVALID_ARGUMENT, "pool '%s' has no watcher with the context %p",
                     tarn_pool_name(pool), context);
}
