/* A provider for replays, on one thread. Its addresses are mapped with no access, so that nothing
 * else can take them, and kept for the next replay, so that a grant costs no system call. */
#include "report.h"

#include <stdlib.h>
#include <sys/mman.h>

constexpr size_t GPU_GRANULE = 2 * MIB; /* NVIDIA's, and the least that Tarn uses with HIP */
constexpr size_t LEAST_SLOT = 4 * KIB;
constexpr size_t LEAST_CHUNK = 16 * MIB;
constexpr size_t MOST_ALIGNMENT = 1024 * MIB;

/* Free runs of addresses, whose size is 2 to the power of the index. */
static struct spare_slots {
    void **bases;
    size_t count;
    size_t total; /* spare or not, and so the room in `bases` */
} spares[SIZE_BINS];

static unsigned slot_bin(size_t size)
{
    return size_bin(size > LEAST_SLOT ? size : LEAST_SLOT);
}

static bool add_slots(struct spare_slots *slots, size_t slot_size)
{
    size_t count = slot_size < LEAST_CHUNK ? LEAST_CHUNK / slot_size + slots->total : 1;
    size_t alignment = slot_size < MOST_ALIGNMENT ? slot_size : MOST_ALIGNMENT;
    char *chunk = mmap(nullptr, count * slot_size + alignment, PROT_NONE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

    if (chunk == MAP_FAILED)
        return false;
    chunk += -(uintptr_t)chunk % alignment;
    slots->total += count;
    free(slots->bases);
    slots->bases = new_array(slots->total, sizeof *slots->bases);
    while (count > 0)
        slots->bases[slots->count++] = chunk + --count * slot_size;
    return true;
}

/* A slot is aligned to its size. Tarn asks again for more if that is not enough. */
static tarn_status reserve(void *counts, size_t size, size_t, void **base)
{
    struct spare_slots *slots = &spares[slot_bin(size)];

    ((stand_in_counts *)counts)->calls++;
    if (slots->count == 0 && !add_slots(slots, (size_t)1 << slot_bin(size)))
        return tarn_fail(TARN_ERROR_OUT_OF_MEMORY, "the replay cannot get %s of addresses",
                         in_units((double)size).text);
    *base = slots->bases[--slots->count];
    return TARN_OK;
}

static tarn_status unreserve(void *counts, void *base, size_t size)
{
    struct spare_slots *slots = &spares[slot_bin(size)];

    ((stand_in_counts *)counts)->calls++;
    slots->bases[slots->count++] = base;
    return TARN_OK;
}

static void count_backed(stand_in_counts *counts, size_t size)
{
    counts->reserved += size;
    if (counts->reserved > counts->peak_reserved)
        counts->peak_reserved = counts->reserved;
}

static tarn_status grant(void *counts, size_t size, size_t alignment, void **base)
{
    tarn_status status = reserve(counts, size, alignment, base);

    if (status == TARN_OK)
        count_backed(counts, size);
    return status;
}

static tarn_status take_back(void *counts, void *base, size_t size)
{
    ((stand_in_counts *)counts)->reserved -= size;
    return unreserve(counts, base, size);
}

static tarn_status back(void *counts, void *, size_t size, uint64_t *handle)
{
    *handle = 0;
    ((stand_in_counts *)counts)->calls++;
    count_backed(counts, size);
    return TARN_OK;
}

static tarn_status unback(void *counts, void *, size_t size, uint64_t)
{
    ((stand_in_counts *)counts)->calls++;
    ((stand_in_counts *)counts)->reserved -= size;
    return TARN_OK;
}

static size_t host_granule(void)
{
    tarn_device *host = nullptr;
    tarn_provider *provider = nullptr;
    tarn_provider_info info;

    require_ok(tarn_device_open("host", &host));
    require_ok(tarn_provider_create(host, nullptr, &provider));
    require_ok(tarn_provider_get_info(provider, &info));
    tarn_provider_destroy(provider);
    tarn_device_close(host);
    return info.granule;
}

/* To Tarn it is host memory that the CPU may not touch, since any other kind needs a driver. */
tarn_provider_info memory_like(const pool_spec *spec)
{
    static const size_t alignments[] = {[TARN_KIND_HOST] = 16,
                                        [TARN_KIND_PINNED] = 256,
                                        [TARN_KIND_DEVICE] = 512,
                                        [TARN_KIND_SHARED] = 64 * KIB,
                                        [TARN_KIND_SHARED_READ_ONLY] = 512};
    tarn_provider_info memory = {.no_cpu_access = true,
                                 .unbacks_partly = spec->kind == TARN_KIND_HOST,
                                 .block_alignment = alignments[spec->kind]};

    if (spec->kind == TARN_KIND_HOST)
        memory.granule = host_granule();
    else if (spec->kind == TARN_KIND_DEVICE)
        memory.granule = GPU_GRANULE;
    return memory;
}

tarn_provider *stand_in_create(const tarn_provider_info *memory, stand_in_counts *counts)
{
    static const tarn_provider_ops ops = {.version = TARN_PROVIDER_OPS_VERSION,
                                          .name = "stand-in",
                                          .alloc = grant,
                                          .free = take_back,
                                          .reserve = reserve,
                                          .unreserve = unreserve,
                                          .back = back,
                                          .unback = unback};
    tarn_provider *provider = nullptr;

    require_ok(tarn_provider_create_custom(&ops, counts, memory, &provider));
    return provider;
}
