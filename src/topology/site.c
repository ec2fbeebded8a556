#include "topology/site.h"

#include "base/error.h"
#include "base/meta.h"
#include "topology/topology.h"

constexpr int NETWORK_CLASS = 0x02;
constexpr int INFINIBAND_SUBCLASS = 0x0c06;

/* No number in a list takes more, with the mark that follows it. */
#define ID_TEXT_BYTES sizeof "4294967295,"

static const char unknown[] = "unknown";

static tarn_pci_address address_of(hwloc_obj_t device)
{
    const struct hwloc_pcidev_attr_s *pci = &device->attr->pcidev;

    return (tarn_pci_address){pci->domain, pci->bus, pci->dev, pci->func, true};
}

static bool is_nic(hwloc_obj_t device)
{
    unsigned class_id = device->attr->pcidev.class_id;

    return class_id >> 8 == NETWORK_CLASS || class_id == INFINIBAND_SUBCLASS;
}

static const char *system_name(hwloc_obj_t device, hwloc_obj_osdev_type_t type)
{
    for (hwloc_obj_t child = device->io_first_child; child; child = child->next_sibling)
        if (child->type == HWLOC_OBJ_OS_DEVICE && child->attr->osdev.type == type)
            return child->name;
    return nullptr;
}

/* The nearest object above a device that has CPUs and nodes. */
static hwloc_obj_t home_of(hwloc_obj_t device)
{
    while (!device->cpuset)
        device = device->parent;
    return device;
}

static bool is_below(hwloc_obj_t object, hwloc_obj_t ancestor)
{
    while (object && object != ancestor)
        object = object->parent;
    return object != nullptr;
}

static tarn_distance distance_through(hwloc_obj_t ancestor, hwloc_obj_t device)
{
    if (ancestor->type == HWLOC_OBJ_BRIDGE &&
        ancestor->attr->bridge.upstream_type == HWLOC_OBJ_BRIDGE_HOST)
        return TARN_DISTANCE_HOST_BRIDGE;
    if (!ancestor->cpuset)
        return TARN_DISTANCE_SWITCH;
    /* One set of CPUs may have several nodes, as with high-bandwidth memory. */
    if (hwloc.bitmap_weight(ancestor->nodeset) == 1 ||
        (ancestor->parent && hwloc.bitmap_isequal(ancestor->nodeset, home_of(device)->nodeset)))
        return TARN_DISTANCE_NUMA_NODE;
    for (; ancestor; ancestor = ancestor->parent)
        if (ancestor->type == HWLOC_OBJ_PACKAGE)
            return TARN_DISTANCE_PACKAGE;
    return TARN_DISTANCE_MACHINE;
}

/* Its tier is for now the number of steps from `device`, which may be NULL, up to the ancestor that
 * they share. hwloc's own search for that ancestor can crash on PCI objects. */
static tarn_nic describe_nic(hwloc_obj_t nic, hwloc_obj_t device)
{
    const char *rdma_name = system_name(nic, HWLOC_OBJ_OSDEV_OPENFABRICS);
    const char *interface_name = system_name(nic, HWLOC_OBJ_OSDEV_NETWORK);
    tarn_nic result = {
        .pci = address_of(nic),
        .interface_name = interface_name ? interface_name : unknown,
        .is_rdma = rdma_name != nullptr,
    };

    result.name = rdma_name ? rdma_name : result.interface_name;
    if (device) {
        hwloc_obj_t ancestor = device->parent;

        for (; !is_below(nic, ancestor); ancestor = ancestor->parent)
            result.tier++;
        result.distance = distance_through(ancestor, device);
    }
    return result;
}

static void rank_nics(hwloc_topology_t topology, hwloc_obj_t device, tarn_nic *nics)
{
    size_t count = 0;

    FOR_EACH_OBJECT (object, topology, HWLOC_TYPE_DEPTH_PCI_DEVICE) {
        if (!is_nic(object))
            continue;

        tarn_nic nic = describe_nic(object, device);
        size_t place = count++;
        for (; place > 0 && nic.tier < nics[place - 1].tier; place--)
            nics[place] = nics[place - 1];
        nics[place] = nic;
    }
    for (uint32_t i = 0, tier = 0, steps = 0; i < count; i++) {
        tier += i > 0 && nics[i].tier != steps;
        steps = nics[i].tier;
        nics[i].tier = tier;
    }
}

/* An endless set, whose weight is -1, says nothing. */
static size_t id_count(hwloc_const_bitmap_t set)
{
    int weight = set ? hwloc.bitmap_weight(set) : 0;

    return weight > 0 ? (size_t)weight : 0;
}

static size_t list_bytes(hwloc_const_bitmap_t set)
{
    return align_up(id_count(set) * (sizeof(uint32_t) + ID_TEXT_BYTES), sizeof(uint32_t));
}

static tarn_id_list write_list(hwloc_const_bitmap_t set, void *room)
{
    size_t count = id_count(set);
    uint32_t *ids = room;
    char *text = (char *)(ids + count);
    int id = -1;

    if (count == 0)
        return (tarn_id_list){.text = unknown};
    for (size_t i = 0; i < count; i++) {
        id = hwloc.bitmap_next(set, id);
        ids[i] = (uint32_t)id;
    }
    hwloc.bitmap_list_snprintf(text, count * ID_TEXT_BYTES, set);
    return (tarn_id_list){count, ids, text};
}

tarn_status site_create(tarn_pci_address address, struct site **site)
{
    hwloc_topology_t topology = nullptr;
    hwloc_obj_t device = nullptr;
    size_t nic_count = 0;

    TRY(topology_get(WITH_DEVICES, &topology));
    FOR_EACH_OBJECT (object, topology, HWLOC_TYPE_DEPTH_PCI_DEVICE) {
        nic_count += is_nic(object);
        if (pci_key(address_of(object)) == pci_key(address))
            device = object;
    }

    hwloc_const_bitmap_t nodes = device ? home_of(device)->nodeset : nullptr;
    hwloc_const_bitmap_t cpus = device ? home_of(device)->cpuset : nullptr;
    size_t bytes =
        sizeof **site + nic_count * sizeof(tarn_nic) + list_bytes(nodes) + list_bytes(cpus);
    *site = meta_alloc(bytes);
    if (!*site)
        return TARN_ERROR_OUT_OF_MEMORY;

    tarn_nic *nics = (tarn_nic *)(*site + 1);
    char *lists = (char *)(nics + nic_count);
    rank_nics(topology, device, nics);
    **site = (struct site){
        .key = pci_key(address),
        .is_in_topology = device != nullptr,
        .bytes = bytes,
        .affinity = {.pci = address,
                     .numa_nodes = write_list(nodes, lists),
                     .cpus = write_list(cpus, lists + list_bytes(nodes)),
                     .nics = nics,
                     .nic_count = nic_count},
    };
    return TARN_OK;
}
