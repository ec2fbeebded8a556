/* What the files of the fake libcuda.so.1 share. */
#ifndef FAKE_CUDA_FRONT_H
#define FAKE_CUDA_FRONT_H

#include "model.h"

#pragma GCC visibility push(default)
#include <cuda.h>

/* Older entry points, which newer headers rename or leave out and every driver still exports. */
#undef cuEventElapsedTime
#undef cuMemAdvise
#undef cuStreamGetCaptureInfo_v2
CUresult cuEventElapsedTime(float *milliseconds, CUevent start, CUevent end);
CUresult cuMemAdvise(CUdeviceptr base, size_t size, CUmem_advise advice, CUdevice device);
CUresult cuCtxCreate_v2(CUcontext *context, unsigned flags, CUdevice device);
CUresult cuStreamGetCaptureInfo_v2(CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id,
                                   CUgraph *graph, const CUgraphNode **nodes, size_t *node_count);
#pragma GCC visibility pop

CUresult code_of(fake_result result);
fake_context *current(void);
fake_stream *stream_of(CUstream stream);

/* Evaluates `result` under the model's lock, unless the call is refused. */
#define DRIVER(call, result) \
    code_of(fake_leave(fake_enter(FAKE_CALL_##call) ? (result) : fake_refusal()))

#endif
