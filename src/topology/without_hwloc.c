/* Stands in for nodes.c and site.c in a build that had no hwloc.h. It behaves as they do on a
 * machine that lacks the library. */
#include "base/error.h"
#include "topology/nodes.h"
#include "topology/site.h"

static tarn_status refuse(void)
{
    return tarn_fail(TARN_ERROR_NO_DRIVER,
                     "placement and affinity need hwloc, and this Tarn was built without hwloc.h");
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the header's signature. */
tarn_status nodes_choose(const struct node_wish *, struct node_set *, size_t *)
{
    return refuse();
}

bool nodes_may_be_several(void)
{
    return true;
}

bool nodes_near(const tarn_device *, struct node_set *)
{
    return false;
}

tarn_status site_create(tarn_pci_address, struct site **)
{
    return refuse();
}
