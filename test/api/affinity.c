/* Affinity by PCI address, on a pretended machine. Two GPUs share a switch with three NICs, and
 * there is a NIC at every greater distance. */
#include "support/host.h"
#include "support/workers.h"

#include <stdlib.h>
#include <string.h>

#define INVALID TARN_ERROR_INVALID_ARGUMENT
#define CHECK_TEXT(text, wanted) CHECK(strcmp(text, wanted) == 0)

static tarn_affinity affinity_at(const char *text)
{
    tarn_pci_address address;
    tarn_affinity affinity;
    REQUIRE_OK(tarn_pci_parse(text, &address));
    REQUIRE_OK(tarn_pci_affinity(address, &affinity));
    return affinity;
}

static const char *pick(const char *address, unsigned rank, bool needs_rdma)
{
    tarn_affinity affinity = affinity_at(address);
    const tarn_nic *nic = tarn_nic_pick(&affinity, rank, needs_rdma);
    return nic ? nic->name : "";
}

TEST(pci_addresses_are_read_and_written)
{
    static const char *const bad[] = {"",
                                      "3b",
                                      "3b:00",
                                      "3b:00.8",
                                      "3b:20.0",
                                      "100:00.0",
                                      "0:0:3b:00.0",
                                      ":3b:00.0",
                                      "3g:00.0",
                                      "3b:00.0 and",
                                      "100000000:3b:00.0"};
    char text[TARN_PCI_TEXT_BYTES];
    tarn_pci_address address = {};
    CHECK_TEXT(tarn_pci_format(address, text), "unknown");
    CHECK_OK(tarn_pci_parse("3B:1f.7", &address));
    CHECK_TEXT(tarn_pci_format(address, text), "0000:3b:1f.7");
    CHECK_OK(tarn_pci_parse(" 0001000A:c1:00.0\n", &address));
    CHECK_TEXT(tarn_pci_format(address, text), "1000a:c1:00.0");
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        CHECK_STATUS(tarn_pci_parse(bad[i], &address), INVALID);
}

ISOLATED_TEST(a_device_has_its_nodes_and_cpus)
{
    use_topology("switched-gpus");
    tarn_affinity first = affinity_at("01:00.0");
    CHECK_TEXT(first.numa_nodes.text, "0");
    CHECK_TEXT(first.cpus.text, "0-1,4");
    CHECK(first.cpus.count == 3 && first.cpus.ids[2] == 4);

    tarn_affinity far = affinity_at("00a1:01:00.0");
    CHECK(far.numa_nodes.count == 1 && far.numa_nodes.ids[0] == 8);
    CHECK_TEXT(far.cpus.text, "3,5");
    CHECK(affinity_at("01:00.0").nics == first.nics);
}

ISOLATED_TEST(nics_are_ranked_with_their_ties)
{
    static const struct {
        const char *name, *distance;
        uint32_t tier;
    } wanted[] = {{"rdma0", "switch", 0},     {"eth0", "switch", 0},       {"rdma1", "switch", 0},
                  {"eth1", "host_bridge", 1}, {"unknown", "numa_node", 2}, {"eth2", "package", 3},
                  {"far0", "machine", 4},     {"far1", "machine", 4}};
    use_topology("switched-gpus");
    tarn_affinity affinity = affinity_at("02:00.0");
    REQUIRE(affinity.nic_count == COUNT_OF(wanted));
    for (size_t i = 0; i < COUNT_OF(wanted); i++) {
        CHECK_TEXT(affinity.nics[i].name, wanted[i].name);
        CHECK_TEXT(tarn_distance_name(affinity.nics[i].distance), wanted[i].distance);
        CHECK_EQ(affinity.nics[i].tier, wanted[i].tier);
        CHECK_EQ(affinity.nics[i].is_rdma, wanted[i].name[0] == 'r');
    }
    CHECK_TEXT(affinity.nics[0].interface_name, "ib0");
}

ISOLATED_TEST(local_ranks_take_different_nics_of_a_tie)
{
    use_topology("switched-gpus");
    CHECK_TEXT(pick("01:00.0", 0, false), "rdma0");
    CHECK_TEXT(pick("02:00.0", 1, false), "rdma1");
    CHECK_TEXT(pick("01:00.0", 2, true), "rdma0");
    CHECK_TEXT(pick("00a1:01:00.0", 0, false), "far0");
    CHECK_TEXT(pick("00a1:01:00.0", 1, false), "far1");
    CHECK_TEXT(pick("00a1:01:00.0", 1, true), "rdma1");
}

ISOLATED_TEST(missing_data_is_unknown)
{
    tarn_affinity affinity;
    use_topology("switched-gpus");
    REQUIRE_OK(tarn_pointer_affinity(NOT_NULL(tarn_alloc(pool_open("host"), 8)), &affinity));
    CHECK(!affinity.pci.is_known && affinity.numa_nodes.count == 0 && affinity.cpus.count == 0);
    CHECK_TEXT(affinity.numa_nodes.text, "unknown");
    CHECK_TEXT(affinity.cpus.text, "unknown");
    REQUIRE(affinity.nic_count > 0);
    for (size_t i = 0; i < affinity.nic_count; i++)
        CHECK(affinity.nics[i].distance == TARN_DISTANCE_UNKNOWN && affinity.nics[i].tier == 0);

    CHECK_STATUS(tarn_pci_affinity(affinity.pci, &affinity), INVALID);
    CHECK_STATUS(tarn_pci_affinity((tarn_pci_address){.bus = 0x77, .is_known = true}, &affinity),
                 INVALID);
    CHECK_ERROR_SAYS("0000:77:00.0");
    CHECK_STATUS(tarn_pointer_affinity(&affinity, &affinity), TARN_ERROR_UNKNOWN_POINTER);
    CHECK_STATUS(tarn_device_affinity(nullptr, &affinity), INVALID);
}

ISOLATED_TEST(an_unreadable_topology_is_an_error_until_it_is_mended)
{
    tarn_device *host = tarn_pool_device(pool_open("host"));
    tarn_affinity affinity;
    use_topology("absent");
    CHECK_STATUS(tarn_device_affinity(host, &affinity), INVALID);
    CHECK_ERROR_SAYS("absent.xml");

    use_topology("tiered-memory");
    REQUIRE_OK(tarn_device_affinity(host, &affinity));
    CHECK_FAILS(tarn_nic_pick(&affinity, 0, false), TARN_ERROR_UNSUPPORTED);
    CHECK_ERROR_SAYS("no NIC");
}

static void ask_first(void *, unsigned index)
{
    CHECK_TEXT(pick("01:00.0", index, false), index % 2 ? "rdma1" : "rdma0");
}

ISOLATED_TEST(threads_may_race_to_ask_first)
{
    use_topology("switched-gpus");
    threads_run(8, ask_first, nullptr);
}
