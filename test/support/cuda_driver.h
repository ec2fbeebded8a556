/* The CUDA driver as the tests load it, for those that need more than gpu.h offers. */
#ifndef TEST_CUDA_DRIVER_H
#define TEST_CUDA_DRIVER_H

#include "gpu.h"

#include <cuda.h>

/* The fake lacks those from cuModuleLoadData on. */
// clang-format off
#define CUDA_FUNCTIONS(X)                                                                       \
    X(cuInit) X(cuDevicePrimaryCtxRetain) X(cuCtxPushCurrent) X(cuCtxPopCurrent)                \
    X(cuCtxGetCurrent) X(cuCtxDestroy) X(cuMemAlloc) X(cuMemFree) X(cuMemsetD8Async)            \
    X(cuMemcpyAsync) X(cuStreamCreate) X(cuStreamDestroy) X(cuStreamSynchronize)                \
    X(cuStreamWaitEvent) X(cuStreamBeginCapture) X(cuStreamEndCapture) X(cuStreamIsCapturing)   \
    X(cuEventCreate) X(cuEventDestroy) X(cuEventRecord) X(cuEventQuery)                         \
    X(cuMemAllocManaged) X(cuMemHostAlloc) X(cuMemFreeHost)                                     \
    X(cuCtxEnablePeerAccess) X(cuCtxDisablePeerAccess)                                          \
    X(cuThreadExchangeStreamCaptureMode)                                                        \
    X(cuModuleLoadData) X(cuModuleUnload) X(cuModuleGetFunction) X(cuLaunchKernel)              \
    X(cuGraphInstantiateWithFlags) X(cuGraphLaunch) X(cuGraphExecDestroy) X(cuGraphDestroy)
// clang-format on

typedef struct cuda_driver {
#define X(name) typeof(name) *(name);
    CUDA_FUNCTIONS(X)
#undef X
    /* The form that every driver since 3.2 exports; each major header changes cuCtxCreate. */
    CUresult (*create_context)(CUcontext *context, unsigned flags, CUdevice device);
    CUcontext primary;
} cuda_driver;

/* Valid after gpu_require. */
extern cuda_driver cuda;

/* Checks that the capture survived. The fake gives no graph. */
CUgraph cuda_capture_end(CUstream stream);

#define CHECK_CUDA(call) CHECK_EQ(cuda.call, CUDA_SUCCESS)

/* Makes the call with the primary context current. */
#define IN_CONTEXT(call)                                    \
    do {                                                    \
        CHECK_CUDA(cuCtxPushCurrent(cuda.primary));         \
        CHECK_CUDA(call);                                   \
        CHECK_CUDA(cuCtxPopCurrent(&(CUcontext){nullptr})); \
    } while (0)

#endif
