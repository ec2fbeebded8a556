/* The host as a device, and its provider of anonymous pages. */
#include "providers/host/host.h"

#include "base/meta.h"
#include "base/os.h"
#include "provider/provider.h"
#include "providers/host/mapping.h"
#include "providers/host/pages.h"

#include <string.h>

constexpr size_t LEAST_GRANULE = 64 * KIB;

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

static tarn_status host_alloc(void *state, size_t size, size_t alignment, void **base)
{
    return pages_alloc(state, size, alignment, base);
}

static tarn_status host_reserve(void *state, size_t size, size_t alignment, void **base)
{
    return pages_reserve(state, size, alignment, base);
}

static tarn_status host_unmap(void *state, void *base, size_t size)
{
    return pages_unmap(state, base, size);
}

static tarn_status host_back(void *state, void *base, size_t size, uint64_t *handle)
{
    *handle = 0;
    return pages_back(state, base, size);
}

static tarn_status host_unback(void *state, void *base, size_t size, uint64_t)
{
    return pages_unback(state, base, size);
}

static size_t host_free_bytes(void *)
{
    return os_free_bytes();
}

static void host_destroy(void *state)
{
    pages_close(state);
    META_DELETE((struct pages *)state);
}

static tarn_status host_export(void *state, void *base, const uint64_t *, tarn_ipc_part *part)
{
    const struct pages *pages = state;

    if (pages->descriptor < 0)
        return tarn_fail(TARN_ERROR_UNSUPPORTED,
                         "the pool's pages are private to this process: use mapping=shared or "
                         "file=PATH");
    mapping_export((struct file_location){pages->descriptor, (uintptr_t)base, pages->page_size},
                   part);
    return TARN_OK;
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
    .destroy = host_destroy,
    .ipc_export = host_export,
    .ipc_open = mapping_open,
    .ipc_close = mapping_close,
};

static size_t granule_of(const struct pages *pages)
{
    /* Splitting a range would put all of its used front on the first node. */
    if (pages->placement.policy == TARN_NUMA_SPLIT)
        return 0;
    return max_size(pages->huge == HUGE_TRANSPARENT ? HUGE_PAGE : LEAST_GRANULE, pages->page_size);
}

tarn_status host_provider_create(tarn_device *device, const struct settings *settings,
                                 tarn_provider **provider)
{
    struct pages *pages = META_NEW(struct pages);

    if (!pages || pages_open(pages, settings, nullptr) != TARN_OK) {
        META_DELETE(pages);
        return self.status;
    }

    size_t confined = pages->placement.capacity;
    tarn_provider_info info = {
        .device = device,
        .unbacks_partly = true,
        .granule = granule_of(pages),
        .capacity = confined ? confined : device->info.total_bytes,
    };
    tarn_status status = tarn_provider_create_custom(&host_ops, pages, &info, provider);
    if (status != TARN_OK)
        host_destroy(pages);
    else if (!pages_survive_fork(pages))
        provider_bind_to_process(*provider);
    return status;
}

const struct pages *host_provider_pages(const tarn_provider *provider)
{
    return provider->ops == &host_ops ? provider->state : nullptr;
}
