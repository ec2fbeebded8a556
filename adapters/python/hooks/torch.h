/* PyTorch's pluggable allocator. Failures come back as NULL or a status; torch_throw.cpp turns them
 * into the exceptions that PyTorch needs. */
#ifndef TARN_PYTHON_TORCH_H
#define TARN_PYTHON_TORCH_H

#include <tarn/tarn.h>

TARN_API void *tarn_torch_try_alloc(size_t size, int device, void *native_stream);

/* `native_stream` is the one that the block was allocated on. A block that cannot be freed safely,
 * as after the driver has shut down, stays live: a destructor has nobody to tell. */
TARN_API void tarn_torch_free(void *ptr, size_t size, int device, void *native_stream);

/* Memory that is not Tarn's is left alone, as PyTorch's own allocator does. */
TARN_API tarn_status tarn_torch_try_record_stream(void *ptr, void *native_stream);

#endif
