/* The parameters of the OS provider, which memspaces fill in too. */
#ifndef TARN_UMF_PROVIDERS_OS_H
#define TARN_UMF_PROVIDERS_OS_H

#include "common.h"

constexpr int MOST_NODES = 1024;

struct numa_plan {
    umf_numa_mode_t mode;
    uint32_t nodes[MOST_NODES];
    size_t node_count;
    size_t part_size; /* for interleaving; 0 for a page */
    umf_numa_split_partition_t *partitions;
    size_t partition_count;
};

struct os_params {
    char name[NAME_BYTES];
    unsigned protection;
    umf_memory_visibility_t visibility;
    struct numa_plan plan;
};

/* Replaces a list, which its owner frees, with a copy of another. */
umf_result_t replace_partitions(umf_numa_split_partition_t **kept, size_t *kept_count,
                                const umf_numa_split_partition_t *partitions, size_t count);

#endif
