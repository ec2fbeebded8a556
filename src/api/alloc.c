/* Allocating and freeing, for memory that no device is using. */
#include "api/alloc.h"

#include "api/block.h"
#include "api/reclaim.h"
#include "observe/record.h"
#include "stream/deferred.h"

#include <tarn/heap.h>

void *tarn_pool_retry(tarn_pool *pool, size_t size)
{
    return reclaim_and_alloc(pool, size, pool->block_alignment, nullptr);
}

void *alloc_aligned(tarn_pool *pool, size_t size, size_t alignment)
{
    if (UNLIKELY(!is_power_of_two(alignment) || alignment >= SIZE_LIMIT)) {
        tarn_fail(TARN_ERROR_INVALID_ARGUMENT, "alignment %zu is not a power of two below 2^%d",
                  alignment, ADDRESS_BITS);
        return nullptr;
    }
    alignment = max_size(alignment, pool->block_alignment);

    void *block = pool_alloc(pool, nullptr, size, alignment);
    if (UNLIKELY(!block))
        block = reclaim_and_alloc(pool, size, alignment, nullptr);
    if (is_recorded(pool))
        record_alloc(pool, block, size, alignment, NO_STREAM);
    return block;
}

/* Frees a new block that could not be written, and keeps the reason. One that the device may still
 * be writing stays live until its pool goes. */
COLD static void *discard(tarn_pool *pool, void *block)
{
    struct saved_error error;

    error_save(&error);
    if (device_work_has_ended(pool_device(pool)))
        tarn_free(block);
    error_restore(&error);
    return nullptr;
}

void *alloc_and_zero(tarn_pool *pool, size_t size)
{
    void *block = tarn_alloc(pool, size);

    if (block && size > 0 && provider_fill(pool->provider, block, 0, size) != TARN_OK)
        return discard(pool, block);
    return block;
}

COLD static tarn_status free_from_outer(tarn_pool *pool, void *ptr)
{
    tarn_region *region = nullptr;

    if (!ptr)
        return TARN_OK;
    lock_take(global_lock(RANK_TRACKER));
    for (const struct record *record = tracker_walk((uintptr_t)ptr); record && !region;
         record = record->parent)
        if (record_pool(record) == pool)
            region = LOAD(record->region, acquire);
    lock_drop(global_lock(RANK_TRACKER));
    if (region)
        return LOAD(pool->free, relaxed)(region, ptr);
    if (!tracker_find((uintptr_t)ptr))
        return fail_unknown_pointer(ptr);
    return tarn_fail(TARN_ERROR_INVALID_ARGUMENT, "%p is no block of pool '%s'", ptr,
                     tarn_pool_name(pool));
}

tarn_status tarn_free_from(tarn_pool *pool, void *ptr)
{
    REQUIRE(pool);

    struct owner owner = find_owner(ptr);
    if (UNLIKELY(owner.pool != pool))
        return free_from_outer(pool, ptr);
    return LOAD(pool->free, relaxed)(owner.region, ptr);
}

static size_t live_size(struct owner owner, const void *ptr)
{
    if (!owner.pool)
        return 0;

    size_t size = owner.pool->ops->usable_size(owner.region, ptr);
    if (size > 0 && deferred_state(owner.pool, ptr) != BLOCK_DEFERRED)
        return size;
    tarn_refuse_free(ptr);
    return 0;
}

size_t tarn_usable_size(const void *ptr)
{
    return live_size(owner_of(ptr), ptr);
}

static bool stays_in_place(struct owner owner, void *ptr, size_t old_size, size_t size)
{
    /* Shrinking a marked block would free memory that a stream still uses. */
    if (owner.pool->ops->resize && !owner.pool->is_inherited &&
        deferred_state(owner.pool, ptr) == BLOCK_PLAIN &&
        owner.pool->ops->resize(owner.region, ptr, size))
        return true;
    return size <= old_size && (size >= old_size / 2 || old_size == owner.pool->block_alignment);
}

static bool resize_in_place(struct owner owner, void *ptr, size_t old_size, size_t size)
{
    if (observer_checks(owner.pool) || !stays_in_place(owner, ptr, old_size, size))
        return false;
    if (is_recorded(owner.pool))
        record_resize(owner.pool, ptr, size);
    return true;
}

bool tarn_resize(void *ptr, size_t size, size_t *old_size)
{
    if (!old_size)
        return fail_null(__func__, "old_size");

    struct owner owner = owner_of(ptr);
    *old_size = live_size(owner, ptr);
    return *old_size > 0 && resize_in_place(owner, ptr, *old_size, size);
}

void *tarn_realloc(tarn_pool *pool, void *ptr, size_t size)
{
    if (!ptr)
        return tarn_alloc(pool, size);

    struct owner owner = owner_of(ptr);
    size_t old_size = live_size(owner, ptr);
    if (old_size == 0)
        return nullptr;
    if (pool && pool != owner.pool) {
        tarn_fail(TARN_ERROR_INVALID_ARGUMENT, "%p is a block of pool '%s', not of pool '%s'", ptr,
                  tarn_pool_name(owner.pool), tarn_pool_name(pool));
        return nullptr;
    }
    if (resize_in_place(owner, ptr, old_size, size))
        return ptr;

    void *block = tarn_alloc(owner.pool, size);
    if (!block) {
        struct saved_error error;

        /* Reclaim may have made room for the difference, though not for a second block. */
        error_save(&error);
        if (size <= old_size || resize_in_place(owner, ptr, old_size, size))
            return ptr;
        error_restore(&error);
        return nullptr;
    }
    if (size > 0 &&
        provider_copy(owner.pool->provider, block, ptr, min_size(old_size, size)) != TARN_OK)
        return discard(owner.pool, block);
    return tarn_free(ptr) == TARN_OK ? block : discard(owner.pool, block);
}
