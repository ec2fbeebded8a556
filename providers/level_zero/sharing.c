#include "providers/level_zero/sharing.h"

#include "providers/level_zero/state.h"

#include <fcntl.h>
#include <string.h>

/* Not every operation needs all that it is given. */
#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters) */

bool ze_identify(const tarn_device *asker, const void *ptr, struct foreign_memory *memory)
{
    ze_memory_allocation_properties_t found = {.stype =
                                                   ZE_STRUCTURE_TYPE_MEMORY_ALLOCATION_PROPERTIES};
    tarn_device_info home = asker->info;
    ze_device_handle_t handle = nullptr;

    if (ze.zeMemGetAllocProperties(home.native_context, ptr, &found, &handle) != ZE_RESULT_SUCCESS)
        return false;
    if (found.type == ZE_MEMORY_TYPE_DEVICE)
        memory->kind = TARN_KIND_DEVICE;
    else if (found.type == ZE_MEMORY_TYPE_SHARED)
        memory->kind = TARN_KIND_SHARED;
    else if (found.type == ZE_MEMORY_TYPE_HOST)
        memory->kind = TARN_KIND_PINNED;
    else
        return false;
    if (handle && handle != home.native_device) {
        home.native_device = handle;
        if (ze_locate(&home) != TARN_OK)
            return false;
    }
    memory->ordinal = home.ordinal;
    memory->native_context = home.native_context;
    memory->native_device = home.native_device;
    if (ze.zeMemGetAddressRange(home.native_context, ptr, &memory->base, &memory->size) !=
        ZE_RESULT_SUCCESS)
        memory->size = 0;
    return true;
}

tarn_status ze_make_resident(const tarn_device *device, void *base, size_t size)
{
    return CALL(zeContextMakeMemoryResident, CONTEXT, HANDLE, base, size);
}

tarn_status ze_evict(const tarn_device *device, void *base, size_t size)
{
    return CALL(zeContextEvictMemory, CONTEXT, HANDLE, base, size);
}

tarn_status ze_peer_link(const tarn_device *device, const tarn_device_info *owner,
                         struct peer_link *link)
{
    ze_device_p2p_properties_t p2p = {.stype = ZE_STRUCTURE_TYPE_DEVICE_P2P_PROPERTIES};
    ze_device_handle_t peer = owner->native_device;
    ze_bool_t access = 0;
    struct gpu_list list;

    if (!peer) {
        TRY(ze_list_gpus(&list));
        if (list.gpus[owner->ordinal].driver == state_of(device)->driver)
            peer = list.gpus[owner->ordinal].device;
    }
    if (peer)
        TRY(CALL(zeDeviceCanAccessPeer, HANDLE, peer, &access));
    if (access)
        TRY(CALL(zeDeviceGetP2PProperties, HANDLE, peer, &p2p));
    *link = (struct peer_link){access != 0, (p2p.flags & ZE_DEVICE_P2P_PROPERTY_FLAG_ATOMICS) != 0};
    return TARN_OK;
}

/* On Linux a handle starts with a descriptor, which means something only in its own process. */
tarn_status ze_export_grant(const tarn_device *device, void *base, struct exported_grant *grant)
{
    ze_ipc_mem_handle_t handle = {};

    static_assert(sizeof handle == sizeof grant->bytes, "a handle fills a grant's bytes");
    TRY(CALL(zeMemGetIpcHandle, CONTEXT, base, &handle));
    memcpy(grant->bytes, &handle, sizeof handle);
    memcpy(&grant->descriptor, &handle, sizeof grant->descriptor);
    return TARN_OK;
}

static ze_ipc_mem_handle_t handle_of(const struct exported_grant *grant)
{
    ze_ipc_mem_handle_t handle;

    memcpy(&handle, grant->bytes, sizeof handle);
    memcpy(&handle, &grant->descriptor, sizeof grant->descriptor);
    return handle;
}

/* With an older loader or driver, a handle lasts as long as its memory. */
tarn_status ze_export_end(const tarn_device *device, const struct exported_grant *grant)
{
    ze_result_t result = ze.zeMemPutIpcHandle ? ze.zeMemPutIpcHandle(CONTEXT, handle_of(grant))
                                              : ZE_RESULT_ERROR_UNSUPPORTED_FEATURE;

    if (result == ZE_RESULT_ERROR_UNSUPPORTED_FEATURE)
        return TARN_OK;
    return ze_check(state_of(device)->driver, "zeMemPutIpcHandle", result);
}

tarn_status ze_import_grant(const tarn_device *device, const struct exported_grant *grant,
                            void **base)
{
    return CALL(zeMemOpenIpcHandle, CONTEXT, HANDLE, handle_of(grant), 0, base);
}

tarn_status ze_import_end(const tarn_device *device, void *base)
{
    return CALL(zeMemCloseIpcHandle, CONTEXT, base);
}

static tarn_status create_piece(const tarn_device *device, const void *extension, size_t size,
                                uint64_t *piece)
{
    ze_physical_mem_desc_t description = {
        .stype = ZE_STRUCTURE_TYPE_PHYSICAL_MEM_DESC, .pNext = extension, .size = size};
    ze_physical_mem_handle_t handle = nullptr;

    TRY(CALL(zePhysicalMemCreate, CONTEXT, HANDLE, &description, &handle));
    *piece = (uintptr_t)handle;
    return TARN_OK;
}

tarn_status ze_piece_create(const tarn_device *device, size_t size, uint64_t *piece)
{
    ze_external_memory_export_desc_t exportable = {
        .stype = ZE_STRUCTURE_TYPE_EXTERNAL_MEMORY_EXPORT_DESC,
        .flags = ZE_EXTERNAL_MEMORY_TYPE_FLAG_OPAQUE_FD};

    return create_piece(device, device->features.exports_pieces ? &exportable : nullptr, size,
                        piece);
}

/* An older driver would ignore a request to import, and hand out new memory. */
static tarn_status require_shared_pieces(const tarn_device *device)
{
    if (device->features.exports_pieces)
        return TARN_OK;
    return tarn_fail(
        TARN_ERROR_UNSUPPORTED,
        "sharing virtual memory of %s needs version 1.15 of Level Zero: use growth=regions",
        device->label);
}

/* Intel's driver keeps one descriptor for a piece and gives it out each time. */
tarn_status ze_piece_export(const tarn_device *device, uint64_t piece, int *descriptor)
{
    ze_external_memory_export_fd_t exported = {.stype = ZE_STRUCTURE_TYPE_EXTERNAL_MEMORY_EXPORT_FD,
                                               .flags = ZE_EXTERNAL_MEMORY_TYPE_FLAG_OPAQUE_FD,
                                               .fd = -1};
    struct ze_piece_properties properties = {.stype = PIECE_PROPERTIES_TYPE, .next = &exported};

    TRY(require_shared_pieces(device));
    TRY(CALL(zePhysicalMemGetProperties, CONTEXT, (ze_physical_mem_handle_t)piece, &properties));
    *descriptor = fcntl(exported.fd, F_DUPFD_CLOEXEC, 0);
    return *descriptor < 0 ? fail_errno("duplicating a piece's descriptor") : TARN_OK;
}

tarn_status ze_piece_import(const tarn_device *device, int descriptor, size_t size, uint64_t *piece)
{
    ze_external_memory_import_fd_t imported = {.stype = ZE_STRUCTURE_TYPE_EXTERNAL_MEMORY_IMPORT_FD,
                                               .flags = ZE_EXTERNAL_MEMORY_TYPE_FLAG_OPAQUE_FD,
                                               .fd = descriptor};

    TRY(require_shared_pieces(device));
    return create_piece(device, &imported, size, piece);
}

/* NOLINTEND(misc-unused-parameters) */
