/* Memory policies, and the OS providers that they and a memspace come to. */
#include "memspace.h"
#include "providers/pages.h"

struct policy {
    umf_mempolicy_membind_t binding;
    size_t part_size;
    umf_mempolicy_split_partition_t *partitions;
    size_t partition_count;
};

umf_result_t umfMempolicyCreate(umf_mempolicy_membind_t binding, umf_mempolicy_handle_t *policy)
{
    return NEW_OBJECT(policy, (struct policy){.binding = binding});
}

umf_result_t umfMempolicyDestroy(umf_mempolicy_handle_t policy)
{
    if (policy)
        free(policy->partitions);
    free(policy);
    return SUCCESS;
}

umf_result_t umfMempolicySetInterleavePartSize(umf_mempolicy_handle_t policy, size_t size)
{
    NEED(policy && policy->binding == UMF_MEMPOLICY_INTERLEAVE);
    policy->part_size = size;
    return SUCCESS;
}

umf_result_t umfMempolicySetCustomSplitPartitions(umf_mempolicy_handle_t policy,
                                                  umf_mempolicy_split_partition_t *partitions,
                                                  size_t count)
{
    NEED(policy && policy->binding == UMF_MEMPOLICY_SPLIT);
    return replace_partitions(&policy->partitions, &policy->partition_count, partitions, count);
}

umf_result_t umfMemoryProviderCreateFromMemspace(umf_const_memspace_handle_t memspace,
                                                 umf_const_mempolicy_handle_t policy,
                                                 umf_memory_provider_handle_t *provider)
{
    static const umf_numa_mode_t modes[] = {[UMF_MEMPOLICY_INTERLEAVE] = UMF_NUMA_MODE_INTERLEAVE,
                                            [UMF_MEMPOLICY_BIND] = UMF_NUMA_MODE_BIND,
                                            [UMF_MEMPOLICY_PREFERRED] = UMF_NUMA_MODE_PREFERRED,
                                            [UMF_MEMPOLICY_SPLIT] = UMF_NUMA_MODE_SPLIT};
    static const struct policy binding = {.binding = UMF_MEMPOLICY_BIND};
    struct os_params params = {"OS", READ_AND_WRITE, UMF_MEM_MAP_PRIVATE, {0}};
    struct numa_plan *plan = &params.plan;

    NEED(memspace && memspace->count > 0 && (!policy || policy->binding < COUNT_OF(modes)));
    if (!policy && memspace != umfMemspaceHostAllGet())
        policy = &binding;
    if (policy) {
        plan->mode = modes[policy->binding];
        plan->part_size = policy->part_size;
        plan->partitions = policy->partitions;
        plan->partition_count = policy->partition_count;

        /* That memspace lists every node, and stands for its first. */
        plan->node_count = memspace == umfMemspaceHighestCapacityGet() ? 1 : memspace->count;
        for (size_t i = 0; i < plan->node_count; i++)
            plan->nodes[i] = memspace->targets[i]->id;
    }
    return umfMemoryProviderCreate(umfOsMemoryProviderOps(), &params, provider);
}

umf_result_t umfPoolCreateFromMemspace(umf_const_memspace_handle_t memspace,
                                       umf_const_mempolicy_handle_t policy,
                                       umf_memory_pool_handle_t *pool)
{
    umf_memory_provider_handle_t provider = nullptr;

    NEED(pool);
    TRY(umfMemoryProviderCreateFromMemspace(memspace, policy, &provider));

    umf_result_t result = umfPoolCreate(umfScalablePoolOps(), provider, nullptr,
                                        UMF_POOL_CREATE_FLAG_OWN_PROVIDER, pool);
    if (result != SUCCESS)
        umfMemoryProviderDestroy(provider);
    return result;
}
