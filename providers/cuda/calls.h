/* Calls into NVIDIA's driver. */
#ifndef TARN_CUDA_CALLS_H
#define TARN_CUDA_CALLS_H

#include "device/device.h"
#include "providers/gpu/calls.h"
#include "providers/gpu/cuda_like.h"

#include <cuda.h>

/* cuda.h gives these two names to newer functions with other arguments. Drivers keep the old. */
typedef CUresult advise_function(CUdeviceptr base, size_t size, CUmem_advise advice,
                                 CUdevice device);
typedef CUresult capture_info_function(CUstream stream, CUstreamCaptureStatus *status,
                                       cuuint64_t *id, CUgraph *graph, const CUgraphNode **nodes,
                                       size_t *count);

/* Each is the exported name of the very ABI that is called: a plain name is often an obsolete one.
 */
/* clang-format off */
#define FUNCTIONS(X)                                                                               \
    X(cuInit) X(cuGetErrorName) X(cuGetErrorString)                                                \
    X(cuDeviceGetCount) X(cuDeviceGet) X(cuDeviceGetName) X(cuDeviceTotalMem_v2)                   \
    X(cuDeviceGetAttribute) X(cuDevicePrimaryCtxRetain) X(cuDevicePrimaryCtxRelease_v2)            \
    X(cuDeviceGetUuid_v2) X(cuDeviceGetPCIBusId)                                                   \
    X(cuCtxPushCurrent_v2) X(cuCtxPopCurrent_v2) X(cuCtxGetDevice)                                 \
    X(cuThreadExchangeStreamCaptureMode)                                                           \
    X(cuMemGetInfo_v2) X(cuMemAlloc_v2) X(cuMemFree_v2) X(cuMemAllocManaged)                       \
    X(cuMemHostAlloc) X(cuMemFreeHost) X(cuMemHostRegister_v2) X(cuMemHostUnregister)              \
    X(cuMemGetAllocationGranularity) X(cuMemAddressReserve) X(cuMemAddressFree)                    \
    X(cuMemCreate) X(cuMemRelease) X(cuMemMap) X(cuMemUnmap) X(cuMemSetAccess)                     \
    X(cuMemsetD8Async) X(cuMemcpyAsync)                                                            \
    X(cuStreamCreate) X(cuStreamDestroy_v2) X(cuStreamSynchronize) X(cuStreamWaitEvent)            \
    X(cuStreamGetId) X(cuStreamIsCapturing)                                                        \
    X(cuEventCreate) X(cuEventDestroy_v2) X(cuEventRecord) X(cuEventQuery) X(cuEventSynchronize) \
    X(cuEventElapsedTime) X(cuPointerGetAttributes)                                                \
    X(cuDeviceCanAccessPeer) X(cuDeviceGetP2PAttribute)                                            \
    X(cuCtxEnablePeerAccess) X(cuCtxDisablePeerAccess)                                             \
    X(cuIpcGetMemHandle) X(cuIpcOpenMemHandle_v2) X(cuIpcCloseMemHandle)                           \
    X(cuMemExportToShareableHandle) X(cuMemImportFromShareableHandle)
/* clang-format on */

[[gnu::visibility("hidden")]] extern struct cuda_calls {
    FUNCTIONS(DECLARE)
    advise_function *advise;
    capture_info_function *capture_info;
} cuda_calls;

extern struct driver_library cuda_library;

COLD tarn_status cuda_fail(const char *function, CUresult result);

[[gnu::always_inline]] static inline tarn_status check(const char *function, CUresult result)
{
    return LIKELY(result == CUDA_SUCCESS) ? TARN_OK : cuda_fail(function, result);
}

#define CALL(function, ...) check(#function, cuda_calls.function(__VA_ARGS__))

/* A CUdevice is the device's ordinal. */
static inline CUmemLocation location_of(const tarn_device *device)
{
    return (CUmemLocation){.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = device->info.ordinal};
}

#endif
