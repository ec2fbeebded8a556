#include "providers/cuda/sharing.h"

#include "providers/cuda/calls.h"

#include <string.h>

/* Not every operation needs all that it is given. */
#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters) */

/* This form of the query needs no current context. It fails if nobody has started the driver. */
bool cuda_identify(const tarn_device *asker, const void *ptr, struct foreign_memory *memory)
{
    CUpointer_attribute names[] = {
        CU_POINTER_ATTRIBUTE_MEMORY_TYPE,      CU_POINTER_ATTRIBUTE_IS_MANAGED,
        CU_POINTER_ATTRIBUTE_CONTEXT,          CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
        CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, CU_POINTER_ATTRIBUTE_RANGE_SIZE};
    unsigned type = 0;
    unsigned is_managed = 0;
    void *values[] = {&type,         &is_managed,  &memory->native_context, &memory->ordinal,
                      &memory->base, &memory->size};

    if (!driver_library_find(&cuda_library) ||
        cuda_calls.cuPointerGetAttributes(COUNT_OF(names), names, values, (CUdeviceptr)ptr) !=
            CUDA_SUCCESS)
        return false;
    if (is_managed)
        memory->kind = TARN_KIND_SHARED;
    else
        memory->kind = type == CU_MEMORYTYPE_HOST ? TARN_KIND_PINNED : TARN_KIND_DEVICE;
    /* Pageable memory has no type, or, where the GPU can reach it, no device. */
    return type != 0 && memory->ordinal >= 0;
}

static tarn_status set_access(const tarn_device *device, void *base, size_t size,
                              CUmemAccess_flags flags)
{
    CUmemAccessDesc access = {location_of(device), flags};

    return CALL(cuMemSetAccess, (CUdeviceptr)base, size, &access, 1);
}

tarn_status cuda_allow(const tarn_device *device, void *base, size_t size)
{
    return set_access(device, base, size, CU_MEM_ACCESS_FLAGS_PROT_READWRITE);
}

tarn_status cuda_forbid(const tarn_device *device, void *base, size_t size)
{
    return set_access(device, base, size, CU_MEM_ACCESS_FLAGS_PROT_NONE);
}

tarn_status cuda_peer_link(const tarn_device *device, const tarn_device_info *owner,
                           struct peer_link *link)
{
    int access = 0;
    int atomics = 0;

    TRY(CALL(cuDeviceCanAccessPeer, &access, device->info.ordinal, owner->ordinal));
    if (access)
        TRY(CALL(cuDeviceGetP2PAttribute, &atomics, CU_DEVICE_P2P_ATTRIBUTE_NATIVE_ATOMIC_SUPPORTED,
                 device->info.ordinal, owner->ordinal));
    *link = (struct peer_link){access != 0, atomics != 0};
    return TARN_OK;
}

tarn_status cuda_peer_enable(const tarn_device *device, const tarn_device *owner, bool *was_enabled)
{
    CUresult result = cuda_calls.cuCtxEnablePeerAccess(owner->info.native_context, 0);

    *was_enabled = result == CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED;
    return *was_enabled ? TARN_OK : check("cuCtxEnablePeerAccess", result);
}

tarn_status cuda_peer_disable(const tarn_device *device, const tarn_device *owner)
{
    CUresult result = cuda_calls.cuCtxDisablePeerAccess(owner->info.native_context);

    return result == CUDA_ERROR_PEER_ACCESS_NOT_ENABLED ? TARN_OK
                                                        : check("cuCtxDisablePeerAccess", result);
}

tarn_status cuda_export_grant(const tarn_device *device, void *base, struct exported_grant *grant)
{
    CUipcMemHandle handle = {};

    static_assert(sizeof handle == sizeof grant->bytes, "a handle fills a grant's bytes");
    TRY(CALL(cuIpcGetMemHandle, &handle, (CUdeviceptr)base));
    memcpy(grant->bytes, &handle, sizeof handle);
    grant->descriptor = -1;
    return TARN_OK;
}

tarn_status cuda_import_grant(const tarn_device *device, const struct exported_grant *grant,
                              void **base)
{
    CUipcMemHandle handle;
    CUdeviceptr address = 0;

    memcpy(&handle, grant->bytes, sizeof handle);
    TRY(CALL(cuIpcOpenMemHandle_v2, &address, handle, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS));
    *base = (void *)address;
    return TARN_OK;
}

tarn_status cuda_import_end(const tarn_device *device, void *base)
{
    return CALL(cuIpcCloseMemHandle, (CUdeviceptr)base);
}

tarn_status cuda_piece_export(const tarn_device *device, uint64_t piece, int *descriptor)
{
    return CALL(cuMemExportToShareableHandle, descriptor, piece,
                CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR, 0);
}

tarn_status cuda_piece_import(const tarn_device *device, int descriptor, size_t size,
                              uint64_t *piece)
{
    CUmemGenericAllocationHandle handle = 0;

    TRY(CALL(cuMemImportFromShareableHandle, &handle, (void *)(intptr_t)descriptor,
             CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR));
    *piece = handle;
    return TARN_OK;
}

/* NOLINTEND(misc-unused-parameters) */
