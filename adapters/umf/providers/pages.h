/* What the providers of host pages share. */
#ifndef TARN_UMF_PROVIDERS_PAGES_H
#define TARN_UMF_PROVIDERS_PAGES_H

#include "providers/builtin.h"

#define READ_AND_WRITE (UMF_PROTECTION_READ | UMF_PROTECTION_WRITE)

/* Fills in all but the provider. */
umf_result_t pages_describe(struct builtin *builtin, const char *name, unsigned protection,
                            umf_memory_visibility_t visibility);
tarn_status pages_open(const char *settings, tarn_provider **provider);

/* For pages that are readable and writable so far. */
tarn_status pages_protect(void *base, size_t size, int protection);

/* builtin_alloc, with the provider's protection. */
tarn_status pages_alloc(struct builtin *builtin, size_t size, size_t alignment, void **ptr);

umf_result_t pages_purge(void *ptr, size_t size, int advice, int32_t native_code);

/* Tarn frees any run of its grants, so these only check where the seam is. */
umf_result_t pages_split(void *state, void *ptr, size_t size, size_t first_size);
umf_result_t pages_merge(void *state, void *low, void *high, size_t size);

#define PAGES_OPS \
    BUILTIN_OPS, .ext_allocation_split = pages_split, .ext_allocation_merge = pages_merge

#endif
