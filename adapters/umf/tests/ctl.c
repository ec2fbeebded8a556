/* CTL: statistics, parameters, finding pools by name, and defaults. */
#include "support.h"

#define OF_POOL "umf.pool.by_handle.{}."
#define OF_PROVIDER "umf.provider.by_handle.{}."
#define BY_NAME "umf.pool.by_name."
#define DEFAULT "umf.pool.default.disjoint."

static umf_memory_pool_handle_t named_pool(const char *name, size_t capacity)
{
    umf_disjoint_pool_params_handle_t params = nullptr;

    MUST(umfDisjointPoolParamsCreate(&params));
    MUST(umfDisjointPoolParamsSetName(params, name));
    MUST(umfDisjointPoolParamsSetCapacity(params, capacity));

    umf_memory_pool_handle_t pool =
        make_pool(umfDisjointPoolOps(), os_provider(UMF_MEM_MAP_PRIVATE), params);
    MUST(umfDisjointPoolParamsDestroy(params));
    return pool;
}

TEST(a_query_of_the_wrong_shape_is_refused)
{
    umf_memory_pool_handle_t pool = named_pool("shape", 4);
    size_t size = 0;

    CHECK_RESULT(umfCtlGet("umf.nothing", &size, sizeof size), INVALID_CTL_PATH);
    CHECK_RESULT(umfCtlGet(OF_POOL "stats.nothing", &size, sizeof size, pool), INVALID_CTL_PATH);
    CHECK_RESULT(umfCtlGet(OF_POOL "buckets.count", &size, sizeof size, pool), NOT_SUPPORTED);
    CHECK_RESULT(umfCtlGet(OF_POOL "stats.curr_slabs_in_use", &size, sizeof size, pool),
                 NOT_SUPPORTED);
    CHECK_RESULT(umfCtlSet(OF_POOL "params.capacity", &size, sizeof size, pool), NOT_SUPPORTED);
    CHECK_INVALID(umfCtlSet(OF_POOL "stats.used_memory", &size, sizeof size, pool));
    CHECK_INVALID(umfCtlGet(OF_POOL "stats.used_memory", &size, sizeof size - 1, pool));
    CHECK_INVALID(umfCtlGet(OF_POOL "stats.used_memory", &size, sizeof size, nullptr));
    CHECK_INVALID(umfCtlExec(OF_POOL "params.capacity", nullptr, 0, pool));
    CHECK_EQ(pool_figure(pool, "params.capacity"), 4);
}

TEST(the_parameters_of_a_pool_are_read_back)
{
    umf_disjoint_pool_params_handle_t params = nullptr;
    int trace = 0;

    MUST(umfDisjointPoolParamsCreate(&params));
    MUST(umfDisjointPoolParamsSetSlabMinSize(params, MIB));
    MUST(umfDisjointPoolParamsSetTrace(params, 1));

    umf_memory_pool_handle_t pool =
        make_pool(umfDisjointPoolOps(), os_provider(UMF_MEM_MAP_PRIVATE), params);
    MUST(umfDisjointPoolParamsDestroy(params));
    CHECK_EQ(pool_figure(pool, "params.slab_min_size"), MIB);
    CHECK_EQ(pool_figure(pool, "params.max_poolable_size"), 2 * MIB);
    MUST(umfCtlGet(OF_POOL "params.pool_trace", &trace, sizeof trace, pool));
    CHECK_EQ(trace, 1);
}

TEST(a_pool_counts_its_blocks_and_bytes)
{
    umf_memory_provider_handle_t provider = os_provider(UMF_MEM_MAP_PRIVATE);
    umf_memory_pool_handle_t pool = sycl_pool(provider, MIB, nullptr);

    for (int i = 0; i < 3; i++)
        MUST(umfFree(NOT_NULL(umfPoolMalloc(pool, 500))));

    void *block = NOT_NULL(umfPoolMalloc(pool, 500));
    CHECK_EQ(pool_figure(pool, "stats.used_memory"), 512);
    CHECK_EQ(pool_figure(pool, "stats.reserved_memory"), allocated_by(provider));
    CHECK_EQ(pool_figure(pool, "stats.alloc_count"), 1);
    CHECK_EQ(pool_figure(pool, "stats.alloc_num"), 4);
    CHECK_EQ(pool_figure(pool, "stats.alloc_pool_num"), 3);
    CHECK_EQ(pool_figure(pool, "stats.free_num"), 3);
    MUST(umfFree(block));
}

TEST(a_provider_keeps_its_peak_until_it_is_reset)
{
    umf_memory_provider_handle_t provider = os_provider(UMF_MEM_MAP_SHARED);
    void *grant = nullptr;
    size_t peak = 0;
    int has_ipc = 0;

    granted(provider, PAGE, 0);
    MUST(umfMemoryProviderAlloc(provider, MIB, 0, &grant));
    MUST(umfMemoryProviderFree(provider, grant, MIB));
    CHECK_INVALID(umfCtlGet(OF_PROVIDER "stats.peak_memory.reset", &peak, sizeof peak, provider));
    MUST(umfCtlGet(OF_PROVIDER "stats.peak_memory", &peak, sizeof peak, provider));
    CHECK_EQ(peak, MIB + PAGE);
    MUST(umfCtlExec(OF_PROVIDER "stats.peak_memory.reset", nullptr, 0, provider));
    MUST(umfCtlGet(OF_PROVIDER "stats.peak_memory", &peak, sizeof peak, provider));
    CHECK_EQ(peak, PAGE);
    CHECK_INVALID(umfCtlSet(OF_PROVIDER "params.ipc_enabled", &has_ipc, sizeof has_ipc, provider));
    MUST(umfCtlGet(OF_PROVIDER "params.ipc_enabled", &has_ipc, sizeof has_ipc, provider));
    CHECK_EQ(has_ipc, 1);
}

TEST(pools_with_one_name_are_read_by_index_and_written_together)
{
    umf_memory_pool_handle_t pools[] = {named_pool("twin", 5), named_pool("twins", 6),
                                        named_pool("twin", 7)};
    char name[] = "pair";
    size_t figure = 0;

    CHECK_INVALID(umfCtlGet(BY_NAME "twin.params.capacity", &figure, sizeof figure));
    CHECK_INVALID(umfCtlGet(BY_NAME "twin.2.params.capacity", &figure, sizeof figure));
    CHECK_INVALID(umfCtlGet(BY_NAME "twin.0.count", &figure, sizeof figure));
    CHECK_INVALID(umfCtlGet(BY_NAME "twi.params.capacity", &figure, sizeof figure));
    MUST(umfCtlGet(BY_NAME "twin.count", &figure, sizeof figure));
    CHECK_EQ(figure, 2);
    MUST(umfCtlGet(BY_NAME "twin.1.params.capacity", &figure, sizeof figure));
    CHECK_EQ(figure, 7);
    MUST(umfCtlGet(BY_NAME "{}.{}.params.capacity", &figure, sizeof figure, "twin", (size_t)0));
    CHECK_EQ(figure, 5);
    MUST(umfCtlSet(BY_NAME "twin.name", name, sizeof name));
    for (size_t i = 0; i < COUNT_OF(pools); i++)
        CHECK_TEXT(pool_name(pools[i]), i == 1 ? "twins" : "pair");
}

ISOLATED_TEST(the_latest_default_overrides_the_parameters_of_later_pools_with_its_name)
{
    umf_memory_pool_handle_t earlier = named_pool("disjoint", 4);
    size_t capacity = 0;

    CHECK_RESULT(umfCtlGet(DEFAULT "params.capacity", &capacity, sizeof capacity),
                 INVALID_CTL_PATH);
    CHECK_RESULT(umfCtlSet("umf.pool.default.{}.params.capacity", &capacity, sizeof capacity, "a"),
                 NOT_SUPPORTED);
    for (size_t i = 8; i <= 9; i++)
        MUST(umfCtlSet(DEFAULT "params.capacity", &i, sizeof i));
    MUST(umfTearDown());
    MUST(umfInit());
    CHECK_INVALID(umfCtlGet(DEFAULT "params.capacity", &capacity, 1));
    MUST(umfCtlGet(DEFAULT "params.capacity", &capacity, sizeof capacity));
    CHECK_EQ(capacity, 9);
    CHECK_EQ(pool_figure(named_pool("disjoint", 4), "params.capacity"), 9);
    CHECK_EQ(pool_figure(named_pool("dis", 4), "params.capacity"), 4);
    CHECK_EQ(pool_figure(earlier, "params.capacity"), 4);
}

ISOLATED_TEST(a_default_bucket_size_that_is_no_power_of_two_is_skipped)
{
    size_t size = 24;

    MUST(umfCtlSet(DEFAULT "params.min_bucket_size", &size, sizeof size));
    CHECK_EQ(pool_figure(named_pool("disjoint", 4), "params.min_bucket_size"), 8);
}
