#include "providers/hip/sharing.h"

#include "providers/hip/calls.h"

#include <string.h>

/* Not every operation needs all that it is given. */
#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters) */

/* For memory that is not the runtime's, ROCm 5 fails, and later releases give another type. */
bool hip_identify(const tarn_device *asker, const void *ptr, struct foreign_memory *memory)
{
    pointer_attributes found = {.native = {.isManaged = 0}};

    /* A runtime with no device looks for one again in every call, which takes tens of microseconds.
     */
    if (LOAD(hip_calls.has_no_device, relaxed) || !driver_library_find(&hip_runtime_library) ||
        (rocm() == 0 && hip_read_version() != TARN_OK))
        return false;

    hipError_t result = QUIETLY(hipPointerGetAttributes, &found.native, ptr);
    if (result == hipErrorInvalidDevice || result == hipErrorNoDevice)
        (void)hip_count_devices(&(int){0});
    if (result != hipSuccess)
        return false;
    if (found.native.isManaged)
        memory->kind = TARN_KIND_SHARED;
    else if (found.type == MEMORY_TYPE_DEVICE(rocm()))
        memory->kind = TARN_KIND_DEVICE;
    else if (found.type == MEMORY_TYPE_HOST(rocm()))
        memory->kind = TARN_KIND_PINNED;
    else
        return false;
    memory->ordinal = found.native.device;
    if (QUIETLY(hipMemGetAddressRange, &memory->base, &memory->size, (void *)ptr) != hipSuccess)
        memory->size = 0;
    return true;
}

static tarn_status set_access(const tarn_device *device, void *base, size_t size,
                              hipMemAccessFlags flags)
{
    return CALL(hipMemSetAccess, base, size, &(hipMemAccessDesc){location_of(device), flags}, 1);
}

tarn_status hip_allow(const tarn_device *device, void *base, size_t size)
{
    return set_access(device, base, size, hipMemAccessFlagsProtReadWrite);
}

tarn_status hip_forbid(const tarn_device *device, void *base, size_t size)
{
    return set_access(device, base, size, hipMemAccessFlagsProtNone);
}

tarn_status hip_peer_link(const tarn_device *device, const tarn_device_info *owner,
                          struct peer_link *link)
{
    int access = 0;
    int atomics = 0;

    TRY(CALL(hipDeviceCanAccessPeer, &access, device->info.ordinal, owner->ordinal));
    if (access)
        TRY(CALL(hipDeviceGetP2PAttribute, &atomics, hipDevP2PAttrNativeAtomicSupported,
                 device->info.ordinal, owner->ordinal));
    *link = (struct peer_link){access != 0, atomics != 0};
    return TARN_OK;
}

tarn_status hip_peer_enable(const tarn_device *device, const tarn_device *owner, bool *was_enabled)
{
    hipError_t result = QUIETLY(hipDeviceEnablePeerAccess, owner->info.ordinal, 0);

    *was_enabled = result == hipErrorPeerAccessAlreadyEnabled;
    return *was_enabled ? TARN_OK : check("hipDeviceEnablePeerAccess", result);
}

tarn_status hip_peer_disable(const tarn_device *device, const tarn_device *owner)
{
    hipError_t result = QUIETLY(hipDeviceDisablePeerAccess, owner->info.ordinal);

    return result == hipErrorPeerAccessNotEnabled ? TARN_OK
                                                  : check("hipDeviceDisablePeerAccess", result);
}

tarn_status hip_export_grant(const tarn_device *device, void *base, struct exported_grant *grant)
{
    hipIpcMemHandle_t handle = {};

    static_assert(sizeof handle == sizeof grant->bytes, "a handle fills a grant's bytes");
    TRY(CALL(hipIpcGetMemHandle, &handle, base));
    memcpy(grant->bytes, &handle, sizeof handle);
    grant->descriptor = -1;
    return TARN_OK;
}

tarn_status hip_import_grant(const tarn_device *device, const struct exported_grant *grant,
                             void **base)
{
    hipIpcMemHandle_t handle;

    memcpy(&handle, grant->bytes, sizeof handle);
    return CALL(hipIpcOpenMemHandle, base, handle, IPC_OPEN_FLAG(rocm()));
}

tarn_status hip_import_end(const tarn_device *device, void *base)
{
    return CALL(hipIpcCloseMemHandle, base);
}

tarn_status hip_piece_export(const tarn_device *device, uint64_t piece, int *descriptor)
{
    return CALL(hipMemExportToShareableHandle, descriptor, (void *)piece,
                hipMemHandleTypePosixFileDescriptor, 0);
}

tarn_status hip_piece_import(const tarn_device *device, int descriptor, size_t size,
                             uint64_t *piece)
{
    bool is_by_value = LOAD(hip_calls.version, relaxed) >= ROCM_DESCRIPTOR_BY_VALUE;
    hipMemGenericAllocationHandle_t handle = nullptr;

    TRY(CALL(hipMemImportFromShareableHandle, &handle,
             is_by_value ? (void *)(intptr_t)descriptor : &descriptor,
             hipMemHandleTypePosixFileDescriptor));
    *piece = (uintptr_t)handle;
    return TARN_OK;
}

/* NOLINTEND(misc-unused-parameters) */
