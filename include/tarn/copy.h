/* Copying and filling memory of any kind.
 *
 * A range must lie in one live block or wrapped range. If Tarn does not track it, the loaded
 * drivers are asked, as by tarn_query_driver, and their bounds apply. What no driver claims is
 * taken for ordinary host memory, whose bounds are unknown. A size of 0 does nothing. */
#ifndef TARN_COPY_H
#define TARN_COPY_H

#include <tarn/status.h>

/* Both have finished when they return, and wait for no stream of the caller's. Ranges must not
 * overlap. Between GPUs that cannot reach each other, the bytes pass through the host. */
TARN_API tarn_status tarn_copy(void *to, const void *from, size_t size);
TARN_API tarn_status tarn_fill(void *ptr, int byte, size_t size);

/* Both queue the work on `stream`, and the memory must stay until that is done.
 * TARN_ERROR_UNSUPPORTED if the stream's device cannot reach it; a copy may also use host memory.
 */
TARN_API tarn_status tarn_copy_async(void *to, const void *from, size_t size, tarn_stream *stream);
TARN_API tarn_status tarn_fill_async(void *ptr, int byte, size_t size, tarn_stream *stream);

#endif
