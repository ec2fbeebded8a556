/* The machine's NUMA nodes, and placing pages more finely than a provider's settings can. */
#ifndef TARN_NUMA_H
#define TARN_NUMA_H

#include <tarn/provider.h>

typedef struct tarn_numa_node {
    uint32_t id; /* the operating system's number */
    size_t capacity;
    uint64_t reserved[4];
} tarn_numa_node;

/* The nodes that a value of the setting `nodes`, such as "all" or "bandwidth", comes to for this
 * thread, by rising id. Sets `*count` to how many there are, and writes up to `capacity`. */
TARN_API tarn_status tarn_numa_nodes(const char *which, tarn_numa_node *nodes, size_t capacity,
                                     size_t *count);

/* Places whole pages of host memory that have not been touched yet. TARN_NUMA_PREFER with no nodes
 * means the node of the thread that first touches each. */
TARN_API tarn_status tarn_numa_place(void *base, size_t size, tarn_numa_policy policy,
                                     const uint32_t *nodes, size_t count);

#endif
