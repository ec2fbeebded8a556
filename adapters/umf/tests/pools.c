/* What UMF's pool parameters mean, users' own tables, and pointers. */
#include "support.h"

#include <stdlib.h>
#include <string.h>

TEST(blocks_above_the_poolable_size_go_to_the_provider_each_time)
{
    umf_memory_provider_handle_t provider = os_provider(UMF_MEM_MAP_PRIVATE);
    umf_memory_pool_handle_t pool = sycl_pool(provider, 4 * MIB, nullptr);
    void *block = NOT_NULL(umfPoolMalloc(pool, 4 * MIB + 1));

    CHECK_EQ(allocated_by(provider), 4 * MIB + 1);
    MUST(umfFree(block));
    CHECK_EQ(allocated_by(provider), 0);
    MUST(umfFree(NOT_NULL(umfPoolMalloc(pool, 4 * MIB))));
    CHECK_LE(4 * MIB, allocated_by(provider));
    MUST(umfPoolTrimMemory(pool, 0));
    CHECK_EQ(allocated_by(provider), 0);
    MUST(umfFree(NOT_NULL(umfPoolMalloc(sycl_pool(provider, 0, nullptr), 1))));
    CHECK_EQ(allocated_by(provider), 0);
}

TEST(no_capacity_keeps_no_block_that_fills_a_slab)
{
    umf_memory_provider_handle_t provider = os_provider(UMF_MEM_MAP_PRIVATE);
    umf_disjoint_pool_params_handle_t params = nullptr;

    MUST(umfDisjointPoolParamsCreate(&params));
    MUST(umfDisjointPoolParamsSetCapacity(params, 0));

    umf_memory_pool_handle_t pool = make_pool(umfDisjointPoolOps(), provider, params);
    MUST(umfDisjointPoolParamsDestroy(params));
    MUST(umfFree(NOT_NULL(umfPoolMalloc(pool, 64 * KIB))));
    CHECK_EQ(allocated_by(provider), 0);
}

TEST(the_smallest_bucket_is_an_alignment)
{
    umf_memory_pool_handle_t pool = sycl_pool(os_provider(UMF_MEM_MAP_PRIVATE), 4 * MIB, nullptr);

    for (size_t size = 1; size < MIB; size = size * 3 / 2 + 1)
        CHECK_EQ((uintptr_t)NOT_NULL(umfPoolMalloc(pool, size)) % 512, 0);
    CHECK(!umfPoolAlignedMalloc(pool, 8, 24));
    CHECK_EQ(umfPoolGetLastAllocationError(pool), UMF_RESULT_ERROR_INVALID_ALIGNMENT);
}

static void fill_and_empty(umf_memory_pool_handle_t pool, size_t size, size_t count)
{
    void **blocks = test_scratch(count * sizeof *blocks);

    for (size_t i = 0; i < count; i++)
        blocks[i] = NOT_NULL(umfPoolMalloc(pool, size));
    for (size_t i = 0; i < count; i++)
        MUST(umfPoolFree(pool, blocks[i]));
}

TEST(capacity_and_shared_limits_bound_idle_memory)
{
    umf_memory_provider_handle_t alone = os_provider(UMF_MEM_MAP_PRIVATE);
    umf_memory_provider_handle_t shared = os_provider(UMF_MEM_MAP_PRIVATE);
    umf_disjoint_pool_shared_limits_handle_t limits = nullptr;

    fill_and_empty(sycl_pool(alone, 4 * MIB, nullptr), 16 * KIB, 32 * KIB);
    CHECK_LE(allocated_by(alone), 128 * MIB);
    MUST(umfDisjointPoolSharedLimitsCreate(8 * MIB, &limits));
    for (int i = 0; i < 4; i++)
        fill_and_empty(sycl_pool(shared, 4 * MIB, limits), 2 * MIB, 3);
    MUST(umfDisjointPoolSharedLimitsDestroy(limits));
    CHECK_LE(2 * MIB, allocated_by(shared));
    CHECK_LE(allocated_by(shared), 8 * MIB);
}

TEST(pointers_resolve_through_both_interfaces)
{
    umf_memory_provider_handle_t provider = os_provider(UMF_MEM_MAP_PRIVATE);
    umf_memory_pool_handle_t pool = make_pool(umfProxyPoolOps(), provider, nullptr);
    umf_memory_pool_handle_t found = nullptr;
    umf_memory_properties_handle_t properties = nullptr;
    char *block = NOT_NULL(umfPoolMalloc(pool, 5000));
    tarn_pointer_info info;
    size_t size = 0;

    MUST(umfPoolByPtr(block + 4999, &found));
    CHECK(found == pool);
    REQUIRE_OK(tarn_query(block, &info));
    CHECK_CONTAINS(tarn_pool_name(info.pool), "proxy");
    MUST(umfGetMemoryPropertiesHandle(block + 1, &properties));
    MUST(umfGetMemoryProperty(properties, UMF_MEMORY_PROPERTY_BASE_SIZE, &size, sizeof size));
    CHECK_EQ(size, 5000);
    CHECK_INVALID(umfGetMemoryProperty(properties, UMF_MEMORY_PROPERTY_BASE_SIZE, &size, 4));
    MUST(umfFree(block));
    CHECK_INVALID(umfFree(block));
}

static uintptr_t property_of(const void *ptr, umf_memory_property_id_t id)
{
    umf_memory_properties_handle_t properties = nullptr;
    uintptr_t value = 0;
    size_t size = 0;

    MUST(umfGetMemoryPropertiesHandle(ptr, &properties));
    MUST(umfGetMemoryPropertySize(properties, id, &size));
    CHECK_EQ(size, sizeof value);
    MUST(umfGetMemoryProperty(properties, id, &value, sizeof value));
    return value;
}

TEST(a_host_pointer_has_an_owner_and_a_base_but_no_device)
{
    umf_memory_provider_handle_t provider = os_provider(UMF_MEM_MAP_PRIVATE);
    umf_memory_pool_handle_t pool = make_pool(umfProxyPoolOps(), provider, nullptr);
    umf_memory_properties_handle_t properties = nullptr;
    umf_usm_memory_type_t type = UMF_MEMORY_TYPE_DEVICE;
    char *block = NOT_NULL(umfPoolMalloc(pool, 100));
    uintptr_t id = property_of(block, UMF_MEMORY_PROPERTY_BUFFER_ID);
    size_t size = 0;

    CHECK_EQ(property_of(block + 99, UMF_MEMORY_PROPERTY_PROVIDER_HANDLE), provider);
    CHECK_EQ(property_of(block + 99, UMF_MEMORY_PROPERTY_POOL_HANDLE), pool);
    CHECK_EQ(property_of(block + 99, UMF_MEMORY_PROPERTY_BASE_ADDRESS), block);
    CHECK_EQ(property_of(block + 99, UMF_MEMORY_PROPERTY_BUFFER_ID), id);
    MUST(umfGetMemoryPropertiesHandle(block, &properties));
    MUST(umfGetMemoryProperty(properties, UMF_MEMORY_PROPERTY_POINTER_TYPE, &type, sizeof type));
    CHECK_EQ(type, UMF_MEMORY_TYPE_UNKNOWN);
    CHECK_RESULT(umfGetMemoryPropertySize(properties, UMF_MEMORY_PROPERTY_DEVICE, &size),
                 NOT_SUPPORTED);
    CHECK_INVALID(umfGetMemoryPropertySize(properties, UMF_MEMORY_PROPERTY_INVALID, &size));
    MUST(umfFree(block));
    CHECK_INVALID(umfGetMemoryPropertiesHandle(block, &properties));
    block = NOT_NULL(umfPoolMalloc(pool, 100));
    CHECK(property_of(block, UMF_MEMORY_PROPERTY_BUFFER_ID) != id);
    MUST(umfFree(block));
}

TEST(a_pool_tells_its_provider_and_what_is_left_of_a_block)
{
    umf_memory_provider_handle_t provider = os_provider(UMF_MEM_MAP_PRIVATE);
    umf_memory_provider_handle_t found = nullptr;
    umf_memory_pool_handle_t pool = sycl_pool(provider, MIB, nullptr);
    char *block = NOT_NULL(umfPoolMalloc(pool, 100));
    size_t size = 0;

    MUST(umfPoolGetMemoryProvider(pool, &found));
    CHECK(found == provider);
    CHECK_INVALID(umfPoolMallocUsableSize(pool, &size, &size));
    MUST(umfPoolMallocUsableSize(pool, block + 12, &size));
    CHECK_EQ(size, 500);
    MUST(umfPoolMallocUsableSize(pool, nullptr, &size));
    CHECK_EQ(size, 0);
}

TEST(a_pool_keeps_a_tag)
{
    umf_memory_pool_handle_t pool = sycl_pool(os_provider(UMF_MEM_MAP_PRIVATE), MIB, nullptr);
    void *tag = nullptr;

    MUST(umfPoolSetTag(pool, pool, nullptr));
    MUST(umfPoolSetTag(pool, nullptr, &tag));
    CHECK(tag == pool);
    MUST(umfPoolGetTag(pool, &tag));
    CHECK(!tag);
}

TEST(a_tarn_pool_of_the_program_is_no_umf_pool)
{
    tarn_pool *own = nullptr;
    umf_memory_pool_handle_t found = (umf_memory_pool_handle_t)&own;

    REQUIRE_OK(tarn_pool_open("host", &own));
    REQUIRE_OK(tarn_pool_set_tag(own, (void *)&own));

    void *block = NOT_NULL(tarn_alloc(own, 64));
    CHECK_INVALID(umfPoolByPtr(block, &found));
    CHECK(!found);
    CHECK_OK(tarn_pool_destroy(own));
}

TEST(the_malloc_pools_zero_and_resize)
{
    const umf_memory_pool_ops_t *tables[] = {umfJemallocPoolOps(), umfScalablePoolOps()};

    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        umf_memory_pool_handle_t pool =
            make_pool(tables[i], os_provider(UMF_MEM_MAP_PRIVATE), nullptr);
        char *block = NOT_NULL(umfPoolCalloc(pool, 10, 10));

        block[0] = 7;
        block = NOT_NULL(umfPoolRealloc(pool, block, MIB));
        CHECK(block[0] == 7 && block[99] == 0);
        CHECK(!umfPoolRealloc(pool, block, 0));
        CHECK_INVALID(umfPoolFree(pool, block));
    }
}

TEST(the_other_pools_neither_zero_nor_resize_and_have_no_empty_blocks)
{
    const umf_memory_pool_ops_t *tables[] = {umfDisjointPoolOps(), umfProxyPoolOps()};

    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        umf_memory_pool_handle_t pool =
            make_pool(tables[i], os_provider(UMF_MEM_MAP_PRIVATE), nullptr);
        void *block = NOT_NULL(umfPoolMalloc(pool, 100));

        CHECK(!umfPoolCalloc(pool, 10, 10));
        CHECK_RESULT(umfPoolGetLastAllocationError(pool), NOT_SUPPORTED);
        CHECK(!umfPoolMalloc(pool, 0) && !umfPoolAlignedMalloc(pool, 0, MIB));
        CHECK_EQ(umfPoolGetLastAllocationError(pool), UMF_RESULT_SUCCESS);
        CHECK(!umfPoolRealloc(pool, block, 200));
        CHECK_RESULT(umfPoolGetLastAllocationError(pool), NOT_SUPPORTED);
        MUST(umfPoolFree(pool, block));
    }
}

TEST(a_jemalloc_pool_takes_its_own_parameters)
{
    umf_memory_provider_handle_t provider = os_provider(UMF_MEM_MAP_PRIVATE);
    umf_jemalloc_pool_params_handle_t params = nullptr;
    umf_memory_pool_handle_t pool = nullptr;

    MUST(umfJemallocPoolParamsCreate(&params));
    CHECK_INVALID(umfJemallocPoolParamsSetName(params, nullptr));
    CHECK_INVALID(umfJemallocPoolParamsSetNumArenas(nullptr, 2));
    MUST(umfJemallocPoolParamsSetName(params, "heap"));
    MUST(umfJemallocPoolParamsSetNumArenas(params, 2));
    pool = make_pool(umfJemallocPoolOps(), provider, params);
    CHECK_TEXT(pool_name(pool), "heap");
    MUST(umfPoolFree(pool, NOT_NULL(umfPoolMalloc(pool, 0))));
    CHECK_INVALID(umfPoolCreate(umfDisjointPoolOps(), provider, params, 0, &pool));
    MUST(umfJemallocPoolParamsDestroy(params));
}

TEST(a_scalable_pool_grows_by_at_least_its_granularity)
{
    static const size_t sizes[] = {1, 64 * KIB, 3 * MIB + 1, 128 * MIB};

    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        umf_memory_provider_handle_t provider = os_provider(UMF_MEM_MAP_PRIVATE);
        umf_scalable_pool_params_handle_t params = nullptr;

        MUST(umfScalablePoolParamsCreate(&params));
        CHECK_INVALID(umfScalablePoolParamsSetGranularity(params, 0));
        MUST(umfScalablePoolParamsSetGranularity(params, sizes[i]));
        MUST(umfScalablePoolParamsSetKeepAllMemory(params, true));
        MUST(umfScalablePoolParamsSetName(params, "kept"));

        umf_memory_pool_handle_t pool = make_pool(umfScalablePoolOps(), provider, params);
        MUST(umfScalablePoolParamsDestroy(params));
        CHECK_TEXT(pool_name(pool), "kept");
        MUST(umfFree(NOT_NULL(umfPoolMalloc(pool, 100))));
        CHECK_LE(sizes[i], allocated_by(provider));
    }
}

static umf_result_t own_initialize(umf_memory_provider_handle_t provider, const void *,
                                   void **state)
{
    *state = provider;
    return UMF_RESULT_SUCCESS;
}

static umf_result_t own_finalize(void *)
{
    return UMF_RESULT_SUCCESS;
}

static umf_result_t own_name(void *, const char **name)
{
    *name = "own";
    return UMF_RESULT_SUCCESS;
}

/* The block does not start its grant, so only this table can free it. */
static void *own_malloc(void *state, size_t size)
{
    void *grant = nullptr;

    return umfMemoryProviderAlloc(state, size + 64, 0, &grant) ? nullptr : (char *)grant + 64;
}

static umf_result_t own_free(void *state, void *ptr)
{
    return umfMemoryProviderFree(state, (char *)ptr - 64, 0);
}

/* A table that has only the bytes of its version, so that a sanitizer sees a read past them. */
static void *cut_short(const void *table, size_t size)
{
    return memcpy(test_scratch(size), table, size);
}

TEST(an_old_pool_table_is_tracked_and_frees_its_own_blocks)
{
    umf_memory_pool_ops_t ops = {.version = UMF_MAKE_VERSION(1, 0),
                                 .initialize = own_initialize,
                                 .finalize = own_finalize,
                                 .malloc = own_malloc,
                                 .free = own_free,
                                 .get_name = own_name};
    umf_memory_provider_handle_t provider = os_provider(UMF_MEM_MAP_PRIVATE);
    umf_memory_pool_handle_t pool = make_pool(
        cut_short(&ops, offsetof(umf_memory_pool_ops_t, ext_trim_memory)), provider, nullptr);
    void *block = NOT_NULL(umfPoolMalloc(pool, 1000));

    CHECK_EQ(allocated_by(provider), 1064);
    MUST(umfFree(block));
    CHECK_EQ(allocated_by(provider), 0);
    CHECK_EQ(umfPoolTrimMemory(pool, 0), UMF_RESULT_ERROR_NOT_SUPPORTED);
    ops.version = UMF_MAKE_VERSION(1, 9);
    CHECK_EQ(umfPoolCreate(&ops, provider, nullptr, 0, &pool), UMF_RESULT_ERROR_NOT_SUPPORTED);
}

static umf_result_t start_bare(const void *params, void **state)
{
    *state = (void *)params;
    return UMF_RESULT_SUCCESS;
}

static umf_result_t refuse_alloc(void *, size_t, size_t, void **)
{
    return UMF_RESULT_ERROR_USER_SPECIFIC;
}

TEST(an_old_provider_table_has_its_errors_passed_on)
{
    umf_memory_provider_ops_t ops = *umfOsMemoryProviderOps();
    umf_memory_provider_handle_t failed = nullptr;

    ops.version = UMF_MAKE_VERSION(1, 0);
    ops.initialize = start_bare;
    ops.finalize = own_finalize;
    ops.alloc = refuse_alloc;

    umf_memory_provider_handle_t provider = make_provider(
        cut_short(&ops, offsetof(umf_memory_provider_ops_t, ext_get_allocation_properties)),
        nullptr);
    umf_memory_pool_handle_t pool = sycl_pool(provider, MIB, nullptr);
    CHECK(!umfPoolMalloc(pool, 100));
    CHECK_EQ(umfPoolGetLastAllocationError(pool), UMF_RESULT_ERROR_USER_SPECIFIC);
    MUST(umfGetLastFailedMemoryProvider(&failed));
    CHECK(failed == provider);
}

ISOLATED_TEST(umf_conf_overrides_the_program_and_tarn_conf_reaches_the_pool)
{
    size_t figure = 0;

    setenv("UMF_CONF", "umf.pool.default.disjoint.params.max_poolable_size=0", 1);
    setenv("TARN_CONF", "disjoint.limit=1M", 1);

    umf_memory_provider_handle_t provider = os_provider(UMF_MEM_MAP_PRIVATE);
    umf_memory_pool_handle_t pool = sycl_pool(provider, 4 * MIB, nullptr);
    NOT_NULL(umfPoolMalloc(pool, 100));
    CHECK_EQ(allocated_by(provider), 100);
    CHECK(!umfPoolMalloc(pool, 2 * MIB));
    CHECK_EQ(umfPoolGetLastAllocationError(pool), UMF_RESULT_ERROR_OUT_OF_HOST_MEMORY);
    MUST(umfCtlGet("umf.pool.by_name.{}.stats.alloc_count", &figure, sizeof figure, "disjoint"));
    CHECK_EQ(figure, 1);
    CHECK_EQ(umfCtlGet("umf.pool.by_handle.{}.nothing", &figure, sizeof figure, pool),
             UMF_RESULT_ERROR_INVALID_CTL_PATH);
}
