/* The IPC operations of the built-in providers, for whole grants. */
#ifndef TARN_UMF_PROVIDERS_SHARING_H
#define TARN_UMF_PROVIDERS_SHARING_H

#include "providers/builtin.h"

umf_result_t sharing_size(void *state, size_t *size);
umf_result_t sharing_get(void *state, const void *ptr, size_t size, void *data);
umf_result_t sharing_put(void *state, void *data);
umf_result_t sharing_open(void *state, void *data, void **ptr);
umf_result_t sharing_close(void *state, void *ptr, size_t size);

#define SHARING_OPS                                                             \
    .ext_get_ipc_handle_size = sharing_size, .ext_get_ipc_handle = sharing_get, \
    .ext_put_ipc_handle = sharing_put, .ext_open_ipc_handle = sharing_open,     \
    .ext_close_ipc_handle = sharing_close

#endif
