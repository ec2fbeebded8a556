/* The fake libamdhip64's pointer queries, peers and IPC. Its numbers are those of each release's
 * own header. */
#include "hip_front.h"

#include <string.h>

/* The parameters here have this project's names, not the header's. */
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

#if FAKE_ROCM < 6
enum { TYPE_HOST = 0, TYPE_DEVICE = 1, TYPE_MANAGED = 1, LAZY_PEER_ACCESS = 0 };
#else
enum { TYPE_HOST = 1, TYPE_DEVICE = 2, TYPE_MANAGED = 3, LAZY_PEER_ACCESS = 1 };
#endif

static fake_result query_pointer(hipPointerAttribute_t *attributes, uintptr_t address)
{
    const range *item = ranges_overlap(&fake_allocations, address, 1);
    memset(attributes, 0, sizeof *attributes);
    if (!item)
        return FAKE_ROCM < 6 ? FAKE_INVALID : FAKE_OK;

    int device = ((const fake_piece *)item->owner)->device;
    int type = device < 0 ? TYPE_HOST : TYPE_DEVICE;
    attributes->device = device < 0 ? 0 : device;
    attributes->isManaged = item->tag == FAKE_MEMORY_MANAGED;
    return GIVE(&((pointer_attributes *)attributes)->type,
                attributes->isManaged ? TYPE_MANAGED : type);
}

hipError_t hipPointerGetAttributes(hipPointerAttribute_t *attributes, const void *ptr)
{
    return RUNTIME(POINTER, query_pointer(attributes, (uintptr_t)ptr));
}

hipError_t hipMemGetAddressRange(hipDeviceptr_t *base, size_t *size, hipDeviceptr_t ptr)
{
    return RUNTIME(POINTER, fake_bounds((uintptr_t)ptr, base, size));
}

hipError_t hipDeviceCanAccessPeer(int *can, int device, int owner)
{
    return RUNTIME(INFO, GIVE(can, fake_are_peers(device, owner)));
}

hipError_t hipDeviceGetP2PAttribute(int *value, hipDeviceP2PAttr attribute, int device, int owner)
{
    return RUNTIME(INFO, attribute == hipDevP2PAttrNativeAtomicSupported && device != owner
                             ? GIVE(value, fake_have_atomics(device, owner))
                             : FAKE_BAD_DEVICE);
}

hipError_t hipDeviceEnablePeerAccess(int owner, unsigned flags)
{
    return RUNTIME(PEER, flags ? FAKE_INVALID : fake_switch_peer(current()->device, owner, true));
}

hipError_t hipDeviceDisablePeerAccess(int owner)
{
    return RUNTIME(PEER, fake_switch_peer(current()->device, owner, false));
}

hipError_t hipIpcGetMemHandle(hipIpcMemHandle_t *handle, void *base)
{
    return RUNTIME(EXPORT, fake_export((uintptr_t)base, handle));
}

hipError_t hipIpcOpenMemHandle(void **base, hipIpcMemHandle_t handle, unsigned flags)
{
    return RUNTIME(IMPORT, flags == LAZY_PEER_ACCESS ? fake_import(current(), &handle, false, base)
                                                     : FAKE_INVALID);
}

hipError_t hipIpcCloseMemHandle(void *base)
{
    return RUNTIME(CLOSE_IMPORT, fake_close_import(current(), (uintptr_t)base));
}

hipError_t hipMemExportToShareableHandle(void *descriptor, hipMemGenericAllocationHandle_t piece,
                                         hipMemAllocationHandleType type, unsigned long long flags)
{
    return RUNTIME(EXPORT, type == hipMemHandleTypePosixFileDescriptor && !flags
                               ? fake_piece_export((fake_piece *)piece, true, descriptor)
                               : FAKE_INVALID);
}

/* Before ROCm 7.1 this took the descriptor's address. The fake of ROCm 7 is 7.2. */
hipError_t hipMemImportFromShareableHandle(hipMemGenericAllocationHandle_t *piece, void *descriptor,
                                           hipMemAllocationHandleType type)
{
    return RUNTIME(IMPORT, type == hipMemHandleTypePosixFileDescriptor
                               ? fake_piece_import(FAKE_ROCM < 7 ? *(int *)descriptor
                                                                 : (int)(intptr_t)descriptor,
                                                   (fake_piece **)piece)
                               : FAKE_INVALID);
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
