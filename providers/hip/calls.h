/* Calls into the HIP runtime, which leave the application's last error alone. */
#ifndef TARN_HIP_CALLS_H
#define TARN_HIP_CALLS_H

#include "device/device.h"
#include "providers/gpu/calls.h"
#include "providers/gpu/cuda_like.h"
#include "providers/hip/abi.h"

/* clang-format off */
#define FUNCTIONS(X)                                                                               \
    X(hipRuntimeGetVersion) X(hipGetErrorName) X(hipGetErrorString)                                \
    X(hipGetLastError) X(hipPeekAtLastError)                                                       \
    X(hipGetDeviceCount) X(hipGetDevice) X(hipSetDevice) X(hipDeviceGetAttribute)                  \
    X(hipDeviceGetName) X(hipDeviceTotalMem) X(hipDeviceGetUuid) X(hipDeviceGetPCIBusId)           \
    X(hipThreadExchangeStreamCaptureMode)                                                          \
    X(hipMemGetInfo) X(hipMalloc) X(hipFree) X(hipMallocManaged) X(hipMemAdvise)                   \
    X(hipHostMalloc) X(hipHostFree)                                                                \
    X(hipMemGetAllocationGranularity) X(hipMemAddressReserve) X(hipMemAddressFree)                 \
    X(hipMemCreate) X(hipMemRelease) X(hipMemMap) X(hipMemUnmap) X(hipMemSetAccess)                \
    X(hipMemsetAsync) X(hipMemcpyAsync)                                                            \
    X(hipStreamCreateWithFlags) X(hipStreamDestroy) X(hipStreamSynchronize) X(hipStreamWaitEvent)  \
    X(hipStreamIsCapturing) X(hipStreamGetCaptureInfo)                                             \
    X(hipEventCreateWithFlags) X(hipEventDestroy) X(hipEventRecord) X(hipEventQuery)               \
    X(hipEventSynchronize) X(hipEventElapsedTime)                                                  \
    X(hipPointerGetAttributes) X(hipMemGetAddressRange)                                            \
    X(hipDeviceCanAccessPeer) X(hipDeviceGetP2PAttribute)                                          \
    X(hipDeviceEnablePeerAccess) X(hipDeviceDisablePeerAccess)                                     \
    X(hipIpcGetMemHandle) X(hipIpcOpenMemHandle) X(hipIpcCloseMemHandle)                           \
    X(hipMemExportToShareableHandle) X(hipMemImportFromShareableHandle)
/* clang-format on */

[[gnu::visibility("hidden")]] extern struct hip_calls {
    FUNCTIONS(DECLARE)
    hipError_t (*hipStreamGetId)(hipStream_t stream, unsigned long long *id); /* late ROCm 7 */
    atomic_int version;        /* set before any device is opened, always to the same value */
    atomic_bool has_no_device; /* as last counted */
} hip_calls;

extern struct driver_library hip_runtime_library;

tarn_status hip_read_version(void);

/* Sets no error of Tarn's. */
hipError_t hip_count_devices(int *count);

static inline int rocm(void)
{
    return LOAD(hip_calls.version, relaxed) / ROCM_MAJOR_UNIT;
}

/* ROCm 7 keeps a thread's latest failure until it is read. Before that, every call overwrites it,
 * so there is nothing to save. */
static inline bool application_has_error(void)
{
    return rocm() >= 7 && hip_calls.hipPeekAtLastError() != hipSuccess;
}

/* Makes a call whose failure the application will not find in hipGetLastError. If it had one of its
 * own there, ours has replaced it, and stays: that is better than reading success. */
#define QUIETLY(function, ...)                                    \
    __extension__({                                               \
        bool had_error = application_has_error();                 \
        hipError_t call_result = hip_calls.function(__VA_ARGS__); \
        if (call_result != hipSuccess && !had_error)              \
            (void)hip_calls.hipGetLastError();                    \
        call_result;                                              \
    })

static inline tarn_status check(const char *function, hipError_t result)
{
    if (LIKELY(result == hipSuccess))
        return TARN_OK;
    return fail_result(function, (int)result, hip_calls.hipGetErrorName(result),
                       hip_calls.hipGetErrorString(result));
}

#define CALL(function, ...) check(#function, QUIETLY(function, __VA_ARGS__))

static inline hipMemLocation location_of(const tarn_device *device)
{
    return (hipMemLocation){.type = hipMemLocationTypeDevice, .id = device->info.ordinal};
}

#endif
