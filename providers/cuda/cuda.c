/* NVIDIA's driver API. It needs a driver for CUDA 12 or later. */
#include "providers/cuda/calls.h"
#include "providers/cuda/sharing.h"
#include "providers/gpu/gpu.h"

#include <string.h>
#include <tarn/affinity.h>

/* Not every operation needs the device: its context is current. */
#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters) */

static tarn_status cuda_count(int *count)
{
    TRY(library_load(&cuda_library.library));
    if (CALL(cuInit, 0) != TARN_OK)
        return tarn_fail(TARN_ERROR_NO_DRIVER, "no usable CUDA driver: %s", tarn_last_error());
    return CALL(cuDeviceGetCount, count);
}

static tarn_status cuda_enter(const tarn_device *device, struct driver_scope *scope)
{
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;

    TRY(CALL(cuCtxPushCurrent_v2, device->info.native_context));
    if (CALL(cuThreadExchangeStreamCaptureMode, &mode) != TARN_OK) {
        cuda_calls.cuCtxPopCurrent_v2(&(CUcontext){nullptr});
        return self.status;
    }
    scope->capture_mode = (int)mode;
    return TARN_OK;
}

static void cuda_leave(const tarn_device *device, const struct driver_scope *scope)
{
    cuda_calls.cuThreadExchangeStreamCaptureMode(&(CUstreamCaptureMode){scope->capture_mode});
    cuda_calls.cuCtxPopCurrent_v2(&(CUcontext){nullptr});
}

static bool has(const tarn_device *device, CUdevice_attribute attribute)
{
    int value = 0;

    return cuda_calls.cuDeviceGetAttribute(&value, attribute, device->info.ordinal) ==
               CUDA_SUCCESS &&
           value;
}

enum { CREATE_EXPORTABLE = 1, CREATE_FOR_RDMA = 2 };

static CUmemAllocationProp piece_properties(const tarn_device *device)
{
    uint32_t flags = device->features.creation_flags;

    return (CUmemAllocationProp){
        .type = CU_MEM_ALLOCATION_TYPE_PINNED,
        .requestedHandleTypes = flags & CREATE_EXPORTABLE ? CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR
                                                          : CU_MEM_HANDLE_TYPE_NONE,
        .location = location_of(device),
        .allocFlags.gpuDirectRDMACapable = (flags & CREATE_FOR_RDMA) != 0,
    };
}

/* What the driver cannot say stays unknown. */
static void identify(tarn_device_info *info)
{
    char address[TARN_PCI_TEXT_BYTES] = "";
    CUuuid uuid;

    /* The second version tells the partitions of one GPU apart. */
    if (cuda_calls.cuDeviceGetUuid_v2(&uuid, info->ordinal) == CUDA_SUCCESS)
        memcpy(info->uuid, uuid.bytes, sizeof info->uuid);
    if (cuda_calls.cuDeviceGetPCIBusId(address, sizeof address, info->ordinal) == CUDA_SUCCESS)
        tarn_pci_parse(address, &info->pci);
}

static tarn_status describe(tarn_device *device)
{
    struct device_features *features = &device->features;

    TRY(CALL(cuCtxGetDevice, &device->info.ordinal));
    TRY(CALL(cuDeviceGetName, device->info.name, sizeof device->info.name, device->info.ordinal));
    TRY(CALL(cuDeviceTotalMem_v2, &device->info.total_bytes, device->info.ordinal));
    identify(&device->info);
    features->has_shared_memory = has(device, CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY);
    features->shares_across_devices = has(device, CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS);
    features->exports_grants = has(device, CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING) &&
                               !has(device, CU_DEVICE_ATTRIBUTE_INTEGRATED);
    features->has_timers = true;
    features->pins_in_place =
        has(device, CU_DEVICE_ATTRIBUTE_HOST_REGISTER_SUPPORTED) &&
        has(device, CU_DEVICE_ATTRIBUTE_CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM);
    if (!has(device, CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED))
        return TARN_OK;

    features->exports_pieces =
        has(device, CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED);
    if (features->exports_pieces)
        features->creation_flags |= CREATE_EXPORTABLE;
    if (has(device, CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_WITH_CUDA_VMM_SUPPORTED))
        features->creation_flags |= CREATE_FOR_RDMA;

    CUmemAllocationProp properties = piece_properties(device);
    return CALL(cuMemGetAllocationGranularity, &features->granule, &properties,
                CU_MEM_ALLOC_GRANULARITY_MINIMUM);
}

static void cuda_close(tarn_device *device)
{
    if (!device->is_adopted)
        cuda_calls.cuDevicePrimaryCtxRelease_v2(device->info.ordinal);
}

static tarn_status cuda_open(tarn_device *device)
{
    struct driver_scope scope;
    CUcontext context = device->info.native_context;
    CUdevice handle = 0;

    if (device->is_adopted && !context)
        return tarn_fail(TARN_ERROR_INVALID_ARGUMENT, "adopting a CUDA context needs a CUcontext");
    if (!device->is_adopted) {
        TRY(CALL(cuDeviceGet, &handle, device->info.ordinal));
        TRY(CALL(cuDevicePrimaryCtxRetain, &context, handle));
        device->info.native_context = context;
    }

    tarn_status status = cuda_enter(device, &scope);
    if (status == TARN_OK) {
        status = describe(device);
        cuda_leave(device, &scope);
    }
    if (status != TARN_OK)
        cuda_close(device);
    return status;
}

static tarn_status cuda_free_bytes(const tarn_device *device, size_t *bytes)
{
    return CALL(cuMemGetInfo_v2, bytes, &(size_t){0});
}

static tarn_status cuda_alloc(const tarn_device *device, const struct memory_sort *sort,
                              size_t size, size_t alignment, void **base)
{
    CUdeviceptr address = 0;

    if (sort->kind == TARN_KIND_PINNED)
        return CALL(cuMemHostAlloc, base, size,
                    CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP);
    TRY(sort->kind == TARN_KIND_DEVICE
            ? CALL(cuMemAlloc_v2, &address, size)
            : CALL(cuMemAllocManaged, &address, size, CU_MEM_ATTACH_GLOBAL));
    if (sort->kind == TARN_KIND_SHARED_READ_ONLY &&
        check("cuMemAdvise", cuda_calls.advise(address, size, CU_MEM_ADVISE_SET_READ_MOSTLY, 0)) !=
            TARN_OK) {
        cuda_calls.cuMemFree_v2(address);
        return self.status;
    }
    *base = (void *)address;
    return TARN_OK;
}

static tarn_status cuda_free(const tarn_device *device, const struct memory_sort *sort, void *base)
{
    return sort->kind == TARN_KIND_PINNED ? CALL(cuMemFreeHost, base)
                                          : CALL(cuMemFree_v2, (CUdeviceptr)base);
}

static tarn_status cuda_pin(const tarn_device *device, void *base, size_t size)
{
    return CALL(cuMemHostRegister_v2, base, size,
                CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP);
}

static tarn_status cuda_unpin(const tarn_device *device, void *base)
{
    return CALL(cuMemHostUnregister, base);
}

static tarn_status cuda_reserve(const tarn_device *device, size_t size, size_t alignment,
                                void **base)
{
    CUdeviceptr address = 0;

    TRY(CALL(cuMemAddressReserve, &address, size, alignment, 0, 0));
    *base = (void *)address;
    return TARN_OK;
}

static tarn_status cuda_unreserve(const tarn_device *device, void *base, size_t size)
{
    return CALL(cuMemAddressFree, (CUdeviceptr)base, size);
}

static tarn_status cuda_piece_create(const tarn_device *device, size_t size, uint64_t *piece)
{
    CUmemAllocationProp properties = piece_properties(device);
    CUmemGenericAllocationHandle handle = 0;

    TRY(CALL(cuMemCreate, &handle, size, &properties, 0));
    *piece = handle;
    return TARN_OK;
}

static tarn_status cuda_piece_destroy(const tarn_device *device, uint64_t piece)
{
    return CALL(cuMemRelease, piece);
}

static tarn_status cuda_map(const tarn_device *device, void *base, size_t size, uint64_t piece)
{
    return CALL(cuMemMap, (CUdeviceptr)base, size, 0, piece, 0);
}

static tarn_status cuda_unmap(const tarn_device *device, void *base, size_t size)
{
    return CALL(cuMemUnmap, (CUdeviceptr)base, size);
}

static tarn_status cuda_stream_create(const tarn_device *device, void **stream)
{
    return CALL(cuStreamCreate, (CUstream *)stream, CU_STREAM_NON_BLOCKING);
}

static tarn_status cuda_stream_destroy(const tarn_device *device, void *stream)
{
    return CALL(cuStreamDestroy_v2, stream);
}

static tarn_status cuda_stream_sync(const tarn_device *device, void *stream)
{
    return CALL(cuStreamSynchronize, stream);
}

static tarn_status cuda_stream_wait(const tarn_device *device, void *stream, void *event)
{
    return CALL(cuStreamWaitEvent, stream, event, 0);
}

static tarn_status cuda_fill(const tarn_device *device, void *stream, void *base, int byte,
                             size_t size)
{
    return CALL(cuMemsetD8Async, (CUdeviceptr)base, (unsigned char)byte, size, stream);
}

static tarn_status cuda_copy(const tarn_device *device, void *stream, void *to, const void *from,
                             size_t size)
{
    return CALL(cuMemcpyAsync, (CUdeviceptr)to, (CUdeviceptr)from, size, stream);
}

static tarn_status cuda_stream_identity(const tarn_device *device, void *stream, uint64_t *identity)
{
    unsigned long long id = 0;

    if (stream == CU_STREAM_PER_THREAD)
        return fail_per_thread_stream();
    TRY(CALL(cuStreamGetId, stream, &id));
    *identity = id;
    return TARN_OK;
}

static bool cuda_may_capture(void *stream)
{
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;

    return cuda_calls.cuStreamIsCapturing(stream, &status) != CUDA_SUCCESS ||
           status != CU_STREAM_CAPTURE_STATUS_NONE;
}

static tarn_status cuda_capture_id(const tarn_device *device, void *stream, uint64_t *id)
{
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    cuuint64_t capture = 0;

    TRY(CALL(cuStreamIsCapturing, stream, &status));
    if (UNLIKELY(status != CU_STREAM_CAPTURE_STATUS_NONE))
        TRY(check("cuStreamGetCaptureInfo",
                  cuda_calls.capture_info(stream, &status, &capture, nullptr, nullptr, nullptr)));
    *id = capture_id_of((int)status, capture);
    return TARN_OK;
}

static tarn_status cuda_event_create(const tarn_device *device, void **event)
{
    return CALL(cuEventCreate, (CUevent *)event, CU_EVENT_DISABLE_TIMING);
}

static tarn_status cuda_event_destroy(const tarn_device *device, void *event)
{
    return CALL(cuEventDestroy_v2, event);
}

static tarn_status cuda_event_record(const tarn_device *device, void *event, void *stream)
{
    return CALL(cuEventRecord, event, stream);
}

static tarn_status cuda_event_query(const tarn_device *device, void *event, bool *is_done)
{
    CUresult result = cuda_calls.cuEventQuery(event);

    *is_done = result == CUDA_SUCCESS;
    return result == CUDA_ERROR_NOT_READY ? TARN_OK : check("cuEventQuery", result);
}

static tarn_status cuda_event_sync(const tarn_device *device, void *event)
{
    return CALL(cuEventSynchronize, event);
}

static tarn_status cuda_timer_create(const tarn_device *device, void **timer)
{
    return CALL(cuEventCreate, (CUevent *)timer, CU_EVENT_DEFAULT);
}

static tarn_status cuda_timer_elapsed(const tarn_device *device, void *start, void *end,
                                      uint64_t *nanoseconds)
{
    float milliseconds = 0;

    TRY(CALL(cuEventElapsedTime, &milliseconds, start, end));
    *nanoseconds = nanoseconds_of(milliseconds);
    return TARN_OK;
}

/* NOLINTEND(misc-unused-parameters) */

const struct driver cuda_driver = {
    .count = cuda_count,
    .open = cuda_open,
    .close = cuda_close,
    .enter = cuda_enter,
    .leave = cuda_leave,
    .free_bytes = cuda_free_bytes,
    .alloc = cuda_alloc,
    .free = cuda_free,
    .pin = cuda_pin,
    .unpin = cuda_unpin,
    .reserve = cuda_reserve,
    .unreserve = cuda_unreserve,
    .piece_create = cuda_piece_create,
    .piece_destroy = cuda_piece_destroy,
    .map = cuda_map,
    .unmap = cuda_unmap,
    .allow = cuda_allow,
    .stream_create = cuda_stream_create,
    .stream_destroy = cuda_stream_destroy,
    .stream_sync = cuda_stream_sync,
    .stream_wait = cuda_stream_wait,
    .fill = cuda_fill,
    .copy = cuda_copy,
    .stream_identity = cuda_stream_identity,
    .may_capture = cuda_may_capture,
    .capture_id = cuda_capture_id,
    .event_create = cuda_event_create,
    .event_destroy = cuda_event_destroy,
    .event_record = cuda_event_record,
    .event_query = cuda_event_query,
    .event_sync = cuda_event_sync,
    .identify = cuda_identify,
    .forbid = cuda_forbid,
    .peer_link = cuda_peer_link,
    .peer_enable = cuda_peer_enable,
    .peer_disable = cuda_peer_disable,
    .export_grant = cuda_export_grant,
    .import_grant = cuda_import_grant,
    .import_end = cuda_import_end,
    .piece_export = cuda_piece_export,
    .piece_import = cuda_piece_import,
    .timer_create = cuda_timer_create,
    .timer_elapsed = cuda_timer_elapsed,
};
