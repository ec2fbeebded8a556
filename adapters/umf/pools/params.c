#include "pools/params.h"

const struct pool_params default_params[] = {
    {DISJOINT, "disjoint", .slab_min_size = 64 * KIB, .max_poolable_size = 2 * MIB, .capacity = 4,
     .min_bucket_size = 8},
    {PROXY, .name = "proxy"},
    {JEMALLOC, .name = "jemalloc"},
    {SCALABLE, .name = "scalable"},
};

umf_result_t umfDisjointPoolSharedLimitsCreate(size_t idle_bytes,
                                               umf_disjoint_pool_shared_limits_handle_t *limits)
{
    TRY(result_of(tarn_budget_create(SIZE_MAX, limits)));
    return result_of(tarn_budget_limit_idle(*limits, idle_bytes));
}

umf_result_t umfDisjointPoolSharedLimitsDestroy(umf_disjoint_pool_shared_limits_handle_t limits)
{
    return result_of(tarn_budget_destroy(limits));
}

umf_result_t umfDisjointPoolParamsCreate(umf_disjoint_pool_params_handle_t *params)
{
    return NEW_OBJECT(params, default_params[DISJOINT]);
}

umf_result_t umfDisjointPoolParamsDestroy(umf_disjoint_pool_params_handle_t params)
{
    free(params);
    return SUCCESS;
}

umf_result_t umfDisjointPoolParamsSetName(umf_disjoint_pool_params_handle_t params,
                                          const char *name)
{
    return SET_NAME(name);
}

umf_result_t umfDisjointPoolParamsSetSlabMinSize(umf_disjoint_pool_params_handle_t params,
                                                 size_t size)
{
    return SET_PARAM(slab_min_size, size);
}

umf_result_t umfDisjointPoolParamsSetMaxPoolableSize(umf_disjoint_pool_params_handle_t params,
                                                     size_t size)
{
    return SET_PARAM(max_poolable_size, size);
}

umf_result_t umfDisjointPoolParamsSetCapacity(umf_disjoint_pool_params_handle_t params,
                                              size_t capacity)
{
    return SET_PARAM(capacity, capacity);
}

umf_result_t umfDisjointPoolParamsSetMinBucketSize(umf_disjoint_pool_params_handle_t params,
                                                   size_t size)
{
    NEED(is_power_of_two(size));
    return SET_PARAM(min_bucket_size, size);
}

umf_result_t umfDisjointPoolParamsSetTrace(umf_disjoint_pool_params_handle_t params, int level)
{
    return SET_PARAM(trace, level);
}

umf_result_t umfDisjointPoolParamsSetSharedLimits(umf_disjoint_pool_params_handle_t params,
                                                  umf_disjoint_pool_shared_limits_handle_t limits)
{
    return SET_PARAM(shared_limits, limits);
}

umf_result_t umfJemallocPoolParamsCreate(umf_jemalloc_pool_params_handle_t *params)
{
    return NEW_OBJECT(params, default_params[JEMALLOC]);
}

umf_result_t umfJemallocPoolParamsDestroy(umf_jemalloc_pool_params_handle_t params)
{
    return umfDisjointPoolParamsDestroy(params);
}

umf_result_t umfJemallocPoolParamsSetName(umf_jemalloc_pool_params_handle_t params,
                                          const char *name)
{
    return SET_NAME(name);
}

/* Tarn's pools spread their threads by themselves. */
umf_result_t umfJemallocPoolParamsSetNumArenas(umf_jemalloc_pool_params_handle_t params, size_t)
{
    return params ? SUCCESS : INVALID;
}

umf_result_t umfScalablePoolParamsCreate(umf_scalable_pool_params_handle_t *params)
{
    return NEW_OBJECT(params, default_params[SCALABLE]);
}

umf_result_t umfScalablePoolParamsDestroy(umf_scalable_pool_params_handle_t params)
{
    NEED(params);
    return umfDisjointPoolParamsDestroy(params);
}

umf_result_t umfScalablePoolParamsSetName(umf_scalable_pool_params_handle_t params,
                                          const char *name)
{
    return SET_NAME(name);
}

umf_result_t umfScalablePoolParamsSetGranularity(umf_scalable_pool_params_handle_t params,
                                                 size_t size)
{
    NEED(size > 0);
    return SET_PARAM(granularity, size);
}

umf_result_t umfScalablePoolParamsSetKeepAllMemory(umf_scalable_pool_params_handle_t params,
                                                   bool keeps)
{
    return SET_PARAM(keeps_all_memory, keeps);
}
