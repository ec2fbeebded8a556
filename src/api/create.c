/* Creating providers and pools from options or a spec, and destroying pools. */
#include "base/meta.h"
#include "pool/account.h"
#include "pool/region.h"
#include "pool/watch.h"
#include "registry.h"
#include "stream/collect.h"
#include "stream/deferred.h"

static tarn_status apply_environment(struct settings *settings, const tarn_device *device)
{
    return settings_apply_environment(settings, device->info.backend, device->info.ordinal);
}

static tarn_status create_provider(tarn_device *device, struct settings *settings,
                                   tarn_provider **provider)
{
    tarn_memory_kind kind = (tarn_memory_kind)settings->kind;

    TRY(device_resolve_kind(device, &kind));
    settings->kind = kind;
    TRY(apply_environment(settings, device));
    return registry_create_provider(device, settings, provider);
}

tarn_status tarn_provider_create(tarn_device *device, const tarn_provider_options *options,
                                 tarn_provider **provider)
{
    struct settings settings;

    REQUIRE(device);
    REQUIRE(provider);
    settings_init(&settings);
    if (options) {
        settings.kind = options->kind;
        TRY(settings_parse(&settings, text_of(options->settings), FOR_PROVIDER));
    }
    return create_provider(device, &settings, provider);
}

static tarn_status check_table(const tarn_pool_ops *ops)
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

static void *alloc_through_table(void *pool, size_t size)
{
    return tarn_alloc_aligned(pool, size, 1);
}

static tarn_status free_through_table(tarn_region *region, void *ptr)
{
    return POOL_CALL(((struct holding *)region->internal)->pool, free, region, ptr);
}

static tarn_status dismantle(tarn_pool *pool)
{
    struct saved_error error;
    tarn_status status = regions_release(pool);

    error_save(&error);
    watchers_destroy(pool);
    lock_destroy(&pool->lock, RANK_REGIONS);
    tarn_budget_destroy(pool->budget);
    tarn_provider_destroy(pool->provider);
    META_DELETE(pool);
    return status == TARN_OK ? TARN_OK : error_restore(&error);
}

static tarn_status create_pool(tarn_provider *provider, const struct settings *settings,
                               const tarn_pool_options *options, tarn_pool **result)
{
    const tarn_pool_ops *ops = options->ops;

    if (!ops)
        TRY(registry_pool(settings->pool, &ops));
    TRY(check_table(ops));

    tarn_pool *pool = META_NEW(tarn_pool);
    if (!pool)
        return self.status;
    pool->ops = ops;
    atomic_init(&pool->free, ops->alloc_plain ? ops->free : free_through_table);
    pool->block_alignment = provider->info.block_alignment;
    pool->alignment_mask = pool->block_alignment - 1;
    pool->settings = *settings;
    pool->provider = provider;
    pool->budget = options->budget;
    atomic_fetch_add(&provider->references, 1);
    budget_retain(pool->budget);
    lock_init(&pool->lock, RANK_REGIONS);

    tarn_status status = POOL_CALL(pool, create, pool, options->ops_argument, &pool->state);
    if (status != TARN_OK) {
        regions_untrack(pool);
        dismantle(pool);
        return status;
    }
    pool->alloc_plain = ops->alloc_plain ? ops->alloc_plain : alloc_through_table;
    pool->alloc_plain_state = ops->alloc_plain ? pool->state : pool;
    pool_publish(pool);
    *result = pool;
    return TARN_OK;
}

tarn_status tarn_pool_create(tarn_provider *provider, const tarn_pool_options *options,
                             tarn_pool **pool)
{
    tarn_pool_options given = options ? *options : (tarn_pool_options){0};
    struct settings settings;

    REQUIRE(provider);
    REQUIRE(pool);
    settings_init(&settings);
    settings.kind = provider->info.kind;
    if (given.type)
        TRY(settings_set(&settings, "pool", given.type));
    if (given.name && given.name[0])
        TRY(settings_set(&settings, "name", given.name));
    if (given.limit)
        settings.limit = given.limit;
    TRY(settings_parse(&settings, text_of(given.settings), FOR_POOL));
    TRY(apply_environment(&settings, provider->info.device));
    return create_pool(provider, &settings, &given, pool);
}

tarn_status tarn_pool_open(const char *spec, tarn_pool **pool)
{
    struct settings settings;
    struct device_name name;
    tarn_device *device = NULL;
    tarn_provider *provider = NULL;

    REQUIRE(spec);
    REQUIRE(pool);

    struct text rest = text_trim(text_of(spec));
    TRY(parse_device_name(text_split(&rest, SETTING_SEPARATORS), &name));
    settings_init(&settings);
    TRY(settings_parse(&settings, rest, FOR_PROVIDER | FOR_POOL));
    TRY(device_open(name, &device));

    tarn_status status = create_provider(device, &settings, &provider);
    if (status == TARN_OK)
        status = create_pool(provider, &settings, &(tarn_pool_options){0}, pool);
    tarn_provider_destroy(provider);
    tarn_device_close(device);
    return status;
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
        return status;
    }

    deferred_destroy(pool);
    lanes_destroy(pool);
    regions_untrack(pool);
    pool->ops->destroy(pool->state);
    return dismantle(pool);
}
