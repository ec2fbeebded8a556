/* CuPy's CFunctionAllocator. Its free hook is told no stream, and CuPy destroys a stream along with
 * its Python object. So each stream gets its own allocator, whose parameter is a lease, and every
 * block holds a reference to the Python object that owns the lease and the stream. */
#ifndef TARN_PYTHON_CUPY_H
#define TARN_PYTHON_CUPY_H

#include <tarn/tarn.h>

typedef struct cupy_lease cupy_lease;

/* `retain` and `release` are Py_IncRef and Py_DecRef: CuPy calls its hooks with the GIL held.
 * `attach` says that `owner` keeps the stream alive. NULL on failure. */
TARN_API cupy_lease *tarn_cupy_lease(int device, void *native_stream, bool attach, void *owner,
                                     void (*retain)(void *), void (*release)(void *));

/* Call before the stream is destroyed. After a failure it must never be. */
TARN_API tarn_status tarn_cupy_end_lease(cupy_lease *lease);

/* The id of the stream's capture in progress, or 0. */
TARN_API tarn_status tarn_cupy_capture_id(const cupy_lease *lease, uint64_t *capture_id);

TARN_API void *tarn_cupy_alloc(cupy_lease *lease, size_t size, int device);
TARN_API void tarn_cupy_free(cupy_lease *lease, void *ptr, int device);

#endif
