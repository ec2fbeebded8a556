#include "memspace.h"

#include <pthread.h>

enum { ALL, BY_CAPACITY, BY_BANDWIDTH, BY_LATENCY, PREDEFINED_COUNT };

static tarn_numa_node nodes[MOST_NODES]; /* by id; one that the machine lacks has no capacity */
static struct memspace predefined[PREDEFINED_COUNT];

static void choose(struct memspace *memspace, const char *rule)
{
    tarn_numa_node *chosen = calloc(MOST_NODES, sizeof *chosen);

    if (!chosen || tarn_numa_nodes(rule, chosen, MOST_NODES, &memspace->count) != TARN_OK)
        memspace->count = 0;
    for (size_t i = 0; i < memspace->count; i++) {
        nodes[chosen[i].id] = chosen[i];
        memspace->targets[i] = &nodes[chosen[i].id];
    }
    free(chosen);
}

static int largest_first(const void *left, const void *right)
{
    const tarn_numa_node *a = *(const tarn_numa_node *const *)left;
    const tarn_numa_node *b = *(const tarn_numa_node *const *)right;

    if (a->capacity != b->capacity)
        return a->capacity > b->capacity ? -1 : 1;
    return (int)a->id - (int)b->id;
}

static void read_machine(void)
{
    for (uint32_t id = 0; id < MOST_NODES; id++)
        nodes[id].id = id;
    choose(&predefined[ALL], "all");
    choose(&predefined[BY_BANDWIDTH], "bandwidth");
    choose(&predefined[BY_LATENCY], "latency");
    predefined[BY_CAPACITY] = predefined[ALL];
    qsort((void *)predefined[BY_CAPACITY].targets, predefined[ALL].count, sizeof(void *),
          largest_first);
}

/* NULL if the machine does not say. */
static const struct memspace *get_predefined(int which)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, read_machine);
    return predefined[which].count > 0 ? &predefined[which] : nullptr;
}

umf_const_memspace_handle_t umfMemspaceHostAllGet(void)
{
    return get_predefined(ALL);
}

umf_const_memspace_handle_t umfMemspaceHighestCapacityGet(void)
{
    return get_predefined(BY_CAPACITY);
}

umf_const_memspace_handle_t umfMemspaceHighestBandwidthGet(void)
{
    return get_predefined(BY_BANDWIDTH);
}

umf_const_memspace_handle_t umfMemspaceLowestLatencyGet(void)
{
    return get_predefined(BY_LATENCY);
}

umf_result_t umfMemspaceNew(umf_memspace_handle_t *memspace)
{
    return NEW_OBJECT(memspace, (struct memspace){});
}

umf_result_t umfMemspaceClone(umf_const_memspace_handle_t memspace, umf_memspace_handle_t *clone)
{
    NEED(memspace);
    return NEW_OBJECT(clone, *memspace);
}

umf_result_t umfMemspaceCreateFromNumaArray(unsigned *ids, size_t count,
                                            umf_memspace_handle_t *memspace)
{
    struct memspace made = {.count = count};

    NEED(ids && count > 0 && count <= MOST_NODES);
    get_predefined(ALL);
    for (size_t i = 0; i < count; i++) {
        NEED(ids[i] < MOST_NODES);
        made.targets[i] = &nodes[ids[i]];
    }
    return NEW_OBJECT(memspace, made);
}

umf_result_t umfMemspaceDestroy(umf_memspace_handle_t memspace)
{
    free(memspace);
    return SUCCESS;
}

size_t umfMemspaceMemtargetNum(umf_const_memspace_handle_t memspace)
{
    return memspace ? memspace->count : 0;
}

umf_const_memtarget_handle_t umfMemspaceMemtargetGet(umf_const_memspace_handle_t memspace,
                                                     unsigned index)
{
    return index < umfMemspaceMemtargetNum(memspace) ? memspace->targets[index] : nullptr;
}

/* The count if it is not there. */
static size_t place_of(const struct memspace *memspace, const tarn_numa_node *target)
{
    size_t at = 0;

    while (at < memspace->count && memspace->targets[at] != target)
        at++;
    return at;
}

umf_result_t umfMemspaceMemtargetAdd(umf_memspace_handle_t memspace,
                                     umf_const_memtarget_handle_t target)
{
    NEED(memspace && target && memspace->count < MOST_NODES);
    NEED(place_of(memspace, target) == memspace->count);
    memspace->targets[memspace->count++] = target;
    return SUCCESS;
}

umf_result_t umfMemspaceMemtargetRemove(umf_memspace_handle_t memspace,
                                        umf_const_memtarget_handle_t target)
{
    NEED(memspace && target);

    size_t at = place_of(memspace, target);
    NEED(at < memspace->count);
    for (memspace->count--; at < memspace->count; at++)
        memspace->targets[at] = memspace->targets[at + 1];
    return SUCCESS;
}

umf_result_t umfMemspaceUserFilter(umf_memspace_handle_t memspace,
                                   umf_memspace_filter_func_t filter, void *context)
{
    struct memspace kept = {};

    NEED(memspace && filter);
    for (size_t i = 0; i < memspace->count; i++) {
        int verdict = filter(memspace, memspace->targets[i], context);

        if (verdict < 0)
            return UMF_RESULT_ERROR_USER_SPECIFIC;
        if (verdict > 0)
            kept.targets[kept.count++] = memspace->targets[i];
    }
    *memspace = kept;
    return SUCCESS;
}

struct wish {
    const unsigned *ids; /* NULL for any */
    size_t id_count;
    size_t least_capacity;
};

static int meets_wish(const struct memspace *, const tarn_numa_node *target, void *context)
{
    const struct wish *wish = context;
    bool is_listed = !wish->ids;

    for (size_t i = 0; wish->ids && i < wish->id_count; i++)
        is_listed |= wish->ids[i] == target->id;
    return is_listed && target->capacity >= wish->least_capacity;
}

umf_result_t umfMemspaceFilterById(umf_memspace_handle_t memspace, unsigned *ids, size_t count)
{
    NEED(ids && count > 0);
    return umfMemspaceUserFilter(memspace, meets_wish, &(struct wish){ids, count, 0});
}

umf_result_t umfMemspaceFilterByCapacity(umf_memspace_handle_t memspace, int64_t least)
{
    NEED(least >= 0);
    return umfMemspaceUserFilter(memspace, meets_wish, &(struct wish){nullptr, 0, (size_t)least});
}

umf_result_t umfMemtargetGetType(umf_const_memtarget_handle_t target, umf_memtarget_type_t *type)
{
    NEED(target && type);
    *type = UMF_MEMTARGET_TYPE_NUMA;
    return SUCCESS;
}

umf_result_t umfMemtargetGetId(umf_const_memtarget_handle_t target, unsigned *id)
{
    NEED(target && id);
    *id = target->id;
    return SUCCESS;
}

umf_result_t umfMemtargetGetCapacity(umf_const_memtarget_handle_t target, size_t *capacity)
{
    NEED(target && capacity && place_of(&predefined[ALL], target) < predefined[ALL].count);
    *capacity = target->capacity;
    return SUCCESS;
}
