/* What a device can do, in terms that name no vendor. */
#include "base/error.h"
#include "device/device.h"

static tarn_status find_any_peer(const tarn_device *device, bool *has_peer)
{
    struct peer_link link = {};
    int count = 0;

    TRY(device->driver->count(&count));
    for (tarn_device_info other = {}; other.ordinal < count && !link.has_access; other.ordinal++)
        if (other.ordinal != device->info.ordinal)
            TRY(DEVICE_CALL(device, peer_link, &other, &link));
    *has_peer = link.has_access;
    return TARN_OK;
}

tarn_status tarn_device_get_capabilities(const tarn_device *device, tarn_capabilities *capabilities)
{
    bool has_peer = false;

    REQUIRE(device);
    REQUIRE(capabilities);
    if (device->info.backend == TARN_BACKEND_HOST) {
        *capabilities = (tarn_capabilities){.ipc = true,
                                            .virtual_memory = true,
                                            .virtual_memory_ipc = true,
                                            .kinds[TARN_KIND_HOST] = true};
        return TARN_OK;
    }

    const struct device_features *features = &device->features;
    TRY(find_any_peer(device, &has_peer));
    *capabilities = (tarn_capabilities){
        .peer_access = has_peer,
        .ipc = features->exports_grants,
        .streams = true,
        .timers = features->has_timers,
        .virtual_memory = features->granule > 0,
        .virtual_memory_ipc = features->exports_pieces,
        .kinds = {[TARN_KIND_PINNED] = true,
                  [TARN_KIND_DEVICE] = true,
                  [TARN_KIND_SHARED] = features->has_shared_memory,
                  [TARN_KIND_SHARED_READ_ONLY] = features->has_shared_memory},
    };
    return TARN_OK;
}
