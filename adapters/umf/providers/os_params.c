/* Setting the parameters of the OS provider. */
#include "providers/os.h"
#include "providers/pages.h"

#include <limits.h>

umf_result_t umfOsMemoryProviderParamsCreate(umf_os_memory_provider_params_handle_t *params)
{
    return NEW_OBJECT(params, (struct os_params){"OS", READ_AND_WRITE, UMF_MEM_MAP_PRIVATE, {0}});
}

umf_result_t umfOsMemoryProviderParamsDestroy(umf_os_memory_provider_params_handle_t params)
{
    if (params)
        free(params->plan.partitions);
    free(params);
    return SUCCESS;
}

umf_result_t umfOsMemoryProviderParamsSetName(umf_os_memory_provider_params_handle_t params,
                                              const char *name)
{
    return SET_NAME(name);
}

umf_result_t umfOsMemoryProviderParamsSetProtection(umf_os_memory_provider_params_handle_t params,
                                                    unsigned protection)
{
    return SET_PARAM(protection, protection);
}

umf_result_t umfOsMemoryProviderParamsSetVisibility(umf_os_memory_provider_params_handle_t params,
                                                    umf_memory_visibility_t visibility)
{
    return SET_PARAM(visibility, visibility);
}

/* UMF needs a name to share memory without ptrace rights. Tarn's needs neither. */
umf_result_t umfOsMemoryProviderParamsSetShmName(umf_os_memory_provider_params_handle_t params,
                                                 const char *name)
{
    NEED(params && (!name || strlen(name) < NAME_MAX));
    return SUCCESS;
}

umf_result_t umfOsMemoryProviderParamsSetNumaMode(umf_os_memory_provider_params_handle_t params,
                                                  umf_numa_mode_t mode)
{
    return SET_PARAM(plan.mode, mode);
}

umf_result_t umfOsMemoryProviderParamsSetPartSize(umf_os_memory_provider_params_handle_t params,
                                                  size_t size)
{
    return SET_PARAM(plan.part_size, size);
}

umf_result_t umfOsMemoryProviderParamsSetNumaList(umf_os_memory_provider_params_handle_t params,
                                                  unsigned *nodes, unsigned count)
{
    NEED(params && (nodes || count == 0) && count <= MOST_NODES);
    for (size_t i = 0; i < count; i++)
        params->plan.nodes[i] = nodes[i];
    params->plan.node_count = count;
    return SUCCESS;
}

umf_result_t umfOsMemoryProviderParamsSetPartitions(umf_os_memory_provider_params_handle_t params,
                                                    umf_numa_split_partition_t *partitions,
                                                    unsigned count)
{
    NEED(params);
    return replace_partitions(&params->plan.partitions, &params->plan.partition_count, partitions,
                              count);
}

umf_result_t replace_partitions(umf_numa_split_partition_t **kept, size_t *kept_count,
                                const umf_numa_split_partition_t *partitions, size_t count)
{
    NEED((partitions || count == 0) && count <= UINT_MAX);

    umf_numa_split_partition_t *copy = duplicate(partitions, count * sizeof *copy);
    if (!copy && count > 0)
        return NO_MEMORY;
    free(*kept);
    *kept = copy;
    *kept_count = count;
    return SUCCESS;
}
