/* The FILE provider, and the DEVDAX one with a plain file for its device. */
#include "support/host.h"

#include "support.h"

#include <stdio.h>

static void destroy_params(void *params)
{
    CHECK_EQ(umfFileMemoryProviderParamsDestroy(params), UMF_RESULT_SUCCESS);
}

static umf_file_memory_provider_params_handle_t file_params(const char *path,
                                                            umf_memory_visibility_t visibility)
{
    umf_file_memory_provider_params_handle_t params = nullptr;

    MUST(umfFileMemoryProviderParamsCreate(path, &params));
    test_defer(destroy_params, params);
    MUST(umfFileMemoryProviderParamsSetVisibility(params, visibility));
    return params;
}

static umf_memory_provider_handle_t on_file(const char *path, umf_memory_visibility_t visibility)
{
    return make_provider(umfFileMemoryProviderOps(), file_params(path, visibility));
}

TEST(bad_requests_to_the_file_provider_are_refused)
{
    umf_memory_provider_handle_t provider = on_file(temporary_file(""), UMF_MEM_MAP_SHARED);
    umf_file_memory_provider_params_handle_t params =
        file_params("/dev/null/absent", UMF_MEM_MAP_SHARED);
    void *none = nullptr;

    CHECK_INVALID(umfFileMemoryProviderParamsSetPath(params, ""));
    CHECK_INVALID(umfFileMemoryProviderParamsSetProtection(params, 0));
    CHECK_INVALID(try_provider(umfFileMemoryProviderOps(), params));
    MUST(umfFileMemoryProviderParamsSetPath(params, "/dev/null/\""));
    CHECK_INVALID(try_provider(umfFileMemoryProviderOps(), params));
    CHECK_ERROR_SAYS("double quote");
    CHECK_RESULT(umfMemoryProviderAlloc(provider, PAGE, 3 * PAGE, &none), INVALID_ALIGNMENT);
    CHECK_NATIVE(umfMemoryProviderPurgeForce(provider, granted(provider, 2 * PAGE, 0) + 1, PAGE),
                 provider, UMF_FILE_RESULT_ERROR_PURGE_FORCE_FAILED);
}

TEST(a_path_may_hold_what_a_spec_gives_a_meaning)
{
    static const char *const endings[] = {",limit=1; x", "'"};

    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        char path[64];

        (void)snprintf(path, sizeof path, "%s%s", temporary_file(""), endings[i]);
        on_file(path, UMF_MEM_MAP_SHARED);
        CHECK_EQ(unlink(path), 0);
    }
}

TEST(a_file_provider_has_its_name_and_protection)
{
    umf_file_memory_provider_params_handle_t params =
        file_params(temporary_file("text"), UMF_MEM_MAP_SHARED);

    MUST(umfFileMemoryProviderParamsSetName(params, "archive"));
    MUST(umfFileMemoryProviderParamsSetProtection(params, UMF_PROTECTION_READ));

    umf_memory_provider_handle_t provider = make_provider(umfFileMemoryProviderOps(), params);
    char *grant = granted(provider, PAGE, 0);
    CHECK_TEXT(provider_name(provider), "archive");
    CHECK(!is_writable(grant));
    CHECK_TEXT(grant, "text");
}

TEST(a_purge_of_a_private_file_brings_its_bytes_back)
{
    umf_memory_provider_handle_t provider = on_file(temporary_file("text"), UMF_MEM_MAP_PRIVATE);
    char *grant = granted(provider, PAGE, 0);

    grant[0] = 'n';
    MUST(umfMemoryProviderPurgeForce(provider, grant, PAGE));
    CHECK_TEXT(grant, "text");
}

struct import {
    umf_memory_provider_handle_t provider;
    void *handle;
};

static void count_up(void *argument)
{
    const struct import *import = argument;
    void *opened = nullptr;

    MUST(umfMemoryProviderOpenIPCHandle(import->provider, import->handle, &opened));
    ++*(char *)opened;
    MUST(umfMemoryProviderCloseIPCHandle(import->provider, opened, PAGE));
}

TEST(a_second_provider_of_a_shared_file_only_imports)
{
    char *path = temporary_file("");
    umf_memory_provider_handle_t first = on_file(path, UMF_MEM_MAP_SHARED);
    umf_memory_provider_handle_t second = on_file(path, UMF_MEM_MAP_SHARED);
    char *grant = granted(first, PAGE, 0);
    void *none = nullptr;
    size_t size = 0;

    CHECK_NATIVE(umfMemoryProviderAlloc(second, PAGE, 0, &none), second,
                 UMF_FILE_RESULT_ERROR_ALLOC_FAILED);
    MUST(umfMemoryProviderGetIPCHandleSize(first, &size));

    struct import import = {second, test_scratch(size)};
    MUST(umfMemoryProviderGetIPCHandle(first, grant, PAGE, import.handle));
    count_up(&import);
    run_forked(count_up, &import);
    CHECK_EQ(grant[0], 2);
    MUST(umfMemoryProviderPutIPCHandle(first, import.handle));
}

TEST(a_device_must_exist_and_gives_large_pages_up_to_its_size)
{
    const umf_memory_provider_ops_t *ops = umfDevDaxMemoryProviderOps();
    umf_devdax_memory_provider_params_handle_t params = nullptr;
    char *path = temporary_file("");
    void *none = nullptr;
    size_t size = 0;

    CHECK_INVALID(umfDevDaxMemoryProviderParamsCreate(nullptr, 4 * MIB, &params));
    MUST(umfDevDaxMemoryProviderParamsCreate(path, 0, &params));
    CHECK_INVALID(try_provider(ops, params));
    REQUIRE(unlink(path) == 0);
    MUST(umfDevDaxMemoryProviderParamsSetDeviceDax(params, path, 4 * MIB));
    CHECK_INVALID(try_provider(ops, params));
    MUST(umfDevDaxMemoryProviderParamsSetDeviceDax(params, temporary_file(""), 4 * MIB));
    MUST(umfDevDaxMemoryProviderParamsSetName(params, "persistent"));
    MUST(umfDevDaxMemoryProviderParamsSetProtection(params, UMF_PROTECTION_READ));

    umf_memory_provider_handle_t provider = make_provider(ops, params);
    MUST(umfDevDaxMemoryProviderParamsDestroy(params));
    CHECK_TEXT(provider_name(provider), "persistent");
    MUST(umfMemoryProviderGetMinPageSize(provider, nullptr, &size));
    CHECK_EQ(size, 2 * MIB);
    for (int i = 0; i < 2; i++) {
        char *grant = granted(provider, 2 * MIB, 0);

        CHECK((uintptr_t)grant % (2 * MIB) == 0 && !is_writable(grant));
    }
    CHECK_RESULT(umfMemoryProviderAlloc(provider, 1, 0, &none), OUT_OF_HOST_MEMORY);
}
