/* The OS and FIXED providers, called with no pool in between. */
#include "support/host.h"

#include "support.h"

#include <limits.h>

TEST(bad_parameters_of_the_os_provider_are_refused)
{
    const umf_memory_provider_ops_t *ops = umfOsMemoryProviderOps();
    umf_os_memory_provider_params_handle_t params = os_params();
    char *long_name = memset(test_scratch(NAME_MAX + 2), 'n', NAME_MAX + 1);

    CHECK_INVALID(try_provider(ops, nullptr));
    CHECK_INVALID(umfOsMemoryProviderParamsSetName(params, nullptr));
    CHECK_INVALID(umfOsMemoryProviderParamsSetShmName(params, long_name));
    MUST(umfOsMemoryProviderParamsSetName(params, long_name));
    CHECK_EQ(strlen(provider_name(make_provider(ops, params))), 63);
    MUST(umfOsMemoryProviderParamsSetProtection(params, 2 * UMF_PROTECTION_EXEC));
    CHECK_INVALID(try_provider(ops, params));
}

TEST(the_os_provider_has_a_code_for_each_failure)
{
    umf_memory_provider_handle_t provider = os_provider(UMF_MEM_MAP_PRIVATE);
    char *grant = granted(provider, 2 * PAGE, 0);
    void *none = nullptr;

    CHECK_INVALID(umfMemoryProviderAlloc(provider, PAGE, PAGE + 8, &none));
    CHECK_NATIVE(umfMemoryProviderAlloc(provider, SIZE_MAX / 2, 0, &none), provider,
                 UMF_OS_RESULT_ERROR_ALLOC_FAILED);
    CHECK_NATIVE(umfMemoryProviderPurgeLazy(provider, grant + 1, PAGE), provider,
                 UMF_OS_RESULT_ERROR_PURGE_LAZY_FAILED);
    CHECK_NATIVE(umfMemoryProviderPurgeForce(provider, grant + 1, PAGE), provider,
                 UMF_OS_RESULT_ERROR_PURGE_FORCE_FAILED);
    CHECK_NATIVE(umfMemoryProviderFree(provider, grant + 1, PAGE), provider,
                 UMF_OS_RESULT_ERROR_FREE_FAILED);
    CHECK_EQ(allocated_by(provider), 2 * PAGE);
}

TEST(the_os_provider_tells_its_sizes)
{
    umf_memory_provider_handle_t provider = os_provider(UMF_MEM_MAP_PRIVATE);
    size_t sizes[3] = {};

    MUST(umfMemoryProviderGetMinPageSize(provider, nullptr, &sizes[0]));
    MUST(umfMemoryProviderGetRecommendedPageSize(provider, GIB, &sizes[1]));
    MUST(umfMemoryProviderGetCacheLineSize(provider, &sizes[2]));
    CHECK(sizes[0] == PAGE && sizes[1] == PAGE && sizes[2] == 64);
}

TEST(an_alignment_may_be_any_number_of_pages)
{
    for (umf_memory_visibility_t v = UMF_MEM_MAP_PRIVATE; v <= UMF_MEM_MAP_SHARED; v++) {
        umf_memory_provider_handle_t provider = os_provider(v);

        for (size_t pages = 1; pages <= 7; pages++) {
            char *grant = granted(provider, PAGE + 1, pages * PAGE);

            CHECK_EQ((uintptr_t)grant % (pages * PAGE), 0);
            CHECK(is_writable(grant) && is_writable(grant + PAGE));
            CHECK_EQ(allocated_by(provider), pages * (PAGE + 1));
        }
    }
}

TEST(a_purge_drops_only_its_own_pages)
{
    umf_memory_provider_handle_t provider = os_provider(UMF_MEM_MAP_PRIVATE);
    char *grant = memset(granted(provider, 3 * PAGE, 0), 7, 3 * PAGE);

    MUST(umfMemoryProviderPurgeForce(provider, grant, PAGE));
    MUST(umfMemoryProviderPurgeLazy(provider, grant + 2 * PAGE, PAGE));
    CHECK_EQ(resident_bytes(grant, 2 * PAGE), PAGE);
    CHECK(grant[PAGE - 1] == 0 && grant[PAGE] == 7 && grant[2 * PAGE - 1] == 7);
}

TEST(a_grant_is_split_and_merged_at_pages_and_freed_in_parts)
{
    for (umf_memory_visibility_t v = UMF_MEM_MAP_PRIVATE; v <= UMF_MEM_MAP_SHARED; v++) {
        umf_memory_provider_handle_t provider = os_provider(v);
        void *base = nullptr;

        MUST(umfMemoryProviderAlloc(provider, 3 * PAGE, 0, &base));

        char *grant = memset(base, 7, 3 * PAGE);
        CHECK_INVALID(umfMemoryProviderAllocationSplit(provider, grant, 3 * PAGE, 3 * PAGE));
        CHECK_INVALID(umfMemoryProviderAllocationMerge(provider, grant + PAGE, grant, 3 * PAGE));
        CHECK_INVALID(umfMemoryProviderAllocationMerge(provider, grant, grant + PAGE, PAGE));
        CHECK_RESULT(umfMemoryProviderAllocationSplit(provider, grant, 3 * PAGE, 100),
                     NOT_SUPPORTED);
        MUST(umfMemoryProviderAllocationSplit(provider, grant, 3 * PAGE, 2 * PAGE));
        MUST(umfMemoryProviderAllocationSplit(provider, grant, 2 * PAGE, PAGE));
        MUST(umfMemoryProviderFree(provider, grant, PAGE));
        CHECK(grant[PAGE] == 7 && grant[3 * PAGE - 1] == 7);
        MUST(umfMemoryProviderAllocationMerge(provider, grant + PAGE, grant + 2 * PAGE, 2 * PAGE));
        MUST(umfMemoryProviderFree(provider, grant + PAGE, 2 * PAGE));
        CHECK_EQ(allocated_by(provider), 0);
    }
}

static umf_memory_provider_handle_t on_buffer(char *buffer, size_t size)
{
    umf_fixed_memory_provider_params_handle_t params = nullptr;

    MUST(umfFixedMemoryProviderParamsCreate(buffer, 1, &params));
    CHECK_INVALID(umfFixedMemoryProviderParamsSetMemory(params, buffer, 0));
    MUST(umfFixedMemoryProviderParamsSetMemory(params, buffer, size));
    MUST(umfFixedMemoryProviderParamsSetName(params, "buffer"));

    umf_memory_provider_handle_t provider = make_provider(umfFixedMemoryProviderOps(), params);
    MUST(umfFixedMemoryProviderParamsDestroy(params));
    CHECK_TEXT(provider_name(provider), "buffer");
    return provider;
}

TEST(a_fixed_buffer_runs_out_and_is_reused_in_parts)
{
    char *buffer = granted(os_provider(UMF_MEM_MAP_PRIVATE), PAGE, 0);
    umf_memory_provider_handle_t provider = on_buffer(buffer, PAGE);
    void *grant = nullptr;

    CHECK_RESULT(umfMemoryProviderAlloc(provider, 8, 24, &grant), INVALID_ALIGNMENT);
    MUST(umfMemoryProviderAlloc(provider, PAGE, 0, &grant));
    CHECK_RESULT(umfMemoryProviderAlloc(provider, 1, 0, &grant), OUT_OF_HOST_MEMORY);
    MUST(umfMemoryProviderAllocationSplit(provider, buffer, PAGE, 256));
    MUST(umfMemoryProviderFree(provider, buffer + 256, PAGE - 256));
    CHECK(granted(provider, PAGE - 256, 0) == buffer + 256);
    MUST(umfMemoryProviderFree(provider, buffer, 256));
}

TEST(a_purge_of_a_fixed_buffer_spares_part_pages)
{
    char *buffer = memset(granted(os_provider(UMF_MEM_MAP_PRIVATE), 3 * PAGE, 0), 7, 3 * PAGE);
    umf_memory_provider_handle_t provider = on_buffer(buffer, 3 * PAGE);

    REQUIRE(granted(provider, 3 * PAGE, 0) == buffer);
    CHECK_RESULT(umfMemoryProviderPurgeLazy(provider, buffer, PAGE), NOT_SUPPORTED);
    MUST(umfMemoryProviderPurgeForce(provider, buffer + 1, 100));
    MUST(umfMemoryProviderPurgeForce(provider, buffer + 1, 3 * PAGE - 2));
    CHECK(buffer[1] == 7 && buffer[PAGE - 1] == 7 && buffer[2 * PAGE] == 7);
    CHECK(buffer[PAGE] == 0 && buffer[2 * PAGE - 1] == 0);
}
