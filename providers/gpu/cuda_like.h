/* What CUDA and HIP have in common: HIP copies CUDA's result codes, capture states and streams. */
#ifndef TARN_PROVIDERS_CUDA_LIKE_H
#define TARN_PROVIDERS_CUDA_LIKE_H

#include "base/error.h"
#include "device/driver.h"

enum {
    RESULT_OUT_OF_MEMORY = 2,
    RESULT_SHUT_DOWN = 4,
    RESULT_NOT_READY = 600,
    RESULT_NOT_SUPPORTED = 801,
    RESULT_CAPTURE_IMPLICIT = 906,
};

enum { CAPTURE_INVALIDATED = 2 };

/* `name` and `text` are the driver's own for `result`, or NULL. */
static inline tarn_status fail_result(const char *function, int result, const char *name,
                                      const char *text)
{
    tarn_status status = TARN_ERROR_PROVIDER;

    self.driver_code = result;
    if (result == RESULT_OUT_OF_MEMORY)
        status = TARN_ERROR_OUT_OF_MEMORY;
    else if (result == RESULT_NOT_SUPPORTED)
        status = TARN_ERROR_UNSUPPORTED;
    else if (result == RESULT_SHUT_DOWN)
        status = TARN_ERROR_NO_DRIVER;
    else if (result == RESULT_CAPTURE_IMPLICIT || result == RESULT_NOT_READY)
        status = TARN_ERROR_BUSY;
    return tarn_fail(status, "%s failed: %s (%d): %s", function, name ? name : "error", result,
                     text ? text : "no description");
}

static inline tarn_status fail_per_thread_stream(void)
{
    return tarn_fail(TARN_ERROR_UNSUPPORTED,
                     "the per-thread default stream cannot be attached, since other threads "
                     "cannot name it: use tarn_free_after_native");
}

/* The drivers give an id only while a capture is sound. */
static inline uint64_t capture_id_of(int capture_status, uint64_t driver_id)
{
    return capture_status == CAPTURE_INVALIDATED ? RUINED_CAPTURE : driver_id;
}

static inline uint64_t nanoseconds_of(float milliseconds)
{
    return milliseconds > 0 ? (uint64_t)((double)milliseconds * 1e6 + 0.5) : 0;
}

#endif
