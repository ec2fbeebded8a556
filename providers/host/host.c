/* The host as a device, and its provider of anonymous private pages. */
#include "providers/host/host.h"

#include "base/os.h"
#include "provider/provider.h"

#include <string.h>
#include <sys/mman.h>

#define LEAST_GRANULE (64 * KIB)

static tarn_status host_count(int *count)
{
    *count = 1;
    return TARN_OK;
}

static tarn_status host_open(tarn_device *device)
{
    device->info.total_bytes = os_total_bytes();
    memcpy(device->info.name, "host", sizeof "host");
    return TARN_OK;
}

const struct driver host_driver = {.count = host_count, .open = host_open};

static tarn_status map(size_t size, size_t alignment, int protection, void **base)
{
    /* Whole huge pages are placed so that the kernel can use them, and the tracker's slots fit. */
    *base = os_map(size, max_size(alignment, size % HUGE_PAGE == 0 ? HUGE_PAGE : 1), protection, 0);
    return *base ? TARN_OK : fail_errno("mmap");
}

static tarn_status host_alloc(void *state, size_t size, size_t alignment, void **base)
{
    (void)state;
    return map(size, alignment, PROT_READ | PROT_WRITE, base);
}

static tarn_status host_reserve(void *state, size_t size, size_t alignment, void **base)
{
    (void)state;
    return map(size, alignment, PROT_NONE, base);
}

static tarn_status host_unmap(void *state, void *base, size_t size)
{
    (void)state;
    return munmap(base, size) == 0 ? TARN_OK : fail_errno("munmap");
}

static tarn_status host_back(void *state, void *base, size_t size, uint64_t *handle)
{
    (void)state;
    *handle = 0;
    return mprotect(base, size, PROT_READ | PROT_WRITE) == 0 ? TARN_OK : fail_errno("mprotect");
}

/* The pages stay accessible: each protected hole would cost two of the process's 65,530 mappings.
 */
static tarn_status host_unback(void *state, void *base, size_t size, uint64_t handle)
{
    (void)state;
    (void)handle;
    return madvise(base, size, MADV_DONTNEED) == 0 ? TARN_OK : fail_errno("madvise");
}

static size_t host_free_bytes(void *state)
{
    (void)state;
    return os_free_bytes();
}

static const tarn_provider_ops host_ops = {
    .version = TARN_PROVIDER_OPS_VERSION,
    .name = "host",
    .alloc = host_alloc,
    .free = host_unmap,
    .reserve = host_reserve,
    .unreserve = host_unmap,
    .back = host_back,
    .unback = host_unback,
    .free_bytes = host_free_bytes,
};

tarn_status host_provider_create(tarn_device *device, tarn_provider **provider)
{
    tarn_provider_info info = {
        .device = device,
        .unbacks_partly = true,
        .granule = max_size(LEAST_GRANULE, os_page_size()),
        .capacity = device->info.total_bytes,
    };

    return tarn_provider_create_custom(&host_ops, NULL, &info, provider);
}
