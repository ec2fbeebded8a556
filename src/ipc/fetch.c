#include "ipc/fetch.h"

#include "base/descriptor.h"
#include "base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

struct wish {
    int number; /* in the exporter */
    bool can_reopen;
    const struct file_identity *file; /* NULL for a ledger */
};

static bool is_wished(const struct source *source, const struct wish *wish, int descriptor)
{
    struct stat file;

    if (fstat(descriptor, &file) != 0)
        return false;
    if (wish->file)
        return file.st_dev == wish->file->device && file.st_ino == wish->file->inode;
    return S_ISREG(file.st_mode) && file.st_size == sizeof(struct ledger) &&
           (source->carried || file.st_uid == geteuid());
}

static void close_keeping_errno(int descriptor)
{
    int code = errno;

    close(descriptor);
    errno = code;
}

struct path {
    char text[64];
};

static struct path path_of(const struct source *source, int number)
{
    struct path path;

    (void)snprintf(path.text, sizeof path.text, "/proc/%d/fd/%d", source->process, number);
    return path;
}

/* Needs only the right to inspect the exporter, which Yama and containers leave alone. It looks
 * before it opens, since a handle may name any descriptor, and opening some sets a device going. */
static int reopen(const struct source *source, const struct wish *wish)
{
    char path[64];
    int descriptor = -1;
    int place = open(path_of(source, wish->number).text, O_PATH | O_CLOEXEC);

    if (place < 0)
        return -1;
    (void)snprintf(path, sizeof path, "/proc/self/fd/%d", place);
    if (is_wished(source, wish, place))
        descriptor = open(path, (wish->file ? O_RDWR : O_RDONLY) | O_CLOEXEC | O_NOCTTY);
    else
        errno = EBADF;
    close_keeping_errno(place);
    return descriptor;
}

/* Needs the right to attach with ptrace. The copy is closed on exec. */
static int duplicate(const struct source *source, const struct wish *wish)
{
    int process = (int)syscall(SYS_pidfd_open, source->process, 0);

    if (process < 0)
        return -1;

    int descriptor = (int)syscall(SYS_pidfd_getfd, process, wish->number, 0);
    close_keeping_errno(process);
    return descriptor;
}

tarn_status refuse_descriptor(const struct source *source)
{
    if (source->carried)
        return tarn_fail(TARN_ERROR_INVALID_ARGUMENT,
                         "the descriptors are not those of this IPC handle: pass all that "
                         "tarn_ipc_descriptors gave, in order");
    return tarn_fail(TARN_ERROR_STALE_HANDLE,
                     "the IPC handle is stale: process %d has released its memory or ended; if it "
                     "is in another PID namespace, carry its descriptors (tarn_ipc_descriptors)",
                     source->process);
}

bool source_is_visible(const struct source *source, int number, int copy)
{
    struct stat theirs;
    struct stat ours;

    return !source->carried ||
           (stat(path_of(source, number).text, &theirs) == 0 && fstat(copy, &ours) == 0 &&
            theirs.st_dev == ours.st_dev && theirs.st_ino == ours.st_ino);
}

bool process_has_ended(int process)
{
    return kill(process, 0) != 0 && errno == ESRCH;
}

static tarn_status refuse_unreachable(const struct source *source, int code)
{
    if (code == ESRCH || code == EBADF || process_has_ended(source->process))
        return refuse_descriptor(source);
    if (code == EMFILE || code == ENFILE || code == ENOMEM) {
        errno = code;
        return fail_errno("getting the exporter's descriptor");
    }
    return tarn_fail(TARN_ERROR_UNSUPPORTED,
                     "cannot get a descriptor of process %d (pidfd_getfd: %s): carry those of "
                     "tarn_ipc_descriptors over a Unix socket, allow ptrace, or, for CUDA and HIP, "
                     "export from a pool with growth=regions",
                     source->process, strerrordesc_np(code));
}

static tarn_status fetch(struct source *source, struct wish wish, int *descriptor)
{
    if (source->carried) {
        if (source->carried_count == 0)
            return refuse_descriptor(source);
        source->carried_count--;
        *descriptor = fcntl(*source->carried++, F_DUPFD_CLOEXEC, 0);
        if (*descriptor < 0)
            return errno == EBADF ? refuse_descriptor(source) : fail_errno("dup");
    } else {
        int code = 0;

        *descriptor = wish.can_reopen ? reopen(source, &wish) : -1;
        if (wish.can_reopen && *descriptor < 0 && errno == EBADF)
            code = EBADF;
        else if (*descriptor < 0 && (*descriptor = duplicate(source, &wish)) < 0)
            code = errno;
        if (*descriptor < 0)
            return refuse_unreachable(source, code);
    }
    if ((*descriptor = descriptor_lift(*descriptor)) < 0)
        return fail_errno("dup");
    if (is_wished(source, &wish, *descriptor))
        return TARN_OK;
    close(*descriptor);
    return refuse_descriptor(source);
}

tarn_status fetch_ledger(struct source *source, int number, int *descriptor)
{
    TRY(fetch(source, (struct wish){.number = number, .can_reopen = true}, descriptor));

    int seals = fcntl(*descriptor, F_GET_SEALS);
    if (seals >= 0 && (seals & F_SEAL_SHRINK))
        return TARN_OK;
    close(*descriptor);
    return refuse_descriptor(source);
}

tarn_status fetch_part(struct source *source, const struct entry *entry, int *descriptor)
{
    struct wish wish = {entry->part.descriptor, entry->part.flags & TARN_IPC_FILE, &entry->file};

    return fetch(source, wish, descriptor);
}
