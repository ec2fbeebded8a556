/* What the files of the fake libamdhip64 share. */
#ifndef FAKE_HIP_FRONT_H
#define FAKE_HIP_FRONT_H

#include "model.h"

#pragma GCC visibility push(default)
#include "providers/hip/abi.h"
hipError_t hipStreamGetId(hipStream_t stream, unsigned long long *id); // NOLINT: newer headers too
#pragma GCC visibility pop

void start(void);
fake_context *current(void);

/* Gives the code for a result, and keeps the thread's last error. */
hipError_t finish(fake_result result);

/* Evaluates `result` under the model's lock, unless the call is refused. */
#define RUNTIME(call, result) \
    (start(), finish(fake_leave(fake_enter(FAKE_CALL_##call) ? (result) : fake_refusal())))

#endif
