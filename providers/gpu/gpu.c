#include "providers/gpu/gpu.h"

#include "base/meta.h"
#include "base/os.h"
#include "provider/provider.h"

#include <sys/mman.h>

struct gpu {
    tarn_device *device; /* the provider holds the handle */
    struct memory_sort sort;
};

/* Registering huge pages is over twice as fast as the drivers' own pinned allocation. */
static bool pins_own_pages(const struct gpu *gpu)
{
    return gpu->sort.kind == TARN_KIND_PINNED && gpu->device->features.pins_in_place;
}

static tarn_status alloc_and_pin(tarn_device *device, size_t size, size_t alignment, void **base)
{
    *base = os_map(size, max_size(alignment, size >= HUGE_PAGE ? HUGE_PAGE : 1),
                   PROT_READ | PROT_WRITE, 0);
    if (!*base)
        return fail_errno("mmap");
    madvise(*base, size, MADV_HUGEPAGE);
    /* Copy-on-write after a fork could leave the GPU writing to the child's pages. */
    madvise(*base, size, MADV_DONTFORK);

    tarn_status status = DEVICE_CALL(device, pin, *base, align_up(size, os_page_size()));
    if (status != TARN_OK)
        munmap(*base, size);
    return status;
}

static tarn_status gpu_alloc(void *state, size_t size, size_t alignment, void **base)
{
    struct gpu *gpu = state;

    if (pins_own_pages(gpu))
        return alloc_and_pin(gpu->device, size, alignment, base);
    return DEVICE_CALL(gpu->device, alloc, &gpu->sort, size, alignment, base);
}

static tarn_status gpu_free(void *state, void *base, size_t size)
{
    struct gpu *gpu = state;

    if (!pins_own_pages(gpu))
        return unless_shut_down(DEVICE_CALL(gpu->device, free, &gpu->sort, base));
    TRY(unless_shut_down(DEVICE_CALL(gpu->device, unpin, base)));
    munmap(base, size);
    return TARN_OK;
}

static tarn_status gpu_reserve(void *state, size_t size, size_t alignment, void **base)
{
    return DEVICE_CALL(((struct gpu *)state)->device, reserve, size, alignment, base);
}

static tarn_status gpu_unreserve(void *state, void *base, size_t size)
{
    return unless_shut_down(DEVICE_CALL(((struct gpu *)state)->device, unreserve, base, size));
}

static tarn_status gpu_back(void *state, void *base, size_t size, uint64_t *piece)
{
    tarn_device *device = ((struct gpu *)state)->device;
    struct saved_error error;

    TRY(DEVICE_CALL(device, piece_create, size, piece));

    bool is_mapped = DEVICE_CALL(device, map, base, size, *piece) == TARN_OK;
    if (is_mapped && DEVICE_CALL(device, allow, base, size) == TARN_OK)
        return TARN_OK;

    error_save(&error);
    if (is_mapped)
        DEVICE_CALL(device, unmap, base, size);
    DEVICE_CALL(device, piece_destroy, *piece);
    return error_restore(&error);
}

static tarn_status gpu_unback(void *state, void *base, size_t size, uint64_t piece)
{
    tarn_device *device = ((struct gpu *)state)->device;

    TRY(unless_shut_down(DEVICE_CALL(device, unmap, base, size)));
    /* The addresses are unbacked now, whatever becomes of the piece. */
    DEVICE_CALL(device, piece_destroy, piece);
    return TARN_OK;
}

static size_t gpu_free_bytes(void *state)
{
    struct gpu *gpu = state;
    size_t bytes = 0;

    if (gpu->sort.kind == TARN_KIND_PINNED)
        return os_free_bytes();
    DEVICE_CALL(gpu->device, free_bytes, &bytes);
    return bytes;
}

static void gpu_destroy(void *state)
{
    META_DELETE((struct gpu *)state);
}

static const tarn_provider_ops gpu_ops = {
    .version = TARN_PROVIDER_OPS_VERSION,
    .name = "gpu",
    .alloc = gpu_alloc,
    .free = gpu_free,
    .reserve = gpu_reserve,
    .unreserve = gpu_unreserve,
    .back = gpu_back,
    .unback = gpu_unback,
    .free_bytes = gpu_free_bytes,
    .destroy = gpu_destroy,
};

tarn_status gpu_provider_create(tarn_device *device, const struct settings *settings,
                                tarn_provider **provider)
{
    tarn_provider_info info = {.device = device, .kind = (tarn_memory_kind)settings->kind};

    if (info.kind == TARN_KIND_DEVICE) {
        info.granule = device->features.granule;
        info.capacity = device->info.total_bytes;
    } else if (info.kind == TARN_KIND_PINNED) {
        info.capacity = os_total_bytes();
    } else if (device->features.has_shared_memory) {
        info.capacity = device->info.total_bytes + os_total_bytes();
    } else {
        return tarn_fail(TARN_ERROR_UNSUPPORTED, "%s (%s) has no shared memory", device->label,
                         device->info.name);
    }

    struct gpu *gpu = META_NEW(struct gpu);
    if (!gpu)
        return self.status;
    *gpu = (struct gpu){
        device, {info.kind, (enum free_policy)settings->free_policy, settings->is_resident}};

    tarn_status status = tarn_provider_create_custom(&gpu_ops, gpu, &info, provider);
    if (status != TARN_OK)
        gpu_destroy(gpu);
    return status;
}
