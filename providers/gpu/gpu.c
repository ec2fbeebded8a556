#include "providers/gpu/gpu.h"

#include "base/descriptor.h"
#include "base/meta.h"
#include "base/os.h"
#include "peer/access.h"
#include "provider/provider.h"
#include "providers/host/pages.h"

#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

struct gpu {
    tarn_device *device; /* the provider holds the handle */
    struct memory_sort sort;
    atomic_bool may_leave_spans; /* the driver has refused to take covered memory back */
    struct pages pages; /* for the pinned kind; all zero, and so placing nothing, for the others */
};

/* Registering huge pages is over twice as fast as the drivers' own pinned allocation. */
static bool pins_own_pages(const struct gpu *gpu)
{
    return gpu->sort.kind == TARN_KIND_PINNED && gpu->device->features.pins_in_place;
}

static tarn_status alloc_and_pin(struct gpu *gpu, size_t size, size_t alignment, void **base)
{
    size = align_up(size, gpu->pages.page_size);
    TRY(pages_alloc(&gpu->pages, size, alignment, base));
    /* Copy-on-write after a fork could leave the GPU writing to the child's pages. */
    madvise(*base, size, MADV_DONTFORK);

    tarn_status status = DEVICE_CALL(gpu->device, pin, *base, size);
    if (status != TARN_OK)
        pages_unmap(&gpu->pages, *base, size);
    return status;
}

/* For memory that the driver has refused to take back. */
static tarn_status cover_again(struct gpu *gpu, void *base, size_t size, bool is_piece)
{
    struct saved_error error;

    error_save(&error);
    STORE(gpu->may_leave_spans, true, relaxed);
    peer_cover(gpu, gpu->device, base, size, is_piece);
    return error_restore(&error);
}

static tarn_status free_grant(struct gpu *gpu, void *base, size_t size)
{
    bool was_covered = gpu->sort.kind == TARN_KIND_DEVICE && peer_uncover(base);
    tarn_status status = unless_shut_down(DEVICE_CALL(gpu->device, free, &gpu->sort, base));

    return status != TARN_OK && was_covered ? cover_again(gpu, base, size, false) : status;
}

static tarn_status gpu_alloc(void *state, size_t size, size_t alignment, void **base)
{
    struct gpu *gpu = state;
    struct thread_policy policy;
    struct saved_error error;

    if (pins_own_pages(gpu))
        return alloc_and_pin(gpu, size, alignment, base);
    TRY(placement_enter(&gpu->pages.placement, &policy));

    tarn_status status = DEVICE_CALL(gpu->device, alloc, &gpu->sort, size, alignment, base);
    placement_leave(&policy);
    if (status != TARN_OK || gpu->sort.kind != TARN_KIND_DEVICE ||
        peer_cover(gpu, gpu->device, *base, size, false) == TARN_OK)
        return status;
    error_save(&error);
    free_grant(gpu, *base, size);
    return error_restore(&error);
}

static tarn_status gpu_free(void *state, void *base, size_t size)
{
    struct gpu *gpu = state;

    if (!pins_own_pages(gpu))
        return free_grant(gpu, base, size);
    TRY(unless_shut_down(DEVICE_CALL(gpu->device, unpin, base)));
    pages_unmap(&gpu->pages, base, size);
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

/* Destroys the piece on failure. It enters the context once: a mapping that could not be undone for
 * want of one would block its addresses for good. */
static tarn_status map_piece(struct gpu *gpu, void *base, size_t size, uint64_t piece, bool is_own)
{
    tarn_device *device = gpu->device;
    const struct driver *driver = device->driver;
    struct driver_scope scope;
    struct saved_error error;
    bool has_entered = driver->enter(device, &scope) == TARN_OK;
    bool is_mapped = has_entered && driver->map(device, base, size, piece) == TARN_OK;
    bool is_ready = is_mapped && driver->allow(device, base, size) == TARN_OK &&
                    (!is_own || peer_cover(gpu, device, base, size, true) == TARN_OK);

    if (!is_ready)
        error_save(&error);
    if (!is_ready && is_mapped)
        driver->unmap(device, base, size);
    if (has_entered)
        driver->leave(device, &scope);
    if (is_ready)
        return TARN_OK;
    DEVICE_CALL(device, piece_destroy, piece);
    return error_restore(&error);
}

static tarn_status gpu_back(void *state, void *base, size_t size, uint64_t *piece)
{
    tarn_device *device = ((struct gpu *)state)->device;

    TRY(DEVICE_CALL(device, piece_create, size, piece));
    return map_piece(state, base, size, *piece, true);
}

static tarn_status gpu_unback(void *state, void *base, size_t size, uint64_t piece)
{
    tarn_device *device = ((struct gpu *)state)->device;

    bool was_covered = peer_uncover(base);
    if (unless_shut_down(DEVICE_CALL(device, unmap, base, size)) != TARN_OK)
        return was_covered ? cover_again(state, base, size, true) : self.status;
    /* The addresses are unbacked now, whatever becomes of the piece. */
    DEVICE_CALL(device, piece_destroy, piece);
    return TARN_OK;
}

static size_t gpu_free_bytes(void *state)
{
    struct gpu *gpu = state;
    size_t bytes = SIZE_MAX;

    if (gpu->sort.kind == TARN_KIND_PINNED)
        return os_free_bytes();
    if (!gpu->device->driver->free_bytes)
        return SIZE_MAX;
    DEVICE_CALL(gpu->device, free_bytes, &bytes);
    return bytes;
}

static void gpu_destroy(void *state)
{
    struct gpu *gpu = state;

    if (LOAD(gpu->may_leave_spans, relaxed))
        peer_uncover_all(gpu);
    META_DELETE(gpu);
}

/* Marks a part whose descriptor is a piece's, and so this provider's to close. */
constexpr size_t IS_PIECE_BYTE = sizeof(struct exported_grant);

static tarn_status gpu_export(void *state, void *base, const uint64_t *piece, tarn_ipc_part *part)
{
    const struct gpu *gpu = state;
    struct exported_grant grant = {.descriptor = -1};

    if (gpu->sort.kind != TARN_KIND_DEVICE)
        return tarn_fail(TARN_ERROR_UNSUPPORTED,
                         "memory of kind %s cannot be exported: use kind=device, or the device "
                         "'host' with mapping=shared",
                         tarn_kind_name(gpu->sort.kind));
    part->bytes[IS_PIECE_BYTE] = piece != nullptr;
    if (piece) {
        if (DEVICE_CALL(gpu->device, piece_export, *piece, &part->descriptor) == TARN_OK) {
            part->descriptor = descriptor_lift(part->descriptor);
            return part->descriptor >= 0 ? TARN_OK : fail_errno("dup");
        }
        return tarn_fail(self.status,
                         "%s; each exported piece takes a descriptor (ulimit -n), and a pool with "
                         "growth=regions has no pieces",
                         tarn_last_error());
    }
    TRY(DEVICE_CALL(gpu->device, export_grant, base, &grant));
    memcpy(part->bytes, grant.bytes, sizeof grant.bytes);
    part->descriptor = grant.descriptor;
    return TARN_OK;
}

static struct exported_grant grant_of(const tarn_ipc_part *part)
{
    struct exported_grant grant = {.descriptor = part->descriptor};

    memcpy(grant.bytes, part->bytes, sizeof grant.bytes);
    return grant;
}

static void gpu_revoke(void *state, const tarn_ipc_part *part)
{
    tarn_device *device = ((struct gpu *)state)->device;
    struct exported_grant grant = grant_of(part);

    if (part->bytes[IS_PIECE_BYTE])
        close(part->descriptor);
    else if (device->driver->export_end)
        DEVICE_CALL(device, export_end, &grant);
}

/* CUDA refuses to open an allocation while another thread closes it, so these calls take turns.
 * Fork does not wait for a turn, since the driver may need a malloc that fork has locked. */
static pthread_mutex_t import_turn = PTHREAD_MUTEX_INITIALIZER;

static void in_forked_child(void)
{
    pthread_mutex_init(&import_turn, nullptr);
}

[[gnu::constructor(101)]] static void follow_forks(void)
{
    pthread_atfork(nullptr, nullptr, in_forked_child);
}

/* Returns the thread's cancel state, for end_turn. */
static int begin_turn(void)
{
    int cancel_state = 0;

    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    pthread_mutex_lock(&import_turn);
    return cancel_state;
}

static void end_turn(int cancel_state)
{
    pthread_mutex_unlock(&import_turn);
    pthread_setcancelstate(cancel_state, &cancel_state);
}

static tarn_status gpu_open(void *state, const tarn_ipc_part *part, void **base, uint64_t *handle)
{
    struct exported_grant grant = grant_of(part);

    *handle = 0;

    int cancel_state = begin_turn();
    tarn_status status = DEVICE_CALL(((struct gpu *)state)->device, import_grant, &grant, base);
    end_turn(cancel_state);
    return status;
}

static tarn_status gpu_close(void *state, void *base, size_t, uint64_t)
{
    int cancel_state = begin_turn();
    tarn_status status = DEVICE_CALL(((struct gpu *)state)->device, import_end, base);
    end_turn(cancel_state);
    return unless_shut_down(status);
}

static tarn_status gpu_back_imported(void *state, const tarn_ipc_part *part, void *base,
                                     uint64_t *piece)
{
    tarn_device *device = ((struct gpu *)state)->device;

    TRY(DEVICE_CALL(device, piece_import, part->descriptor, part->size, piece));
    return map_piece(state, base, part->size, *piece, false);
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
    .ipc_export = gpu_export,
    .ipc_revoke = gpu_revoke,
    .ipc_open = gpu_open,
    .ipc_close = gpu_close,
    .ipc_back = gpu_back_imported,
};

/* A driver that maps its own pinned pages can be told no more than a thread's policy. */
static tarn_status open_pinned(struct gpu *gpu, struct settings settings)
{
    if (!pins_own_pages(gpu)) {
        bool splits = settings.numa == TARN_NUMA_SPLIT;

        if ((splits && settings_has(&settings, "numa")) ||
            (settings.huge_pages != HUGE_AUTO && settings_has(&settings, "huge_pages")))
            return tarn_fail(TARN_ERROR_UNSUPPORTED,
                             "the driver of %s maps its own pinned pages, so it takes neither "
                             "huge_pages nor numa=split",
                             gpu->device->label);
        bool is_ignored =
            settings.numa == TARN_NUMA_INTERLEAVE && gpu->device->features.ignores_interleave;
        if (is_ignored && settings_has(&settings, "numa"))
            return tarn_fail(TARN_ERROR_UNSUPPORTED,
                             "the driver of %s maps its own pinned pages, and does not follow "
                             "numa=interleave: use bind, or prefer with one node",
                             gpu->device->label);
        settings.numa = splits || is_ignored ? NUMA_AUTO : settings.numa;
        settings.huge_pages = HUGE_AUTO;
    }
    return pages_open(&gpu->pages, &settings, gpu->device);
}

tarn_status gpu_provider_create(tarn_device *device, const struct settings *settings,
                                tarn_provider **provider)
{
    tarn_provider_info info = {.device = device, .kind = (tarn_memory_kind)settings->kind};

    if (info.kind == TARN_KIND_DEVICE) {
        bool is_plain = settings->free_policy == FREE_DEFAULT && settings->is_resident;

        info.granule =
            is_plain || !device->features.heeds_whole_sort ? device->features.granule : 0;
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
    gpu->device = device;
    gpu->sort = (struct memory_sort){info.kind, (enum free_policy)settings->free_policy,
                                     settings->is_resident};

    tarn_status status = info.kind == TARN_KIND_PINNED ? open_pinned(gpu, *settings) : TARN_OK;
    if (gpu->pages.placement.capacity > 0)
        info.capacity = gpu->pages.placement.capacity;
    if (status == TARN_OK)
        status = tarn_provider_create_custom(&gpu_ops, gpu, &info, provider);
    if (status != TARN_OK)
        gpu_destroy(gpu);
    else
        (*provider)->covers_peers = info.kind == TARN_KIND_DEVICE;
    return status;
}

const struct pages *gpu_provider_pages(const tarn_provider *provider)
{
    return provider->ops == &gpu_ops ? &((const struct gpu *)provider->state)->pages : nullptr;
}
