#include "topology/nodes.h"

#include "base/error.h"
#include "topology/text_file.h"
#include "topology/topology.h"

#include <stdlib.h>
#include <string.h>
#include <tarn/affinity.h>

/* Figures within this fraction of the best tie with it: like nodes differ by what the kernel and
 * the firmware keep. */
constexpr int TIE_SHARES = 20;

/* A figure of one node, as seen from one CPU. */
struct measure {
    hwloc_topology_t topology;
    enum node_rule rule;
    struct hwloc_location from;
};

static bool is_usable(hwloc_topology_t topology, hwloc_obj_t node)
{
    return node->os_index < MAX_NODES &&
           hwloc.bitmap_isset(hwloc.topology_get_allowed_nodeset(topology), node->os_index);
}

/* 0 if it is unknown. */
static uint64_t figure_of(struct measure *measure, hwloc_obj_t node)
{
    hwloc_memattr_id_t attribute =
        measure->rule == NODES_LATENCY ? HWLOC_MEMATTR_ID_LATENCY : HWLOC_MEMATTR_ID_BANDWIDTH;
    hwloc_uint64_t figure = 0;

    if (!is_usable(measure->topology, node))
        return 0;
    if (measure->rule == NODES_CAPACITY)
        return node->attr->numanode.local_memory;
    hwloc.memattr_get_value(measure->topology, attribute, node, &measure->from, 0, &figure);
    return figure;
}

static void add_best(struct measure *measure, struct node_set *nodes)
{
    uint64_t best = 0;

    FOR_EACH_OBJECT (node, measure->topology, HWLOC_TYPE_DEPTH_NUMANODE) {
        uint64_t figure = figure_of(measure, node);

        if (figure && (!best || (measure->rule == NODES_LATENCY ? figure < best : figure > best)))
            best = figure;
    }
    FOR_EACH_OBJECT (node, measure->topology, HWLOC_TYPE_DEPTH_NUMANODE) {
        uint64_t figure = figure_of(measure, node);

        if (figure && max_size(figure, best) - min_size(figure, best) <= best / TIE_SHARES)
            node_set_add(nodes, node->os_index);
    }
}

/* Adds the best for each CPU that this thread may run on. */
static tarn_status add_best_for_thread(struct measure *measure, struct node_set *nodes)
{
    hwloc_bitmap_t cpus = hwloc.bitmap_alloc();
    hwloc_bitmap_t one = hwloc.bitmap_alloc();
    tarn_status status = TARN_OK;

    measure->from = (struct hwloc_location){HWLOC_LOCATION_TYPE_CPUSET, {.cpuset = one}};
    if (!cpus || !one || hwloc.get_cpubind(measure->topology, cpus, HWLOC_CPUBIND_THREAD) != 0)
        status = fail_errno("hwloc_get_cpubind");
    for (int cpu = -1; status == TARN_OK && (cpu = hwloc.bitmap_next(cpus, cpu)) >= 0;)
        if (hwloc.bitmap_only(one, (unsigned)cpu) == 0)
            add_best(measure, nodes);
    hwloc.bitmap_free(one);
    hwloc.bitmap_free(cpus);
    return status;
}

static tarn_status choose_best(hwloc_topology_t topology, enum node_rule rule,
                               struct node_set *nodes)
{
    struct measure measure = {.topology = topology, .rule = rule};

    *nodes = (struct node_set){};
    if (rule == NODES_CAPACITY)
        add_best(&measure, nodes);
    else
        TRY(add_best_for_thread(&measure, nodes));
    if (node_set_count(nodes) > 0)
        return TARN_OK;
    return tarn_fail(TARN_ERROR_UNSUPPORTED,
                     "setting nodes: this machine does not report the %s of its NUMA nodes: list "
                     "them by number",
                     node_rule_names[rule]);
}

static tarn_status check_listed(hwloc_topology_t topology, const struct node_set *listed,
                                const struct node_set *usable)
{
    char text[MESSAGE_BYTES / 4];

    for (size_t node = 0; node < MAX_NODES; node++) {
        if (!node_set_has(listed, node) || node_set_has(usable, node))
            continue;
        hwloc.bitmap_list_snprintf(text, sizeof text, hwloc.topology_get_allowed_nodeset(topology));
        return tarn_fail(TARN_ERROR_INVALID_ARGUMENT,
                         "setting nodes: this process has no NUMA node %zu, only %s", node, text);
    }
    return TARN_OK;
}

tarn_status nodes_choose(const struct node_wish *wish, struct node_set *nodes, size_t *bytes)
{
    hwloc_topology_t topology = nullptr;

    TRY(topology_get(WITHOUT_DEVICES, &topology));
    *nodes = (struct node_set){};
    FOR_EACH_OBJECT (node, topology, HWLOC_TYPE_DEPTH_NUMANODE)
        if (is_usable(topology, node))
            node_set_add(nodes, node->os_index);

    if (wish->rule == NODES_LISTED) {
        TRY(check_listed(topology, &wish->listed, nodes));
        *nodes = wish->listed;
    } else if (wish->rule != NODES_AUTO && wish->rule != NODES_ALL && node_set_count(nodes) > 1) {
        TRY(choose_best(topology, wish->rule, nodes));
    }

    *bytes = 0;
    FOR_EACH_OBJECT (node, topology, HWLOC_TYPE_DEPTH_NUMANODE)
        if (is_usable(topology, node) && node_set_has(nodes, node->os_index))
            *bytes += node->attr->numanode.local_memory;
    return TARN_OK;
}

/* A kernel without NUMA has no such file. */
bool nodes_may_be_several(void)
{
    char online[16];

    return secure_getenv("HWLOC_XMLFILE") ||
           (read_text_file("/sys/devices/system/node/online", online, sizeof online) &&
            strpbrk(online, ",-"));
}

bool nodes_near(const tarn_device *device, struct node_set *nodes)
{
    hwloc_topology_t topology = nullptr;
    struct saved_error error;
    tarn_affinity affinity;
    bool is_any_far = false;

    if (!nodes_may_be_several())
        return false;
    error_save(&error);
    if (tarn_device_affinity(device, &affinity) != TARN_OK ||
        topology_get(WITH_DEVICES, &topology) != TARN_OK) {
        error_restore(&error);
        return false;
    }

    *nodes = (struct node_set){};
    FOR_EACH_OBJECT (node, topology, HWLOC_TYPE_DEPTH_NUMANODE) {
        bool is_near = false;

        for (size_t i = 0; i < affinity.numa_nodes.count; i++)
            is_near |= affinity.numa_nodes.ids[i] == node->os_index;
        if (is_near && is_usable(topology, node))
            node_set_add(nodes, node->os_index);
        is_any_far |= !is_near;
    }
    return is_any_far && node_set_count(nodes) > 0;
}
