#include "registry.h"

#include "base/error.h"
#include "base/names.h"
#include "base/settings.h"
#include "pool/pool.h"
#include "pools/disjoint/capped.h"
#include "pools/disjoint/disjoint.h"
#include "pools/proxy/proxy.h"
#include "providers/file/file.h"
#include "providers/gpu/gpu.h"
#include "providers/host/host.h"
#include "providers/host/mapping.h"
#include "providers/host/pages.h"

#include <stdio.h>
#include <string.h>

static const struct driver *const drivers[BACKEND_COUNT] = {
    [TARN_BACKEND_HOST] = &host_driver,
#ifdef TARN_HAS_CUDA
    [TARN_BACKEND_CUDA] = &cuda_driver,
#endif
#ifdef TARN_HAS_HIP
    [TARN_BACKEND_HIP] = &hip_driver,
#endif
#ifdef TARN_HAS_LEVEL_ZERO
    [TARN_BACKEND_LEVEL_ZERO] = &level_zero_driver,
#endif
};

/* Filled from the front, and never emptied. */
static const tarn_pool_ops *_Atomic pools[64] = {&disjoint_pool_ops, &proxy_pool_ops,
                                                 &exact_pool_ops};

tarn_status registry_driver(tarn_backend backend, const struct driver **driver)
{
    if ((unsigned)backend >= BACKEND_COUNT)
        return tarn_fail(TARN_ERROR_INVALID_ARGUMENT, "%d is not a backend", (int)backend);
    if (!drivers[backend])
        return tarn_fail(TARN_ERROR_NO_DRIVER,
                         "this build of Tarn has no %s provider: it was built without that "
                         "driver's headers",
                         backend_names[backend]);
    *driver = drivers[backend];
    return TARN_OK;
}

tarn_status registry_create_provider(tarn_device *device, const struct settings *settings,
                                     tarn_provider **provider)
{
    TRY(settings_check_use(settings, device->info.backend));
    if (settings->kind != TARN_KIND_HOST)
        return gpu_provider_create(device, settings, provider);
    if (settings->file.start)
        return file_provider_create(device, settings, provider);
    return host_provider_create(device, settings, provider);
}

void registry_undo_provider(const tarn_provider *provider)
{
    file_provider_undo(provider);
}

bool registry_has_built_in_ipc(const tarn_provider *provider)
{
    return provider->ops->ipc_open == mapping_open || gpu_provider_pages(provider);
}

tarn_status tarn_provider_get_placement(const tarn_provider *provider, tarn_placement *placement)
{
    REQUIRE(provider);
    REQUIRE(placement);

    const struct pages *pages = provider->info.kind == TARN_KIND_PINNED
                                    ? gpu_provider_pages(provider)
                                    : host_provider_pages(provider);
    if (!pages)
        return tarn_fail(TARN_ERROR_UNSUPPORTED, "provider '%s' does not place its %s memory",
                         provider->ops->name, tarn_kind_name(provider->info.kind));
    *placement = (tarn_placement){.policy = pages->placement.policy, .page_size = pages->page_size};
    static_assert(sizeof placement->nodes == sizeof pages->placement.nodes, "a bit for each node");
    memcpy(placement->nodes, &pages->placement.nodes, sizeof placement->nodes);
    return TARN_OK;
}

tarn_status tarn_pool_register(const tarn_pool_ops *ops)
{
    REQUIRE(ops);
    TRY(pool_check_table(ops));
    for (size_t i = 0; i < COUNT_OF(pools); i++) {
        const tarn_pool_ops *known = nullptr;

        if (atomic_compare_exchange_strong(&pools[i], &known, ops) || known == ops)
            return TARN_OK;
        if (text_is(text_of(ops->name), known->name))
            return tarn_fail(TARN_ERROR_INVALID_ARGUMENT, "there is a pool type '%s' already",
                             known->name);
    }
    return tarn_fail(TARN_ERROR_UNSUPPORTED, "there can be only %zu pool types", COUNT_OF(pools));
}

bool tarn_pool_type_exists(const char *name)
{
    const tarn_pool_ops *ops = nullptr;

    for (size_t i = 0; name && i < COUNT_OF(pools) && (ops = LOAD(pools[i], acquire)); i++)
        if (text_is(text_of(name), ops->name))
            return true;
    return false;
}

tarn_status registry_pool(const char *type, const tarn_pool_ops **ops)
{
    char names[MESSAGE_BYTES / 2] = "";

    for (size_t i = 0; i < COUNT_OF(pools) && (*ops = LOAD(pools[i], acquire)); i++) {
        size_t used = strlen(names);

        if (text_is(text_of(type), (*ops)->name))
            return TARN_OK;
        (void)snprintf(names + used, sizeof names - used, "%s%s", i > 0 ? ", " : "", (*ops)->name);
    }
    if (text_is(text_of(type), "jemalloc"))
        return tarn_fail(TARN_ERROR_UNSUPPORTED,
                         "setting pool: jemalloc is in a library of its own: link tarn::jemalloc, "
                         "or preload libtarn_jemalloc.so");
    return tarn_fail(TARN_ERROR_INVALID_ARGUMENT, "setting pool: '%s' is not one of %s", type,
                     names);
}

const tarn_pool_ops *registry_variant(const tarn_pool_ops *ops, const struct settings *settings)
{
    bool is_capped = ops == &disjoint_pool_ops && settings->largest_pooled != UNLIMITED;

    return is_capped ? &capped_pool_ops : ops;
}
