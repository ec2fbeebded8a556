#include "pool/account.h"

#include "base/log.h"
#include "base/meta.h"

struct tarn_budget {
    size_t limit;
    atomic_size_t charged_bytes;
    atomic_size_t references;
    bool limits_idle; /* this and the limit are constant once a pool has the budget */
    size_t idle_limit;
    atomic_size_t idle_bytes;
};

tarn_status tarn_budget_create(size_t limit, tarn_budget **budget)
{
    REQUIRE(budget);

    tarn_budget *created = META_NEW(tarn_budget);
    if (!created)
        return self.status;
    created->limit = limit;
    atomic_init(&created->references, 1);
    *budget = created;
    return TARN_OK;
}

void budget_retain(tarn_budget *budget)
{
    if (budget)
        atomic_fetch_add(&budget->references, 1);
}

tarn_status tarn_budget_destroy(tarn_budget *budget)
{
    if (budget && atomic_fetch_sub(&budget->references, 1) == 1)
        META_DELETE(budget);
    return TARN_OK;
}

size_t tarn_budget_used(const tarn_budget *budget)
{
    return budget ? LOAD(budget->charged_bytes, relaxed) : 0;
}

tarn_status tarn_budget_limit_idle(tarn_budget *budget, size_t bytes)
{
    REQUIRE(budget);
    if (LOAD(budget->references, relaxed) > 1)
        return tarn_fail(TARN_ERROR_BUSY, "a budget's idle limit must be set before it has pools");
    budget->limits_idle = true;
    budget->idle_limit = bytes;
    return TARN_OK;
}

bool budget_limits_idle(const tarn_budget *budget)
{
    return budget && budget->limits_idle;
}

size_t budget_share_idle(tarn_budget *budget, size_t *shared_bytes, size_t idle_bytes)
{
    if (!budget_limits_idle(budget))
        return SIZE_MAX;

    /* The change may wrap round. */
    size_t others =
        atomic_fetch_add(&budget->idle_bytes, idle_bytes - *shared_bytes) - *shared_bytes;
    *shared_bytes = idle_bytes;
    return budget->idle_limit - min_size(others, budget->idle_limit);
}

static bool budget_charge(tarn_budget *budget, size_t bytes)
{
    size_t charged = LOAD(budget->charged_bytes, relaxed);

    while (bytes <= budget->limit - charged)
        if (atomic_compare_exchange_weak(&budget->charged_bytes, &charged, charged + bytes))
            return true;
    return false;
}

tarn_status account_charge(tarn_pool *pool, size_t bytes)
{
    lock_take(&pool->lock);
    size_t limit = pool->settings.limit; /* it may have been lowered past what is charged */
    bool is_in_limit = bytes <= limit - min_size(pool->charged_bytes, limit);
    bool is_charged = is_in_limit && (!pool->budget || budget_charge(pool->budget, bytes));
    if (is_charged) {
        pool->charged_bytes += bytes;
        pool->charges += bytes > 0;
    }
    lock_drop(&pool->lock);

    if (is_charged) {
        self.shortage = SHORT_OF_MEMORY; /* the only reason left to fail */
        return TARN_OK;
    }
    self.shortage = is_in_limit ? SHORT_OF_BUDGET : SHORT_OF_LIMIT;
    return tarn_fail(TARN_ERROR_OUT_OF_MEMORY, "%s more would pass the %s of %s",
                     size_text(bytes).text, is_in_limit ? "shared budget" : "pool's limit",
                     size_text(is_in_limit ? pool->budget->limit : limit).text);
}

void account_refund(tarn_pool *pool, size_t bytes)
{
    lock_take(&pool->lock);
    pool->charged_bytes -= bytes;
    lock_drop(&pool->lock);
    if (pool->budget)
        atomic_fetch_sub(&pool->budget->charged_bytes, bytes);
}

static void tell_owners(tarn_pool *pool, void (*move)(struct gauge *, size_t), size_t bytes)
{
    move(&pool->provider->reserved, bytes);
    move(&pool_device(pool)->reserved[TARN_KIND_DEFAULT], bytes);
    move(&pool_device(pool)->reserved[pool->provider->info.kind], bytes);
    LOG(TARN_LOG_DEBUG, "pool '%s' %s %s and holds %s", tarn_pool_name(pool),
        move == gauge_add ? "got" : "returned", size_text(bytes).text,
        size_text(LOAD(pool->reserved_bytes, relaxed)).text);
}

void account_gain(tarn_pool *pool, size_t bytes)
{
    lock_take(&pool->lock);
    size_t reserved = atomic_fetch_add(&pool->reserved_bytes, bytes) + bytes;
    pool->peak_reserved_bytes = max_size(pool->peak_reserved_bytes, reserved);
    lock_drop(&pool->lock);
    tell_owners(pool, gauge_add, bytes);
}

void account_loss(tarn_pool *pool, size_t bytes)
{
    atomic_fetch_sub(&pool->reserved_bytes, bytes);
    account_refund(pool, bytes);
    tell_owners(pool, gauge_subtract, bytes);
}

tarn_status account_call(tarn_pool *pool, tarn_status status)
{
    lock_take(&pool->lock);
    pool->provider_calls++;
    lock_drop(&pool->lock);
    return status;
}

size_t account_limit(const tarn_pool *pool)
{
    return min_size(pool->settings.limit, pool->budget ? pool->budget->limit : UNLIMITED);
}

size_t account_ceiling(const tarn_pool *pool)
{
    size_t capacity = pool->provider->info.capacity;

    return min_size(account_limit(pool), capacity ? capacity : UNLIMITED);
}

tarn_status account_check_size(const tarn_pool *pool, size_t size)
{
    size_t ceiling = account_ceiling(pool);
    const char *cause = "provider's capacity";

    if (size <= ceiling)
        return TARN_OK;
    self.shortage = SHORT_OF_LIMIT; /* no other pool can help */
    if (ceiling == account_limit(pool))
        cause = ceiling == pool->settings.limit ? "pool's limit" : "shared budget";
    return tarn_fail(TARN_ERROR_OUT_OF_MEMORY, "%s is more than the %s of %s", size_text(size).text,
                     cause, size_text(ceiling).text);
}

void tarn_pool_note_live(tarn_pool *pool, size_t live_bytes)
{
    raise_peak(&pool->peak_live_bytes, live_bytes);
}

void tarn_census_add(tarn_census *census, size_t size, size_t count)
{
    census->live_blocks += count;
    census->sizes[size > 1 ? min_size(highest_bit(size - 1) + 1, TARN_SIZE_BINS - 1) : 0] += count;
}
