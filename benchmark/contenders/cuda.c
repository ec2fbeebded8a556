/* The CUDA session, and the driver's own calls as peers. These return their result through an
 * argument, so they need wrappers, which cost about a thousandth of the call. */
#include "contenders/contender.h"
#include "contenders/cuda_session.h"

#ifdef TARN_HAS_CUDA
#include <cuda.h>

/* cuda.h maps each name to its current version, as in cuMemAlloc_v2. */
#define QUOTE(name) #name
#define DRIVER(name) ((typeof(&(name)))find_function(driver, QUOTE(name)))
#define CALL(name, ...) check(#name, DRIVER(name)(__VA_ARGS__))

static void *driver;
static cuda_session session;
static CUmemoryPool default_pool;
static thread_local CUresult last_result;

static typeof(&cuMemAlloc) mem_alloc;
static typeof(&cuMemFree) mem_free;
static typeof(&cuMemAllocAsync) mem_alloc_async;
static typeof(&cuMemFreeAsync) mem_free_async;
static typeof(&cuPointerGetAttribute) get_attribute;

static const char *last_error(void)
{
    const char *name = nullptr;

    return DRIVER(cuGetErrorName)(last_result, &name) == CUDA_SUCCESS ? name : "unknown CUDA error";
}

static void check(const char *call, CUresult result)
{
    if (result == CUDA_SUCCESS)
        return;
    last_result = result;
    fail("%s: %s (%d)", call, last_error(), (int)result);
}

static void start(int ordinal, profile *self)
{
    driver = load_library((const char *[]){"libcuda.so.1", nullptr}, self);
    CALL(cuInit, 0);
    CALL(cuDeviceGet, &session.device, ordinal);

    CUcontext context = nullptr;
    CALL(cuDevicePrimaryCtxRetain, &context, session.device);
    session.context = context;
    cuda_enter_thread();

    CUstream stream = nullptr;
    CALL(cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING);
    session.stream = stream;
}

cuda_session cuda_start(int ordinal)
{
    start(ordinal, nullptr);
    return session;
}

void cuda_enter_thread(void)
{
    static thread_local bool entered;

    if (!session.context || entered)
        return;
    CALL(cuCtxPushCurrent, session.context);
    entered = true;
}

static void *plain_alloc(void *, size_t size)
{
    CUdeviceptr block = 0;

    last_result = mem_alloc(&block, size);
    return last_result == CUDA_SUCCESS ? (void *)block : nullptr;
}

static int plain_free(void *block)
{
    return (int)(last_result = mem_free((CUdeviceptr)block));
}

static int describe(const void *address, void *answer)
{
    return (int)get_attribute(answer, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, (CUdeviceptr)address);
}

static void load_plain(const char *, profile *self)
{
    start(self->memory.ordinal, self);
    mem_alloc = DRIVER(cuMemAlloc);
    mem_free = DRIVER(cuMemFree);
    if (self->traits & LOOKS_UP)
        get_attribute = DRIVER(cuPointerGetAttribute);
}

static allocator open_plain(const row *)
{
    return (allocator){.style = CALL_POOL,
                       .alloc = (entry_point)plain_alloc,
                       .free = (entry_point)plain_free,
                       .describe = describe,
                       .last_error = last_error};
}

static void *async_alloc(void *, size_t size, void *stream)
{
    CUdeviceptr block = 0;

    last_result = mem_alloc_async(&block, size, stream);
    return last_result == CUDA_SUCCESS ? (void *)block : nullptr;
}

static int async_free(void *block, void *stream)
{
    return (int)(last_result = mem_free_async((CUdeviceptr)block, stream));
}

static void async_usage(void *pool, tarn_bench_usage *usage)
{
    cuuint64_t peak = 0;

    CALL(cuMemPoolGetAttribute, pool, CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH, &peak);
    usage->peak_reserved_bytes = (int64_t)peak;
}

static void close_async(void *pool)
{
    CALL(cuStreamSynchronize, session.stream);
    CALL(cuMemPoolTrimTo, pool, 0);
    CALL(cuMemPoolSetAttribute, pool, CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH, &(cuuint64_t){});
}

static void load_async(const char *, profile *self)
{
    start(self->memory.ordinal, self);
    mem_alloc_async = DRIVER(cuMemAllocAsync);
    mem_free_async = DRIVER(cuMemFreeAsync);
    CALL(cuDeviceGetDefaultMemPool, &default_pool, session.device);
    CALL(cuMemPoolSetAttribute, default_pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD,
         &(cuuint64_t){UINT64_MAX});
}

static allocator open_async(const row *)
{
    return (allocator){.style = CALL_STREAM,
                       .alloc = (entry_point)async_alloc,
                       .free = (entry_point)async_free,
                       .pool = default_pool,
                       .stream = session.stream,
                       .usage = async_usage,
                       .close = close_async,
                       .last_error = last_error};
}

#define DRIVER_PEER(way) .load = load_##way, .open = open_##way

#else

cuda_session cuda_start(int ordinal)
{
    fail("cannot use cuda:%d: tarn-bench was built without cuda.h", ordinal);
}

void cuda_enter_thread(void)
{
}

static void load_nothing(const char *, profile *self)
{
    cuda_start(self->memory.ordinal);
}

#define DRIVER_PEER(way) .load = load_nothing

#endif

const contender cuda_alloc_peer = {
    .name = "cuMemAlloc", .traits = SERVES_CUDA_DEVICE | ALLOCATES, DRIVER_PEER(plain)};
const contender cuda_attribute_peer = {
    .name = "cuPointerGetAttribute", .traits = SERVES_CUDA_DEVICE | LOOKS_UP, DRIVER_PEER(plain)};
const contender cuda_async_peer = {.name = "cuMemAllocAsync",
                                   .traits = SERVES_CUDA_DEVICE | ALLOCATES | STREAM_ORDERED,
                                   DRIVER_PEER(async)};
