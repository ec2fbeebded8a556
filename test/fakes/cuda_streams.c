/* The fake libcuda.so.1's streams, events and graph capture. */
#include "cuda_front.h"

/* The parameters here have this project's names, not the header's. */
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

CUresult cuMemsetD8Async(CUdeviceptr base, unsigned char byte, size_t size, CUstream stream)
{
    fake_operation fill = {.type = FAKE_FILL, .base = base, .size = size, .byte = byte};
    return DRIVER(FILL, fake_stream_push(current(), stream_of(stream), fill));
}

CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream)
{
    fake_operation copy = {.type = FAKE_COPY, .base = to, .size = size, .source = from};
    return DRIVER(COPY, fake_stream_push(current(), stream_of(stream), copy));
}

CUresult cuStreamCreate(CUstream *stream, unsigned flags)
{
    bool blocking = !(flags & CU_STREAM_NON_BLOCKING);
    return DRIVER(STREAM_CREATE, fake_stream_create(current(), blocking, (fake_stream **)stream));
}

CUresult cuStreamDestroy(CUstream stream)
{
    return DRIVER(DESTROY, fake_stream_destroy(stream_of(stream)));
}

CUresult cuStreamSynchronize(CUstream stream)
{
    return DRIVER(SYNCHRONIZE, fake_stream_await(current(), stream_of(stream), true));
}

CUresult cuStreamQuery(CUstream stream)
{
    return DRIVER(POLL, fake_stream_await(current(), stream_of(stream), false));
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned)
{
    return DRIVER(STREAM_WAIT,
                  fake_stream_wait_event(current(), stream_of(stream), (fake_event *)event));
}

CUresult cuStreamGetId(CUstream stream, unsigned long long *id)
{
    uint64_t value = 0;
    CUresult code = DRIVER(INFO, fake_stream_id(current(), stream_of(stream), &value));
    *id = value;
    return code;
}

CUresult cuEventCreate(CUevent *event, unsigned flags)
{
    return DRIVER(EVENT_CREATE, fake_event_create(current(), !(flags & CU_EVENT_DISABLE_TIMING),
                                                  (fake_event **)event));
}

CUresult cuEventElapsedTime(float *milliseconds, CUevent start, CUevent end)
{
    return DRIVER(POLL, fake_event_elapsed((fake_event *)start, (fake_event *)end, milliseconds));
}

CUresult cuCtxSynchronize(void)
{
    return DRIVER(SYNCHRONIZE, fake_context_finish(current()));
}

CUresult cuStreamGetCtx(CUstream stream, CUcontext *context)
{
    return DRIVER(INFO,
                  fake_stream_context(current(), stream_of(stream), (fake_context **)context));
}

CUresult cuEventDestroy(CUevent event)
{
    return DRIVER(DESTROY, fake_event_destroy((fake_event *)event));
}

CUresult cuEventRecord(CUevent event, CUstream stream)
{
    return DRIVER(RECORD, fake_event_record(current(), stream_of(stream), (fake_event *)event));
}

CUresult cuEventQuery(CUevent event)
{
    return DRIVER(POLL, fake_event_await((fake_event *)event, false));
}

CUresult cuEventSynchronize(CUevent event)
{
    return DRIVER(SYNCHRONIZE, fake_event_await((fake_event *)event, true));
}

static_assert((int)CU_STREAM_CAPTURE_MODE_GLOBAL == FAKE_CAPTURE_GLOBAL &&
                  (int)CU_STREAM_CAPTURE_MODE_RELAXED == FAKE_CAPTURE_RELAXED,
              "capture modes pass through unchanged");

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode)
{
    return DRIVER(CAPTURE, GIVE(mode, (CUstreamCaptureMode)fake_capture_exchange_mode(
                                          (fake_capture_mode)*mode)));
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode)
{
    return DRIVER(CAPTURE, fake_capture_begin(stream_of(stream), (fake_capture_mode)mode));
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph)
{
    *graph = nullptr;
    return DRIVER(CAPTURE, fake_capture_end(stream_of(stream)));
}

CUresult cuStreamGetCaptureInfo_v2(CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id,
                                   CUgraph *graph, const CUgraphNode **nodes, size_t *node_count)
{
    if (graph || nodes || node_count)
        return CUDA_ERROR_NOT_SUPPORTED;
    fake_capture_info info = {};
    CUresult code = DRIVER(CAPTURE, fake_capture_query(current(), stream_of(stream), &info));
    if (code != CUDA_SUCCESS)
        return code;
    *status = info.id ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE;
    if (info.ruined)
        *status = CU_STREAM_CAPTURE_STATUS_INVALIDATED;
    if (id && *status == CU_STREAM_CAPTURE_STATUS_ACTIVE)
        *id = info.id;
    return CUDA_SUCCESS;
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *status)
{
    return cuStreamGetCaptureInfo_v2(stream, status, nullptr, nullptr, nullptr, nullptr);
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
