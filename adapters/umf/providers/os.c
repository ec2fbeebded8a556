/* The OS provider: Tarn's host provider, with each grant placed as the parameters say. */
#include "providers/os.h"

#include "providers/pages.h"
#include "providers/sharing.h"

#include <sys/mman.h>

struct os {
    struct builtin builtin;
    struct numa_plan plan;
    atomic_size_t interleaved_bytes; /* so that each grant goes on where the last one stopped */
};

static umf_result_t check_plan(const struct numa_plan *plan)
{
    NEED(plan->mode <= UMF_NUMA_MODE_LOCAL && plan->part_size < SIZE_LIMIT);
    if (plan->mode == UMF_NUMA_MODE_DEFAULT || plan->mode == UMF_NUMA_MODE_LOCAL)
        NEED(plan->node_count == 0);
    else if (plan->mode != UMF_NUMA_MODE_PREFERRED)
        NEED(plan->node_count > 0);
    for (size_t i = 0; plan->mode == UMF_NUMA_MODE_SPLIT && i < plan->partition_count; i++)
        NEED(plan->partitions[i].weight > 0);
    return SUCCESS;
}

static umf_result_t os_initialize(const void *given, void **state)
{
    const struct os_params *params = given;
    struct builtin builtin = {};
    tarn_placement placement = {};

    NEED(params && state);
    TRY(check_plan(&params->plan));
    TRY(pages_describe(&builtin, params->name, params->protection, params->visibility));
    TRY(result_of(pages_open(builtin.is_shared ? "mapping=shared" : nullptr, &builtin.provider)));
    tarn_provider_get_placement(builtin.provider, &placement);
    builtin.page_size = max_size(builtin.page_size, placement.page_size);
    builtin.extra = duplicate(params->plan.partitions,
                              params->plan.partition_count * sizeof *params->plan.partitions);
    TRY(builtin_create(&builtin, sizeof(struct os), state));
    if (!builtin.extra && params->plan.partition_count > 0) {
        builtin_finalize(*state);
        return NO_MEMORY;
    }

    /* A placement from TARN_CONF wins. */
    struct os *os = *state;
    if (placement.policy == TARN_NUMA_OFF)
        os->plan = params->plan;
    os->plan.partitions = builtin.extra;
    return SUCCESS;
}

static tarn_status bind_to(char *base, size_t size, uint32_t node)
{
    return size > 0 ? tarn_numa_place(base, size, TARN_NUMA_BIND, &node, 1) : TARN_OK;
}

static tarn_status interleave_parts(struct os *os, char *base, size_t size)
{
    size_t part = align_up(os->plan.part_size, os->builtin.page_size);
    size_t at = atomic_fetch_add(&os->interleaved_bytes, size);
    tarn_status status = TARN_OK;

    for (size_t done = 0, run = 0; done < size && status == TARN_OK; done += run, at += run) {
        run = min_size(part - at % part, size - done);
        status = bind_to(base + done, run, os->plan.nodes[at / part % os->plan.node_count]);
    }
    return status;
}

static umf_numa_split_partition_t partition_at(const struct numa_plan *plan, size_t index)
{
    return plan->partition_count > 0 ? plan->partitions[index]
                                     : (umf_numa_split_partition_t){1, plan->nodes[index]};
}

static tarn_status split_by_weight(const struct os *os, char *base, size_t size)
{
    size_t count = os->plan.partition_count > 0 ? os->plan.partition_count : os->plan.node_count;
    size_t pages = size / os->builtin.page_size;
    size_t weight_left = 0;
    tarn_status status = TARN_OK;

    for (size_t i = 0; i < count; i++)
        weight_left += partition_at(&os->plan, i).weight;
    for (size_t i = 0; weight_left > 0 && status == TARN_OK; i++) {
        umf_numa_split_partition_t part = partition_at(&os->plan, i);
        size_t share = (size_t)((double)pages * ((double)part.weight / (double)weight_left));

        status = bind_to(base, share * os->builtin.page_size, part.target);
        base += share * os->builtin.page_size;
        pages -= share;
        weight_left -= part.weight;
    }
    return status;
}

static tarn_status place(struct os *os, void *base, size_t size)
{
    static const tarn_numa_policy policies[] = {
        [UMF_NUMA_MODE_DEFAULT] = TARN_NUMA_OFF,
        [UMF_NUMA_MODE_BIND] = TARN_NUMA_BIND,
        [UMF_NUMA_MODE_INTERLEAVE] = TARN_NUMA_INTERLEAVE,
        [UMF_NUMA_MODE_PREFERRED] = TARN_NUMA_PREFER,
        [UMF_NUMA_MODE_LOCAL] = TARN_NUMA_PREFER,
    };
    const struct numa_plan *plan = &os->plan;

    size = align_up(size, os->builtin.page_size);
    if (plan->mode == UMF_NUMA_MODE_SPLIT)
        return split_by_weight(os, base, size);
    if (plan->mode == UMF_NUMA_MODE_INTERLEAVE && plan->part_size > 0)
        return interleave_parts(os, base, size);
    return tarn_numa_place(base, size, policies[plan->mode], plan->nodes, plan->node_count);
}

/* For a number of pages that is no power of two: gets more, and gives back both ends. */
static tarn_status alloc_at_multiple(struct builtin *builtin, size_t size, size_t multiple,
                                     void **ptr)
{
    size_t whole = align_up(size, builtin->page_size);
    tarn_status status = pages_alloc(builtin, size + multiple, 0, ptr);

    if (status != TARN_OK)
        return status;

    size_t head = (multiple - (uintptr_t)*ptr % multiple) % multiple;
    if (head > 0)
        builtin_free(builtin, *ptr, head);
    *ptr = (char *)*ptr + head;
    builtin_free(builtin, (char *)*ptr + whole, multiple - head);
    return TARN_OK;
}

static umf_result_t os_alloc(void *state, size_t size, size_t alignment, void **ptr)
{
    struct os *os = state;
    bool is_odd = alignment > 0 && !is_power_of_two(alignment);

    NEED(!is_odd || alignment % os->builtin.page_size == 0);
    if ((is_odd && size - 1 < SIZE_LIMIT && alignment < SIZE_LIMIT
             ? alloc_at_multiple(&os->builtin, size, alignment, ptr)
             : pages_alloc(&os->builtin, size, alignment, ptr)) != TARN_OK)
        return builtin_fail(UMF_OS_RESULT_ERROR_ALLOC_FAILED);
    if (place(os, *ptr, size) == TARN_OK)
        return SUCCESS;
    builtin_free(&os->builtin, *ptr, size);
    *ptr = nullptr;
    return builtin_fail(UMF_OS_RESULT_ERROR_BIND_FAILED);
}

static umf_result_t os_free(void *state, void *ptr, size_t size)
{
    return builtin_free(state, ptr, size) == TARN_OK
               ? SUCCESS
               : builtin_fail(UMF_OS_RESULT_ERROR_FREE_FAILED);
}

static umf_result_t os_purge_lazy(void *, void *ptr, size_t size)
{
    return pages_purge(ptr, size, MADV_FREE, UMF_OS_RESULT_ERROR_PURGE_LAZY_FAILED);
}

static umf_result_t os_purge_force(void *, void *ptr, size_t size)
{
    return pages_purge(ptr, size, MADV_DONTNEED, UMF_OS_RESULT_ERROR_PURGE_FORCE_FAILED);
}

static umf_result_t os_name(void *state, const char **name)
{
    return builtin_name(state, "OS", name);
}

const umf_memory_provider_ops_t *umfOsMemoryProviderOps(void)
{
    static const umf_memory_provider_ops_t ops = {
        PAGES_OPS,
        SHARING_OPS,
        .initialize = os_initialize,
        .alloc = os_alloc,
        .free = os_free,
        .get_name = os_name,
        .ext_purge_lazy = os_purge_lazy,
        .ext_purge_force = os_purge_force,
    };

    return &ops;
}
