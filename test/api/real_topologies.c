/* Affinity on hwloc files of real machines, in the folder that TARN_TOPOLOGIES names.
 *
 * Its SOURCES.md has a heading "### FILE" for each, over a table with a row for each GPU: address,
 * nodes, CPUs, shared ancestor, nearest NICs, and nearest RDMA NICs if those differ. */
#include "support/host.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ADDRESS, NODES, CPUS, ANCESTOR, NEAREST, NEAREST_RDMA, COLUMNS };

constexpr int ROW_BYTES = 2048;

static void check_same(const char *gpu, const char *got, const char *wanted)
{
    if (!CHECK(strcmp(got, wanted) == 0))
        printf("  %s has \"%s\", not \"%s\"\n", gpu, got, wanted);
}

static const char *list_nearest(const tarn_affinity *affinity, bool needs_rdma)
{
    static char list[ROW_BYTES];
    const tarn_nic *first = tarn_nic_pick(affinity, 0, needs_rdma);
    list[0] = '\0';
    for (const tarn_nic *nic = affinity->nics; nic < affinity->nics + affinity->nic_count; nic++) {
        char address[TARN_PCI_TEXT_BYTES];
        size_t used = strlen(list);
        if (first && nic->tier == first->tier && (nic->is_rdma || !needs_rdma))
            snprintf(list + used, sizeof list - used, "%s%s %s", used ? ", " : "",
                     tarn_pci_format(nic->pci, address) + (nic->pci.domain ? 0 : strlen("0000:")),
                     nic->name);
    }
    return first ? list : "none";
}

static const char *ancestors_at(tarn_distance distance)
{
    static const char *const types[] = {"",        "PCIBridge", "HostBridge", "Group0 Package",
                                        "Package", "Machine"};
    return types[distance];
}

static void check_row(char *row)
{
    char *cells[COLUMNS];
    tarn_pci_address address;
    tarn_affinity affinity;
    strsep(&row, "|");
    for (size_t i = 0; i < COLUMNS; i++) {
        cells[i] = NOT_NULL(strsep(&row, "|"));
        cells[i][strlen(cells[i]) - 1] = '\0';
        cells[i]++;
    }
    REQUIRE_OK(tarn_pci_parse(cells[ADDRESS], &address));
    REQUIRE_OK(tarn_pci_affinity(address, &affinity));

    char nodes[ROW_BYTES] = "";
    for (size_t i = 0; i < affinity.numa_nodes.count; i++)
        snprintf(nodes + strlen(nodes), sizeof nodes - strlen(nodes), "%s%u", i ? "," : "",
                 affinity.numa_nodes.ids[i]);
    check_same(cells[ADDRESS], nodes, cells[NODES]);
    check_same(cells[ADDRESS], affinity.cpus.text, cells[CPUS]);
    check_same(cells[ADDRESS], list_nearest(&affinity, false), cells[NEAREST]);
    check_same(cells[ADDRESS], list_nearest(&affinity, true),
               cells[*cells[NEAREST_RDMA] ? NEAREST_RDMA : NEAREST]);
    REQUIRE(affinity.nic_count > 0);
    CHECK_CONTAINS(ancestors_at(affinity.nics[0].distance), cells[ANCESTOR]);
}

/* A process has one topology, so each section is checked in a process of its own. */
static void check_section(void *section)
{
    char *rest = section;
    char path[PATH_MAX];
    const char *name = strsep(&rest, "\n");
    size_t gpus = 0;
    snprintf(path, sizeof path, "%s/%s", getenv("TARN_TOPOLOGIES"), name);
    setenv("HWLOC_XMLFILE", path, 1);
    for (char *line; (line = strsep(&rest, "\n")) && line[0] != '#';) {
        if (strncmp(line, "| ", 2) == 0 && strncmp(line, "| GPU", 5) != 0) {
            check_row(line);
            gpus++;
        }
    }
    CHECK(gpus > 0);
    printf("  %s: %zu GPUs\n", name, gpus);
}

TEST(every_gpu_gets_its_recorded_answer)
{
    static const char heading[] = "\n### ";
    const char *folder = getenv("TARN_TOPOLOGIES");
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/SOURCES.md", folder ? folder : "");
    FILE *file = folder ? fopen(path, "r") : nullptr;
    if (!file)
        test_skip("TARN_TOPOLOGIES names no folder with a SOURCES.md");

    char *text = test_scratch(MIB);
    size_t length = fread(text, 1, MIB - 1, file);
    fclose(file);
    REQUIRE(length < MIB - 1 && strstr(text, heading));
    for (char *section = text; (section = strstr(section, heading));) {
        section += strlen(heading);
        run_forked(check_section, section);
    }
}
