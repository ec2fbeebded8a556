/* Counting a pool's reserved bytes against its limit and its budget. Bytes are charged before the
 * provider is asked for them and refunded after it has them back, so no limit is ever passed.
 * What a pool says of its live blocks is counted here too. */
#ifndef TARN_POOL_ACCOUNT_H
#define TARN_POOL_ACCOUNT_H

#include "pool/pool.h"

/* Calls an operation that gets or returns memory, and counts the call. */
#define COUNTED_CALL(pool, operation, ...) \
    account_call(pool, PROVIDER_CALL((pool)->provider, operation, __VA_ARGS__))

tarn_status account_call(tarn_pool *pool, tarn_status status);

tarn_status account_charge(tarn_pool *pool, size_t bytes);
void account_refund(tarn_pool *pool, size_t bytes);

/* Charged bytes have arrived from the provider. */
void account_gain(tarn_pool *pool, size_t bytes);

/* Reserved bytes have gone back. Refunds them. */
void account_loss(tarn_pool *pool, size_t bytes);

/* The lower of the pool's limit and its budget's, or UNLIMITED. */
size_t account_limit(const tarn_pool *pool);

/* The same, or the provider's capacity if that is lower. */
size_t account_ceiling(const tarn_pool *pool);

/* Refuses a request above the ceiling, before anything is spent on it. */
tarn_status account_check_size(const tarn_pool *pool, size_t size);

void budget_retain(tarn_budget *budget);

bool budget_limits_idle(const tarn_budget *budget);

/* Changes one holder's part of the budget's idle memory from `*shared_bytes` to `idle_bytes`, and
 * returns how much the others leave for it. The budget may be NULL. */
size_t budget_share_idle(tarn_budget *budget, size_t *shared_bytes, size_t idle_bytes);

/* For the calls that give memory back. In a forked child that memory is the parent's, and stays. */
#define RETURNING_CALL(pool, operation, ...) \
    (provider_is_inherited((pool)->provider) ? TARN_OK : COUNTED_CALL(pool, operation, __VA_ARGS__))

#endif
