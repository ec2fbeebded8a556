/* The HIP runtime as the tests load it, for those that need more than gpu.h offers. */
#ifndef TEST_HIP_DRIVER_H
#define TEST_HIP_DRIVER_H

#include "gpu.h"
#include "providers/hip/abi.h"

/* The fake lacks hipGraphDestroy. */
// clang-format off
#define HIP_FUNCTIONS(X)                                                                          \
    X(hipRuntimeGetVersion) X(hipGetLastError) X(hipGetDeviceCount) X(hipGetDevice)               \
    X(hipSetDevice) X(hipDeviceGetUuid) X(hipDeviceGetPCIBusId) X(hipMemsetAsync)                 \
    X(hipMemcpyAsync) X(hipStreamCreateWithFlags) X(hipStreamDestroy) X(hipStreamSynchronize)     \
    X(hipStreamBeginCapture) X(hipStreamEndCapture) X(hipStreamIsCapturing)                       \
    X(hipMalloc) X(hipMallocManaged) X(hipHostMalloc) X(hipFree) X(hipHostFree)                   \
    X(hipDeviceEnablePeerAccess) X(hipDeviceDisablePeerAccess)                                    \
    X(hipThreadExchangeStreamCaptureMode) X(hipGraphDestroy)
// clang-format on

typedef struct hip_runtime {
#define X(name) typeof(name) *(name);
    HIP_FUNCTIONS(X)
#undef X
    int major;
    int ordinal; /* of the tests' GPU */
} hip_runtime;

/* Valid after gpu_require or hip_library. */
extern hip_runtime hip;

/* Loads the newest runtime, or the major version that TARN_TEST_ROCM names. Tarn then uses the
 * same. NULL if there is none. */
void *hip_library(void);

#define CHECK_HIP(call) CHECK_EQ(hip.call, hipSuccess)

#endif
