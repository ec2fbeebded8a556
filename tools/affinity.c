/* tarn affinity: the NUMA nodes, CPUs and NICs near a device or a PCI address. */
#include "command.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* No backend's name is all hexadecimal digits, though "cuda" starts with one. */
static bool looks_like_address(const char *text)
{
    return isdigit((unsigned char)text[0]) || text[strspn(text, "0123456789abcdefABCDEF")] == ':';
}

static tarn_affinity find_affinity(const char *subject)
{
    tarn_affinity affinity;

    if (looks_like_address(subject)) {
        tarn_pci_address address;

        require_ok(tarn_pci_parse(subject, &address));
        require_ok(tarn_pci_affinity(address, &affinity));
    } else {
        tarn_device *device = nullptr;

        require_ok(tarn_device_open(subject, &device));
        require_ok(tarn_device_affinity(device, &affinity));
        tarn_device_close(device);
    }
    return affinity;
}

static void print_text(const tarn_affinity *affinity)
{
    char pci[TARN_PCI_TEXT_BYTES];

    printf("PCI address  %s\n", tarn_pci_format(affinity->pci, pci));
    printf("NUMA nodes   %s\n", affinity->numa_nodes.text);
    printf("CPUs         %s\n", affinity->cpus.text);
    printf("NICs         %s\n", affinity->nic_count ? "nearest first; one tier is a tie" : "none");
    for (size_t i = 0; i < affinity->nic_count; i++) {
        const tarn_nic *nic = &affinity->nics[i];
        char *name = new_printable(nic->name);

        printf("  tier %u  %-12s %-13s %s%s\n", nic->tier, name, tarn_pci_format(nic->pci, pci),
               tarn_distance_name(nic->distance), nic->is_rdma ? ", RDMA" : "");
        free(name);
    }
}

static void put_ids(json_object *object, const char *key, tarn_id_list list)
{
    json_object *ids = put_array(object, key);

    for (size_t i = 0; i < list.count; i++)
        json_object_array_add(ids, json_object_new_uint64(list.ids[i]));
}

static json_object *new_report(const tarn_affinity *affinity)
{
    json_object *report = json_object_new_object();
    char pci[TARN_PCI_TEXT_BYTES];

    put_text(report, "pci", tarn_pci_format(affinity->pci, pci));
    put_text(report, "numa_nodes", affinity->numa_nodes.text);
    put_text(report, "cpus", affinity->cpus.text);

    json_object *nics = put_array(report, "nics");
    for (size_t i = 0; i < affinity->nic_count; i++) {
        const tarn_nic *nic = &affinity->nics[i];
        json_object *object = json_object_new_object();

        put_text(object, "name", nic->name);
        put_text(object, "interface", nic->interface_name);
        put_text(object, "pci", tarn_pci_format(nic->pci, pci));
        put_text(object, "distance", tarn_distance_name(nic->distance));
        put_count(object, "tier", nic->tier);
        put_flag(object, "rdma", nic->is_rdma);
        json_object_array_add(nics, object);
    }
    put_ids(report, "numa_node_ids", affinity->numa_nodes);
    put_ids(report, "cpu_ids", affinity->cpus);
    return report;
}

int run_affinity(int argc, char **argv)
{
    arguments given = read_arguments(argc, argv, 1, 1);
    tarn_affinity affinity = find_affinity(given.operand);

    if (given.json)
        print_json(new_report(&affinity), stdout);
    else
        print_text(&affinity);
    return EXIT_SUCCESS;
}
