#include "topology/topology.h"

#include "base/error.h"
#include "base/library.h"
#include "base/meta.h"
#include "topology/text_file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

constexpr size_t LARGEST_XML = 64 * MIB; /* only the pages that the file fills cost memory */

#define SYMBOL(function) {"hwloc_" #function, &hwloc.function, false},

struct hwloc_functions hwloc;

static const struct symbol symbols[] = {HWLOC_FUNCTIONS(SYMBOL)};

static struct library library = {
    .sonames = (const char *const[]){"libhwloc.so.15", nullptr},
    .symbols = symbols,
    .symbol_count = COUNT_OF(symbols),
};

static _Atomic(hwloc_topology_t) topologies[WITH_DEVICES + 1];

/* hwloc's own parser refuses comments, and its libxml2 plug-in does not start in a library that
 * was loaded privately. */
static void strip_comments(char *xml)
{
    for (char *end; (xml = strstr(xml, "<!--")) && (end = strstr(xml, "-->"));) {
        end += strlen("-->");
        end += strspn(end, " \t\r\n");
        memmove(xml, end, strlen(end) + 1);
    }
}

/* Leaves errno set. */
static bool load_xml(hwloc_topology_t topology, const char *path)
{
    char *xml = meta_alloc(LARGEST_XML);
    bool is_loaded = xml && read_text_file(path, xml, LARGEST_XML);

    if (is_loaded) {
        strip_comments(xml);
        is_loaded = hwloc.topology_set_xmlbuffer(topology, xml, (int)strlen(xml) + 1) == 0 &&
                    hwloc.topology_load(topology) == 0;
    }
    meta_free(xml, LARGEST_XML);
    return is_loaded;
}

static tarn_status discover(hwloc_topology_t topology, enum topology_detail detail)
{
    /* These would start the GPUs' drivers, and "gl" would connect to displays. */
    static const char *const unwanted[] = {"gl", "opencl", "cuda", "nvml", "rsmi", "levelzero"};
    const char *file = secure_getenv("HWLOC_XMLFILE");

    for (size_t i = 0; i < COUNT_OF(unwanted); i++)
        hwloc.topology_set_components(topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST,
                                      unwanted[i]);
    /* Otherwise a device outside the process's cgroup would seem to be near everything. */
    hwloc.topology_set_flags(topology, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
    if (detail == WITH_DEVICES)
        hwloc.topology_set_io_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_IMPORTANT);
    if (!file || !*file)
        return hwloc.topology_load(topology) == 0 ? TARN_OK : fail_errno("hwloc_topology_load");

    /* Left to itself, hwloc passes over a file that it cannot open and describes this machine. */
    if (load_xml(topology, file))
        return TARN_OK;
    return tarn_fail(TARN_ERROR_INVALID_ARGUMENT,
                     "HWLOC_XMLFILE: hwloc cannot read '%.256s' as a topology: %s", file,
                     strerrordesc_np(errno));
}

/* No lock can be held, so the loser of a race destroys its own. */
tarn_status topology_get(enum topology_detail detail, hwloc_topology_t *topology)
{
    hwloc_topology_t loaded = nullptr;

    *topology = LOAD(topologies[detail], acquire); /* pairs with the exchange below */
    if (*topology)
        return TARN_OK;
    if (library_load(&library) != TARN_OK)
        return tarn_fail(self.status, "placement and affinity need hwloc 2.3 or a later 2.x (%s)",
                         tarn_last_error());
    if (hwloc.topology_init(&loaded) != 0)
        return fail_errno("hwloc_topology_init");

    tarn_status status = discover(loaded, detail);
    if (status == TARN_OK && atomic_compare_exchange_strong(&topologies[detail], topology, loaded))
        *topology = loaded;
    else
        hwloc.topology_destroy(loaded);
    return status;
}
