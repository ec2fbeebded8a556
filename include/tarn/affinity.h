/* Where a device sits: its NUMA nodes, its CPUs and the NICs near it.
 *
 * The first query loads hwloc and reads the machine, or the file that HWLOC_XMLFILE names. A
 * repeated one takes no lock, and none calls a driver. All that an answer points to lasts as long
 * as the process. */
#ifndef TARN_AFFINITY_H
#define TARN_AFFINITY_H

#include <tarn/device.h>

/* Room for "0000:3b:00.0", with a domain of up to eight digits. */
#define TARN_PCI_TEXT_BYTES 20

/* The smallest part of the machine that holds both a device and a NIC. */
typedef enum tarn_distance {
    TARN_DISTANCE_UNKNOWN = 0,
    TARN_DISTANCE_SWITCH = 1, /* a PCI switch or bridge */
    TARN_DISTANCE_HOST_BRIDGE = 2,
    TARN_DISTANCE_NUMA_NODE = 3,
    TARN_DISTANCE_PACKAGE = 4,
    TARN_DISTANCE_MACHINE = 5,
} tarn_distance;

/* NUMA nodes or CPUs, by the operating system's numbers. */
typedef struct tarn_id_list {
    size_t count;        /* 0 if unknown */
    const uint32_t *ids; /* rising */
    const char *text;    /* such as "0-7,64-71", or "unknown" */
} tarn_id_list;

typedef struct tarn_nic {
    tarn_pci_address pci;
    const char *name;           /* its RDMA device if it has one, else `interface_name` */
    const char *interface_name; /* such as "eth0", or "unknown" */
    tarn_distance distance;
    uint32_t tier; /* 0 for the nearest, then 1 and so on; NICs of one tier are tied */
    bool is_rdma;  /* it has an OpenFabrics device */
    uint64_t reserved[4];
} tarn_nic;

typedef struct tarn_affinity {
    tarn_pci_address pci;
    uint8_t uuid[16];        /* all zero if unknown, as for a bare PCI address */
    tarn_id_list numa_nodes; /* several if it is no nearer to one than to the others */
    tarn_id_list cpus;       /* whether or not this process may run on them */
    const tarn_nic *nics;    /* all of the machine's, by tier and then in hwloc's order */
    size_t nic_count;
    uint64_t reserved[6];
} tarn_affinity;

/* The host, and a GPU that the topology lacks, have unknown nodes and CPUs, and every NIC ties at
 * an unknown distance. TARN_ERROR_NO_DRIVER if hwloc is not installed. */
TARN_API tarn_status tarn_device_affinity(const tarn_device *device, tarn_affinity *affinity);

/* That of the device whose memory holds the address. Pinned memory belongs to its GPU. */
TARN_API tarn_status tarn_pointer_affinity(const void *ptr, tarn_affinity *affinity);

/* Needs no driver. TARN_ERROR_INVALID_ARGUMENT if the topology has no such device. */
TARN_API tarn_status tarn_pci_affinity(tarn_pci_address address, tarn_affinity *affinity);

/* Spreads the ranks of one machine over the nearest NICs, or the nearest with RDMA: consecutive
 * ranks get different ones until all are taken. Where a tie has both sorts, only those with RDMA
 * are used. NULL, with TARN_ERROR_UNSUPPORTED, if there is no such NIC. */
TARN_API const tarn_nic *tarn_nic_pick(const tarn_affinity *affinity, unsigned local_rank,
                                       bool needs_rdma);

/* Reads "0000:3b:00.0" or "3b:00.0", in either case. */
TARN_API tarn_status tarn_pci_parse(const char *text, tarn_pci_address *address);

/* Writes "0000:3b:00.0" or "unknown", and returns `text`. */
TARN_API const char *tarn_pci_format(tarn_pci_address address, char text[TARN_PCI_TEXT_BYTES]);

/* "switch", "host_bridge", "numa_node", "package", "machine" or "unknown". */
TARN_API const char *tarn_distance_name(tarn_distance distance);

#endif
