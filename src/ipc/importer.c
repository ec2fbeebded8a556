#include "ipc/importer.h"

#include "ipc/share.h"
#include "registry.h"

#include <stdio.h>
#include <string.h>

tarn_status importer_check(const struct origin *origin, const tarn_ipc_options *options)
{
    const tarn_provider *provider = options->provider;
    const tarn_device *device = provider ? provider->info.device : options->device;

    if (device && device->info.backend != origin->backend)
        return tarn_fail(TARN_ERROR_INVALID_ARGUMENT,
                         "the IPC handle is for the backend %s, so %s cannot open it",
                         tarn_backend_name((tarn_backend)origin->backend), device->label);
    if (!provider)
        return TARN_OK;

    struct origin own = origin_of(provider);
    if (provider->ops->ipc_open && memcmp(own.provider, origin->provider, sizeof own.provider) == 0)
        return TARN_OK;
    return tarn_fail(TARN_ERROR_INVALID_ARGUMENT,
                     "provider '%s' cannot open an IPC handle from another sort of provider",
                     provider->ops->name);
}

static tarn_status refuse_unseen(const struct origin *origin, int count)
{
    char uuid[2 * sizeof origin->uuid + 1];

    for (size_t i = 0; i < sizeof origin->uuid; i++)
        (void)snprintf(uuid + 2 * i, 3, "%02x", origin->uuid[i]);
    return tarn_fail(TARN_ERROR_UNSUPPORTED,
                     "the IPC handle is for the %s device with UUID %s, which is not among the %d "
                     "that this process sees: make it visible, or name a peer of it in the options",
                     tarn_backend_name((tarn_backend)origin->backend), uuid, count);
}

/* Opening a GPU is slow, so the search starts at the number that it had in the exporter. */
static tarn_status find_device(const struct origin *origin, tarn_device **device)
{
    static const uint8_t unknown[sizeof origin->uuid];
    struct device_name name = {(tarn_backend)origin->backend, 0, origin->sub_device};
    int count = 0;

    if (name.backend == TARN_BACKEND_HOST)
        return device_share(nullptr, device);
    if (memcmp(origin->uuid, unknown, sizeof unknown) == 0)
        return tarn_fail(TARN_ERROR_UNSUPPORTED,
                         "the exporter's device has no UUID: name the device in the options");
    TRY(tarn_device_count(name.backend, &count));
    for (int i = 0; i < count; i++) {
        name.ordinal = (origin->ordinal + i) % count;
        if (device_open(name, device) != TARN_OK)
            continue;
        if (memcmp((*device)->info.uuid, origin->uuid, sizeof origin->uuid) == 0)
            return TARN_OK;
        device_release(*device);
    }
    return refuse_unseen(origin, count);
}

tarn_status importer_open(const struct origin *origin, const tarn_ipc_options *options,
                          tarn_provider **provider)
{
    tarn_device *device = nullptr;
    struct settings settings;

    if (options->provider) {
        atomic_fetch_add(&options->provider->references, 1);
        *provider = options->provider;
        return TARN_OK;
    }
    if (origin->provider[0])
        return tarn_fail(TARN_ERROR_UNSUPPORTED,
                         "the IPC handle is from the custom provider '%.*s': pass one of that name "
                         "in the options",
                         (int)sizeof origin->provider, origin->provider);
    TRY(options->device ? device_share(options->device, &device) : find_device(origin, &device));

    /* TARN_CONF is left out: it is about getting memory, and this provider gets none. */
    settings_init(&settings);
    settings.kind = origin->backend == TARN_BACKEND_HOST ? TARN_KIND_HOST : TARN_KIND_DEVICE;

    tarn_status status = registry_create_provider(device, &settings, provider);
    device_release(device);
    return status;
}
