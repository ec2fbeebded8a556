#include "pool/pool.h"

#include "base/os.h"

#include <pthread.h>

/* A provider may itself be waiting for the caller, so the wait has to end. */
constexpr int TRANSFER_PATIENCE_MS = 1000;

/* Guarded by the RANK_POOLS lock. */
static struct list pools;
static size_t withdrawn_count;

tarn_status pool_check_table(const tarn_pool_ops *ops)
{
    int lane_ops = !!ops->lane_create + !!ops->lane_destroy + !!ops->lane_alloc + !!ops->lane_free +
                   !!ops->lane_settle;

    if (ops->version < 1 || ops->version > TARN_POOL_OPS_VERSION)
        return tarn_fail(TARN_ERROR_UNSUPPORTED,
                         "the pool table has version %u, and this Tarn knows 1 to %d", ops->version,
                         TARN_POOL_OPS_VERSION);
    if (!ops->name || !ops->create || !ops->destroy || !ops->alloc || !ops->free ||
        !ops->usable_size)
        return tarn_fail(TARN_ERROR_INVALID_ARGUMENT,
                         "a pool table needs a name, create, destroy, alloc, free and usable_size");
    if (lane_ops != 0 && lane_ops != 5)
        return tarn_fail(TARN_ERROR_INVALID_ARGUMENT,
                         "a pool table needs all five lane operations or none");
    return TARN_OK;
}

COLD static void *refuse_inherited(void *pool, size_t)
{
    provider_check_owner(((tarn_pool *)pool)->provider);
    return nullptr;
}

void *pool_alloc(tarn_pool *pool, void *lane, size_t size, size_t alignment)
{
    tarn_status earlier_status = self.status;

    if (UNLIKELY(pool->is_inherited))
        return refuse_inherited(pool, size);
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
    withdrawn_count++;
    lock_drop(global_lock(RANK_POOLS));
}

void pool_withdrawal_end(void)
{
    lock_take(global_lock(RANK_POOLS));
    withdrawn_count -= withdrawn_count > 0;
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

static bool is_inside_transfer(const tarn_pool *pool)
{
    for (unsigned depth = 0; depth < self.transfer_depth; depth++)
        if (depth == DEEPEST_TRANSFER || self.thread->transfers[depth] == pool)
            return true;
    return false;
}

void pool_note_transfer(const tarn_pool *pool)
{
    struct thread *thread = thread_get();

    if (thread && self.transfer_depth < DEEPEST_TRANSFER)
        thread->transfers[self.transfer_depth] = pool;
    self.transfer_depth++;
}

void pool_begin_transfer(tarn_pool *pool)
{
    bool is_nested = is_inside_transfer(pool);

    pool_note_transfer(pool);
    lock_take(&pool->lock);
    /* Watchers change only between transfers. A nested one is what the editor is waiting for. */
    for (unsigned round = 0; pool->watch_editor && !is_nested; round++)
        lock_pause(&pool->lock, round);
    pool->transfers++;
    lock_drop(&pool->lock);
}

void pool_end_transfer(tarn_pool *pool)
{
    self.transfer_depth--;
    lock_take(&pool->lock);
    pool->transfers--;
    lock_drop(&pool->lock);
}

static bool await_zero(struct lock *lock, const size_t *count)
{
    uint64_t deadline = os_milliseconds() + TRANSFER_PATIENCE_MS;
    unsigned round = 0;

    lock_take(lock);
    while (*count > 0 && self.transfer_depth == 0 && os_milliseconds() < deadline)
        lock_pause(lock, round++);
    bool has_ended = round > 0 && *count == 0;
    lock_drop(lock);
    return has_ended;
}

bool pool_await_transfers(tarn_pool *pool)
{
    return await_zero(&pool->lock, &pool->transfers);
}

bool pools_await_withdrawn(void)
{
    return await_zero(global_lock(RANK_POOLS), &withdrawn_count);
}

/* Turns the cached paths away, so that they need no test of their own. */
static void leave_to_parent(tarn_pool *pool)
{
    pool->is_inherited = true;
    pool->cached_limit = 0;
    pool->alloc_plain = refuse_inherited;
    pool->alloc_plain_state = pool;
}

static void in_forked_child(void)
{
    LIST_FOR_EACH (tarn_pool, pool, &pools, in_process)
        if (provider_is_inherited(pool->provider))
            leave_to_parent(pool);

    /* The threads that these counts stood for are gone. */
    if (self.transfer_depth > 0)
        return;
    withdrawn_count = 0;
    LIST_FOR_EACH (tarn_pool, pool, &pools, in_process) {
        pool->visitors = 0;
        pool->transfers = 0;
        pool->watch_editor = nullptr;
    }
}

[[gnu::constructor]] static void follow_forks(void)
{
    pthread_atfork(nullptr, nullptr, in_forked_child);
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
