#include "pool/region.h"

#include "base/checkers.h"
#include "base/meta.h"
#include "base/os.h"
#include "pool/account.h"
#include "pool/backing.h"
#include "pool/watch.h"
#include "tracker/tracker.h"

constexpr size_t LEAST_RANGE_ALIGNMENT = 64 * KIB;
constexpr size_t ROOT_SLOT_BYTES = (size_t)1 << ROOT_SHIFT;

static struct run whole_grant(const struct holding *grant)
{
    return (struct run){grant->base, grant->size, {.id = grant->id}};
}

static struct holding *holding_get(tarn_pool *pool)
{
    lock_take(&pool->lock);
    struct holding *holding = LIST_FIRST(&pool->spare_holdings, struct holding, in_pool);
    if (holding)
        list_remove(&holding->in_pool);
    lock_drop(&pool->lock);

    if (holding)
        memset(&holding->record, 0, sizeof *holding - offsetof(struct holding, record));
    else if ((holding = META_NEW(struct holding)))
        holding->pool = pool;
    return holding;
}

/* Kept until the pool goes: the loser of a racing double free still reads `pool` from it. */
static void holding_put(struct holding *holding)
{
    tarn_pool *pool = holding->pool;

    lock_take(&pool->lock);
    list_push(&pool->spare_holdings, &holding->in_pool);
    lock_drop(&pool->lock);
}

/* A user's provider may hand out blocks of another pool. */
static void bind_if_nested(tarn_provider *provider, uintptr_t base)
{
    const struct record *record = tracker_find(base);
    tarn_pointer_info around;

    if (record) {
        record_read(record, &around);
        provider_bind_like(provider, around.provider);
    }
}

static tarn_status track(struct holding *holding, tarn_region *region)
{
    tarn_pool *pool = holding->pool;
    tarn_pointer_info info =
        describe_region(&pool->provider->info, (void *)region->base, region->size);

    bind_if_nested(pool->provider, region->base);
    info.region_id = holding->id;
    info.pool = pool;
    info.provider = pool->provider;
    return tracker_insert(&info, region, holding, &holding->record);
}

static void set_listed(struct holding *holding, bool is_listed)
{
    if (!holding->pool->provider->info.no_cpu_access)
        checker_set_searched((void *)holding->base, holding->size, is_listed);
    lock_take(&holding->pool->lock);
    if (is_listed)
        list_push(&holding->pool->holdings, &holding->in_pool);
    else
        list_remove(&holding->in_pool);
    lock_drop(&holding->pool->lock);
}

static tarn_status get_grant(struct holding *grant, size_t size, size_t alignment)
{
    void *base = nullptr;

    TRY(account_charge(grant->pool, size));

    tarn_status status = COUNTED_CALL(grant->pool, alloc, size, alignment, &base);
    if (status == TARN_OK && !base)
        status = tarn_fail(TARN_ERROR_OUT_OF_MEMORY, "the provider returned NULL");
    if (status != TARN_OK) {
        account_refund(grant->pool, size);
        return status;
    }
    account_gain(grant->pool, size);
    grant->base = (uintptr_t)base;
    grant->size = size;
    return TARN_OK;
}

/* Gives back what no watcher has heard of. If the provider refuses, the memory is its own to keep.
 */
static tarn_status abandon(struct holding *holding)
{
    if (holding->pieces) {
        os_count_addresses(-holding->size);
        pieces_destroy(holding);
        return RETURNING_CALL(holding->pool, unreserve, (void *)holding->base, holding->size);
    }

    tarn_status status = RETURNING_CALL(holding->pool, free, (void *)holding->base, holding->size);
    account_loss(holding->pool, holding->size);
    return status;
}

static tarn_status track_or_abandon(struct holding *holding, tarn_region *region, size_t size,
                                    size_t alignment)
{
    struct saved_error error;

    region->base = align_up(holding->base, alignment);
    region->size = size;
    region->internal = holding;
    holding->id = tracker_new_id();
    if (track(holding, region) == TARN_OK) {
        set_listed(holding, true);
        return TARN_OK;
    }
    error_save(&error);
    abandon(holding);
    return error_restore(&error);
}

static tarn_status acquire(struct holding *grant, size_t size, size_t alignment,
                           tarn_region *region)
{
    TRY(get_grant(grant, size, alignment));
    if (grant->base % alignment != 0) {
        TRY(abandon(grant));
        TRY(get_grant(grant, size + alignment, alignment));
    }
    TRY(track_or_abandon(grant, region, size, alignment));
    watchers_tell_backed(grant->pool, whole_grant(grant));
    return TARN_OK;
}

static tarn_status reserve(struct holding *range, size_t size, size_t granule, tarn_region *region)
{
    /* A range of whole root slots is found in the tracker with one load. */
    size_t alignment = size % ROOT_SLOT_BYTES == 0 ? ROOT_SLOT_BYTES : max_size(granule, HUGE_PAGE);
    void *base = nullptr;

    range->size = size;
    TRY(pieces_create(range));
    if (COUNTED_CALL(range->pool, reserve, size, alignment, &base) != TARN_OK) {
        pieces_destroy(range);
        return self.status;
    }
    range->base = (uintptr_t)base;
    os_count_addresses(size);
    if (range->base % max_size(granule, LEAST_RANGE_ALIGNMENT) != 0) {
        abandon(range);
        return tarn_fail(TARN_ERROR_PROVIDER,
                         "provider '%s' reserved addresses at %p, which is not aligned to %s",
                         range->pool->provider->ops->name, base,
                         size_text(max_size(granule, LEAST_RANGE_ALIGNMENT)).text);
    }
    return track_or_abandon(range, region, size, 1);
}

static tarn_status obtain(tarn_pool *pool, size_t size, size_t alignment, tarn_region *region,
                          tarn_status (*get)(struct holding *, size_t, size_t, tarn_region *))
{
    if (size >= SIZE_LIMIT || alignment >= SIZE_LIMIT) {
        fail_too_large(max_size(size, alignment));
        return TARN_ERROR_OUT_OF_MEMORY;
    }

    TRY(provider_check_owner(pool->provider));

    struct holding *holding = holding_get(pool);
    if (!holding)
        return self.status;
    pool_begin_transfer(pool);
    tarn_status status = get(holding, size, alignment, region);
    pool_end_transfer(pool);
    if (status != TARN_OK)
        holding_put(holding);
    return status;
}

tarn_status tarn_region_acquire(tarn_pool *pool, size_t size, size_t alignment, tarn_region *region)
{
    REQUIRE(pool);
    REQUIRE(region);
    if (size == 0 || !is_power_of_two(alignment))
        return tarn_fail(TARN_ERROR_INVALID_ARGUMENT,
                         "a region needs a size, and an alignment that is a power of two");
    return obtain(pool, size, alignment, region, acquire);
}

tarn_status tarn_region_reserve(tarn_pool *pool, size_t size, tarn_region *region)
{
    REQUIRE(pool);
    REQUIRE(region);

    size_t granule = pool->provider->info.granule;
    if (granule == 0)
        return tarn_fail(TARN_ERROR_UNSUPPORTED, "provider '%s' cannot reserve addresses",
                         pool->provider->ops->name);
    if (pool->settings.growth == GROWTH_REGIONS)
        return tarn_fail(TARN_ERROR_UNSUPPORTED, "pool '%s' has growth=regions",
                         tarn_pool_name(pool));
    if (size == 0 || size % granule != 0)
        return tarn_fail(TARN_ERROR_INVALID_ARGUMENT,
                         "a range of %zu bytes is not a multiple of the granule, %zu", size,
                         granule);
    return obtain(pool, size, granule, region, reserve);
}

/* On failure the holding is as it was, less any pieces that did go. */
static tarn_status give_back(struct holding *holding)
{
    tarn_pool *pool = holding->pool;
    size_t all = SIZE_MAX;

    if (holding->pieces) {
        TRY(unback_span(holding, holding->base, holding->base + holding->size, &all, false));
        TRY(RETURNING_CALL(pool, unreserve, (void *)holding->base, holding->size));
        os_count_addresses(-holding->size);
        pieces_destroy(holding);
        return TARN_OK;
    }

    watchers_tell_released(pool, whole_grant(holding));
    tarn_status status = RETURNING_CALL(pool, free, (void *)holding->base, holding->size);
    if (status == TARN_OK)
        account_loss(pool, holding->size);
    else
        watchers_tell_backed(pool, whole_grant(holding));
    return status;
}

/* Untracked first: the provider may give the address to another thread at once. */
static tarn_status release(struct holding *holding, tarn_region *region)
{
    bool was_tracked = holding->record != nullptr;
    struct saved_error error;

    if (watchers_are_replaying(holding->pool))
        return tarn_fail(TARN_ERROR_BUSY, "a region cannot go while it is reported to a watcher");
    if (was_tracked)
        TRY(tracker_remove(holding->record));
    holding->record = nullptr;
    if (give_back(holding) == TARN_OK) {
        set_listed(holding, false);
        holding_put(holding);
        return TARN_OK;
    }
    error_save(&error);
    if (was_tracked)
        track(holding, region);
    return error_restore(&error);
}

tarn_status tarn_region_release(tarn_region *region)
{
    REQUIRE(region);

    struct holding *holding = region->internal;
    tarn_pool *pool = holding->pool;
    pool_begin_transfer(pool);
    tarn_status status = release(holding, region);
    pool_end_transfer(pool);
    return status;
}

uint64_t region_id(const tarn_region *region)
{
    return ((const struct holding *)region->internal)->id;
}

uint64_t region_backing_id(const tarn_region *region, uintptr_t base, size_t size)
{
    struct run run = {.base = base + size};
    uint64_t id = 0;

    while ((run = pieces_last(region->internal, base, run.base)).size > 0)
        id = max_size(id, run.piece.id);
    return id;
}

uintptr_t region_backed_end(const tarn_region *region, uintptr_t base, uintptr_t end)
{
    struct run last = pieces_last(region->internal, base, end);

    return last.size > 0 ? min_size(last.base + last.size, end) : base;
}

tarn_status regions_check_unused(tarn_pool *pool)
{
    LIST_FOR_EACH (struct holding, holding, &pool->holdings, in_pool)
        if (holding->record)
            TRY(tracker_check_unused(holding->record));
    return TARN_OK;
}

void regions_untrack(tarn_pool *pool)
{
    LIST_FOR_EACH (struct holding, holding, &pool->holdings, in_pool) {
        if (holding->record)
            tracker_remove(holding->record);
        holding->record = nullptr;
    }
}

tarn_status regions_release(tarn_pool *pool)
{
    struct saved_error error = {.status = TARN_OK};

    pool_begin_transfer(pool);
    LIST_FOR_EACH (struct holding, holding, &pool->holdings, in_pool) {
        size_t all = SIZE_MAX;

        if (!holding->pieces)
            watchers_tell_released(pool, whole_grant(holding));
        else if (unback_span(holding, holding->base, holding->base + holding->size, &all, true))
            error_save(&error);
        if (abandon(holding) != TARN_OK)
            error_save(&error);
        set_listed(holding, false);
        META_DELETE(holding);
    }
    LIST_FOR_EACH (struct holding, holding, &pool->spare_holdings, in_pool)
        META_DELETE(holding);
    pool_end_transfer(pool);
    return error.status == TARN_OK ? TARN_OK : error_restore(&error);
}
