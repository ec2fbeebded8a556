/* Memspaces: ordered lists of NUMA nodes. A target is a node of the machine's one list, so it
 * outlives every memspace. */
#ifndef TARN_UMF_MEMSPACE_H
#define TARN_UMF_MEMSPACE_H

#include "providers/os.h"

struct memspace {
    const tarn_numa_node *targets[MOST_NODES];
    size_t count;
};

#endif
