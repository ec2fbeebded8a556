/* Choosing NUMA nodes. These load hwloc, so no lock may be held. */
#ifndef TARN_TOPOLOGY_NODES_H
#define TARN_TOPOLOGY_NODES_H

#include "base/settings.h"

/* The nodes that `wish` means, among those that the process may use, and their total memory. */
tarn_status nodes_choose(const struct node_wish *wish, struct node_set *nodes, size_t *bytes);

/* False if the machine surely has one node. This alone does not load hwloc. */
bool nodes_may_be_several(void);

/* Whether the device is nearer to some nodes than to others, and if so which. Sets no error, and
 * leaves hwloc unloaded on a machine with one node. */
bool nodes_near(const tarn_device *device, struct node_set *nodes);

#endif
