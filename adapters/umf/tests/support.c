#include "support.h"

static void destroy_provider(void *provider)
{
    CHECK_EQ(umfMemoryProviderDestroy(provider), UMF_RESULT_SUCCESS);
}

static void destroy_pool(void *pool)
{
    CHECK_EQ(umfPoolDestroy(pool), UMF_RESULT_SUCCESS);
}

umf_memory_provider_handle_t make_provider(const umf_memory_provider_ops_t *ops, const void *params)
{
    umf_memory_provider_handle_t provider = NULL;

    MUST(umfMemoryProviderCreate(ops, params, &provider));
    test_defer(destroy_provider, provider);
    return provider;
}

umf_memory_provider_handle_t os_provider(umf_memory_visibility_t visibility)
{
    umf_os_memory_provider_params_handle_t params = NULL;

    MUST(umfOsMemoryProviderParamsCreate(&params));
    MUST(umfOsMemoryProviderParamsSetVisibility(params, visibility));

    umf_memory_provider_handle_t provider = make_provider(umfOsMemoryProviderOps(), params);
    MUST(umfOsMemoryProviderParamsDestroy(params));
    return provider;
}

umf_memory_pool_handle_t make_pool(const umf_memory_pool_ops_t *ops,
                                   umf_memory_provider_handle_t provider, const void *params)
{
    umf_memory_pool_handle_t pool = NULL;

    MUST(umfPoolCreate(ops, provider, params, 0, &pool));
    test_defer(destroy_pool, pool);
    return pool;
}

umf_memory_pool_handle_t sycl_pool(umf_memory_provider_handle_t provider, size_t max_poolable,
                                   umf_disjoint_pool_shared_limits_handle_t limits)
{
    umf_disjoint_pool_params_handle_t params = NULL;

    MUST(umfDisjointPoolParamsCreate(&params));
    MUST(umfDisjointPoolParamsSetMaxPoolableSize(params, max_poolable));
    MUST(umfDisjointPoolParamsSetMinBucketSize(params, 512));
    MUST(umfDisjointPoolParamsSetSharedLimits(params, limits));

    umf_memory_pool_handle_t pool = make_pool(umfDisjointPoolOps(), provider, params);
    MUST(umfDisjointPoolParamsDestroy(params));
    return pool;
}

size_t allocated_by(umf_memory_provider_handle_t provider)
{
    size_t bytes = SIZE_MAX;

    MUST(umfCtlGet("umf.provider.by_handle.{}.stats.allocated_memory", &bytes, sizeof bytes,
                   provider));
    return bytes;
}
