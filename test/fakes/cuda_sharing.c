/* The fake libcuda.so.1's pointer queries, peers and IPC. */
#include "cuda_front.h"

#include <stdatomic.h>
#include <unistd.h>

/* The parameters here have this project's names, not the header's. */
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

static fake_result describe_pointer(CUpointer_attribute attribute, void *value, const range *item)
{
    const fake_piece *piece = item->owner;
    int device = piece->device < 0 ? 0 : piece->device;
    bool is_managed = item->tag == FAKE_MEMORY_MANAGED;
    switch (attribute) {
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
        return GIVE((unsigned *)value,
                    piece->device >= 0 || is_managed ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST);
    case CU_POINTER_ATTRIBUTE_IS_MANAGED:
        return GIVE((unsigned *)value, is_managed);
    case CU_POINTER_ATTRIBUTE_CONTEXT:
        return GIVE((void **)value,
                    item->tag == FAKE_MEMORY_MAPPED ? nullptr : &machine.primary[device]);
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
        return GIVE((int *)value, device);
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
        return GIVE((void **)value, (void *)item->base);
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
        return GIVE((size_t *)value, item->size);
    default:
        return FAKE_INVALID;
    }
}

/* An address that is not the driver's is no error. */
static fake_result query_pointer(unsigned count, const CUpointer_attribute *attributes,
                                 void **values, CUdeviceptr address)
{
    const range *item = ranges_overlap(&fake_allocations, address, 1);
    for (unsigned i = 0; i < count; i++) {
        if (item)
            FAKE_TRY(describe_pointer(attributes[i], values[i], item));
        else if (attributes[i] == CU_POINTER_ATTRIBUTE_MEMORY_TYPE)
            *(unsigned *)values[i] = 0;
    }
    return FAKE_OK;
}

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute *attributes, void **values,
                                CUdeviceptr address)
{
    return DRIVER(POINTER, query_pointer(count, attributes, values, address));
}

CUresult cuDeviceCanAccessPeer(int *can, CUdevice device, CUdevice owner)
{
    return DRIVER(INFO, GIVE(can, fake_are_peers(device, owner)));
}

CUresult cuDeviceGetP2PAttribute(int *value, CUdevice_P2PAttribute attribute, CUdevice device,
                                 CUdevice owner)
{
    return DRIVER(INFO,
                  attribute == CU_DEVICE_P2P_ATTRIBUTE_NATIVE_ATOMIC_SUPPORTED && device != owner
                      ? GIVE(value, fake_have_atomics(device, owner))
                      : FAKE_INVALID);
}

static fake_result switch_peer(const fake_context *owner, bool enable)
{
    FAKE_TRY(fake_check_context(current()));
    FAKE_TRY(fake_check_context(owner));
    return fake_switch_peer(current()->device, owner->device, enable);
}

CUresult cuCtxEnablePeerAccess(CUcontext owner, unsigned flags)
{
    return DRIVER(PEER, flags ? FAKE_INVALID : switch_peer((fake_context *)owner, true));
}

CUresult cuCtxDisablePeerAccess(CUcontext owner)
{
    return DRIVER(PEER, switch_peer((fake_context *)owner, false));
}

CUresult cuIpcGetMemHandle(CUipcMemHandle *handle, CUdeviceptr base)
{
    return DRIVER(EXPORT, fake_export(base, handle));
}

/* A close takes a while, and the real driver may refuse an open that overlaps it. */
static atomic_uint closes_under_way;

static fake_result open_handle(const CUipcMemHandle *handle, unsigned flags, void **base)
{
    if (flags != CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS)
        return FAKE_INVALID;
    return closes_under_way ? FAKE_ALREADY_MAPPED : fake_import(current(), handle, false, base);
}

CUresult cuIpcOpenMemHandle(CUdeviceptr *base, CUipcMemHandle handle, unsigned flags)
{
    void *address = nullptr;
    CUresult code = DRIVER(IMPORT, open_handle(&handle, flags, &address));
    *base = (uintptr_t)address;
    return code;
}

CUresult cuIpcCloseMemHandle(CUdeviceptr base)
{
    closes_under_way++;
    usleep(100);
    CUresult code = DRIVER(CLOSE_IMPORT, fake_close_import(current(), base));
    closes_under_way--;
    return code;
}

CUresult cuMemExportToShareableHandle(void *descriptor, CUmemGenericAllocationHandle piece,
                                      CUmemAllocationHandleType type, unsigned long long flags)
{
    return DRIVER(EXPORT, type == CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR && !flags
                              ? fake_piece_export((fake_piece *)piece, true, descriptor)
                              : FAKE_INVALID);
}

CUresult cuMemImportFromShareableHandle(CUmemGenericAllocationHandle *handle, void *descriptor,
                                        CUmemAllocationHandleType type)
{
    fake_piece *piece = nullptr;
    CUresult code = DRIVER(IMPORT, type == CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR
                                       ? fake_piece_import((int)(intptr_t)descriptor, &piece)
                                       : FAKE_INVALID);
    *handle = (uintptr_t)piece;
    return code;
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
