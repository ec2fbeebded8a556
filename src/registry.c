#include "registry.h"

#include "base/error.h"
#include "base/names.h"
#include "base/settings.h"
#include "pools/disjoint/disjoint.h"
#include "pools/proxy/proxy.h"
#include "providers/gpu/gpu.h"
#include "providers/host/host.h"

static const struct driver *const drivers[BACKEND_COUNT] = {
    [TARN_BACKEND_HOST] = &host_driver,
#ifdef TARN_HAS_CUDA
    [TARN_BACKEND_CUDA] = &cuda_driver,
#endif
};

static const tarn_pool_ops *const pools[] = {&disjoint_pool_ops, &proxy_pool_ops};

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

tarn_status registry_pool(const char *type, const tarn_pool_ops **ops)
{
    for (size_t i = 0; i < COUNT_OF(pools); i++) {
        if (text_is(text_of(type), pools[i]->name)) {
            *ops = pools[i];
            return TARN_OK;
        }
    }
    return tarn_fail(TARN_ERROR_INVALID_ARGUMENT,
                     "setting pool: '%s' is not one of disjoint, proxy", type);
}
