/* Questions about an address. */
#include "api/block.h"
#include "pool/region.h"
#include "stream/deferred.h"

#include <tarn/affinity.h>

[[gnu::noinline]] static tarn_pool *find_pool(const void *ptr)
{
    for (;;) {
        uint64_t version = LOAD(tracker_version, acquire);
        struct record *record = tracker_walk((uintptr_t)ptr);
        tarn_pool *pool = record ? record_pool(record) : nullptr;

        if (LIKELY(version == LOAD(tracker_version, acquire)))
            return pool;
    }
}

[[gnu::noinline]] static void *find_tag(const void *ptr)
{
    const tarn_pool *pool = find_pool(ptr);

    return pool ? LOAD(pool->tag, acquire) : nullptr;
}

/* Its callers mostly use plain regions, which are named one level down: that case has no jump. */
void *tarn_tag_of(const void *ptr)
{
    uint64_t version = LOAD(tracker_version, acquire);
    uintptr_t slot = tracker_root_slot((uintptr_t)ptr);

    if (LIKELY(slot & SLOT_IS_NODE))
        slot = tracker_slot_below(slot, 1, (uintptr_t)ptr);
    if (LIKELY(slot_is_record(slot))) {
        const tarn_pool *pool = record_pool((struct record *)slot);

        if (LIKELY(version == LOAD(tracker_version, acquire)) && LIKELY(pool))
            return LOAD(pool->tag, acquire);
    }
    return slot == 0 && version == LOAD(tracker_version, acquire) ? nullptr : find_tag(ptr);
}

/* A reserved range is named in the root, and that case runs with no jump. */
tarn_pool *tarn_pool_of(const void *ptr)
{
    uint64_t version = LOAD(tracker_version, acquire);
    uintptr_t slot = tracker_root_slot((uintptr_t)ptr);

    if (LIKELY(slot_is_record(slot))) {
        tarn_pool *pool = record_pool((struct record *)slot);

        if (LIKELY(version == LOAD(tracker_version, acquire)))
            return pool;
    }
    return LIKELY(slot == 0) ? nullptr : find_pool(ptr);
}

tarn_status tarn_query(const void *ptr, tarn_pointer_info *info)
{
    REQUIRE(info);
    for (;;) {
        uint64_t version = LOAD(tracker_version, acquire);
        struct record *record = tracker_walk((uintptr_t)ptr);

        if (LIKELY(record))
            record_read(record, info);
        if (LIKELY(version == LOAD(tracker_version, acquire)))
            return LIKELY(record) ? TARN_OK : fail_unknown_pointer(ptr);
    }
}

tarn_status tarn_pointer_affinity(const void *ptr, tarn_affinity *affinity)
{
    tarn_pointer_info info;

    REQUIRE(affinity);
    TRY(tarn_query(ptr, &info));
    return tarn_device_affinity(info.device, affinity);
}

COLD tarn_status refuse_unowned(const void *ptr, const struct record *record)
{
    if (!record || record_pool(record)) /* a pool took the address after the caller looked */
        return fail_unknown_pointer(ptr);
    if (record_is_import(record))
        return refuse_import(ptr);
    return tarn_fail(TARN_ERROR_INVALID_ARGUMENT,
                     "%p lies in a wrapped range, which is no pool's block: see tarn_unwrap", ptr);
}

void *live_block_around(struct owner owner, const void *ptr, size_t *size)
{
    const tarn_pool_ops *ops = owner.pool->ops;
    void *base = nullptr;

    if (ops->find_block)
        base = ops->find_block(owner.region, ptr, size);
    else if ((*size = ops->usable_size(owner.region, ptr)) > 0)
        base = (void *)ptr;
    if (base && deferred_state(owner.pool, base) != BLOCK_DEFERRED)
        return base;
    tarn_fail(TARN_ERROR_INVALID_ARGUMENT, "%p lies in pool '%s', but in no live block", ptr,
              tarn_pool_name(owner.pool));
    return nullptr;
}

static bool cannot_tell(struct owner owner, const void *ptr)
{
    return !owner.pool->ops->find_block && owner.pool->ops->usable_size(owner.region, ptr) == 0;
}

static tarn_status describe_block(const struct record *record, const void *ptr, bool takes_region,
                                  tarn_block_info *block)
{
    tarn_pointer_info info;

    record_read(record, &info);

    struct owner owner = {info.pool, LOAD(record->region, acquire)};
    if (!info.pool || (takes_region && cannot_tell(owner, ptr))) {
        *block = (tarn_block_info){
            .base = info.region_base, .size = info.region_size, .backing_id = info.region_id};
        return TARN_OK;
    }
    block->base = live_block_around(owner, ptr, &block->size);
    if (!block->base)
        return self.status;
    block->backing_id = region_backing_id(owner.region, (uintptr_t)block->base, block->size);
    return TARN_OK;
}

static tarn_status query_range(const void *ptr, size_t size, bool takes_region,
                               tarn_block_info *info)
{
    tarn_block_info block = {};

    /* Held, because the address may be free memory that another thread is releasing. */
    const struct record *record = tracker_hold((uintptr_t)ptr);
    if (!record)
        return self.status;
    tarn_status status = describe_block(record, ptr, takes_region, &block);
    tracker_let_go();
    TRY(status);

    size_t offset = (uintptr_t)ptr - (uintptr_t)block.base;
    if (size > block.size - offset)
        return tarn_fail(TARN_ERROR_INVALID_ARGUMENT,
                         "%zu bytes at %p leave their block, which has %zu bytes from %p", size,
                         ptr, block.size, block.base);
    *info = block;
    return TARN_OK;
}

tarn_status tarn_query_block(const void *ptr, size_t size, tarn_block_info *info)
{
    REQUIRE(info);
    return query_range(ptr, size, false, info);
}

tarn_status query_bounds(const void *ptr, size_t size, tarn_block_info *info)
{
    return query_range(ptr, size, true, info);
}
