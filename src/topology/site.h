/* A site is all that the topology says about one PCI address, worked out once. */
#ifndef TARN_TOPOLOGY_SITE_H
#define TARN_TOPOLOGY_SITE_H

#include "base/util.h"

#include <tarn/affinity.h>

struct site {
    struct site *next; /* in its bucket of the cache */
    uint64_t key;
    bool is_in_topology;
    size_t bytes; /* of this struct and the arrays that follow it */
    tarn_affinity affinity;
};

/* An address as one number. Unknown ones share a key. */
static inline uint64_t pci_key(tarn_pci_address address)
{
    if (!address.is_known)
        return UINT64_MAX;
    return (uint64_t)address.domain << 24 | (uint64_t)address.bus << 16 |
           (uint64_t)address.device << 8 | address.function;
}

/* Free it with meta_free. */
tarn_status site_create(tarn_pci_address address, struct site **site);

#endif
