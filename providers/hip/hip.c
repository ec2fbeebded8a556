/* AMD's HIP runtime, from ROCm 5, 6 or 7. docs/hip.md says where they differ. */
#include "base/meta.h"
#include "base/text.h"
#include "providers/gpu/gpu.h"
#include "providers/hip/calls.h"
#include "providers/hip/sharing.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <tarn/affinity.h>

/* Not every operation needs the device: it is current. */
#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters) */

/* The runtime starts itself on its first call. */
static tarn_status hip_count(int *count)
{
    TRY(library_load(&hip_runtime_library.library));
    if (hip_read_version() != TARN_OK ||
        check("hipGetDeviceCount", hip_count_devices(count)) != TARN_OK)
        return tarn_fail(TARN_ERROR_NO_DRIVER, "no usable HIP runtime: %s", tarn_last_error());
    return TARN_OK;
}

/* Under AMD_CPU_AFFINITY hipSetDevice also moves the thread, so it is not called for nothing. */
static tarn_status switch_device(int from, int to)
{
    return from == to ? TARN_OK : CALL(hipSetDevice, to);
}

static tarn_status hip_enter(const tarn_device *device, struct driver_scope *scope)
{
    hipStreamCaptureMode mode = hipStreamCaptureModeRelaxed;

    TRY(CALL(hipGetDevice, &scope->previous_device));
    TRY(switch_device(scope->previous_device, device->info.ordinal));
    if (CALL(hipThreadExchangeStreamCaptureMode, &mode) != TARN_OK) {
        switch_device(device->info.ordinal, scope->previous_device);
        return self.status;
    }
    scope->capture_mode = (int)mode;
    return TARN_OK;
}

static void hip_leave(const tarn_device *device, const struct driver_scope *scope)
{
    QUIETLY(hipThreadExchangeStreamCaptureMode, &(hipStreamCaptureMode){scope->capture_mode});
    switch_device(device->info.ordinal, scope->previous_device);
}

static bool has(const tarn_device *device, hipDeviceAttribute_t attribute)
{
    int value = 0;

    return QUIETLY(hipDeviceGetAttribute, &value, attribute, device->info.ordinal) == hipSuccess &&
           value;
}

/* A piece can be exported only as the handle type that it was made with. */
static piece_properties properties_of(const tarn_device *device)
{
    return (piece_properties){.type = hipMemAllocationTypePinned,
                              .handle_type = hipMemHandleTypePosixFileDescriptor,
                              .location = location_of(device)};
}

/* Releases of ROCm 6 and 7 have kept unmapped memory, or lost writes to newly mapped memory, and
 * reported success. No query tells them apart, so the user must vouch for the runtime. In ROCm 5
 * the calls are a sketch: hipMemSetAccess does nothing. */
static tarn_status find_granule(tarn_device *device)
{
    struct settings settings;

    TRY(settings_of_process(&settings));
    if (!settings.hip_virtual_memory || rocm() < 6 || !has(device, ATTRIBUTE_VIRTUAL_MEMORY))
        return TARN_OK;

    piece_properties properties = properties_of(device);
    size_t granule = 0;
    TRY(CALL(hipMemGetAllocationGranularity, &granule, &properties.native,
             hipMemAllocationGranularityMinimum));
    /* The runtime may offer single pages, and a range keeps a record for each granule. */
    device->features.granule = max_size(granule, 2 * MIB);
    device->features.exports_pieces = true;
    return TARN_OK;
}

/* HIP has no contexts to speak of, and a hipDevice_t is the device's ordinal. */
static tarn_status adopt(tarn_device_info *info)
{
    int count = 0;

    TRY(CALL(hipGetDeviceCount, &count));
    if (info->native_context || (uintptr_t)info->native_device >= (uintptr_t)count)
        return tarn_fail(TARN_ERROR_INVALID_ARGUMENT,
                         "adopting a HIP device needs no context, and a hipDevice_t below %d cast "
                         "to a pointer",
                         count);
    info->ordinal = (int)(uintptr_t)info->native_device;
    return TARN_OK;
}

/* pins_in_place stays false: registered host memory may get another address on the GPU. */
static tarn_status hip_open(tarn_device *device)
{
    tarn_device_info *info = &device->info;
    hipUUID uuid = {};
    char bus_id[TARN_PCI_TEXT_BYTES];

    if (device->is_adopted)
        TRY(adopt(info));
    TRY(CALL(hipDeviceGetName, info->name, sizeof info->name, info->ordinal));
    TRY(CALL(hipDeviceTotalMem, &info->total_bytes, info->ordinal));
    if (QUIETLY(hipDeviceGetUuid, &uuid, info->ordinal) == hipSuccess)
        memcpy(info->uuid, uuid.bytes, sizeof info->uuid);
    /* Only the text has the PCI function. */
    if (QUIETLY(hipDeviceGetPCIBusId, bus_id, sizeof bus_id, info->ordinal) == hipSuccess)
        tarn_pci_parse(bus_id, &info->pci);
    device->features.has_shared_memory = has(device, hipDeviceAttributeManagedMemory);
    device->features.shares_across_devices = true;
    device->features.exports_grants = true;
    device->features.has_timers = true;
    device->features.ignores_interleave = true;
    return find_granule(device);
}

static tarn_status hip_free_bytes(const tarn_device *device, size_t *bytes)
{
    return CALL(hipMemGetInfo, bytes, &(size_t){0});
}

static tarn_status hip_alloc(const tarn_device *device, const struct memory_sort *sort, size_t size,
                             size_t alignment, void **base)
{
    if (sort->kind == TARN_KIND_DEVICE)
        return CALL(hipMalloc, base, size);
    /* These flags give coherent memory on a node of the thread's NUMA policy, if that binds or
     * prefers one node, and otherwise on the device's node. */
    if (sort->kind == TARN_KIND_PINNED)
        return CALL(hipHostMalloc, base, size,
                    hipHostMallocPortable | hipHostMallocMapped | hipHostMallocNumaUser);
    TRY(CALL(hipMallocManaged, base, size, hipMemAttachGlobal));
    if (sort->kind == TARN_KIND_SHARED_READ_ONLY &&
        CALL(hipMemAdvise, *base, size, hipMemAdviseSetReadMostly, device->info.ordinal) !=
            TARN_OK) {
        QUIETLY(hipFree, *base);
        return self.status;
    }
    return TARN_OK;
}

static tarn_status hip_free(const tarn_device *device, const struct memory_sort *sort, void *base)
{
    return sort->kind == TARN_KIND_PINNED ? CALL(hipHostFree, base) : CALL(hipFree, base);
}

static tarn_status hip_reserve(const tarn_device *device, size_t size, size_t alignment,
                               void **base)
{
    return CALL(hipMemAddressReserve, base, size, alignment, nullptr, 0);
}

static tarn_status hip_unreserve(const tarn_device *device, void *base, size_t size)
{
    return CALL(hipMemAddressFree, base, size);
}

static tarn_status hip_piece_create(const tarn_device *device, size_t size, uint64_t *piece)
{
    piece_properties properties = properties_of(device);
    hipMemGenericAllocationHandle_t handle = nullptr;

    TRY(CALL(hipMemCreate, &handle, size, &properties.native, 0));
    *piece = (uintptr_t)handle;
    return TARN_OK;
}

static tarn_status hip_piece_destroy(const tarn_device *device, uint64_t piece)
{
    return CALL(hipMemRelease, (void *)piece);
}

static tarn_status hip_map(const tarn_device *device, void *base, size_t size, uint64_t piece)
{
    return CALL(hipMemMap, base, size, 0, (void *)piece, 0);
}

/* The runtime unmaps only the first piece of a span, so this is called for one at a time. */
static tarn_status hip_unmap(const tarn_device *device, void *base, size_t size)
{
    return CALL(hipMemUnmap, base, size);
}

/* HIP takes an event for a captured one while the stream that it was last recorded on is capturing,
 * however long ago it was recorded. ROCm 6 then ruins the capture if anyone asks about the event.
 */
struct event {
    hipEvent_t native;
    hipStream_t _Atomic stream;
};

/* The stream may be gone. The runtime looks a handle up before it uses it, and then says so. */
static bool is_behind_capture(const struct event *event)
{
    hipStream_t stream = LOAD(event->stream, relaxed);
    hipStreamCaptureStatus status = hipStreamCaptureStatusNone;

    return stream && QUIETLY(hipStreamIsCapturing, stream, &status) == hipSuccess &&
           status != hipStreamCaptureStatusNone;
}

static tarn_status require_usable(const struct event *event)
{
    if (is_behind_capture(event))
        return tarn_fail(TARN_ERROR_BUSY, "HIP cannot wait for a stream while it captures a graph");
    return TARN_OK;
}

static tarn_status create_event(unsigned flags, void **result)
{
    struct event *event = META_NEW(struct event);

    if (!event)
        return self.status;
    if (CALL(hipEventCreateWithFlags, &event->native, flags) != TARN_OK) {
        META_DELETE(event);
        return self.status;
    }
    *result = event;
    return TARN_OK;
}

static tarn_status hip_event_create(const tarn_device *device, void **event)
{
    return create_event(hipEventDisableTiming, event);
}

static tarn_status hip_timer_create(const tarn_device *device, void **timer)
{
    return create_event(hipEventDefault, timer);
}

static tarn_status hip_timer_elapsed(const tarn_device *device, void *start, void *end,
                                     uint64_t *nanoseconds)
{
    const struct event *first = start;
    const struct event *last = end;
    float milliseconds = 0;

    TRY(require_usable(first));
    TRY(require_usable(last));
    TRY(CALL(hipEventElapsedTime, &milliseconds, first->native, last->native));
    *nanoseconds = nanoseconds_of(milliseconds);
    return TARN_OK;
}

static tarn_status hip_event_destroy(const tarn_device *device, void *handle)
{
    struct event *event = handle;
    tarn_status status = CALL(hipEventDestroy, event->native);

    META_DELETE(event);
    return status;
}

static tarn_status hip_event_record(const tarn_device *device, void *handle, void *stream)
{
    struct event *event = handle;

    STORE(event->stream, stream, relaxed);
    return CALL(hipEventRecord, event->native, stream);
}

static tarn_status hip_event_query(const tarn_device *device, void *handle, bool *is_done)
{
    const struct event *event = handle;
    hipError_t result =
        is_behind_capture(event) ? hipErrorNotReady : QUIETLY(hipEventQuery, event->native);

    *is_done = result == hipSuccess;
    return result == hipErrorNotReady ? TARN_OK : check("hipEventQuery", result);
}

/* ROCm 5 refuses to synchronise while any stream captures, even on a relaxed thread, but it does
 * answer queries. */
static bool must_poll(hipError_t result)
{
    return rocm() < 6 && result == hipErrorStreamCaptureUnsupported;
}

static tarn_status hip_event_sync(const tarn_device *device, void *handle)
{
    const struct event *event = handle;

    TRY(require_usable(event));
    hipError_t result = QUIETLY(hipEventSynchronize, event->native);
    if (!must_poll(result))
        return check("hipEventSynchronize", result);
    while ((result = QUIETLY(hipEventQuery, event->native)) == hipErrorNotReady)
        sched_yield();
    return check("hipEventQuery", result);
}

static tarn_status hip_stream_create(const tarn_device *device, void **stream)
{
    return CALL(hipStreamCreateWithFlags, (hipStream_t *)stream, hipStreamNonBlocking);
}

static tarn_status hip_stream_destroy(const tarn_device *device, void *stream)
{
    return CALL(hipStreamDestroy, stream);
}

static tarn_status hip_stream_sync(const tarn_device *device, void *stream)
{
    hipError_t result = QUIETLY(hipStreamSynchronize, stream);
    struct event event = {};

    if (!must_poll(result))
        return check("hipStreamSynchronize", result);
    TRY(CALL(hipEventCreateWithFlags, &event.native, hipEventDisableTiming));

    tarn_status status = hip_event_record(device, &event, stream);
    if (status == TARN_OK)
        status = hip_event_sync(device, &event);
    QUIETLY(hipEventDestroy, event.native);
    return status;
}

static tarn_status hip_stream_wait(const tarn_device *device, void *stream, void *handle)
{
    const struct event *event = handle;

    TRY(require_usable(event));
    return CALL(hipStreamWaitEvent, stream, event->native, 0);
}

static tarn_status hip_fill(const tarn_device *device, void *stream, void *base, int byte,
                            size_t size)
{
    return CALL(hipMemsetAsync, base, byte, size, stream);
}

static tarn_status hip_copy(const tarn_device *device, void *stream, void *to, const void *from,
                            size_t size)
{
    return CALL(hipMemcpyAsync, to, from, size, hipMemcpyDefault, stream);
}

static tarn_status hip_stream_identity(const tarn_device *device, void *stream, uint64_t *identity)
{
    unsigned long long id = 0;

    if (stream == hipStreamPerThread)
        return fail_per_thread_stream();
    if (hip_calls.hipStreamGetId)
        TRY(CALL(hipStreamGetId, stream, &id));
    *identity = id;
    return TARN_OK;
}

static bool hip_may_capture(void *stream)
{
    hipStreamCaptureStatus status = hipStreamCaptureStatusNone;

    return QUIETLY(hipStreamIsCapturing, stream, &status) != hipSuccess ||
           status != hipStreamCaptureStatusNone;
}

/* Capture ids count from 1. */
static tarn_status hip_capture_id(const tarn_device *device, void *stream, uint64_t *id)
{
    hipStreamCaptureStatus status = hipStreamCaptureStatusNone;
    unsigned long long capture = 0;

    TRY(CALL(hipStreamIsCapturing, stream, &status));
    if (UNLIKELY(status != hipStreamCaptureStatusNone))
        TRY(CALL(hipStreamGetCaptureInfo, stream, &status, &capture));
    *id = capture_id_of((int)status, capture);
    return TARN_OK;
}

/* NOLINTEND(misc-unused-parameters) */

const struct driver hip_driver = {
    .count = hip_count,
    .open = hip_open,
    .enter = hip_enter,
    .leave = hip_leave,
    .free_bytes = hip_free_bytes,
    .alloc = hip_alloc,
    .free = hip_free,
    .reserve = hip_reserve,
    .unreserve = hip_unreserve,
    .piece_create = hip_piece_create,
    .piece_destroy = hip_piece_destroy,
    .map = hip_map,
    .unmap = hip_unmap,
    .allow = hip_allow,
    .stream_create = hip_stream_create,
    .stream_destroy = hip_stream_destroy,
    .stream_sync = hip_stream_sync,
    .stream_wait = hip_stream_wait,
    .fill = hip_fill,
    .copy = hip_copy,
    .stream_identity = hip_stream_identity,
    .may_capture = hip_may_capture,
    .capture_id = hip_capture_id,
    .event_create = hip_event_create,
    .event_destroy = hip_event_destroy,
    .event_record = hip_event_record,
    .event_query = hip_event_query,
    .event_sync = hip_event_sync,
    .identify = hip_identify,
    .forbid = hip_forbid,
    .peer_link = hip_peer_link,
    .peer_enable = hip_peer_enable,
    .peer_disable = hip_peer_disable,
    .export_grant = hip_export_grant,
    .import_grant = hip_import_grant,
    .import_end = hip_import_end,
    .piece_export = hip_piece_export,
    .piece_import = hip_piece_import,
    .timer_create = hip_timer_create,
    .timer_elapsed = hip_timer_elapsed,
};
