/* The tests' vendor table for CUDA. The primary context stays retained, as a runtime would keep it.
 */
#include "cuda_driver.h"

#include <dlfcn.h>

#define QUOTED(name) #name

cuda_driver cuda;
static CUstream copy_stream;

static void *load(int ordinal)
{
    void *library = dlopen("libcuda.so.1", RTLD_NOW);
    if (!library || cuda.primary)
        return library;

    /* The header's macros have turned each name into its versioned symbol by now. */
#define X(name) *(void **)&cuda.name = dlsym(library, QUOTED(name));
    CUDA_FUNCTIONS(X)
#undef X
    *(void **)&cuda.create_context = dlsym(library, "cuCtxCreate_v2");
    if (cuda.cuInit(0) != CUDA_SUCCESS ||
        cuda.cuDevicePrimaryCtxRetain(&cuda.primary, ordinal) != CUDA_SUCCESS)
        return nullptr;
    IN_CONTEXT(cuStreamCreate(&copy_stream, CU_STREAM_NON_BLOCKING));
    return library;
}

static void *stream_create(void)
{
    CUstream stream = nullptr;
    IN_CONTEXT(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    return stream;
}

static void stream_destroy(void *stream)
{
    IN_CONTEXT(cuStreamDestroy(stream));
}

static void stream_synchronize(void *stream)
{
    IN_CONTEXT(cuStreamSynchronize(stream));
}

static void fill_async(void *base, int byte, size_t size, void *stream)
{
    IN_CONTEXT(cuMemsetD8Async((uintptr_t)base, (unsigned char)byte, size, stream));
}

static void copy(void *to, const void *from, size_t size)
{
    IN_CONTEXT(cuMemcpyAsync((uintptr_t)to, (uintptr_t)from, size, copy_stream));
    stream_synchronize(copy_stream);
}

static void *allocate(tarn_memory_kind kind, size_t size)
{
    CUdeviceptr address = 0;
    void *pinned = nullptr;
    if (kind == TARN_KIND_PINNED)
        IN_CONTEXT(cuMemHostAlloc(&pinned, size, 0));
    else if (kind == TARN_KIND_SHARED)
        IN_CONTEXT(cuMemAllocManaged(&address, size, CU_MEM_ATTACH_GLOBAL));
    else
        IN_CONTEXT(cuMemAlloc(&address, size));
    return pinned ? pinned : (void *)address;
}

static void release(tarn_memory_kind kind, void *base)
{
    if (kind == TARN_KIND_PINNED)
        IN_CONTEXT(cuMemFreeHost(base));
    else
        IN_CONTEXT(cuMemFree((uintptr_t)base));
}

static void switch_peer(const tarn_device *owner, bool is_on)
{
    if (is_on)
        IN_CONTEXT(cuCtxEnablePeerAccess(gpu_info_of(owner).native_context, 0));
    else
        IN_CONTEXT(cuCtxDisablePeerAccess(gpu_info_of(owner).native_context));
}

CUgraph cuda_capture_end(CUstream stream)
{
    CUgraph graph = nullptr;
    IN_CONTEXT(cuStreamEndCapture(stream, &graph));
    return graph;
}

static void capture_end(void *stream)
{
    CUgraph graph = cuda_capture_end(stream);
    if (graph)
        CHECK_CUDA(cuGraphDestroy(graph));
}

static bool is_capturing(void *stream)
{
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    IN_CONTEXT(cuStreamIsCapturing(stream, &status));
    return status != CU_STREAM_CAPTURE_STATUS_NONE;
}

static void capture_begin(void *stream)
{
    IN_CONTEXT(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    gpu_defer_capture_end(stream);
}

const gpu_vendor cuda_vendor = {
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
