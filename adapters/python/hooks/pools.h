/* The one pool on each GPU that PyTorch and CuPy share. Pools open on first use and are never
 * destroyed, so a free is safe however late in the process's exit it comes. */
#ifndef TARN_PYTHON_POOLS_H
#define TARN_PYTHON_POOLS_H

#include <tarn/tarn.h>

enum { MAX_DEVICES = 64 };

/* CU_STREAM_PER_THREAD: a different stream on each thread, so it cannot be attached. */
#define PER_THREAD_STREAM ((void *)2)

/* Sets the "key=value,..." of every device's spec. TARN_ERROR_BUSY for a change once a pool is
 * open. */
TARN_API tarn_status tarn_python_configure(const char *settings);

/* Opens the device's pool if need be. NULL on failure. */
TARN_API tarn_pool *tarn_python_pool(int device);

/* All zero for a device whose pool is not open. */
TARN_API tarn_status tarn_python_stats(int device, tarn_stats *stats);

/* NULL if the device's pool is not open. */
tarn_pool *pool_if_open(int device);

#endif
