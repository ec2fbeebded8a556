/* Sharing a pool's blocks. The handles and the cache of mappings are Tarn's, and a pool is its own
 * IPC handler. */
#include "pool.h"

static size_t most_mappings; /* 0 for no limit */

[[gnu::constructor]] static void read_most_mappings(void)
{
    const char *text = secure_getenv("UMF_MAX_OPENED_IPC_HANDLES");

    most_mappings = text ? strtoul(text, nullptr, 10) : 0;
}

umf_result_t umfPoolGetIPCHandleSize(umf_memory_pool_handle_t pool, size_t *size)
{
    NEED(pool && size);
    TRY(umfMemoryProviderGetIPCHandleSize(pool->provider, size));
    *size = sizeof(tarn_ipc_handle);
    return SUCCESS;
}

umf_result_t umfPoolGetIPCHandler(umf_memory_pool_handle_t pool, umf_ipc_handler_handle_t *handler)
{
    NEED(pool && handler);
    *handler = pool;
    return SUCCESS;
}

umf_result_t umfGetIPCHandle(const void *ptr, umf_ipc_handle_t *handle, size_t *size)
{
    tarn_ipc_handle made;

    NEED(handle);
    TRY(umfPoolGetIPCHandleSize(pool_with_tag(tarn_tag_of(ptr)), size));
    TRY(bridge_result(tarn_ipc_export(ptr, &made)));
    return NEW_OBJECT(handle, made);
}

umf_result_t umfPutIPCHandle(umf_ipc_handle_t handle)
{
    free(handle);
    return SUCCESS;
}

umf_result_t umfOpenIPCHandle(umf_ipc_handler_handle_t handler, umf_ipc_handle_t handle, void **ptr)
{
    struct pool *pool = handler;
    size_t size = 0;

    NEED(handle && ptr);
    TRY(umfPoolGetIPCHandleSize(pool, &size));
    if (!pool->bridge)
        return UNSUPPORTED;

    pthread_mutex_lock(&pool->bridge->opening);
    tarn_status status =
        tarn_ipc_open(handle, size, &(tarn_ipc_options){.provider = pool->bridge->provider}, ptr);
    pthread_mutex_unlock(&pool->bridge->opening);
    return bridge_result(status);
}

umf_result_t umfCloseIPCHandle(void *ptr)
{
    tarn_ipc_cache_stats stats;

    NEED(ptr);
    TRY(bridge_result(tarn_ipc_close(ptr)));
    if (most_mappings > 0 && tarn_ipc_stats(&stats) == TARN_OK &&
        stats.maps - stats.unmaps > most_mappings)
        return bridge_result(tarn_ipc_purge(nullptr));
    return SUCCESS;
}
