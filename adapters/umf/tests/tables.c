/* Users' tables that borrow from the built-in ones, and the provider that a user's pool is given.
 */
#include "support/workers.h"

#include "support.h"

static umf_memory_provider_handle_t given;

static umf_result_t note_provider(umf_memory_provider_handle_t provider, const void *params,
                                  void **state)
{
    given = provider;
    return umfScalablePoolOps()->initialize(provider, params, state);
}

/* Sets `given` too. */
static umf_memory_pool_handle_t wrapping_pool(umf_memory_provider_handle_t provider)
{
    umf_memory_pool_ops_t ops = *umfScalablePoolOps();

    ops.initialize = note_provider;
    return make_pool(&ops, provider, nullptr);
}

static umf_result_t refuse_to_start(void *, umf_ctl_query_source_t, const char *path, void *,
                                    size_t, umf_ctl_query_type_t, va_list)
{
    return strcmp(path, "post_initialize") == 0 ? UMF_RESULT_ERROR_USER_SPECIFIC
                                                : UMF_RESULT_ERROR_INVALID_CTL_PATH;
}

TEST(a_provider_table_that_is_incomplete_or_too_new_is_refused)
{
    umf_memory_provider_ops_t tables[5];

    for (size_t i = 0; i < COUNT_OF(tables); i++)
        tables[i] = *umfOsMemoryProviderOps();
    tables[0].version = UMF_MAKE_VERSION(1, 9);
    tables[1].free = nullptr;
    tables[2].get_min_page_size = nullptr;
    tables[3].ext_allocation_merge = nullptr;
    tables[4].ext_put_ipc_handle = nullptr;
    CHECK_RESULT(try_provider(&tables[0], os_params()), NOT_SUPPORTED);
    for (size_t i = 1; i < COUNT_OF(tables); i++)
        CHECK_INVALID(try_provider(&tables[i], os_params()));
}

TEST(a_table_that_fails_its_last_step_is_taken_down)
{
    umf_memory_provider_ops_t provider_ops = *umfOsMemoryProviderOps();
    umf_memory_pool_ops_t pool_ops = *umfDisjointPoolOps();
    umf_memory_pool_handle_t pool = nullptr;

    provider_ops.ext_ctl = pool_ops.ext_ctl = refuse_to_start;
    CHECK_RESULT(try_provider(&provider_ops, os_params()), USER_SPECIFIC);
    CHECK_RESULT(umfPoolCreate(&pool_ops, os_provider(UMF_MEM_MAP_PRIVATE), nullptr, 0, &pool),
                 USER_SPECIFIC);
}

TEST(an_old_provider_table_without_ctl_has_the_usual_answers)
{
    umf_memory_provider_ops_t ops = *umfOsMemoryProviderOps();
    size_t size = 0;

    ops.version = UMF_MAKE_VERSION(1, 1);
    ops.ext_ctl = nullptr;

    umf_memory_provider_handle_t provider = make_provider(&ops, os_params());
    CHECK_RESULT(
        umfCtlGet("umf.provider.by_handle.{}.stats.peak_memory", &size, sizeof size, provider),
        INVALID_CTL_PATH);
    MUST(umfMemoryProviderGetCacheLineSize(provider, &size));
    CHECK_EQ(size, 64);
}

TEST(a_table_that_wraps_a_pool_owns_and_counts_its_blocks)
{
    umf_memory_pool_handle_t pool = wrapping_pool(os_provider(UMF_MEM_MAP_PRIVATE));
    umf_memory_pool_handle_t found = nullptr;
    void *blocks[] = {umfPoolMalloc(pool, 10), umfPoolAlignedMalloc(pool, 10, 4 * KIB),
                      umfPoolCalloc(pool, 5, 2), umfPoolRealloc(pool, nullptr, 10)};

    CHECK_EQ((uintptr_t)blocks[1] % (4 * KIB), 0);
    for (size_t i = 0; i < COUNT_OF(blocks); i++) {
        CHECK_EQ(pool_figure(pool, "stats.alloc_count"), COUNT_OF(blocks) - i);
        MUST(umfPoolByPtr(blocks[i], &found));
        CHECK(found == pool);
        CHECK(i % 2 ? umfFree(blocks[i]) == UMF_RESULT_SUCCESS
                    : !umfPoolRealloc(pool, blocks[i], 0));
    }
    CHECK_EQ(pool_figure(pool, "stats.alloc_count"), 0);
}

static void use_pool(void *pool, unsigned index)
{
    void *block = index % 2 ? umfPoolMalloc(pool, 100) : umfPoolAlignedMalloc(pool, 100, KIB);

    MUST(umfPoolFree(pool, NOT_NULL(block)));
}

TEST(a_wrapper_that_passes_no_last_step_on_still_gets_a_working_pool)
{
    umf_memory_pool_ops_t tables[] = {*umfDisjointPoolOps(), *umfProxyPoolOps()};

    tables[0].version = UMF_MAKE_VERSION(1, 0);
    tables[1].ext_ctl = nullptr;
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        threads_run(4, use_pool, make_pool(&tables[i], os_provider(UMF_MEM_MAP_PRIVATE), nullptr));
}

TEST(the_provider_that_a_pool_is_given_reports_the_failures_of_the_real_one)
{
    umf_memory_provider_handle_t provider = os_provider(UMF_MEM_MAP_PRIVATE);
    umf_memory_provider_handle_t failed = nullptr;
    void *none = nullptr;

    wrapping_pool(provider);
    CHECK_NATIVE(umfMemoryProviderAlloc(given, 0, 0, &none), given,
                 UMF_OS_RESULT_ERROR_ALLOC_FAILED);
    CHECK_NATIVE(umfMemoryProviderPurgeLazy(given, granted(given, 2 * PAGE, 0) + 1, PAGE), given,
                 UMF_OS_RESULT_ERROR_PURGE_LAZY_FAILED);
    MUST(umfGetLastFailedMemoryProvider(&failed));
    CHECK(failed == provider);
    CHECK_RESULT(umfMemoryProviderAlloc(given, PAGE, 3 * PAGE, &none), INVALID_ALIGNMENT);
    CHECK_RESULT(
        umfMemoryProviderAllocationSplit(given, granted(given, 2 * PAGE, 0), 2 * PAGE, PAGE),
        NOT_SUPPORTED);
}

TEST(the_provider_that_a_pool_is_given_acts_as_the_real_one)
{
    size_t sizes[3] = {};

    wrapping_pool(os_provider(UMF_MEM_MAP_PRIVATE));
    CHECK_TEXT(provider_name(given), "OS");
    MUST(umfMemoryProviderGetMinPageSize(given, nullptr, &sizes[0]));
    MUST(umfMemoryProviderGetRecommendedPageSize(given, MIB, &sizes[1]));
    MUST(umfMemoryProviderGetCacheLineSize(given, &sizes[2]));
    CHECK(sizes[0] == PAGE && sizes[1] == PAGE && sizes[2] == 64);
    MUST(umfMemoryProviderFree(given, nullptr, 0));

    char *grant = memset(granted(given, PAGE, 0), 7, PAGE);
    MUST(umfMemoryProviderPurgeForce(given, grant, PAGE));
    CHECK_EQ(grant[0], 0);
}

TEST(the_provider_that_a_pool_is_given_shares_its_grants)
{
    void *opened = nullptr;
    size_t size = 0;

    wrapping_pool(os_provider(UMF_MEM_MAP_SHARED));
    MUST(umfMemoryProviderGetIPCHandleSize(given, &size));

    char *grant = memset(granted(given, PAGE, 0), 7, PAGE);
    void *handle = test_scratch(size);
    MUST(umfMemoryProviderGetIPCHandle(given, grant, PAGE, handle));
    MUST(umfMemoryProviderOpenIPCHandle(given, handle, &opened));
    CHECK(opened != grant && *(char *)opened == 7);
    MUST(umfMemoryProviderCloseIPCHandle(given, opened, PAGE));
    CHECK_INVALID(umfMemoryProviderCloseIPCHandle(given, opened, PAGE));
    MUST(umfMemoryProviderPutIPCHandle(given, handle));
}
