/* The affinity queries, over a cache of sites that only grows and is read without a lock. */
#include "base/error.h"
#include "base/meta.h"
#include "device/device.h"
#include "topology/site.h"

#include <string.h>

constexpr int BUCKET_BITS = 6;

static struct site *_Atomic buckets[1 << BUCKET_BITS];

static struct site *_Atomic *bucket_of(uint64_t key)
{
    return &buckets[hash_word(key, BUCKET_BITS)];
}

static const struct site *find_site(uint64_t key)
{
    const struct site *site = LOAD(*bucket_of(key), acquire); /* pairs with add_site's exchange */

    while (site && site->key != key)
        site = site->next;
    return site;
}

COLD static tarn_status refuse_address(tarn_pci_address address)
{
    char text[TARN_PCI_TEXT_BYTES];

    return tarn_fail(TARN_ERROR_INVALID_ARGUMENT,
                     "the topology has no GPU, NIC or other I/O device at PCI address %s",
                     tarn_pci_format(address, text));
}

/* Racing threads may each add the same site, and the copies agree. A refused address is not kept,
 * so that a scan of the bus costs no memory. */
COLD static const struct site *add_site(tarn_pci_address address, bool must_exist)
{
    struct site *site = nullptr;

    if (site_create(address, &site) != TARN_OK)
        return nullptr;
    if (must_exist && !site->is_in_topology) {
        meta_free(site, site->bytes);
        refuse_address(address);
        return nullptr;
    }
    while (!atomic_compare_exchange_weak(bucket_of(site->key), &site->next, site))
        continue;
    return site;
}

static tarn_status look_up(tarn_pci_address address, bool must_exist, tarn_affinity *affinity)
{
    const struct site *site = find_site(pci_key(address));

    if (UNLIKELY(!site) && !(site = add_site(address, must_exist)))
        return self.status;
    if (must_exist && !site->is_in_topology)
        return refuse_address(address);
    *affinity = site->affinity;
    return TARN_OK;
}

tarn_status tarn_pci_affinity(tarn_pci_address address, tarn_affinity *affinity)
{
    REQUIRE(affinity);
    return look_up(address, true, affinity);
}

tarn_status tarn_device_affinity(const tarn_device *device, tarn_affinity *affinity)
{
    REQUIRE(device);
    REQUIRE(affinity);
    TRY(look_up(device->info.pci, false, affinity));
    memcpy(affinity->uuid, device->info.uuid, sizeof affinity->uuid);
    return TARN_OK;
}

/* The nearest NIC with RDMA among the first `tiers` tiers, or NULL. */
static const tarn_nic *nearest_rdma(const tarn_affinity *affinity, uint32_t tiers)
{
    for (size_t i = 0; i < affinity->nic_count && affinity->nics[i].tier < tiers; i++)
        if (affinity->nics[i].is_rdma)
            return &affinity->nics[i];
    return nullptr;
}

const tarn_nic *tarn_nic_pick(const tarn_affinity *affinity, unsigned local_rank, bool needs_rdma)
{
    if (!affinity)
        return fail_null(__func__, "affinity");

    const tarn_nic *first = nearest_rdma(affinity, needs_rdma ? UINT32_MAX : 1);
    if (!first && (needs_rdma || affinity->nic_count == 0)) {
        tarn_fail(TARN_ERROR_UNSUPPORTED, "the topology has no NIC%s",
                  needs_rdma ? " with RDMA" : "");
        return nullptr;
    }
    first = first ? first : affinity->nics;

    const tarn_nic *end = affinity->nics + affinity->nic_count;
    unsigned ties = 1;
    for (const tarn_nic *nic = first + 1; nic < end && nic->tier == first->tier; nic++)
        ties += nic->is_rdma == first->is_rdma;

    const tarn_nic *pick = first;
    for (unsigned ahead = local_rank % ties; ahead > 0; ahead -= pick->is_rdma == first->is_rdma)
        pick++;
    return pick;
}

const char *tarn_distance_name(tarn_distance distance)
{
    static const char *const names[] = {"unknown",   "switch",  "host_bridge",
                                        "numa_node", "package", "machine"};

    return names[(unsigned)distance < COUNT_OF(names) ? distance : TARN_DISTANCE_UNKNOWN];
}
