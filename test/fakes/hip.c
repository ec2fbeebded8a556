/* The fake libamdhip64: HIP's names, codes, current device and last error, with the habits of the
 * ROCm release whose major version is FAKE_ROCM. */
#include "hip_front.h"
#include "hip_streams.h"

#include <stdio.h>
#include <string.h>

/* The parameters here have this project's names, not the header's. */
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

#define CODE(name, text) {name, #name, text}
static const struct code {
    hipError_t code;
    const char *name;
    const char *text;
} codes[FAKE_RESULT_COUNT] = {
    [FAKE_OK] = CODE(hipSuccess, "no error"),
    [FAKE_INVALID] = CODE(hipErrorInvalidValue, "invalid argument"),
    [FAKE_OUT_OF_MEMORY] = CODE(hipErrorOutOfMemory, "out of memory"),
    [FAKE_NOT_READY] = CODE(hipErrorNotReady, "device not ready"),
    [FAKE_NOT_STARTED] = CODE(hipErrorNotInitialized, "not initialised"),
    [FAKE_SHUT_DOWN] = CODE(hipErrorDeinitialized, "runtime shutting down"),
    [FAKE_NO_DEVICE] = CODE(hipErrorNoDevice, "no device"),
    [FAKE_BAD_DEVICE] = CODE(hipErrorInvalidDevice, "invalid device ordinal"),
    [FAKE_BAD_CONTEXT] = CODE(hipErrorContextIsDestroyed, "context is destroyed"),
    [FAKE_BAD_HANDLE] = CODE(hipErrorInvalidHandle, "invalid resource handle"),
    [FAKE_ALREADY_MAPPED] = CODE(hipErrorAlreadyMapped, "resource already mapped"),
    [FAKE_CAPTURE_FORBIDS] = CODE(hipErrorStreamCaptureUnsupported, "not allowed in capture"),
    [FAKE_CAPTURE_RUINED] = CODE(hipErrorStreamCaptureInvalidated, "the capture was ruined"),
    [FAKE_CAPTURE_IMPLICIT] = CODE(hipErrorStreamCaptureImplicit, "depends on a capture"),
    [FAKE_HARDWARE_FAULT] = CODE(hipErrorECCNotCorrectable, "a pretended hardware fault"),
    [FAKE_PEER_ENABLED] = CODE(hipErrorPeerAccessAlreadyEnabled, "already enabled"),
    [FAKE_PEER_NOT_ENABLED] = CODE(hipErrorPeerAccessNotEnabled, "not enabled"),
};

struct ihipEvent_t {
    fake_event *model;
    hipStream_t stream; /* where it was last recorded */
};

static unsigned global_captures;
static thread_local int current_device;
static thread_local hipError_t last_error;

/* The runtime starts on any call, and keeps every device's context for good. */
void start(void)
{
    static thread_local bool has_started;
    if (has_started)
        return;
    if (fake_enter(FAKE_CALL_START) && !machine.started && fake_start() == FAKE_OK)
        for (int device = 0; device < machine.device_count; device++)
            fake_context_retain_primary(device, &(fake_context *){nullptr});
    has_started = machine.started;
    fake_leave(FAKE_OK);
}

hipError_t finish(fake_result result)
{
    if (FAKE_ROCM < 7 || (result != FAKE_OK && result != FAKE_NOT_READY))
        last_error = codes[result].code;
    return codes[result].code;
}

fake_context *current(void)
{
    return &machine.primary[current_device];
}

static fake_stream *stream_of(hipStream_t stream)
{
    return is_default_stream(stream) ? nullptr : (fake_stream *)stream;
}

static struct code describe(hipError_t code)
{
    for (size_t i = 0; i < FAKE_RESULT_COUNT; i++)
        if (codes[i].code == code)
            return codes[i];
    return (struct code)CODE(hipErrorUnknown, "unknown error");
}

const char *hipGetErrorName(hipError_t code)
{
    return describe(code).name;
}

const char *hipGetErrorString(hipError_t code)
{
    return describe(code).text;
}

hipError_t hipPeekAtLastError(void)
{
    return last_error;
}

hipError_t hipGetLastError(void)
{
    hipError_t error = last_error;
    last_error = hipSuccess;
    return error;
}

hipError_t hipRuntimeGetVersion(int *version)
{
    return finish(GIVE(version, FAKE_ROCM * ROCM_MAJOR_UNIT + 221153));
}

hipError_t hipGetDeviceCount(int *count)
{
    start();
    fake_enter(FAKE_CALL_START);
    *count = machine.device_count;
    return finish(fake_leave(*count ? FAKE_OK : FAKE_NO_DEVICE));
}

hipError_t hipGetDevice(int *device)
{
    return RUNTIME(CONTEXT, GIVE(device, current_device));
}

hipError_t hipSetDevice(int device)
{
    return RUNTIME(CONTEXT,
                   fake_check_device(device) ? FAKE_BAD_DEVICE : GIVE(&current_device, device));
}

hipError_t hipDeviceGetName(char *name, int length, hipDevice_t device)
{
    snprintf(name, (size_t)length, "Fake AMD GPU %d", fake_physical(device));
    return RUNTIME(INFO, fake_check_device(device));
}

/* AMD's are sixteen hexadecimal digits, with no terminator. */
hipError_t hipDeviceGetUuid(hipUUID *uuid, hipDevice_t device)
{
    memset(uuid->bytes, '0' + fake_physical(device), sizeof uuid->bytes);
    return RUNTIME(INFO, fake_check_device(device));
}

hipError_t hipDeviceGetPCIBusId(char *text, int length, int device)
{
    snprintf(text, (size_t)length, "%04x:%02x:00.%x", 0, fake_physical(device) + 1, 0);
    return RUNTIME(INFO, length < 13 ? FAKE_INVALID : fake_check_device(device));
}

hipError_t hipDeviceTotalMem(size_t *bytes, hipDevice_t device)
{
    return RUNTIME(INFO, fake_check_device(device) ? FAKE_BAD_DEVICE
                                                   : GIVE(bytes, machine.capacity[device]));
}

static fake_result get_attribute(int *value, hipDeviceAttribute_t attribute, int device)
{
    FAKE_TRY(fake_check_device(device));
    if (attribute == ATTRIBUTE_VIRTUAL_MEMORY)
        return GIVE(value, machine.virtual_memory);
    return attribute == hipDeviceAttributeManagedMemory ? GIVE(value, 1) : FAKE_INVALID;
}

hipError_t hipDeviceGetAttribute(int *value, hipDeviceAttribute_t attribute, int device)
{
    return RUNTIME(INFO, get_attribute(value, attribute, device));
}

hipError_t hipMemGetInfo(size_t *free_bytes, size_t *total_bytes)
{
    return RUNTIME(INFO, (*free_bytes = fake_free_bytes(current_device),
                          GIVE(total_bytes, machine.capacity[current_device])));
}

static hipError_t allocate(fake_memory type, size_t size, void **base)
{
    uintptr_t address = 0;
    hipError_t code = RUNTIME(ALLOC, fake_alloc(current(), type, size, &address));
    if (code == hipSuccess)
        *base = (void *)address;
    return code;
}

hipError_t hipMalloc(void **base, size_t size)
{
    return allocate(FAKE_MEMORY_DEVICE, size, base);
}

hipError_t hipMallocManaged(void **base, size_t size, unsigned flags)
{
    if (flags != hipMemAttachGlobal && flags != hipMemAttachHost)
        return finish(FAKE_INVALID);
    return allocate(FAKE_MEMORY_MANAGED, size, base);
}

hipError_t hipHostMalloc(void **base, size_t size, unsigned)
{
    return allocate(FAKE_MEMORY_PINNED, size, base);
}

hipError_t hipFree(void *base)
{
    return RUNTIME(FREE, fake_free(current(), FAKE_MEMORY_DEVICE, (uintptr_t)base));
}

hipError_t hipHostFree(void *base)
{
    return RUNTIME(FREE, fake_free(current(), FAKE_MEMORY_PINNED, (uintptr_t)base));
}

hipError_t hipMemAdvise(const void *base, size_t size, hipMemoryAdvise advice, int device)
{
    return RUNTIME(ADVISE, advice == hipMemAdviseSetReadMostly
                               ? fake_advise_read_mostly((uintptr_t)base, size)
                               : fake_check_device(device));
}

static fake_result check_properties(const piece_properties *properties)
{
    if (FAKE_ROCM < 6)
        return fake_violation(FAKE_INVALID, "ROCm 5 claims virtual memory that it does not have");
    if (properties->type != hipMemAllocationTypePinned ||
        properties->location.type != hipMemLocationTypeDevice)
        return fake_violation(FAKE_INVALID, "the allocation's properties name no device memory");
    return fake_check_device(properties->location.id);
}

hipError_t hipMemGetAllocationGranularity(size_t *granule, const hipMemAllocationProp *properties,
                                          hipMemAllocationGranularity_flags)
{
    *granule = 4096;
    return RUNTIME(INFO, check_properties((const piece_properties *)properties));
}

hipError_t hipMemAddressReserve(void **base, size_t size, size_t alignment, void *,
                                unsigned long long flags)
{
    uintptr_t address = 0;
    hipError_t code =
        RUNTIME(RESERVE, flags ? FAKE_INVALID : fake_reserve(size, alignment, &address));
    *base = (void *)address;
    return code;
}

hipError_t hipMemAddressFree(void *base, size_t size)
{
    return RUNTIME(UNRESERVE, fake_unreserve((uintptr_t)base, size));
}

static fake_result create_piece(fake_piece **piece, size_t size, const piece_properties *properties)
{
    FAKE_TRY(check_properties(properties));
    return fake_piece_create(properties->location.id, size,
                             properties->handle_type == hipMemHandleTypePosixFileDescriptor, piece);
}

hipError_t hipMemCreate(hipMemGenericAllocationHandle_t *handle, size_t size,
                        const hipMemAllocationProp *properties, unsigned long long flags)
{
    return RUNTIME(CREATE, flags ? FAKE_INVALID
                                 : create_piece((fake_piece **)handle, size,
                                                (const piece_properties *)properties));
}

hipError_t hipMemRelease(hipMemGenericAllocationHandle_t handle)
{
    return RUNTIME(RELEASE, fake_piece_release((fake_piece *)handle));
}

hipError_t hipMemMap(void *base, size_t size, size_t offset, hipMemGenericAllocationHandle_t handle,
                     unsigned long long flags)
{
    return RUNTIME(MAP, flags ? FAKE_INVALID
                              : fake_map((uintptr_t)base, size, offset, (fake_piece *)handle));
}

hipError_t hipMemUnmap(void *base, size_t size)
{
    return RUNTIME(UNMAP, fake_unmap((uintptr_t)base, size));
}

hipError_t hipMemSetAccess(void *base, size_t size, const hipMemAccessDesc *access, size_t count)
{
    hipError_t code = count ? hipSuccess : finish(FAKE_INVALID);
    for (size_t i = 0; i < count && code == hipSuccess; i++)
        code =
            RUNTIME(SET_ACCESS, fake_set_access((uintptr_t)base, size, access[i].location.id,
                                                access[i].flags == hipMemAccessFlagsProtReadWrite));
    return code;
}

hipError_t hipMemsetAsync(void *base, int byte, size_t size, hipStream_t stream)
{
    fake_operation fill = {.type = FAKE_FILL, .base = (uintptr_t)base, .size = size, .byte = byte};
    return RUNTIME(FILL, fake_stream_push(current(), stream_of(stream), fill));
}

hipError_t hipMemcpyAsync(void *to, const void *from, size_t size, hipMemcpyKind kind,
                          hipStream_t stream)
{
    fake_operation copy = {
        .type = FAKE_COPY, .base = (uintptr_t)to, .size = size, .source = (uintptr_t)from};
    return RUNTIME(COPY, kind == hipMemcpyDefault
                             ? fake_stream_push(current(), stream_of(stream), copy)
                             : FAKE_INVALID);
}

static fake_result create_stream(hipStream_t *stream, bool blocking)
{
    FAKE_TRY(fake_stream_create(current(), blocking, (fake_stream **)stream));
    note_stream_created(*stream);
    return FAKE_OK;
}

hipError_t hipStreamCreateWithFlags(hipStream_t *stream, unsigned flags)
{
    return RUNTIME(STREAM_CREATE, create_stream(stream, !(flags & hipStreamNonBlocking)));
}

static fake_result destroy_stream(hipStream_t stream)
{
    FAKE_TRY(fake_stream_destroy(stream_of(stream)));
    note_stream_destroyed(stream);
    return FAKE_OK;
}

hipError_t hipStreamDestroy(hipStream_t stream)
{
    return RUNTIME(DESTROY, destroy_stream(stream));
}

static bool refuses_to_synchronize(hipStream_t stream)
{
    return FAKE_ROCM < 6 && global_captures && stream;
}

hipError_t hipStreamSynchronize(hipStream_t stream)
{
    return RUNTIME(SYNCHRONIZE, refuses_to_synchronize(stream)
                                    ? FAKE_CAPTURE_FORBIDS
                                    : fake_stream_await(current(), stream_of(stream), true));
}

#if FAKE_ROCM >= 7
hipError_t hipStreamGetId(hipStream_t stream, unsigned long long *id)
{
    uint64_t value = 0;
    hipError_t code = RUNTIME(INFO, fake_stream_id(current(), stream_of(stream), &value));
    *id = value;
    return code;
}
#endif

static fake_result query_capture(hipStream_t stream, fake_capture_info *info)
{
    return stream_exists(stream) ? fake_capture_query(current(), stream_of(stream), info)
                                 : FAKE_BAD_CONTEXT;
}

static bool is_taken_for_captured(hipEvent_t event)
{
    fake_capture_info info = {};
    return query_capture(event->stream, &info) == FAKE_OK && info.id;
}

hipError_t hipStreamWaitEvent(hipStream_t stream, hipEvent_t event, unsigned)
{
    return RUNTIME(STREAM_WAIT,
                   is_taken_for_captured(event)
                       ? fake_violation(FAKE_CAPTURE_FORBIDS, "the event's stream is capturing")
                       : fake_stream_wait_event(current(), stream_of(stream), event->model));
}

hipError_t hipEventCreateWithFlags(hipEvent_t *event, unsigned flags)
{
    fake_event *model = nullptr;
    hipError_t code = RUNTIME(
        EVENT_CREATE, fake_event_create(current(), !(flags & hipEventDisableTiming), &model));
    if (code == hipSuccess) {
        *event = fake_new(sizeof **event);
        (*event)->model = model;
    }
    return code;
}

hipError_t hipEventElapsedTime(float *milliseconds, hipEvent_t first, hipEvent_t last)
{
    return RUNTIME(POLL, fake_event_elapsed(first->model, last->model, milliseconds));
}

hipError_t hipEventDestroy(hipEvent_t event)
{
    hipError_t code = RUNTIME(DESTROY, fake_event_destroy(event->model));
    free(event);
    return code;
}

hipError_t hipEventRecord(hipEvent_t event, hipStream_t stream)
{
    return RUNTIME(RECORD, (event->stream = stream,
                            fake_event_record(current(), stream_of(stream), event->model)));
}

/* Polling the capturing stream is how the model is made to ruin its capture. */
static fake_result await_event(hipEvent_t event, bool block)
{
    if (FAKE_ROCM >= 6 && is_taken_for_captured(event))
        return fake_stream_await(current(), stream_of(event->stream), false);
    if (block && refuses_to_synchronize(event->stream))
        return FAKE_CAPTURE_FORBIDS;
    return fake_event_await(event->model, block);
}

hipError_t hipEventQuery(hipEvent_t event)
{
    return RUNTIME(POLL, await_event(event, false));
}

hipError_t hipEventSynchronize(hipEvent_t event)
{
    return RUNTIME(SYNCHRONIZE, await_event(event, true));
}

static_assert((int)hipStreamCaptureModeGlobal == FAKE_CAPTURE_GLOBAL &&
                  (int)hipStreamCaptureModeRelaxed == FAKE_CAPTURE_RELAXED,
              "capture modes pass through unchanged");

hipError_t hipThreadExchangeStreamCaptureMode(hipStreamCaptureMode *mode)
{
    return RUNTIME(CAPTURE, GIVE(mode, (hipStreamCaptureMode)fake_capture_exchange_mode(
                                           (fake_capture_mode)*mode)));
}

/* The tests capture only in the global mode. */
hipError_t hipStreamBeginCapture(hipStream_t stream, hipStreamCaptureMode mode)
{
    return RUNTIME(CAPTURE, (global_captures++,
                             fake_capture_begin(stream_of(stream), (fake_capture_mode)mode)));
}

hipError_t hipStreamEndCapture(hipStream_t stream, hipGraph_t *graph)
{
    *graph = nullptr;
    return RUNTIME(CAPTURE, (global_captures--, fake_capture_end(stream_of(stream))));
}

hipError_t hipStreamGetCaptureInfo(hipStream_t stream, hipStreamCaptureStatus *status,
                                   unsigned long long *id)
{
    fake_capture_info info = {};
    hipError_t code = RUNTIME(CAPTURE, query_capture(stream, &info));
    *status = info.ruined ? hipStreamCaptureStatusInvalidated
              : info.id   ? hipStreamCaptureStatusActive
                          : hipStreamCaptureStatusNone;
    if (*status == hipStreamCaptureStatusActive)
        *id = info.id;
    return code;
}

hipError_t hipStreamIsCapturing(hipStream_t stream, hipStreamCaptureStatus *status)
{
    return hipStreamGetCaptureInfo(stream, status, &(unsigned long long){});
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
