/* The host's providers, memspaces and IPC. */
#include "support.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static char read_shared(umf_ipc_handle_t handle)
{
    umf_memory_pool_handle_t pool =
        make_pool(umfProxyPoolOps(), os_provider(UMF_MEM_MAP_SHARED), nullptr);
    umf_ipc_handler_handle_t handler = nullptr;
    void *opened = nullptr;

    MUST(umfPoolGetIPCHandler(pool, &handler));
    MUST(umfOpenIPCHandle(handler, handle, &opened));

    char byte = *(char *)opened;
    MUST(umfCloseIPCHandle(opened));
    CHECK_INVALID(umfCloseIPCHandle(opened));
    return byte;
}

TEST(a_block_is_shared_with_this_process_and_another)
{
    char *block =
        NOT_NULL(umfPoolMalloc(sycl_pool(os_provider(UMF_MEM_MAP_SHARED), MIB, nullptr), 99));
    umf_ipc_handle_t handle = nullptr;
    size_t size = 0;
    int status = 0;

    block[50] = 42;
    MUST(umfGetIPCHandle(block + 50, &handle, &size));
    CHECK_EQ(read_shared(handle), 42);

    pid_t child = fork();
    if (child == 0)
        _exit(read_shared(handle));
    REQUIRE(waitpid(child, &status, 0) == child);
    CHECK(WIFEXITED(status) && WEXITSTATUS(status) == 42);
    MUST(umfPutIPCHandle(handle));
}

TEST(a_shared_file_gets_what_is_written)
{
    char path[] = "/tmp/tarn-umf-XXXXXX";
    int descriptor = mkstemp(path);
    umf_file_memory_provider_params_handle_t params = nullptr;
    void *grant = nullptr;
    char byte = 0;

    MUST(umfFileMemoryProviderParamsCreate(path, &params));
    MUST(umfFileMemoryProviderParamsSetVisibility(params, UMF_MEM_MAP_SHARED));

    umf_memory_provider_handle_t provider = make_provider(umfFileMemoryProviderOps(), params);
    unlink(path);
    MUST(umfFileMemoryProviderParamsDestroy(params));
    MUST(umfMemoryProviderAlloc(provider, 100, 0, &grant));
    *(char *)grant = 9;
    CHECK(pread(descriptor, &byte, 1, 0) == 1 && byte == 9);
    MUST(umfMemoryProviderFree(provider, grant, 100));
    CHECK_INVALID(umfMemoryProviderFree(provider, grant, 100));
    close(descriptor);
}

TEST(a_private_file_is_read_and_never_written)
{
    char path[] = "/tmp/tarn-umf-XXXXXX";
    int descriptor = mkstemp(path);
    umf_file_memory_provider_params_handle_t params = nullptr;
    char byte = 0;

    REQUIRE(descriptor >= 0 && pwrite(descriptor, "x", 1, 3 * MIB) == 1);
    MUST(umfFileMemoryProviderParamsCreate(path, &params));
    for (int i = 0; i < 2; i++) {
        umf_memory_pool_handle_t pool = make_pool(
            umfProxyPoolOps(), make_provider(umfFileMemoryProviderOps(), params), nullptr);
        char *block = NOT_NULL(umfPoolMalloc(pool, 4 * MIB));
        tarn_ipc_handle handle;

        CHECK_EQ(block[3 * MIB], 'x');
        CHECK_EQ(block[4 * MIB - 1], 0);
        block[3 * MIB] = block[4 * MIB - 1] = 'y';
        CHECK(tarn_ipc_export(block, &handle) != TARN_OK);
    }
    unlink(path);
    MUST(umfFileMemoryProviderParamsDestroy(params));
    CHECK(pread(descriptor, &byte, 1, 3 * MIB) == 1 && byte == 'x');
    CHECK_EQ(lseek(descriptor, 0, SEEK_END), 3 * MIB + 1);
    close(descriptor);
}

TEST(an_import_has_the_protection_of_its_exporter)
{
    umf_os_memory_provider_params_handle_t params = nullptr;
    umf_ipc_handler_handle_t handler = nullptr;
    umf_ipc_handle_t handle = nullptr;
    size_t size = 0;
    void *opened = nullptr;

    MUST(umfOsMemoryProviderParamsCreate(&params));
    MUST(umfOsMemoryProviderParamsSetVisibility(params, UMF_MEM_MAP_SHARED));
    MUST(umfOsMemoryProviderParamsSetProtection(params, UMF_PROTECTION_READ));

    umf_memory_pool_handle_t pool =
        make_pool(umfProxyPoolOps(), make_provider(umfOsMemoryProviderOps(), params), nullptr);
    MUST(umfOsMemoryProviderParamsDestroy(params));
    MUST(umfGetIPCHandle(NOT_NULL(umfPoolMalloc(pool, 100)), &handle, &size));
    MUST(umfPoolGetIPCHandler(
        make_pool(umfProxyPoolOps(), os_provider(UMF_MEM_MAP_SHARED), nullptr), &handler));
    MUST(umfOpenIPCHandle(handler, handle, &opened));

    int zeros = open("/dev/zero", O_RDONLY | O_CLOEXEC);
    CHECK_EQ(*(char *)opened, 0);
    CHECK(read(zeros, opened, 1) < 0 && errno == EFAULT);
    close(zeros);
    MUST(umfCloseIPCHandle(opened));
    MUST(umfPutIPCHandle(handle));
}

TEST(a_pool_nests_in_a_block_of_another)
{
    umf_memory_pool_handle_t outer =
        make_pool(umfProxyPoolOps(), os_provider(UMF_MEM_MAP_PRIVATE), nullptr);
    void *buffer = NOT_NULL(umfPoolMalloc(outer, MIB));
    umf_fixed_memory_provider_params_handle_t params = nullptr;

    MUST(umfFixedMemoryProviderParamsCreate(buffer, MIB, &params));

    umf_memory_pool_handle_t inner =
        make_pool(umfProxyPoolOps(), make_provider(umfFixedMemoryProviderOps(), params), nullptr);
    MUST(umfFixedMemoryProviderParamsDestroy(params));
    CHECK(umfPoolMalloc(inner, MIB) == buffer);
    CHECK_INVALID(umfPoolFree(outer, buffer));
    CHECK_INVALID(umfPoolDestroy(outer));
    MUST(umfPoolFree(inner, buffer));
}

TEST(a_memspace_gives_a_pool_under_each_policy)
{
    umf_const_memspace_handle_t all = NOT_NULL((void *)umfMemspaceHostAllGet());
    umf_memspace_handle_t none = nullptr;
    umf_memory_pool_handle_t pool = nullptr;

    for (int binding = 0; binding <= UMF_MEMPOLICY_SPLIT; binding++) {
        umf_mempolicy_handle_t policy = nullptr;

        MUST(umfMempolicyCreate(binding, &policy));
        MUST(umfPoolCreateFromMemspace(all, policy, &pool));
        *(char *)NOT_NULL(umfPoolMalloc(pool, MIB)) = 1;
        MUST(umfPoolDestroy(pool));
        MUST(umfMempolicyDestroy(policy));
    }
    MUST(umfMemspaceClone(all, &none));
    MUST(umfMemspaceFilterByCapacity(none, INT64_MAX));
    CHECK_INVALID(umfPoolCreateFromMemspace(none, nullptr, &pool));
    MUST(umfMemspaceDestroy(none));
}
