#include "pools/view.h"

#include "provider.h"

#define SOURCE (((struct bridge *)state)->source)

static umf_result_t view_alloc(void *state, size_t size, size_t alignment, void **ptr)
{
    if (size == 0)
        return umfMemoryProviderAlloc(SOURCE, size, alignment, ptr);
    if (alignment > 0 && !is_power_of_two(alignment))
        return UMF_RESULT_ERROR_INVALID_ALIGNMENT;
    *ptr = tarn_alloc_aligned(((struct bridge *)state)->pool, size, max_size(alignment, 1));
    return *ptr ? SUCCESS : bridge_result(tarn_last_status());
}

static umf_result_t view_free(void *state, void *ptr, size_t size)
{
    if (!ptr)
        return umfMemoryProviderFree(SOURCE, ptr, size);
    return bridge_result(tarn_free_from(((struct bridge *)state)->pool, ptr));
}

static umf_result_t view_native_error(void *state, const char **message, int32_t *code)
{
    return umfMemoryProviderGetLastNativeError(SOURCE, message, code);
}

static umf_result_t view_recommended_page_size(void *state, size_t size, size_t *page_size)
{
    return umfMemoryProviderGetRecommendedPageSize(SOURCE, size, page_size);
}

static umf_result_t view_min_page_size(void *state, const void *ptr, size_t *page_size)
{
    return umfMemoryProviderGetMinPageSize(SOURCE, ptr, page_size);
}

static umf_result_t view_cache_line_size(void *state, size_t *size)
{
    return umfMemoryProviderGetCacheLineSize(SOURCE, size);
}

static umf_result_t view_name(void *state, const char **name)
{
    return umfMemoryProviderGetName(SOURCE, name);
}

static umf_result_t view_purge_lazy(void *state, void *ptr, size_t size)
{
    return umfMemoryProviderPurgeLazy(SOURCE, ptr, size);
}

static umf_result_t view_purge_force(void *state, void *ptr, size_t size)
{
    return umfMemoryProviderPurgeForce(SOURCE, ptr, size);
}

static umf_result_t view_ipc_size(void *state, size_t *size)
{
    return umfMemoryProviderGetIPCHandleSize(SOURCE, size);
}

static umf_result_t view_ipc_get(void *state, const void *ptr, size_t size, void *data)
{
    return umfMemoryProviderGetIPCHandle(SOURCE, ptr, size, data);
}

static umf_result_t view_ipc_put(void *state, void *data)
{
    return umfMemoryProviderPutIPCHandle(SOURCE, data);
}

static umf_result_t view_ipc_open(void *state, void *data, void **ptr)
{
    return umfMemoryProviderOpenIPCHandle(SOURCE, data, ptr);
}

static umf_result_t view_ipc_close(void *state, void *ptr, size_t size)
{
    return umfMemoryProviderCloseIPCHandle(SOURCE, ptr, size);
}

static umf_result_t view_finalize(void *state)
{
    umf_result_t result = SUCCESS;

    /* The pool has to stay for the one that is built on it, but its UMF pool and provider go. */
    if (!bridge_close(state, &result)) {
        tarn_pool_set_tag(((struct bridge *)state)->pool, nullptr);
        SOURCE = nullptr;
    }
    return result;
}

static const umf_memory_provider_ops_t view_ops = {
    .version = PROVIDER_TABLE_VERSION,
    .finalize = view_finalize,
    .alloc = view_alloc,
    .free = view_free,
    .get_last_native_error = view_native_error,
    .get_recommended_page_size = view_recommended_page_size,
    .get_min_page_size = view_min_page_size,
    .get_cache_line_size = view_cache_line_size,
    .get_name = view_name,
    .ext_purge_lazy = view_purge_lazy,
    .ext_purge_force = view_purge_force,
    .ext_get_ipc_handle_size = view_ipc_size,
    .ext_get_ipc_handle = view_ipc_get,
    .ext_put_ipc_handle = view_ipc_put,
    .ext_open_ipc_handle = view_ipc_open,
    .ext_close_ipc_handle = view_ipc_close,
};

umf_result_t view_open(struct pool *pool)
{
    TRY(bridge_open(pool->provider, (struct bridge_options){.type = "exact", .name = "custom"},
                    &pool->bridge));
    pool_claim(pool, pool->bridge);

    umf_result_t result = NEW_OBJECT(&pool->view, (struct provider){view_ops, pool->bridge, pool});
    if (result != SUCCESS)
        view_finalize(pool->bridge);
    return result;
}

umf_result_t view_close(struct pool *pool)
{
    return umfMemoryProviderDestroy(pool->view);
}
