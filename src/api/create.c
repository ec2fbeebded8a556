/* Creating providers and pools from options or a spec, and destroying pools. */
#include "api/spec.h"
#include "api/stats.h"
#include "base/log.h"
#include "base/meta.h"
#include "base/settings_key.h"
#include "observe/record.h"
#include "pool/account.h"
#include "pool/region.h"
#include "pool/watch.h"
#include "registry.h"
#include "stream/collect.h"
#include "stream/deferred.h"

#include <stdio.h>

static tarn_status create_provider(tarn_device *device, struct settings *settings,
                                   tarn_provider **provider)
{
    struct settings kept;

    TRY(spec_resolve(device, settings));
    TRY(settings_keep(&kept, settings));

    tarn_status status = registry_create_provider(device, settings, provider);
    if (status != TARN_OK) {
        settings_drop(&kept);
        return status;
    }
    (*provider)->settings = kept;
    (*provider)->has_settings = true;
    settings_note_reached(settings, FOR_PROVIDER, device->info.backend, device->info.ordinal);
    return TARN_OK;
}

tarn_status tarn_provider_create(tarn_device *device, const tarn_provider_options *options,
                                 tarn_provider **provider)
{
    struct settings settings;

    REQUIRE(device);
    REQUIRE(provider);
    settings_init(&settings);
    if (options) {
        if (options->kind != TARN_KIND_DEFAULT)
            settings_set_number(&settings, "kind", options->kind);
        TRY(settings_parse(&settings, text_of(options->settings), FOR_PROVIDER));
    }
    return create_provider(device, &settings, provider);
}

static tarn_status check_growth(const tarn_provider *provider, const struct settings *settings,
                                const tarn_pool_ops *ops)
{
    if (settings->growth != GROWTH_RANGE || provider->info.granule > 0 ||
        !key_is_honoured(find_key(text_of("growth")), settings, ops->settings))
        return TARN_OK;
    return tarn_fail(TARN_ERROR_UNSUPPORTED,
                     "setting growth: provider '%s' cannot reserve a range of %s memory",
                     provider->ops->name, tarn_kind_name(provider->info.kind));
}

static tarn_status choose_alignment(const struct settings *settings, const tarn_pool_ops *ops,
                                    size_t *alignment)
{
    if (settings->alignment == 0 ||
        !key_is_honoured(find_key(text_of("alignment")), settings, ops->settings))
        return TARN_OK;
    if (settings->alignment < alignof(max_align_t) || !is_power_of_two(settings->alignment))
        return tarn_fail(TARN_ERROR_INVALID_ARGUMENT,
                         "setting alignment: %zu is not a power of two from %zu",
                         (size_t)settings->alignment, alignof(max_align_t));
    *alignment = settings->alignment;
    return TARN_OK;
}

static void *alloc_through_table(void *pool, size_t size)
{
    return tarn_alloc_aligned(pool, size, 1);
}

static tarn_status free_through_table(tarn_region *region, void *ptr)
{
    tarn_pool *pool = region_pool(region);

    if (is_recorded(pool))
        record_free(pool, ptr, NO_STREAM);
    return POOL_CALL(pool, free, region, ptr);
}

static tarn_status dismantle(tarn_pool *pool)
{
    struct saved_error error;
    tarn_status status = regions_release(pool);

    error_save(&error);
    observer_detach(pool);
    watchers_destroy(pool);
    lock_destroy(&pool->lock, RANK_REGIONS);
    tarn_budget_destroy(pool->budget);
    tarn_provider_destroy(pool->provider);
    settings_drop(&pool->settings);
    META_DELETE(pool);
    return status == TARN_OK ? TARN_OK : error_restore(&error);
}

static tarn_status create_pool(tarn_provider *provider, const struct settings *settings,
                               const tarn_pool_options *options, tarn_pool **result)
{
    const tarn_pool_ops *ops = options->ops;

    if (!ops)
        TRY(registry_pool(settings->pool, &ops));
    ops = registry_variant(ops, settings);
    TRY(pool_check_table(ops));
    TRY(provider_check_owner(provider));
    TRY(settings_check_type(settings, ops));
    TRY(check_growth(provider, settings, ops));

    size_t alignment = provider->info.block_alignment;
    TRY(choose_alignment(settings, ops, &alignment));

    tarn_pool *pool = META_NEW(tarn_pool);
    if (!pool)
        return self.status;
    if (settings_keep(&pool->settings, settings) != TARN_OK) {
        META_DELETE(pool);
        return self.status;
    }
    (void)snprintf(pool->settings.pool, sizeof pool->settings.pool, "%s", ops->name);
    pool->ops = ops;
    pool->block_alignment = alignment;
    pool->alignment_mask = pool->block_alignment - 1;
    pool->provider = provider;
    pool->budget = options->budget;
    atomic_fetch_add(&provider->references, 1);
    budget_retain(pool->budget);
    lock_init(&pool->lock, RANK_REGIONS);

    tarn_status status = observer_attach(pool);
    ops = pool->ops;
    atomic_init(&pool->free, ops->alloc_plain ? ops->free : free_through_table);
    if (status == TARN_OK)
        status = POOL_CALL(pool, create, pool, options->ops_argument, &pool->state);
    if (status != TARN_OK) {
        regions_untrack(pool);
        dismantle(pool);
        return status;
    }
    if (pool->observer)
        pool->cached_limit = 0;
    pool->alloc_plain = ops->alloc_plain ? ops->alloc_plain : alloc_through_table;
    pool->alloc_plain_state = ops->alloc_plain ? pool->state : pool;
    pool_publish(pool);
    *result = pool;
    settings_note_reached(settings, FOR_POOL, pool_device(pool)->info.backend,
                          pool_device(pool)->info.ordinal);
    LOG(TARN_LOG_INFO, "created pool '%s': %s,kind=%s,pool=%s", tarn_pool_name(pool),
        pool_device(pool)->label, tarn_kind_name(provider->info.kind), ops->name);
    return TARN_OK;
}

static tarn_status create_from_options(tarn_provider *provider, const tarn_pool_options *options,
                                       tarn_pool **pool)
{
    tarn_pool_options given = options ? *options : (tarn_pool_options){};
    struct settings settings;

    settings_init(&settings);
    settings.kind = provider->info.kind;
    if (given.type)
        TRY(settings_set(&settings, "pool", given.type));
    if (given.name && given.name[0])
        TRY(settings_set(&settings, "name", given.name));
    if (given.limit)
        settings_set_number(&settings, "limit", given.limit);
    TRY(settings_parse(&settings, text_of(given.settings), FOR_POOL));
    TRY(spec_resolve(provider->info.device, &settings));
    return create_pool(provider, &settings, &given, pool);
}

static tarn_status create_from_spec(const char *spec, tarn_pool **pool)
{
    struct settings settings;
    struct device_name name;
    tarn_device *device = nullptr;
    tarn_provider *provider = nullptr;

    TRY(spec_parse(spec, &name, &settings));
    TRY(device_open(name, &device));

    tarn_status status = create_provider(device, &settings, &provider);
    if (status == TARN_OK)
        status = create_pool(provider, &settings, &(tarn_pool_options){}, pool);
    if (status != TARN_OK && provider)
        registry_undo_provider(provider);
    tarn_provider_destroy(provider);
    device_release(device);
    return status;
}

static tarn_status log_if_failed(tarn_status status)
{
    struct saved_error error;
    struct settings settings;

    if (status == TARN_OK)
        return status;
    error_save(&error);
    settings_of_process(&settings); /* the failure may have come before the log's level was read */
    LOG(TARN_LOG_ERROR, "cannot create a pool: %s", error.message);
    return error_restore(&error);
}

tarn_status tarn_pool_create(tarn_provider *provider, const tarn_pool_options *options,
                             tarn_pool **pool)
{
    REQUIRE(provider);
    REQUIRE(pool);
    return log_if_failed(create_from_options(provider, options, pool));
}

tarn_status tarn_pool_open(const char *spec, tarn_pool **pool)
{
    REQUIRE(spec);
    REQUIRE(pool);
    return log_if_failed(create_from_spec(spec, pool));
}

tarn_status tarn_pool_destroy(tarn_pool *pool)
{
    if (!pool)
        return TARN_OK;

    pool_withdraw(pool);
    tarn_status status = regions_check_unused(pool);
    if (status == TARN_OK)
        status = collect_before_destroy(pool);
    if (status != TARN_OK) {
        pool_publish(pool);
        pool_withdrawal_end();
        return status;
    }

    stats_report_end(pool);
    LOG(TARN_LOG_INFO, "destroying pool '%s'", tarn_pool_name(pool));
    deferred_destroy(pool);
    lanes_destroy(pool);
    regions_untrack(pool);
    pool->ops->destroy(pool->state);
    status = dismantle(pool);
    pool_withdrawal_end();
    /* The pool is gone, so the caller must not be invited to try again. */
    return status == TARN_ERROR_BUSY ? tarn_fail(TARN_ERROR_PROVIDER, "%s", tarn_last_error())
                                     : status;
}
