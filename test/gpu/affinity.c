/* A GPU's identity and affinity, and where its pinned memory lands. */
#include "support/gpu.h"
#include "support/host.h"

#include <linux/mempolicy.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void check_refused_on_gpu(const char *settings, const char *cause)
{
    char spec[128];
    snprintf(spec, sizeof spec, "%s,%s", gpu.name, settings);
    check_spec_refused(spec, TARN_ERROR_INVALID_ARGUMENT, cause);
}

/* Pages that a driver maps have no policy of their own: they follow the thread's, which must be
 * put back afterwards. */
static void check_pinned_policy(const char *settings, int mode)
{
    int thread_mode = policy_at(nullptr).mode;
    void *block = NOT_NULL(tarn_alloc(pool_open("%s,kind=pinned,%s", gpu.name, settings), MIB));
    CHECK_EQ(policy_at(nullptr).mode, thread_mode);
    if (region_of(block).backend == TARN_BACKEND_CUDA) {
        CHECK_EQ(policy_at(block).mode, mode);
        CHECK_EQ(policy_at(block).nodes[0], 1);
    }
}

TEST(a_pointer_has_the_identity_of_its_gpu)
{
    tarn_device_info info;
    tarn_affinity affinity;
    gpu_require();
    REQUIRE_OK(tarn_device_get_info(gpu.device, &info));
    CHECK(info.pci.is_known);
    CHECK(memcmp(info.uuid, (uint8_t[16]){}, sizeof info.uuid) != 0);

    char *block = NOT_NULL(tarn_alloc(pool_open("%s", gpu.name), 4096));
    uint64_t calls = gpu.fake ? gpu.fake->read().total_calls : 0;
    REQUIRE_OK(tarn_pointer_affinity(block + 100, &affinity));
    CHECK(memcmp(affinity.uuid, info.uuid, sizeof info.uuid) == 0);
    CHECK(affinity.pci.is_known && affinity.pci.bus == info.pci.bus);
    if (gpu.fake)
        CHECK_EQ(gpu.fake->read().total_calls, calls);
}

TEST(placement_is_for_pinned_memory_only)
{
    gpu_require();
    check_refused_on_gpu("nodes=0", "pinned");
    check_refused_on_gpu("kind=shared,huge_pages=2M", "pinned");
    check_refused_on_gpu("kind=pinned,mapping=shared", "mapping");
    check_refused_on_gpu("kind=pinned,file=.", "'host'");
    check_pinned_policy("nodes=0", MPOL_BIND);
}

/* The fake's devices are on buses 1 to 4: on nodes 0, 0 and 8 of this topology, and not in it. */
ISOLATED_TEST(pinned_memory_prefers_the_node_of_its_gpu)
{
    static const uint64_t nodes[FAKE_GPU_DEVICES] = {1, 1, 0x100, 0};
    use_topology("switched-gpus");
    gpu_require_fake();
    gpu.fake->set_device_count(FAKE_GPU_DEVICES);
    for (int i = 0; i < FAKE_GPU_DEVICES; i++) {
        tarn_pool *pool =
            pool_open("%.*s:%d,kind=pinned", (int)strcspn(gpu.name, ":"), gpu.name, i);
        CHECK_EQ(placement_of(pool).policy, nodes[i] ? TARN_NUMA_PREFER : TARN_NUMA_OFF);
        CHECK_EQ(placement_of(pool).nodes[0], nodes[i]);
        leave_idle(pool, MIB);
    }
    CHECK_EQ(placement_of(pool_open("%s,kind=pinned,numa=off", gpu.name)).policy, TARN_NUMA_OFF);
    CHECK_EQ(placement_of(pool_open("%s,kind=pinned,numa=bind", gpu.name)).nodes[0], 1);
    check_pinned_policy("numa=auto", MPOL_PREFERRED);
}

ISOLATED_TEST(pinned_memory_needs_no_topology)
{
    gpu_require_fake();
    leave_idle(pool_open("%s,kind=pinned", gpu.name), MIB);
    if (access("/sys/devices/system/node/node1", F_OK) != 0)
        CHECK(!is_hwloc_loaded());

    use_topology("absent");
    leave_idle(pool_open("%s,kind=pinned", gpu.name), MIB);
    CHECK_STATUS(tarn_last_status(), TARN_OK);
}
