#include "providers/file/storage.h"

#include "base/descriptor.h"
#include "base/error.h"
#include "base/os.h"
#include "providers/host/mapping.h"
#include "topology/text_file.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>
#include <unistd.h>

constexpr int PRIVATE_TO_USER = 0600;

tarn_status storage_fail(const struct storage *storage, const char *action)
{
    fail_errno(action);
    return tarn_fail(self.status, "file '%.256s': %s", storage->path, tarn_last_error());
}

static tarn_status refuse(const struct storage *storage, tarn_status status, const char *problem)
{
    return tarn_fail(status, "file '%.256s' %s", storage->path, problem);
}

/* A number that sysfs has for a character device, or 0. */
static size_t device_attribute(dev_t device, const char *name)
{
    char path[64];
    char text[32];
    uint64_t value = 0;

    (void)snprintf(path, sizeof path, "/sys/dev/char/%u:%u/%s", major(device), minor(device), name);
    if (!read_text_file(path, text, sizeof text) || text_to_count(text_trim(text_of(text)), &value))
        return 0;
    return value;
}

static bool is_dax_device(dev_t device)
{
    char link[64];
    char target[PATH_MAX] = "";

    (void)snprintf(link, sizeof link, "/sys/dev/char/%u:%u/subsystem", major(device),
                   minor(device));
    return readlink(link, target, sizeof target - 1) > 0 && strcmp(basename(target), "dax") == 0;
}

/* Looks before it opens, since opening some devices sets them going. */
static tarn_status open_by_sort(struct storage *storage, bool is_private)
{
    struct stat found;
    int access = O_RDWR | O_CLOEXEC | O_NOCTTY;
    int flags = 0;

    if (stat(storage->path, &found) != 0) {
        flags = O_CREAT | O_EXCL;
    } else if (S_ISDIR(found.st_mode)) {
        storage->sort = STORAGE_SCRATCH;
        flags = O_TMPFILE | O_EXCL;
    } else if (S_ISCHR(found.st_mode) && is_dax_device(found.st_rdev)) {
        size_t alignment = device_attribute(found.st_rdev, "align");

        storage->sort = STORAGE_DAX_DEVICE;
        storage->first_bytes = device_attribute(found.st_rdev, "size");
        storage->page_size = is_power_of_two(alignment) ? alignment : HUGE_PAGE;
    } else if (!S_ISREG(found.st_mode)) {
        return refuse(storage, TARN_ERROR_INVALID_ARGUMENT,
                      "is not a regular file, a folder or a DAX device");
    } else if (is_private) {
        access &= ~O_RDWR;
    }

    storage->descriptor = open(storage->path, access | flags, PRIVATE_TO_USER);
    storage->is_new = storage->descriptor >= 0 && (flags & O_CREAT);
    /* Another process made it meanwhile, and the lock will decide between them. */
    if (storage->descriptor < 0 && errno == EEXIST)
        storage->descriptor = open(storage->path, access);
    storage->descriptor = descriptor_lift(storage->descriptor);
    return storage->descriptor >= 0 ? TARN_OK : storage_fail(storage, "open");
}

static tarn_status lock_and_measure(struct storage *storage)
{
    struct statfs disk;

    if (storage->sort != STORAGE_SCRATCH && flock(storage->descriptor, LOCK_EX | LOCK_NB) != 0)
        return errno == EWOULDBLOCK
                   ? refuse(storage, TARN_ERROR_BUSY, "is in use by another provider or process")
                   : storage_fail(storage, "flock");
    if (storage->sort == STORAGE_DAX_DEVICE)
        return TARN_OK;
    if (fstatfs(storage->descriptor, &disk) != 0)
        return storage_fail(storage, "fstatfs");
    if (disk.f_type == HUGETLBFS_MAGIC)
        return refuse(storage, TARN_ERROR_UNSUPPORTED,
                      "is on hugetlbfs: use the settings huge_pages and mapping instead");
    storage->first_bytes = storage_length(storage);
    storage->disk_bytes = disk.f_blocks * (size_t)disk.f_frsize;
    return TARN_OK;
}

tarn_status storage_open(struct storage *storage, struct text path, bool is_private)
{
    *storage = (struct storage){.descriptor = -1, .owner = getpid(), .page_size = os_page_size()};
    if (path.length >= sizeof storage->path)
        return tarn_fail(TARN_ERROR_INVALID_ARGUMENT, "setting file: the path is over %d bytes",
                         PATH_MAX - 1);
    memcpy(storage->path, path.start, path.length);
    TRY(open_by_sort(storage, is_private));
    if (!is_private || storage->sort == STORAGE_DAX_DEVICE)
        return lock_and_measure(storage);
    storage->first_bytes = storage_length(storage);
    storage->sort = STORAGE_PRIVATE;
    return TARN_OK;
}

void storage_close(const struct storage *storage)
{
    if (storage->descriptor < 0)
        return;
    /* Closing is not enough while a forked child has the descriptor too. */
    if (storage->owner == getpid())
        flock(storage->descriptor, LOCK_UN);
    close(storage->descriptor);
}

size_t storage_length(const struct storage *storage)
{
    struct stat now;

    if (storage->sort == STORAGE_DAX_DEVICE || storage->sort == STORAGE_PRIVATE ||
        fstat(storage->descriptor, &now) != 0)
        return storage->first_bytes;
    return (size_t)now.st_size;
}

size_t storage_room(const struct storage *storage)
{
    struct statfs disk;

    if (storage->disk_bytes == 0 || fstatfs(storage->descriptor, &disk) != 0)
        return SIZE_LIMIT;
    return disk.f_bavail * (size_t)disk.f_frsize;
}

tarn_status storage_claim(const struct storage *storage, size_t offset, size_t size)
{
    if (storage->sort == STORAGE_DAX_DEVICE)
        return TARN_OK;
    TRY(check_file_limit("the file", offset + size));

    /* Some file systems fill up, and keep what they took, before they refuse. */
    size_t growth = offset + size - clamp_size(storage_length(storage), offset, offset + size);
    int code = growth > storage_room(storage) ? ENOSPC : EINTR;
    while (code == EINTR)
        code = posix_fallocate(storage->descriptor, (off_t)offset, (off_t)size);
    if (code == 0)
        return TARN_OK;
    errno = code == EFBIG ? ENOSPC : code;
    return storage_fail(storage, "getting disk space");
}
