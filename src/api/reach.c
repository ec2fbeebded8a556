#include "api/reach.h"

#include "peer/access.h"
#include "provider/provider.h"

#include <tarn/peer.h>

/* Another library's memory may be virtual memory that it has opened to nobody. */
static bool is_open_to_peers(const void *ptr, const tarn_pointer_info *memory)
{
    return (memory->pool && memory->provider->covers_peers) || peer_covers(ptr);
}

bool device_reaches(const tarn_device *device, const void *ptr, const tarn_pointer_info *memory)
{
    if (device->info.backend == TARN_BACKEND_HOST)
        return memory->cpu_accessible;
    if (device->info.backend != memory->backend ||
        (device->driver->has_private_contexts &&
         device->info.native_context != memory->native_context))
        return false;
    if (memory->kind == TARN_KIND_PINNED || device_is_alias(device, memory->device))
        return true;
    if (memory->kind == TARN_KIND_DEVICE)
        return peer_is_enabled(device, memory->device) && is_open_to_peers(ptr, memory);
    return device->features.shares_across_devices && memory->device->features.shares_across_devices;
}

tarn_status tarn_can_reach(const tarn_device *device, const void *ptr, bool *can_reach)
{
    tarn_pointer_info memory;

    REQUIRE(device);
    REQUIRE(can_reach);
    TRY(tarn_query(ptr, &memory));
    *can_reach = device_reaches(device, ptr, &memory);
    return TARN_OK;
}
