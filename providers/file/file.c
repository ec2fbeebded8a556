/* The provider that hands out parts of a file. The file is mapped once, at the greatest length that
 * it may reach, so an address and its offset differ by a constant. */
#include "providers/file/file.h"

#include "base/meta.h"
#include "base/os.h"
#include "provider/provider.h"
#include "providers/file/storage.h"
#include "providers/host/mapping.h"

#include <sys/mman.h>
#include <unistd.h>

/* Without file_size, a file may grow by its share of the addresses, but by no less than this. */
constexpr size_t LEAST_GROWTH = GIB;

struct file {
    struct storage storage;
    char *window;
    size_t window_bytes;
    size_t start;         /* of the part of the window that blocks may use */
    tarn_provider *space; /* a fixed provider on that part; NULL if the file was full already */
};

static size_t whole_pages(size_t size)
{
    return align_up(size, os_page_size());
}

static size_t offset_in(const struct file *file, const void *address)
{
    return (uintptr_t)address - (uintptr_t)file->window;
}

/* The program may write the bytes before the blocks as soon as the file is that long. */
static tarn_status claim(const struct file *file, size_t offset, size_t size)
{
    size_t length = storage_length(&file->storage);

    if (file->storage.sort == STORAGE_PRIVATE)
        return mprotect(file->window + offset, size, PROT_READ | PROT_WRITE) == 0
                   ? TARN_OK
                   : storage_fail(&file->storage, "mprotect");
    if (length < file->start)
        TRY(storage_claim(&file->storage, length, file->start - length));
    return storage_claim(&file->storage, offset, size);
}

static tarn_status file_alloc(void *state, size_t size, size_t alignment, void **base)
{
    struct file *file = state;
    tarn_provider *space = file->space;

    size = whole_pages(size);
    if (!space || space->ops->alloc(space->state, size, whole_pages(alignment), base) != TARN_OK)
        return tarn_fail(TARN_ERROR_OUT_OF_MEMORY,
                         "file '%.256s' has no room for %s among its %s: see the setting file_size",
                         file->storage.path, size_text(size).text,
                         size_text(space ? space->info.capacity : 0).text);

    tarn_status status = claim(file, offset_in(file, *base), size);
    if (status != TARN_OK)
        space->ops->free(space->state, *base, size);
    return status;
}

/* A named file keeps the bytes: destroying a pool comes here too, with its blocks still live. */
static tarn_status file_free(void *state, void *base, size_t size)
{
    struct file *file = state;

    size = whole_pages(size);
    if (file->storage.sort == STORAGE_SCRATCH)
        punch_hole(file->storage.descriptor, offset_in(file, base), size);
    else if (file->storage.sort == STORAGE_PRIVATE)
        madvise(base, size, MADV_DONTNEED);
    return file->space->ops->free(file->space->state, base, size);
}

static size_t file_free_bytes(void *state)
{
    struct file *file = state;

    if (!file->space)
        return 0;
    return min_size(file->space->ops->free_bytes(file->space->state), storage_room(&file->storage));
}

static void file_destroy(void *state)
{
    struct file *file = state;

    tarn_provider_destroy(file->space);
    if (file->window)
        munmap(file->window, file->window_bytes);
    os_count_addresses(-file->window_bytes);
    storage_close(&file->storage);
    META_DELETE(file);
}

static tarn_status file_export(void *state, void *base, const uint64_t *, tarn_ipc_part *part)
{
    const struct file *file = state;

    if (file->storage.sort == STORAGE_PRIVATE)
        return tarn_fail(TARN_ERROR_UNSUPPORTED, "blocks with file_mode=private cannot be shared");
    mapping_export((struct file_location){file->storage.descriptor, offset_in(file, base),
                                          file->storage.page_size},
                   part);
    return TARN_OK;
}

static const tarn_provider_ops file_ops = {
    .version = TARN_PROVIDER_OPS_VERSION,
    .name = "file",
    .alloc = file_alloc,
    .free = file_free,
    .free_bytes = file_free_bytes,
    .destroy = file_destroy,
    .ipc_export = file_export,
    .ipc_open = mapping_open,
    .ipc_close = mapping_close,
};

/* Chooses the offsets that blocks may lie between. */
static tarn_status choose_span(const struct storage *storage, const struct settings *settings,
                               size_t *start, size_t *end)
{
    bool is_device = storage->sort == STORAGE_DAX_DEVICE;
    size_t most = max_size(os_address_share(), LEAST_GROWTH);

    if (is_device && settings->file_mode != FILE_OVERWRITE)
        return tarn_fail(TARN_ERROR_INVALID_ARGUMENT,
                         "file '%.256s' is a DAX device, which may hold data anywhere: add "
                         "file_mode=overwrite, and file_offset to spare its start",
                         storage->path);
    if (storage->first_bytes > 0 && settings->file_mode == FILE_CREATE)
        return tarn_fail(TARN_ERROR_INVALID_ARGUMENT,
                         "file '%.256s' already holds %s: add file_mode=append to keep that, or "
                         "file_mode=overwrite to reuse it",
                         storage->path, size_text(storage->first_bytes).text);

    size_t kept = settings->file_mode == FILE_APPEND ? storage->first_bytes : 0;
    *start = whole_pages(max_size(settings->file_offset, kept));
    if (is_device)
        *end = min_size(settings->file_size, storage->first_bytes);
    else if (settings->file_size != UNLIMITED)
        *end = settings->file_size;
    else
        *end = max_size(*start, storage->first_bytes) +
               (storage->disk_bytes ? min_size(storage->disk_bytes, most) : most);
    *end = align_down(*end, os_page_size());
    /* A file that has filled up may be opened again, for its old bytes. */
    if (whole_pages(settings->file_offset) < *end && *end < SIZE_LIMIT)
        return TARN_OK;
    return tarn_fail(TARN_ERROR_INVALID_ARGUMENT,
                     "file '%.256s' cannot have blocks from offset %zu to %zu: see the settings "
                     "file_offset and file_size",
                     storage->path, *start, *end);
}

static bool map_with(const struct file *file, size_t size, int flags)
{
    return size == 0 || mmap(file->window, size, PROT_READ | PROT_WRITE, MAP_FIXED | flags,
                             file->storage.descriptor, 0) != MAP_FAILED;
}

/* Tried apart, because a refused fixed mapping may leave a gap for another thread to fill. */
static bool is_on_dax(const struct storage *storage)
{
    void *probe = mmap(nullptr, storage->page_size, PROT_READ, MAP_SHARED_VALIDATE | MAP_SYNC,
                       storage->descriptor, 0);

    return probe != MAP_FAILED && munmap(probe, storage->page_size) == 0;
}

static tarn_status map_window(struct file *file, size_t end)
{
    const struct storage *storage = &file->storage;

    /* With MAP_SYNC, flushing the CPU's caches is enough to make a store durable. */
    int flags = is_on_dax(storage) ? MAP_SHARED_VALIDATE | MAP_SYNC : MAP_SHARED;

    file->window_bytes = align_up(max_size(end, storage->first_bytes), storage->page_size);
    os_count_addresses(file->window_bytes);
    file->window =
        os_map(file->window_bytes, max_size(storage->page_size, HUGE_PAGE), PROT_NONE, 0);

    /* Past the end of a private file, the window's own anonymous pages serve. */
    bool is_private = storage->sort == STORAGE_PRIVATE;
    if (!file->window ||
        !(is_private ? map_with(file, storage->first_bytes, MAP_PRIVATE | MAP_NORESERVE)
                     : map_with(file, file->window_bytes, flags)))
        return storage_fail(storage, "mmap");
    if (!is_private)
        madvise(file->window, file->window_bytes, MADV_DONTDUMP);
    return TARN_OK;
}

static tarn_status create_on_storage(struct file *file, tarn_device *device,
                                     const struct settings *settings, tarn_provider **provider)
{
    size_t start = 0;
    size_t end = 0;

    TRY(choose_span(&file->storage, settings, &start, &end));
    TRY(map_window(file, end));
    file->start = start;
    if (start < end)
        TRY(tarn_provider_create_fixed(file->window + start, end - start, nullptr, &file->space));

    tarn_provider_info info = {.device = device, .capacity = end - min_size(start, end)};
    TRY(tarn_provider_create_custom(&file_ops, file, &info, provider));
    if (file->storage.sort == STORAGE_PRIVATE)
        return TARN_OK;
    (*provider)->is_self_contained = file->storage.sort != STORAGE_SCRATCH;
    provider_bind_to_process(*provider);
    return TARN_OK;
}

static void remove_if_new(const struct storage *storage)
{
    if (storage->is_new && storage_length(storage) == 0)
        unlink(storage->path);
}

void file_provider_undo(const tarn_provider *provider)
{
    if (provider->ops == &file_ops)
        remove_if_new(&((const struct file *)provider->state)->storage);
}

tarn_status file_provider_create(tarn_device *device, const struct settings *settings,
                                 tarn_provider **provider)
{
    struct file *file = META_NEW(struct file);

    if (!file)
        return self.status;

    tarn_status status =
        storage_open(&file->storage, settings->file, settings->file_mode == FILE_PRIVATE);
    if (status == TARN_OK)
        status = create_on_storage(file, device, settings, provider);
    if (status == TARN_OK)
        return TARN_OK;
    /* A new file is removed again, unless another process got to it first. */
    if (status != TARN_ERROR_BUSY)
        remove_if_new(&file->storage);
    file_destroy(file);
    return status;
}

static tarn_status require_file(const tarn_provider *provider)
{
    if (provider->ops == &file_ops)
        return TARN_OK;
    return tarn_fail(TARN_ERROR_UNSUPPORTED, "provider '%s' has no file", provider->ops->name);
}

tarn_status tarn_file_offset(const tarn_provider *provider, const void *ptr, uint64_t *offset)
{
    REQUIRE(provider);
    REQUIRE(offset);
    TRY(require_file(provider));

    const struct file *file = provider->state;
    if (offset_in(file, ptr) >= file->window_bytes)
        return tarn_fail(TARN_ERROR_INVALID_ARGUMENT, "%p is not in the provider's file", ptr);
    *offset = offset_in(file, ptr);
    return TARN_OK;
}

tarn_status tarn_file_address(const tarn_provider *provider, uint64_t offset, size_t size,
                              void **ptr)
{
    REQUIRE(provider);
    REQUIRE(ptr);
    TRY(require_file(provider));

    const struct file *file = provider->state;
    size_t length = min_size(storage_length(&file->storage), file->window_bytes);
    if (offset > length || size > length - offset)
        return tarn_fail(TARN_ERROR_INVALID_ARGUMENT,
                         "%zu bytes at offset %zu leave file '%.256s', which has %zu", size,
                         (size_t)offset, file->storage.path, length);
    *ptr = file->window + offset;
    return TARN_OK;
}
