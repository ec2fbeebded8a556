/* What src/entry.c falls back on. */
#ifndef TARN_API_ALLOC_H
#define TARN_API_ALLOC_H

#include <tarn/types.h>

/* tarn_calloc for any pool: every byte is written, through the provider. */
void *alloc_and_zero(tarn_pool *pool, size_t size);

/* tarn_alloc_aligned, without a look at the cache first. */
void *alloc_aligned(tarn_pool *pool, size_t size, size_t alignment);

#endif
