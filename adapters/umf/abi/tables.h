/* UMF's operation tables. A user's table ends where its version does. */
#ifndef TARN_UMF_ABI_TABLES_H
#define TARN_UMF_ABI_TABLES_H

typedef umf_result_t ctl_function(void *state, umf_ctl_query_source_t source, const char *path,
                                  void *value, size_t size, umf_ctl_query_type_t type,
                                  va_list arguments);

typedef struct {
    uint32_t version;
    umf_result_t (*initialize)(const void *params, void **state);
    umf_result_t (*finalize)(void *state);
    umf_result_t (*alloc)(void *state, size_t size, size_t alignment, void **ptr);
    umf_result_t (*free)(void *state, void *ptr, size_t size);
    umf_result_t (*get_last_native_error)(void *state, const char **message, int32_t *code);
    umf_result_t (*get_recommended_page_size)(void *state, size_t size, size_t *page_size);
    umf_result_t (*get_min_page_size)(void *state, const void *ptr, size_t *page_size);
    umf_result_t (*get_name)(void *state, const char **name);
    umf_result_t (*ext_purge_lazy)(void *state, void *ptr, size_t size);
    umf_result_t (*ext_purge_force)(void *state, void *ptr, size_t size);
    umf_result_t (*ext_allocation_merge)(void *state, void *low, void *high, size_t size);
    umf_result_t (*ext_allocation_split)(void *state, void *ptr, size_t size, size_t first_size);
    umf_result_t (*ext_get_ipc_handle_size)(void *state, size_t *size);
    umf_result_t (*ext_get_ipc_handle)(void *state, const void *ptr, size_t size, void *data);
    umf_result_t (*ext_put_ipc_handle)(void *state, void *data);
    umf_result_t (*ext_open_ipc_handle)(void *state, void *data, void **ptr);
    umf_result_t (*ext_close_ipc_handle)(void *state, void *ptr, size_t size);
    ctl_function *ext_ctl;

    /* 1.1 */
    umf_result_t (*ext_get_allocation_properties)(void *state, const void *ptr,
                                                  umf_memory_property_id_t id, void *value);
    umf_result_t (*ext_get_allocation_properties_size)(void *state, umf_memory_property_id_t id,
                                                       size_t *size);

    /* 1.2 */
    umf_result_t (*get_cache_line_size)(void *state, size_t *size);
} umf_memory_provider_ops_t;

typedef struct {
    uint32_t version;
    umf_result_t (*initialize)(umf_memory_provider_handle_t provider, const void *params,
                               void **state);
    umf_result_t (*finalize)(void *state);
    void *(*malloc)(void *state, size_t size);
    void *(*calloc)(void *state, size_t count, size_t size);
    void *(*realloc)(void *state, void *ptr, size_t size);
    void *(*aligned_malloc)(void *state, size_t size, size_t alignment);
    umf_result_t (*malloc_usable_size)(void *state, const void *ptr, size_t *size);
    umf_result_t (*free)(void *state, void *ptr);
    umf_result_t (*get_last_allocation_error)(void *state);
    umf_result_t (*get_name)(void *state, const char **name);
    ctl_function *ext_ctl;

    /* 1.1 */
    umf_result_t (*ext_trim_memory)(void *state, size_t keep_bytes);
} umf_memory_pool_ops_t;

#endif
