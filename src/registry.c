#include "registry.h"

#include "base/error.h"
#include "base/names.h"
#include "base/settings.h"
#include "pools/disjoint/disjoint.h"
#include "pools/proxy/proxy.h"
#include "providers/gpu/gpu.h"
#include "providers/host/host.h"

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
static const tarn_pool_ops *_Atomic pools[64] = {&disjoint_pool_ops, &proxy_pool_ops};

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
    if (settings->kind == TARN_KIND_HOST)
        return host_provider_create(device, provider);
    return gpu_provider_create(device, settings, provider);
}

tarn_status tarn_pool_register(const tarn_pool_ops *ops)
{
    REQUIRE(ops);
    REQUIRE(ops->name);
    for (size_t i = 0; i < COUNT_OF(pools); i++) {
        const tarn_pool_ops *known = NULL;

        if (atomic_compare_exchange_strong(&pools[i], &known, ops) || known == ops)
            return TARN_OK;
        if (text_is(text_of(ops->name), known->name))
            return tarn_fail(TARN_ERROR_INVALID_ARGUMENT, "there is a pool type '%s' already",
                             known->name);
    }
    return tarn_fail(TARN_ERROR_UNSUPPORTED, "there can be only %zu pool types", COUNT_OF(pools));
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
