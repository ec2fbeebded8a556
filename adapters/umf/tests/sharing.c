/* IPC handles that are refused, and what an import is. */
#include "support.h"

static umf_memory_pool_handle_t proxy_pool(umf_memory_visibility_t visibility)
{
    return make_pool(umfProxyPoolOps(), os_provider(visibility), nullptr);
}

static void put_handle(void *handle)
{
    CHECK_EQ(umfPutIPCHandle(handle), UMF_RESULT_SUCCESS);
}

static umf_ipc_handle_t handle_for(const void *block)
{
    umf_ipc_handle_t handle = nullptr;
    size_t size = 0;

    MUST(umfGetIPCHandle(block, &handle, &size));
    test_defer(put_handle, handle);
    return handle;
}

static umf_result_t open_in(umf_memory_pool_handle_t pool, umf_ipc_handle_t handle, void **opened)
{
    umf_ipc_handler_handle_t handler = nullptr;

    MUST(umfPoolGetIPCHandler(pool, &handler));
    return umfOpenIPCHandle(handler, handle, opened);
}

TEST(private_foreign_and_released_memory_is_not_shared)
{
    umf_memory_pool_handle_t unshared = proxy_pool(UMF_MEM_MAP_PRIVATE);
    umf_memory_pool_handle_t shared = proxy_pool(UMF_MEM_MAP_SHARED);
    void *block = NOT_NULL(umfPoolMalloc(unshared, 100));
    umf_ipc_handle_t handle = nullptr;
    void *opened = nullptr;
    size_t size = 0;

    CHECK_INVALID(umfGetIPCHandle(block, &handle, &size));
    CHECK_INVALID(umfGetIPCHandle(&size, &handle, &size));
    MUST(umfFree(block));
    block = NOT_NULL(umfPoolMalloc(shared, 100));
    handle = handle_for(block);
    CHECK_INVALID(open_in(unshared, handle, &opened));
    MUST(umfFree(block));
    CHECK_INVALID(open_in(shared, handle, &opened));
}

TEST(an_import_has_a_provider_and_no_pool)
{
    void *block = NOT_NULL(umfPoolMalloc(proxy_pool(UMF_MEM_MAP_SHARED), 100));
    umf_memory_provider_handle_t provider = os_provider(UMF_MEM_MAP_SHARED);
    umf_memory_pool_handle_t pool = make_pool(umfProxyPoolOps(), provider, nullptr);
    umf_memory_properties_handle_t properties = nullptr;
    void *opened = nullptr;
    void *found = nullptr;

    MUST(open_in(pool, handle_for(block), &opened));
    MUST(umfGetMemoryPropertiesHandle(opened, &properties));
    MUST(umfGetMemoryProperty(properties, UMF_MEMORY_PROPERTY_PROVIDER_HANDLE, &found,
                              sizeof found));
    CHECK(found == provider);
    MUST(umfGetMemoryProperty(properties, UMF_MEMORY_PROPERTY_POOL_HANDLE, &found, sizeof found));
    CHECK(!found);
    CHECK_INVALID(umfFree(opened));
    MUST(umfCloseIPCHandle(opened));
    MUST(umfFree(block));
}

static umf_result_t large_handle_size(void *, size_t *size)
{
    *size = 401;
    return UMF_RESULT_SUCCESS;
}

TEST(a_provider_whose_handles_are_too_large_cannot_export)
{
    umf_memory_provider_ops_t ops = *umfOsMemoryProviderOps();
    umf_ipc_handle_t handle = nullptr;
    size_t size = 0;

    ops.ext_get_ipc_handle_size = large_handle_size;

    umf_memory_pool_handle_t pool =
        make_pool(umfProxyPoolOps(), make_provider(&ops, os_params()), nullptr);
    CHECK_RESULT(umfGetIPCHandle(NOT_NULL(umfPoolMalloc(pool, 100)), &handle, &size),
                 NOT_SUPPORTED);
}
