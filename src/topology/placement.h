/* Which NUMA nodes a provider's pages go to. The nodes are chosen once, through hwloc; after that
 * the kernel is called directly, because hwloc's binding calls allocate. */
#ifndef TARN_TOPOLOGY_PLACEMENT_H
#define TARN_TOPOLOGY_PLACEMENT_H

#include "base/settings.h"

#include <tarn/provider.h>

struct placement {
    tarn_numa_policy policy;
    struct node_set nodes;
    bool is_optional; /* the kernel may refuse it: nobody asked, or there is only one node */
    size_t capacity;  /* the memory that it confines pages to; 0 if it does not, or is unknown */
};

/* `gpu` is the device that the memory is pinned for, or NULL. */
tarn_status placement_choose(const struct settings *settings, const tarn_device *gpu,
                             struct placement *placement);

/* Places pages that have not been touched yet. `size` is a multiple of `page_size`. */
tarn_status placement_apply(const struct placement *placement, void *base, size_t size,
                            size_t page_size);

/* A thread's own policy, while a placement stands in for it. */
struct thread_policy {
    bool is_saved;
    int mode;
    struct node_set nodes;
};

/* Places what this thread allocates until placement_leave, for pages that a driver maps. */
tarn_status placement_enter(const struct placement *placement, struct thread_policy *saved);
void placement_leave(const struct thread_policy *saved);

#endif
