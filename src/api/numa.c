/* Listing NUMA nodes, and placing a caller's pages on them. */
#include "base/error.h"
#include "base/os.h"
#include "topology/nodes.h"
#include "topology/placement.h"

#include <tarn/numa.h>

static tarn_status describe_node(uint32_t id, tarn_numa_node *node)
{
    struct node_wish wish = {.rule = NODES_LISTED};
    struct node_set chosen;

    node_set_add(&wish.listed, id);
    *node = (tarn_numa_node){.id = id};
    return nodes_choose(&wish, &chosen, &node->capacity);
}

tarn_status tarn_numa_nodes(const char *which, tarn_numa_node *nodes, size_t capacity,
                            size_t *count)
{
    struct settings settings;
    struct node_set chosen;
    size_t bytes = 0;

    REQUIRE(which);
    REQUIRE(count);
    if (capacity > 0)
        REQUIRE(nodes);
    settings_init(&settings);
    TRY(settings_set(&settings, "nodes", which));
    TRY(nodes_choose(&settings.nodes, &chosen, &bytes));
    *count = 0;
    for (uint32_t id = 0; id < MAX_NODES; id++)
        if (node_set_has(&chosen, id) && (*count)++ < capacity)
            TRY(describe_node(id, &nodes[*count - 1]));
    return TARN_OK;
}

tarn_status tarn_numa_place(void *base, size_t size, tarn_numa_policy policy, const uint32_t *nodes,
                            size_t count)
{
    struct placement placement = {.policy = policy};
    size_t page_size = os_page_size();

    REQUIRE(base);
    if (count > 0)
        REQUIRE(nodes);
    if ((uintptr_t)base % page_size != 0 || size >= SIZE_LIMIT)
        return tarn_fail(TARN_ERROR_INVALID_ARGUMENT, "%zu bytes at %p are not whole pages", size,
                         base);
    if ((unsigned)policy > TARN_NUMA_SPLIT ||
        (count == 0 && policy != TARN_NUMA_PREFER && policy != TARN_NUMA_OFF))
        return tarn_fail(TARN_ERROR_INVALID_ARGUMENT, "%d is no NUMA policy for %zu nodes",
                         (int)policy, count);
    for (size_t i = 0; i < count; i++) {
        if (nodes[i] >= MAX_NODES)
            return tarn_fail(TARN_ERROR_INVALID_ARGUMENT, "there is no NUMA node %u", nodes[i]);
        node_set_add(&placement.nodes, nodes[i]);
    }
    size = align_up(size, page_size);

    /* Asking whether the machine has one node reads a file, so only a refusal does. */
    tarn_status status = placement_apply(&placement, base, size, page_size);
    bool is_moot = status != TARN_OK && (count == 0 || node_set_has(&placement.nodes, 0)) &&
                   !nodes_may_be_several();
    return is_moot ? TARN_OK : status;
}
