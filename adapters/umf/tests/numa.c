/* Where the OS provider puts its pages, as the kernel reports it. On a machine with one node, a
 * page's turn shows by giving it to a node that is absent: the grant then fails. */
#include "support/host.h"

#include "support.h"

#include <linux/mempolicy.h>
#include <stdlib.h>

constexpr int ABSENT_NODE = 1000;

static umf_os_memory_provider_params_handle_t plan(umf_numa_mode_t mode, unsigned node_count)
{
    umf_os_memory_provider_params_handle_t params = os_params();

    MUST(umfOsMemoryProviderParamsSetNumaMode(params, mode));
    MUST(umfOsMemoryProviderParamsSetNumaList(params, (unsigned[]){0, ABSENT_NODE}, node_count));
    return params;
}

static void check_placed(umf_memory_provider_handle_t provider, size_t size, int mode)
{
    const char *grant = granted(provider, size, 0);

    for (size_t at = 0; at < size; at += PAGE) {
        kernel_policy policy = policy_at(grant + at);

        CHECK_EQ(policy.mode, mode);
        CHECK_EQ(policy.nodes[0], mode != MPOL_DEFAULT && mode != MPOL_LOCAL);
    }
}

static void check_not_placed(umf_memory_provider_handle_t provider, size_t size)
{
    size_t before = allocated_by(provider);
    void *grant = nullptr;

    CHECK_NATIVE(umfMemoryProviderAlloc(provider, size, 0, &grant), provider,
                 UMF_OS_RESULT_ERROR_BIND_FAILED);
    CHECK(!grant);
    CHECK_EQ(allocated_by(provider), before);
}

TEST(a_mode_that_does_not_fit_its_nodes_is_refused)
{
    const umf_memory_provider_ops_t *ops = umfOsMemoryProviderOps();
    umf_os_memory_provider_params_handle_t split = plan(UMF_NUMA_MODE_SPLIT, 1);

    CHECK_INVALID(try_provider(ops, plan(UMF_NUMA_MODE_DEFAULT, 1)));
    CHECK_INVALID(try_provider(ops, plan(UMF_NUMA_MODE_LOCAL, 1)));
    CHECK_INVALID(try_provider(ops, plan(UMF_NUMA_MODE_BIND, 0)));
    CHECK_INVALID(try_provider(ops, plan(UMF_NUMA_MODE_INTERLEAVE, 0)));
    CHECK_INVALID(umfOsMemoryProviderParamsSetNumaList(split, nullptr, 1));
    CHECK_INVALID(umfOsMemoryProviderParamsSetPartitions(split, nullptr, 1));
    MUST(umfOsMemoryProviderParamsSetPartitions(split, &(umf_numa_split_partition_t){0, 0}, 1));
    CHECK_INVALID(try_provider(ops, split));
}

TEST(the_kernel_reports_each_mode)
{
    static const struct {
        umf_numa_mode_t mode;
        unsigned node_count;
        int reported;
    } cases[] = {
        {UMF_NUMA_MODE_DEFAULT, 0, MPOL_DEFAULT},       {UMF_NUMA_MODE_BIND, 1, MPOL_BIND},
        {UMF_NUMA_MODE_INTERLEAVE, 1, MPOL_INTERLEAVE}, {UMF_NUMA_MODE_SPLIT, 1, MPOL_BIND},
        {UMF_NUMA_MODE_PREFERRED, 1, MPOL_PREFERRED},   {UMF_NUMA_MODE_LOCAL, 0, MPOL_LOCAL},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        check_placed(
            make_provider(umfOsMemoryProviderOps(), plan(cases[i].mode, cases[i].node_count)),
            2 * PAGE + 1, cases[i].reported);
}

TEST(interleaved_parts_go_on_from_one_grant_to_the_next)
{
    umf_os_memory_provider_params_handle_t params = plan(UMF_NUMA_MODE_INTERLEAVE, 2);

    MUST(umfOsMemoryProviderParamsSetPartSize(params, 2 * PAGE + 1));

    umf_memory_provider_handle_t provider = make_provider(umfOsMemoryProviderOps(), params);
    check_placed(provider, 2 * PAGE, MPOL_BIND);
    check_placed(provider, 1, MPOL_BIND);
    check_not_placed(provider, 3 * PAGE);
    check_placed(provider, 2 * PAGE, MPOL_BIND);
    check_not_placed(provider, 2 * PAGE);
}

static umf_memory_provider_handle_t on_node_0(umf_const_mempolicy_handle_t policy)
{
    umf_memspace_handle_t memspace = nullptr;
    umf_memory_provider_handle_t provider = nullptr;

    MUST(umfMemspaceCreateFromNumaArray((unsigned[]){0}, 1, &memspace));
    MUST(umfMemoryProviderCreateFromMemspace(memspace, policy, &provider));
    MUST(umfMemspaceDestroy(memspace));
    return keep_provider(provider);
}

TEST(a_memspace_binds_unless_it_is_the_whole_host)
{
    umf_memory_provider_handle_t provider = nullptr;

    check_placed(on_node_0(nullptr), PAGE, MPOL_BIND);
    MUST(umfMemoryProviderCreateFromMemspace(umfMemspaceHostAllGet(), nullptr, &provider));
    check_placed(keep_provider(provider), PAGE, MPOL_DEFAULT);
}

TEST(a_policy_interleaves_by_pages_until_it_has_a_part_size)
{
    umf_mempolicy_handle_t policy = nullptr;

    MUST(umfMempolicyCreate(UMF_MEMPOLICY_INTERLEAVE, &policy));
    CHECK_INVALID(umfMempolicySetCustomSplitPartitions(policy, nullptr, 0));

    umf_memory_provider_handle_t by_pages = on_node_0(policy);
    MUST(umfMempolicySetInterleavePartSize(policy, 2 * PAGE));

    umf_memory_provider_handle_t by_parts = on_node_0(policy);
    MUST(umfMempolicyDestroy(policy));
    check_placed(by_pages, 5 * PAGE, MPOL_INTERLEAVE);
    check_placed(by_parts, 5 * PAGE, MPOL_BIND);
}

TEST(a_policy_splits_by_weight_in_whole_pages)
{
    umf_mempolicy_split_partition_t partitions[] = {{1, ABSENT_NODE}, {7, 0}};
    umf_mempolicy_handle_t policy = nullptr;

    MUST(umfMempolicyCreate(UMF_MEMPOLICY_SPLIT, &policy));
    CHECK_INVALID(umfMempolicySetInterleavePartSize(policy, PAGE));
    MUST(umfMempolicySetCustomSplitPartitions(policy, partitions, COUNT_OF(partitions)));
    partitions[0].target = 0;

    umf_memory_provider_handle_t provider = on_node_0(policy);
    MUST(umfMempolicyDestroy(policy));
    check_placed(provider, 7 * PAGE, MPOL_BIND);
    check_not_placed(provider, 8 * PAGE);
}

ISOLATED_TEST(a_placement_in_tarn_conf_wins)
{
    setenv("TARN_CONF", "numa=interleave,nodes=0", 1);
    check_placed(on_node_0(nullptr), PAGE, MPOL_INTERLEAVE);
}
