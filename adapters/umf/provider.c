/* The calls on a provider, which go to its table. */
#include "provider.h"

#include "query.h"

constexpr int USUAL_CACHE_LINE = 64;

static thread_local struct provider *last_failed;

static umf_result_t noted(struct provider *provider, umf_result_t result)
{
    if (result != SUCCESS && !provider->tracks_for)
        last_failed = provider;
    return result;
}

#define CALL(operation, ...)                                                    \
    noted(provider, provider->ops.operation                                     \
                        ? provider->ops.operation(provider->state, __VA_ARGS__) \
                        : UNSUPPORTED)

static umf_result_t read_table(const umf_memory_provider_ops_t *given,
                               umf_memory_provider_ops_t *ops)
{
    static const size_t table_bytes[] = {
        offsetof(umf_memory_provider_ops_t, ext_get_allocation_properties),
        offsetof(umf_memory_provider_ops_t, get_cache_line_size), sizeof *ops};
    uint32_t minor = given->version & 0xffff;

    if (given->version > PROVIDER_TABLE_VERSION || minor >= COUNT_OF(table_bytes))
        return UNSUPPORTED;
    memcpy(ops, given, table_bytes[minor]);

    int ipc_ops = !!ops->ext_get_ipc_handle_size + !!ops->ext_get_ipc_handle +
                  !!ops->ext_put_ipc_handle + !!ops->ext_open_ipc_handle +
                  !!ops->ext_close_ipc_handle;
    NEED(ops->initialize && ops->finalize && ops->alloc && ops->free && ops->get_name);
    NEED(ops->get_last_native_error && ops->get_recommended_page_size && ops->get_min_page_size);
    NEED(ops->get_cache_line_size || minor < 2);
    NEED(!ops->ext_allocation_split == !ops->ext_allocation_merge);
    NEED(!ops->ext_get_allocation_properties == !ops->ext_get_allocation_properties_size);
    NEED(ipc_ops == 0 || ipc_ops == 5);
    return SUCCESS;
}

umf_result_t umfMemoryProviderCreate(const umf_memory_provider_ops_t *ops, const void *params,
                                     umf_memory_provider_handle_t *provider)
{
    struct provider made = {};
    const char *name = nullptr;

    NEED(ops && provider);
    umfInit();
    TRY(read_table(ops, &made.ops));
    TRY(made.ops.initialize(params, &made.state));

    umf_result_t result = made.ops.get_name(made.state, &name);
    if (result == SUCCESS)
        result =
            defaults_apply(FOR_PROVIDERS, name, made.ops.version, made.ops.ext_ctl, made.state);
    if (result == SUCCESS)
        result = NEW_OBJECT(provider, made);
    if (result != SUCCESS)
        made.ops.finalize(made.state);
    return result;
}

umf_result_t umfMemoryProviderDestroy(umf_memory_provider_handle_t provider)
{
    if (!provider)
        return SUCCESS;

    umf_result_t result = provider->ops.finalize(provider->state);
    if (last_failed == provider)
        last_failed = nullptr;
    free(provider);
    return result;
}

umf_result_t umfGetLastFailedMemoryProvider(umf_memory_provider_handle_t *provider)
{
    NEED(provider);
    *provider = last_failed;
    return SUCCESS;
}

umf_result_t umfMemoryProviderAlloc(umf_memory_provider_handle_t provider, size_t size,
                                    size_t alignment, void **ptr)
{
    NEED(provider && ptr);
    return CALL(alloc, size, alignment, ptr);
}

umf_result_t umfMemoryProviderFree(umf_memory_provider_handle_t provider, void *ptr, size_t size)
{
    NEED(provider);
    return CALL(free, ptr, size);
}

umf_result_t umfMemoryProviderGetLastNativeError(umf_memory_provider_handle_t provider,
                                                 const char **message, int32_t *code)
{
    NEED(provider && message && code);
    return provider->ops.get_last_native_error(provider->state, message, code);
}

umf_result_t umfMemoryProviderGetRecommendedPageSize(umf_memory_provider_handle_t provider,
                                                     size_t size, size_t *page_size)
{
    NEED(provider && page_size);
    return CALL(get_recommended_page_size, size, page_size);
}

umf_result_t umfMemoryProviderGetMinPageSize(umf_memory_provider_handle_t provider, const void *ptr,
                                             size_t *page_size)
{
    NEED(provider && page_size);
    return CALL(get_min_page_size, ptr, page_size);
}

umf_result_t umfMemoryProviderGetCacheLineSize(umf_memory_provider_handle_t provider, size_t *size)
{
    NEED(provider && size);
    if (provider->ops.get_cache_line_size)
        return CALL(get_cache_line_size, size);
    *size = USUAL_CACHE_LINE;
    return SUCCESS;
}

umf_result_t umfMemoryProviderGetName(umf_memory_provider_handle_t provider, const char **name)
{
    NEED(provider && name);
    return CALL(get_name, name);
}

umf_result_t umfMemoryProviderPurgeLazy(umf_memory_provider_handle_t provider, void *ptr,
                                        size_t size)
{
    NEED(provider && ptr);
    return CALL(ext_purge_lazy, ptr, size);
}

umf_result_t umfMemoryProviderPurgeForce(umf_memory_provider_handle_t provider, void *ptr,
                                         size_t size)
{
    NEED(provider && ptr);
    return CALL(ext_purge_force, ptr, size);
}

umf_result_t umfMemoryProviderAllocationSplit(umf_memory_provider_handle_t provider, void *ptr,
                                              size_t size, size_t first_size)
{
    NEED(provider && ptr && first_size > 0 && first_size < size);
    return CALL(ext_allocation_split, ptr, size, first_size);
}

umf_result_t umfMemoryProviderAllocationMerge(umf_memory_provider_handle_t provider, void *low,
                                              void *high, size_t size)
{
    NEED(provider && low && (uintptr_t)low < (uintptr_t)high);
    NEED((uintptr_t)high - (uintptr_t)low < size);
    return CALL(ext_allocation_merge, low, high, size);
}

umf_result_t umfMemoryProviderGetIPCHandleSize(umf_memory_provider_handle_t provider, size_t *size)
{
    NEED(provider && size);
    return CALL(ext_get_ipc_handle_size, size);
}

umf_result_t umfMemoryProviderGetIPCHandle(umf_memory_provider_handle_t provider, const void *ptr,
                                           size_t size, void *data)
{
    NEED(provider && ptr && size > 0 && data);
    return CALL(ext_get_ipc_handle, ptr, size, data);
}

umf_result_t umfMemoryProviderPutIPCHandle(umf_memory_provider_handle_t provider, void *data)
{
    NEED(provider && data);
    return CALL(ext_put_ipc_handle, data);
}

umf_result_t umfMemoryProviderOpenIPCHandle(umf_memory_provider_handle_t provider, void *data,
                                            void **ptr)
{
    NEED(provider && data && ptr);
    return CALL(ext_open_ipc_handle, data, ptr);
}

umf_result_t umfMemoryProviderCloseIPCHandle(umf_memory_provider_handle_t provider, void *ptr,
                                             size_t size)
{
    NEED(provider && ptr && size > 0);
    return CALL(ext_close_ipc_handle, ptr, size);
}
