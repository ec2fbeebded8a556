/* A libamdhip64.so.7 that runs on an NVIDIA GPU, through HIP's own headers for that platform. It
 * tests Tarn's HIP provider against real memory, streams and captures, not against AMD's runtime.
 *
 * The headers' functions are static, so each is wrapped as shim_NAME, and the linker adds NAME. */
#include "hip_streams.h"

#include <cuda.h>
#include <cuda_runtime_api.h>
#include <pthread.h>

/* HIP 5's headers use these, which CUDA 13 has dropped or changed. The fields and the attribute
 * appear only in functions that are not forwarded. */
#define clockRate asyncEngineCount
#define memoryClockRate unifiedAddressing
#define computeMode streamPrioritiesSupported
#define cooperativeMultiDeviceLaunch globalL1CacheSupported
#define kernelExecTimeoutEnabled localL1CacheSupported
#define cudaDevAttrCooperativeMultiDeviceLaunch cudaDevAttrCooperativeLaunch
#undef cuCtxCreate
#define cuCtxCreate(...) CUDA_ERROR_NOT_SUPPORTED
#define cudaBindTexture(...) cudaErrorNotSupported
#define cudaBindTexture2D(...) cudaErrorNotSupported
#define cudaGetTextureAlignmentOffset(...) cudaErrorNotSupported
#define cudaLaunchCooperativeKernelMultiDevice(...) cudaErrorNotSupported
#define cudaMemPrefetchAsync(...) cudaErrorNotSupported
#define cudaMemAdvise(base, size, advice, device) \
    cudaMemAdvise(base, size, advice, (struct cudaMemLocation){cudaMemLocationTypeDevice, device})

#define __HIP_PLATFORM_NVIDIA__
#include <hip/hip_runtime_api.h>

/* Values that AMD's side of the header, or a later header, gives. */
enum {
    AMD_VERSION = 70100000,
    AMD_MEMORY_TYPE_HOST = 1,
    AMD_MEMORY_TYPE_DEVICE = 2,
    AMD_MEMORY_TYPE_MANAGED = 3,
    AMD_P2P_NATIVE_ATOMICS = 2,
    AMD_ADVISE_READ_MOSTLY = 1,
    AMD_ATTRIBUTE_VIRTUAL_MEMORY = 89,
    AMD_HOST_MALLOC_NUMA_USER = 0x20000000,
};

// NOLINTBEGIN(bugprone-macro-parentheses): parameter and argument lists.
#define EXPORT(type, name, parameters)                          \
    [[gnu::visibility("default")]] type shim_##name parameters; \
    type shim_##name parameters

#define FORWARD(name, parameters, ...)   \
    EXPORT(hipError_t, name, parameters) \
    {                                    \
        return name(__VA_ARGS__);        \
    }

/* For the calls that HIP 5's headers lack, or give only to nvcc. */
#define TO_RUNTIME(name, parameters, call)   \
    EXPORT(hipError_t, name, parameters)     \
    {                                        \
        return hipCUDAErrorTohipError(call); \
    }

#define TO_DRIVER(name, parameters, call)                                 \
    EXPORT(hipError_t, name, parameters)                                  \
    {                                                                     \
        hipError_t error = bind_context();                                \
        return error == hipSuccess ? hipCUResultTohipError(call) : error; \
    }
// NOLINTEND(bugprone-macro-parentheses)

static pthread_mutex_t streams_lock = PTHREAD_MUTEX_INITIALIZER;

static hipError_t bind_context(void)
{
    int device = 0;
    hipError_t error = hipGetDevice(&device);
    return error == hipSuccess ? hipSetDevice(device) : error;
}

// clang-format off
FORWARD(hipGetLastError, (void), )
FORWARD(hipPeekAtLastError, (void), )
FORWARD(hipGetDeviceCount, (int *count), count)
FORWARD(hipGetDevice, (int *device), device)
FORWARD(hipSetDevice, (int device), device)
FORWARD(hipDeviceGetName, (char *name, int length, int device), name, length, device)
FORWARD(hipDeviceTotalMem, (size_t *bytes, int device), bytes, device)
FORWARD(hipDeviceGetUuid, (hipUUID *uuid, int device), uuid, device)
FORWARD(hipDeviceGetPCIBusId, (char *text, int length, int device), text, length, device)
FORWARD(hipMemGetInfo, (size_t *free_bytes, size_t *total), free_bytes, total)
FORWARD(hipMalloc, (void **base, size_t size), base, size)
FORWARD(hipMallocManaged, (void **base, size_t size, unsigned flags), base, size, flags)
FORWARD(hipHostMalloc, (void **base, size_t size, unsigned flags),
        base, size, flags & ~AMD_HOST_MALLOC_NUMA_USER)
FORWARD(hipFree, (void *base), base)
FORWARD(hipHostFree, (void *base), base)
FORWARD(hipMemsetAsync, (void *base, int byte, size_t size, hipStream_t stream),
        base, byte, size, stream)
FORWARD(hipMemcpyAsync,
        (void *to, const void *from, size_t size, hipMemcpyKind kind, hipStream_t stream),
        to, from, size, kind, stream)
FORWARD(hipStreamSynchronize, (hipStream_t stream), stream)
FORWARD(hipStreamWaitEvent, (hipStream_t stream, hipEvent_t event, unsigned flags),
        stream, event, flags)
FORWARD(hipEventCreateWithFlags, (hipEvent_t *event, unsigned flags), event, flags)
FORWARD(hipEventDestroy, (hipEvent_t event), event)
FORWARD(hipEventRecord, (hipEvent_t event, hipStream_t stream), event, stream)
FORWARD(hipEventQuery, (hipEvent_t event), event)
FORWARD(hipEventSynchronize, (hipEvent_t event), event)
FORWARD(hipEventElapsedTime, (float *milliseconds, hipEvent_t start, hipEvent_t end),
        milliseconds, start, end)
FORWARD(hipDeviceCanAccessPeer, (int *can, int device, int owner), can, device, owner)
FORWARD(hipDeviceGetP2PAttribute, (int *value, int attribute, int device, int owner),
        value, attribute - AMD_P2P_NATIVE_ATOMICS + hipDevP2PAttrNativeAtomicSupported, device, owner)
FORWARD(hipDeviceEnablePeerAccess, (int owner, unsigned flags), owner, flags)
FORWARD(hipDeviceDisablePeerAccess, (int owner), owner)
FORWARD(hipIpcGetMemHandle, (hipIpcMemHandle_t *handle, void *base), handle, base)
FORWARD(hipIpcOpenMemHandle, (void **base, hipIpcMemHandle_t handle, unsigned flags),
        base, handle, flags)
FORWARD(hipIpcCloseMemHandle, (void *base), base)

TO_RUNTIME(hipThreadExchangeStreamCaptureMode, (hipStreamCaptureMode *mode),
           cudaThreadExchangeStreamCaptureMode(mode))
TO_RUNTIME(hipStreamBeginCapture, (hipStream_t stream, hipStreamCaptureMode mode),
           cudaStreamBeginCapture(stream, mode))
TO_RUNTIME(hipStreamEndCapture, (hipStream_t stream, hipGraph_t *graph),
           cudaStreamEndCapture(stream, graph))
TO_RUNTIME(hipStreamGetCaptureInfo,
           (hipStream_t stream, hipStreamCaptureStatus *status, unsigned long long *id),
           cudaStreamGetCaptureInfo(stream, status, id, nullptr, nullptr, nullptr, nullptr))
TO_RUNTIME(hipGraphDestroy, (hipGraph_t graph), cudaGraphDestroy(graph))

TO_DRIVER(hipMemGetAllocationGranularity,
          (size_t *granule, const CUmemAllocationProp *properties, int option),
          cuMemGetAllocationGranularity(granule, properties, option))
TO_DRIVER(hipMemAddressReserve,
          (CUdeviceptr *base, size_t size, size_t alignment, CUdeviceptr hint, uint64_t flags),
          cuMemAddressReserve(base, size, alignment, hint, flags))
TO_DRIVER(hipMemAddressFree, (CUdeviceptr base, size_t size), cuMemAddressFree(base, size))
TO_DRIVER(hipMemCreate,
          (CUmemGenericAllocationHandle *piece, size_t size, const CUmemAllocationProp *properties,
           uint64_t flags),
          cuMemCreate(piece, size, properties, flags))
TO_DRIVER(hipMemRelease, (CUmemGenericAllocationHandle piece), cuMemRelease(piece))
TO_DRIVER(hipMemMap,
          (CUdeviceptr base, size_t size, size_t offset, CUmemGenericAllocationHandle piece,
           uint64_t flags),
          cuMemMap(base, size, offset, piece, flags))
TO_DRIVER(hipMemUnmap, (CUdeviceptr base, size_t size), cuMemUnmap(base, size))
TO_DRIVER(hipMemSetAccess,
          (CUdeviceptr base, size_t size, const CUmemAccessDesc *access, size_t count),
          cuMemSetAccess(base, size, access, count))
TO_DRIVER(hipMemExportToShareableHandle,
          (void *descriptor, CUmemGenericAllocationHandle piece, int type, uint64_t flags),
          cuMemExportToShareableHandle(descriptor, piece, type, flags))
TO_DRIVER(hipMemImportFromShareableHandle,
          (CUmemGenericAllocationHandle *piece, void *descriptor, int type),
          cuMemImportFromShareableHandle(piece, descriptor, type))
TO_DRIVER(hipMemGetAddressRange, (CUdeviceptr *base, size_t *size, CUdeviceptr ptr),
          cuPointerGetAttributes(2, (CUpointer_attribute[]){CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
                                                            CU_POINTER_ATTRIBUTE_RANGE_SIZE},
                                 (void *[]){base, size}, ptr))
// clang-format on

EXPORT(const char *, hipGetErrorName, (hipError_t error))
{
    return hipGetErrorName(error);
}

EXPORT(const char *, hipGetErrorString, (hipError_t error))
{
    return hipGetErrorString(error);
}

/* CUDA keeps its last error as ROCm 7 does. */
EXPORT(hipError_t, hipRuntimeGetVersion, (int *version))
{
    *version = AMD_VERSION;
    return hipSuccess;
}

EXPORT(hipError_t, hipDeviceGetAttribute, (int *value, int attribute, int device))
{
    if (attribute != AMD_ATTRIBUTE_VIRTUAL_MEMORY)
        return hipDeviceGetAttribute(value, attribute, device);
    return hipCUResultTohipError(cuDeviceGetAttribute(
        value, CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED, device));
}

static_assert(AMD_MEMORY_TYPE_HOST == (int)cudaMemoryTypeHost &&
                  AMD_MEMORY_TYPE_DEVICE == (int)cudaMemoryTypeDevice &&
                  AMD_MEMORY_TYPE_MANAGED == (int)cudaMemoryTypeManaged,
              "memory types pass through unchanged");

/* The header's own version refuses managed memory, and has the numbers of ROCm 5. */
EXPORT(hipError_t, hipPointerGetAttributes, (hipPointerAttribute_t * attributes, const void *ptr))
{
    struct cudaPointerAttributes found = {};
    hipError_t error = hipCUDAErrorTohipError(cudaPointerGetAttributes(&found, ptr));
    *attributes = (hipPointerAttribute_t){.memoryType = (int)found.type,
                                          .device = found.device,
                                          .isManaged = found.type == cudaMemoryTypeManaged};
    return error;
}

EXPORT(hipError_t, hipMemAdvise, (const void *base, size_t size, int advice, int device))
{
    return hipMemAdvise(base, size, advice - AMD_ADVISE_READ_MOSTLY + hipMemAdviseSetReadMostly,
                        device);
}

EXPORT(hipError_t, hipStreamCreateWithFlags, (hipStream_t * stream, unsigned flags))
{
    pthread_mutex_lock(&streams_lock);
    hipError_t error = hipStreamCreateWithFlags(stream, flags);
    if (error == hipSuccess)
        note_stream_created(*stream);
    pthread_mutex_unlock(&streams_lock);
    return error;
}

EXPORT(hipError_t, hipStreamDestroy, (hipStream_t stream))
{
    pthread_mutex_lock(&streams_lock);
    note_stream_destroyed(stream);
    pthread_mutex_unlock(&streams_lock);
    return hipStreamDestroy(stream);
}

EXPORT(hipError_t, hipStreamIsCapturing, (hipStream_t stream, hipStreamCaptureStatus *status))
{
    pthread_mutex_lock(&streams_lock);
    hipError_t error = stream_exists(stream)
                           ? hipCUDAErrorTohipError(cudaStreamIsCapturing(stream, status))
                           : hipErrorContextIsDestroyed;
    pthread_mutex_unlock(&streams_lock);
    return error;
}
