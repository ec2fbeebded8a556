/* The machine as hwloc sees it. hwloc calls malloc, which may be Tarn, so nothing here may be
 * called under a lock or from a provider's operation. */
#ifndef TARN_TOPOLOGY_TOPOLOGY_H
#define TARN_TOPOLOGY_TOPOLOGY_H

#include "base/util.h"

#include <hwloc.h>
#include <tarn/status.h>

/* clang-format off */
#define HWLOC_FUNCTIONS(X)                                                                         \
    X(topology_init) X(topology_destroy) X(topology_load) X(topology_set_xmlbuffer)                \
    X(topology_set_flags) X(topology_set_components) X(topology_set_io_types_filter)               \
    X(topology_get_allowed_nodeset) X(get_obj_by_depth) X(get_cpubind) X(memattr_get_value)        \
    X(bitmap_alloc) X(bitmap_free) X(bitmap_only) X(bitmap_next) X(bitmap_weight)                  \
    X(bitmap_isset) X(bitmap_isequal) X(bitmap_list_snprintf)
/* clang-format on */

/* NOLINTNEXTLINE(bugprone-macro-parentheses): a declaration. */
#define DECLARE_HWLOC(function) typeof(hwloc_##function) *function;

/* Valid once topology_get has succeeded. The header's inline helpers cannot be used, since they
 * call the library by name. */
extern struct hwloc_functions {
    HWLOC_FUNCTIONS(DECLARE_HWLOC)
} hwloc;

/* Reading PCI devices takes ten times as long as the rest. */
enum topology_detail { WITHOUT_DEVICES, WITH_DEVICES };

/* Loads it once. It is never changed or freed, so any thread may read it. */
tarn_status topology_get(enum topology_detail detail, hwloc_topology_t *topology);

/* `depth` is one of the HWLOC_TYPE_DEPTH constants. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `object` is declared. */
#define FOR_EACH_OBJECT(object, topology, depth)                                  \
    for (hwloc_obj_t object = hwloc.get_obj_by_depth(topology, depth, 0); object; \
         object = object->next_cousin)
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
