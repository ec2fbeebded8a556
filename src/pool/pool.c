#include "pool/pool.h"

#include "base/os.h"

#include <pthread.h>

/* A provider may itself be waiting for the caller, so the wait has to end. */
#define TRANSFER_PATIENCE_MS 1000

static struct list pools;

void *pool_alloc(tarn_pool *pool, void *lane, size_t size, size_t alignment)
{
    tarn_status earlier_status = self.status;

    self.status = TARN_OK;

    void *block =
        lane ? pool->ops->lane_alloc(lane, size) : pool->ops->alloc(pool->state, size, alignment);
    if (self.status != TARN_OK)
        return block;
    self.status = earlier_status;
    if (!block) {
        self.shortage = SHORT_OF_MEMORY;
        tarn_fail(TARN_ERROR_OUT_OF_MEMORY, "'%s' failed to alloc", pool->ops->name);
    }
    return block;
}

void pool_publish(tarn_pool *pool)
{
    lock_take(global_lock(RANK_POOLS));
    list_push(&pools, &pool->in_process);
    lock_drop(global_lock(RANK_POOLS));
}

void pool_withdraw(tarn_pool *pool)
{
    lock_take(global_lock(RANK_POOLS));
    for (unsigned round = 0; pool->visitors > 0; round++)
        lock_pause(global_lock(RANK_POOLS), round);
    list_remove(&pool->in_process);
    lock_drop(global_lock(RANK_POOLS));
}

tarn_pool *pool_visit_next(tarn_pool *current)
{
    lock_take(global_lock(RANK_POOLS));
    tarn_pool *next = current ? LIST_NEXT(current, tarn_pool, in_process)
                              : LIST_FIRST(&pools, tarn_pool, in_process);
    if (current)
        current->visitors--;
    if (next)
        next->visitors++;
    lock_drop(global_lock(RANK_POOLS));
    return next;
}

void pool_leave(tarn_pool *pool)
{
    lock_take(global_lock(RANK_POOLS));
    pool->visitors--;
    lock_drop(global_lock(RANK_POOLS));
}

void pool_begin_transfer(tarn_pool *pool)
{
    lock_take(&pool->lock);
    /* Watchers change only between transfers. A nested one is what the editor is waiting for. */
    for (unsigned round = 0; pool->watch_editor && self.transfer_depth == 0; round++)
        lock_pause(&pool->lock, round);
    pool->transfers++;
    lock_drop(&pool->lock);
    self.transfer_depth++;
}

void pool_end_transfer(tarn_pool *pool)
{
    self.transfer_depth--;
    lock_take(&pool->lock);
    pool->transfers--;
    lock_drop(&pool->lock);
}

bool pool_await_transfers(tarn_pool *pool)
{
    uint64_t deadline = os_milliseconds() + TRANSFER_PATIENCE_MS;
    unsigned round = 0;

    lock_take(&pool->lock);
    while (pool->transfers > 0 && self.transfer_depth == 0 && os_milliseconds() < deadline)
        lock_pause(&pool->lock, round++);
    lock_drop(&pool->lock);
    return round > 0;
}

/* The threads that these counts stood for are gone. */
static void in_forked_child(void)
{
    if (self.transfer_depth > 0)
        return;
    LIST_FOR_EACH (tarn_pool, pool, &pools, in_process) {
        pool->visitors = 0;
        pool->transfers = 0;
        pool->watch_editor = NULL;
    }
}

__attribute__((constructor)) static void follow_forks(void)
{
    pthread_atfork(NULL, NULL, in_forked_child);
}

tarn_status tarn_pool_set_tag(tarn_pool *pool, void *tag)
{
    REQUIRE(pool);
    STORE(pool->tag, tag, release); /* so a tag may point to data written just before */
    return TARN_OK;
}

void *tarn_pool_tag(const tarn_pool *pool)
{
    return pool ? LOAD(pool->tag, acquire) : fail_null(__func__, "pool");
}

const char *tarn_pool_name(const tarn_pool *pool)
{
    if (!pool)
        return fail_null(__func__, "pool");
    return pool->settings.name[0] ? pool->settings.name : pool_device(pool)->label;
}

tarn_provider *tarn_pool_provider(const tarn_pool *pool)
{
    return pool ? pool->provider : fail_null(__func__, "pool");
}

tarn_device *tarn_pool_device(const tarn_pool *pool)
{
    return pool ? pool_device(pool) : fail_null(__func__, "pool");
}
