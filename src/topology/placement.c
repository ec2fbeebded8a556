#include "topology/placement.h"

#include "base/error.h"
#include "topology/nodes.h"

#include <errno.h>
#include <linux/mempolicy.h>
#include <sys/syscall.h>
#include <unistd.h>

constexpr long PREFERRED_MANY = 5; /* MPOL_PREFERRED_MANY, which headers before Linux 5.15 lack */

/* The kernel reads one bit fewer than it is told. */
constexpr unsigned long MASK_BITS = MAX_NODES + 1UL;

tarn_status placement_choose(const struct settings *settings, const tarn_device *gpu,
                             struct placement *placement)
{
    bool has_policy = settings->numa != NUMA_AUTO;
    struct node_wish wish = settings->nodes;

    *placement = (struct placement){};
    if (settings->numa == TARN_NUMA_OFF) {
        if (settings_has(settings, "numa") && settings_has(settings, "nodes"))
            return tarn_fail(TARN_ERROR_INVALID_ARGUMENT, "setting nodes has no use with numa=off");
        return TARN_OK;
    }
    if (wish.rule == NODES_AUTO && gpu && nodes_near(gpu, &wish.listed))
        wish.rule = NODES_LISTED;
    if (!has_policy && settings->nodes.rule == NODES_AUTO) {
        if (wish.rule == NODES_LISTED)
            *placement = (struct placement){TARN_NUMA_PREFER, wish.listed, .is_optional = true};
        return TARN_OK;
    }

    placement->policy = has_policy ? (tarn_numa_policy)settings->numa : TARN_NUMA_BIND;
    TRY(nodes_choose(&wish, &placement->nodes, &placement->capacity));
    placement->is_optional = node_set_has(&placement->nodes, 0) && !nodes_may_be_several();
    /* The other two spill over to the rest of the machine. */
    if (placement->policy != TARN_NUMA_BIND && placement->policy != TARN_NUMA_SPLIT)
        placement->capacity = 0;
    return TARN_OK;
}

/* For a span, or with a NULL `base` for this thread. */
static bool set_mode(void *base, size_t size, long mode, const struct node_set *nodes)
{
    if (base)
        return syscall(SYS_mbind, base, size, mode, nodes->words, MASK_BITS, 0UL) == 0;
    return syscall(SYS_set_mempolicy, mode, nodes->words, MASK_BITS) == 0;
}

static bool set_policy(void *base, size_t size, tarn_numa_policy policy,
                       const struct node_set *nodes)
{
    if (policy != TARN_NUMA_PREFER)
        return set_mode(base, size, policy == TARN_NUMA_INTERLEAVE ? MPOL_INTERLEAVE : MPOL_BIND,
                        nodes);
    /* An older kernel can prefer only one node, and takes the first. */
    return (node_set_count(nodes) > 1 && set_mode(base, size, PREFERRED_MANY, nodes)) ||
           set_mode(base, size, MPOL_PREFERRED, nodes);
}

static bool split(const struct node_set *nodes, char *base, size_t pages, size_t page_size)
{
    size_t parts = node_set_count(nodes);

    for (size_t node = 0; parts > 0 && pages > 0; node++) {
        size_t share = (pages + parts - 1) / parts;
        struct node_set one = {};

        if (!node_set_has(nodes, node))
            continue;
        node_set_add(&one, node);
        if (!set_policy(base, share * page_size, TARN_NUMA_BIND, &one))
            return false;
        base += share * page_size;
        pages -= share;
        parts--;
    }
    return true;
}

static tarn_status refusal(const struct placement *placement, const char *call)
{
    int code = errno;

    if (placement->is_optional)
        return TARN_OK;
    fail_errno(call);
    return tarn_fail(self.status, "placing memory on NUMA nodes: %s%s", tarn_last_error(),
                     code == EPERM ? "; a container may need CAP_SYS_NICE" : "");
}

tarn_status placement_apply(const struct placement *placement, void *base, size_t size,
                            size_t page_size)
{
    if (placement->policy == TARN_NUMA_OFF)
        return TARN_OK;

    bool is_placed = placement->policy == TARN_NUMA_SPLIT
                         ? split(&placement->nodes, base, size / page_size, page_size)
                         : set_policy(base, size, placement->policy, &placement->nodes);
    return is_placed ? TARN_OK : refusal(placement, "mbind");
}

tarn_status placement_enter(const struct placement *placement, struct thread_policy *saved)
{
    *saved = (struct thread_policy){};
    if (placement->policy == TARN_NUMA_OFF)
        return TARN_OK;
    saved->is_saved = syscall(SYS_get_mempolicy, &saved->mode, saved->nodes.words, MASK_BITS,
                              nullptr, 0UL) == 0 &&
                      set_policy(nullptr, 0, placement->policy, &placement->nodes);
    return saved->is_saved ? TARN_OK : refusal(placement, "set_mempolicy");
}

void placement_leave(const struct thread_policy *saved)
{
    if (saved->is_saved)
        set_mode(nullptr, 0, saved->mode, &saved->nodes);
}
