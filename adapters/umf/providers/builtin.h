/* What UMF's built-in providers share: each is one of Tarn's, called through its table. */
#ifndef TARN_UMF_PROVIDERS_BUILTIN_H
#define TARN_UMF_PROVIDERS_BUILTIN_H

#include "query.h"

#include <pthread.h>

/* The first member of each provider's state. */
struct builtin {
    char name[NAME_BYTES];
    tarn_provider *provider;
    const tarn_provider_ops *ops;
    void *state;
    tarn_provider_info info;
    size_t page_size;
    int protection;                              /* as for mprotect; only for the host */
    bool is_shared;                              /* it has IPC */
    umf_result_t (*explain)(tarn_status status); /* a failure of the table's IPC operations */
    void *extra;                                 /* freed with the provider */

    atomic_size_t allocated_bytes;
    atomic_size_t peak_bytes;
    pthread_mutex_t lock; /* guards the list, and what a provider adds */
    struct list imports;
};

/* Makes a state of `size` bytes that starts with a copy of `initial`, whose provider and extra it
 * takes over even on failure. */
umf_result_t builtin_create(const struct builtin *initial, size_t size, void **state);

/* Creates a provider of the device with these settings, and gives up the device's handle. */
tarn_status builtin_open(tarn_device *device, tarn_memory_kind kind, const char *settings,
                         tarn_provider **provider);

/* Keeps the provider's own code for get_last_native_error, whose text is Tarn's last error. */
umf_result_t builtin_fail(int32_t native_code);

/* These keep the statistics. NULL is fine to free. */
tarn_status builtin_alloc(struct builtin *builtin, size_t size, size_t alignment, void **ptr);
tarn_status builtin_free(struct builtin *builtin, void *ptr, size_t size);

umf_result_t builtin_name(const struct builtin *builtin, const char *usual, const char **name);

umf_result_t builtin_finalize(void *state);
umf_result_t builtin_native_error(void *state, const char **message, int32_t *code);
umf_result_t builtin_recommended_page_size(void *state, size_t size, size_t *page_size);
umf_result_t builtin_min_page_size(void *state, const void *ptr, size_t *page_size);
umf_result_t builtin_cache_line_size(void *state, size_t *size);
ctl_function builtin_ctl;

#define BUILTIN_OPS                                                                             \
    .version = PROVIDER_TABLE_VERSION, .finalize = builtin_finalize,                            \
    .get_last_native_error = builtin_native_error,                                              \
    .get_recommended_page_size = builtin_recommended_page_size,                                 \
    .get_min_page_size = builtin_min_page_size, .get_cache_line_size = builtin_cache_line_size, \
    .ext_ctl = builtin_ctl

/* A mapping of another process's grant. */
struct import {
    struct link in_provider;
    void *base;
    uint64_t handle;
};

#endif
