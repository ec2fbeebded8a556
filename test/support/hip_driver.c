/* The tests' vendor table for HIP. Streams are made on the tests' GPU, and memory on the current
 * one. */
#include "hip_driver.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

hip_runtime hip;
static hipStream_t copy_stream;

void *hip_library(void)
{
    const char *wanted = getenv("TARN_TEST_ROCM");
    void *library = nullptr;
    for (const char *major = wanted ? wanted : "765"; *major && !library; major++) {
        char soname[32];
        snprintf(soname, sizeof soname, "libamdhip64.so.%c", *major);
        library = dlopen(soname, RTLD_NOW);
    }
    if (!library || hip.major)
        return library;

#define X(name) *(void **)&hip.name = dlsym(library, #name);
    HIP_FUNCTIONS(X)
#undef X
    int version = 0;
    if (hip.hipRuntimeGetVersion(&version) == hipSuccess)
        hip.major = version / ROCM_MAJOR_UNIT;
    return library;
}

static void *stream_create(void)
{
    hipStream_t stream = nullptr;
    int previous = 0;
    CHECK_HIP(hipGetDevice(&previous));
    CHECK_HIP(hipSetDevice(hip.ordinal));
    CHECK_HIP(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking));
    CHECK_HIP(hipSetDevice(previous));
    return stream;
}

static void *load(int ordinal)
{
    void *library = hip_library();
    int count = 0;
    if (!library || hip.hipGetDeviceCount(&count) != hipSuccess || ordinal >= count)
        return nullptr;
    hip.ordinal = ordinal;
    if (!copy_stream)
        copy_stream = stream_create();
    return library;
}

static void stream_destroy(void *stream)
{
    CHECK_HIP(hipStreamDestroy(stream));
}

static void stream_synchronize(void *stream)
{
    CHECK_HIP(hipStreamSynchronize(stream));
}

static void fill_async(void *base, int byte, size_t size, void *stream)
{
    CHECK_HIP(hipMemsetAsync(base, byte, size, stream));
}

static void copy(void *to, const void *from, size_t size)
{
    CHECK_HIP(hipMemcpyAsync(to, from, size, hipMemcpyDefault, copy_stream));
    stream_synchronize(copy_stream);
}

static void *allocate(tarn_memory_kind kind, size_t size)
{
    void *base = nullptr;
    if (kind == TARN_KIND_PINNED)
        CHECK_HIP(hipHostMalloc(&base, size, 0));
    else if (kind == TARN_KIND_SHARED)
        CHECK_HIP(hipMallocManaged(&base, size, hipMemAttachGlobal));
    else
        CHECK_HIP(hipMalloc(&base, size));
    return base;
}

static void release(tarn_memory_kind kind, void *base)
{
    CHECK_EQ((kind == TARN_KIND_PINNED ? hip.hipHostFree : hip.hipFree)(base), hipSuccess);
}

static void switch_peer(const tarn_device *owner, bool is_on)
{
    int ordinal = gpu_info_of(owner).ordinal;
    CHECK_EQ(is_on ? hip.hipDeviceEnablePeerAccess(ordinal, 0)
                   : hip.hipDeviceDisablePeerAccess(ordinal),
             hipSuccess);
}

static void capture_end(void *stream)
{
    hipGraph_t graph = nullptr;
    CHECK_HIP(hipStreamEndCapture(stream, &graph));
    if (graph)
        CHECK_HIP(hipGraphDestroy(graph));
}

static bool is_capturing(void *stream)
{
    hipStreamCaptureStatus status = hipStreamCaptureStatusNone;
    CHECK_HIP(hipStreamIsCapturing(stream, &status));
    return status != hipStreamCaptureStatusNone;
}

static void capture_begin(void *stream)
{
    CHECK_HIP(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
    gpu_defer_capture_end(stream);
}

const gpu_vendor hip_vendor = {
    .load = load,
    .stream_create = stream_create,
    .stream_destroy = stream_destroy,
    .stream_synchronize = stream_synchronize,
    .fill_async = fill_async,
    .copy = copy,
    .alloc = allocate,
    .free = release,
    .switch_peer = switch_peer,
    .capture_begin = capture_begin,
    .is_capturing = is_capturing,
    .capture_end = capture_end,
};
