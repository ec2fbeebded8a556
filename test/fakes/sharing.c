/* The fake GPU's peers and IPC. An export moves a piece's contents into a memory file, which the
 * importer maps. A file's inode is never reused, so new memory at an old address has a new handle.
 */
#include "model.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

constexpr uint64_t TRAILER_MARK = 0x66616b6520677075;

/* Follows the contents in the file. */
typedef struct trailer {
    uint64_t mark;
    int64_t physical;
} trailer;

fake_result fake_bounds(uintptr_t address, void **base, size_t *size)
{
    const range *item = ranges_overlap(&fake_allocations, address, 1);
    if (!item)
        return FAKE_INVALID;
    *base = (void *)item->base;
    return GIVE(size, item->size);
}

bool fake_are_peers(int device, int owner)
{
    return device != owner && fake_physical(device) != FAKE_GPU_LONE_DEVICE &&
           fake_physical(owner) != FAKE_GPU_LONE_DEVICE;
}

bool fake_have_atomics(int device, int owner)
{
    return fake_physical(device) + fake_physical(owner) == 1;
}

fake_result fake_switch_peer(int device, int owner, bool enable)
{
    FAKE_TRY(fake_check_device(owner));
    FAKE_TRY(fake_capture_check_unsafe());
    if (!fake_are_peers(device, owner))
        return fake_violation(FAKE_BAD_DEVICE, "the devices are no peers");
    if (machine.peer_enabled[device][owner] == enable)
        return enable ? FAKE_PEER_ENABLED : FAKE_PEER_NOT_ENABLED;
    return GIVE(&machine.peer_enabled[device][owner], enable);
}

fake_result fake_admit_peer(fake_piece *piece, int device, bool allowed)
{
    if (piece->device < 0 || piece->device == device)
        return FAKE_OK;
    if (!fake_are_peers(device, piece->device))
        return fake_violation(FAKE_BAD_DEVICE, "memory was opened to a device that is no peer");
    return GIVE(&piece->peers,
                allowed ? piece->peers | 1U << device : piece->peers & ~(1U << device));
}

/* Virtual memory ignores the switch between two devices. */
bool fake_can_reach(int device, uintptr_t base, size_t size)
{
    for (uintptr_t cursor = base; cursor < base + size;) {
        const range *item = ranges_overlap(&fake_allocations, cursor, 1);
        if (!item || !item->bytes)
            return false;
        const fake_piece *piece = item->owner;
        if (piece->device >= 0 && piece->device != device && !(piece->peers >> device & 1) &&
            (item->tag == FAKE_MEMORY_MAPPED || !machine.peer_enabled[device][piece->device]))
            return false;
        cursor = item->base + item->size;
    }
    return true;
}

static bool write_at(int file, const void *bytes, size_t size, size_t offset)
{
    return pwrite(file, bytes, size, (off_t)offset) == (ssize_t)size;
}

/* Pages that nothing has touched are zero, and stay free of cost. */
static bool write_touched_pages(int file, const fake_piece *piece)
{
    size_t page = (size_t)getpagesize();
    size_t count = round_up(piece->size, page) / page;
    unsigned char *touched = fake_new(count);
    bool is_written = mincore(piece->bytes, piece->size, touched) == 0;
    for (size_t i = 0; is_written && i < count; i++) {
        size_t left = piece->size - i * page;
        if (touched[i] & 1)
            is_written =
                write_at(file, piece->bytes + i * page, left < page ? left : page, i * page);
    }
    free(touched);
    return is_written;
}

static fake_result move_to_file(fake_piece *piece)
{
    if (piece->file)
        return fake_violation(FAKE_INVALID, "imported memory was exported again");
    if (piece->descriptor >= 0)
        return FAKE_OK;
    trailer end = {TRAILER_MARK, fake_physical(piece->device)};
    int file = memfd_create("fake-gpu", MFD_CLOEXEC);
    if (file < 0)
        return FAKE_OUT_OF_MEMORY;
    if (!write_touched_pages(file, piece) || !write_at(file, &end, sizeof end, piece->size) ||
        mmap(piece->bytes, piece->size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file, 0) ==
            MAP_FAILED) {
        close(file);
        return FAKE_OUT_OF_MEMORY;
    }
    return GIVE(&piece->descriptor, file);
}

fake_result fake_piece_export(fake_piece *piece, bool duplicate, int *descriptor)
{
    if (!piece || piece->released)
        return fake_violation(FAKE_INVALID, "a released piece was exported");
    FAKE_TRY(move_to_file(piece));
    *descriptor = duplicate ? fcntl(piece->descriptor, F_DUPFD_CLOEXEC, 0) : piece->descriptor;
    return *descriptor < 0 ? FAKE_OUT_OF_MEMORY : FAKE_OK;
}

fake_result fake_piece_import(int descriptor, fake_piece **piece)
{
    struct stat file;
    trailer end;
    if (fstat(descriptor, &file) != 0 || file.st_size <= (off_t)sizeof end)
        return FAKE_INVALID;
    size_t size = (size_t)file.st_size - sizeof end;
    if (pread(descriptor, &end, sizeof end, (off_t)size) != sizeof end || end.mark != TRAILER_MARK)
        return FAKE_INVALID;

    int device = 0;
    while (device < machine.device_count && fake_physical(device) != end.physical)
        device++;
    FAKE_TRY(fake_check_device(device));
    void *bytes = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    if (bytes == MAP_FAILED)
        return FAKE_OUT_OF_MEMORY;
    *piece = fake_new(sizeof **piece);
    **piece = (fake_piece){.device = device,
                           .size = size,
                           .bytes = bytes,
                           .references = 1,
                           .descriptor = -1,
                           .file = file.st_ino};
    machine.state.imported_bytes += size;
    machine.state.objects++;
    return FAKE_OK;
}

static uint64_t inode_of(int descriptor)
{
    struct stat file;
    return fstat(descriptor, &file) == 0 ? file.st_ino : 0;
}

fake_result fake_export(uintptr_t base, void *handle)
{
    const range *item = ranges_at(&fake_allocations, base);
    if (!item || item->tag != FAKE_MEMORY_DEVICE)
        return FAKE_INVALID;
    fake_piece *piece = item->owner;
    FAKE_TRY(move_to_file(piece));
    fake_ipc_handle made = {piece->descriptor, getpid(), inode_of(piece->descriptor), base};
    memcpy(handle, &made, sizeof made);
    return FAKE_OK;
}

static fake_result import_file(int device, int descriptor, const fake_ipc_handle *given,
                               void **base)
{
    fake_piece *piece = nullptr;
    uintptr_t address = 0;
    if (given->file == 0 || inode_of(descriptor) != given->file)
        return FAKE_BAD_HANDLE;
    FAKE_TRY(fake_piece_import(descriptor, &piece));
    if (piece->device != device && !fake_are_peers(device, piece->device)) {
        fake_piece_release(piece);
        return FAKE_BAD_DEVICE;
    }
    piece->peers = 1U << device;
    piece->exporter = given->process;
    piece->exported_base = given->base;
    piece->opens = 1;
    FAKE_TRY(fake_place(piece, FAKE_MEMORY_IMPORTED, &address));
    return GIVE(base, (void *)address);
}

fake_result fake_import(fake_context *context, const void *handle, bool is_carried, void **base)
{
    fake_ipc_handle given;
    memcpy(&given, handle, sizeof given);
    FAKE_TRY(fake_check_context(context));
    FAKE_TRY(fake_capture_check_unsafe());
    if (given.process == getpid())
        return FAKE_BAD_CONTEXT;
    if (is_carried)
        return import_file(context->device, given.descriptor, &given, base);

    for (size_t i = 0; i < fake_allocations.count; i++) {
        const range *item = &fake_allocations.items[i];
        fake_piece *piece = item->owner;
        if (item->tag != FAKE_MEMORY_IMPORTED)
            continue;
        if (piece->file == given.file) {
            piece->opens++;
            return GIVE(base, (void *)item->base);
        }
        if (piece->exporter == given.process && piece->exported_base == given.base)
            return FAKE_ALREADY_MAPPED;
    }

    /* Looked at before it is opened: by now the number may stand for anything. */
    char path[64];
    struct stat file;
    snprintf(path, sizeof path, "/proc/%d/fd/%d", given.process, given.descriptor);
    int descriptor =
        stat(path, &file) == 0 && file.st_ino == given.file ? open(path, O_RDWR | O_CLOEXEC) : -1;
    if (descriptor < 0)
        return FAKE_BAD_HANDLE;
    fake_result result = import_file(context->device, descriptor, &given, base);
    close(descriptor);
    return result;
}

fake_result fake_close_import(fake_context *context, uintptr_t base)
{
    const range *item = ranges_at(&fake_allocations, base);
    if (item && item->tag == FAKE_MEMORY_IMPORTED && --((fake_piece *)item->owner)->opens > 0)
        return FAKE_OK;
    return fake_free(context, FAKE_MEMORY_IMPORTED, base);
}
