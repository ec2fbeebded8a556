/* Naming, creating and writing the trace. The system calls that glibc makes cancellation points are
 * made directly, because the caller holds a lock. */
#include "observe/trace_file.h"

#include "base/descriptor.h"
#include "base/error.h"
#include "base/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define VERSION_LINE "tarn-trace 1\n"
#define SUFFIX ".trace"

/* Clear of the numbers that a program would get again after closing all its descriptors. */
constexpr int HIGH_DESCRIPTOR = 768;

enum { SECOND_PATH = -1, SPECIAL_FILE = -2 };

static char target[PATH_MAX]; /* the setting made absolute; empty until a file has been made */
static size_t setting_at;     /* where the setting's own text starts in it */
static char file_name[PATH_MAX + NAME_MAX];
static int descriptor = -1;
static struct stat identity; /* of the file, since the program may close or reuse its descriptor */
static size_t written_bytes;
static bool has_stopped;
static atomic_int unreported_error;

static bool is_the_file(int candidate)
{
    struct stat found;

    return fstat(candidate, &found) == 0 && found.st_dev == identity.st_dev &&
           found.st_ino == identity.st_ino;
}

static void close_file(void)
{
    if (descriptor >= 0 && is_the_file(descriptor))
        syscall(SYS_close, descriptor);
    descriptor = -1;
}

/* Returns 0 or an errno. */
static int move_descriptor_high(void)
{
    int high = fcntl(descriptor, F_DUPFD_CLOEXEC, HIGH_DESCRIPTOR);

    if (high >= 0) {
        syscall(SYS_close, descriptor);
        descriptor = high;
    } else if ((descriptor = descriptor_lift(descriptor)) < 0) {
        return errno;
    }
    return 0;
}

/* Daemons close every descriptor, and the old number may be one of their sockets by now. */
static int reopen_if_lost(void)
{
    if (is_the_file(descriptor))
        return 0;
    descriptor = (int)syscall(SYS_openat, AT_FDCWD, file_name,
                              O_WRONLY | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (descriptor < 0)
        return errno;
    if (!is_the_file(descriptor)) {
        syscall(SYS_close, descriptor);
        descriptor = -1;
        return ESTALE;
    }
    return move_descriptor_high();
}

static void name_file(bool in_folder, unsigned attempt)
{
    size_t stem = strlen(target);
    char tag[32];

    if (stem > strlen(SUFFIX) && strcmp(target + stem - strlen(SUFFIX), SUFFIX) == 0)
        stem -= strlen(SUFFIX);
    if (attempt > 1)
        (void)snprintf(tag, sizeof tag, ".%d.%u" SUFFIX, getpid(), attempt);
    else
        (void)snprintf(tag, sizeof tag, ".%d" SUFFIX, getpid());

    if (in_folder)
        (void)snprintf(file_name, sizeof file_name, "%s/%.64s%s", target,
                       program_invocation_short_name, tag);
    else if (attempt > 0)
        (void)snprintf(file_name, sizeof file_name, "%.*s%s", (int)stem, target, tag);
    else
        (void)snprintf(file_name, sizeof file_name, "%s", target);
}

static int put(const char *text, size_t length)
{
    struct rlimit limit;

    /* A write past this limit would kill the program. */
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && written_bytes + length > limit.rlim_cur)
        return EFBIG;
    for (size_t done = 0; done < length;) {
        long count = syscall(SYS_write, descriptor, text + done, length - done);

        if (count < 0 && errno != EINTR)
            return errno;
        done += count < 0 ? 0 : (size_t)count;
    }
    written_bytes += length;
    return 0;
}

static int create_file(void)
{
    struct stat found;
    bool exists = stat(target, &found) == 0;
    bool in_folder = exists && S_ISDIR(found.st_mode);

    if (exists && !in_folder && !S_ISREG(found.st_mode))
        return SPECIAL_FILE;
    for (unsigned attempt = in_folder; descriptor < 0; attempt++) {
        name_file(in_folder, attempt);
        descriptor = (int)syscall(SYS_openat, AT_FDCWD, file_name,
                                  O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
        if (descriptor < 0 && errno != EEXIST)
            return errno == EISDIR ? ENOENT : errno; /* the name of a folder that is not there */
    }
    fstat(descriptor, &identity);
    written_bytes = 0;

    int problem = move_descriptor_high();
    return problem ? problem : put(VERSION_LINE, strlen(VERSION_LINE));
}

/* Absolute, because the program may change its folder before it forks. */
static int set_target(struct text path)
{
    setting_at = 0;
    if (path.start[0] != '/') {
        if (!getcwd(target, sizeof target))
            return errno;
        setting_at = strlen(target) + 1;
        target[setting_at - 1] = '/';
    }
    if (setting_at + path.length >= sizeof target)
        return ENAMETOOLONG;
    memcpy(target + setting_at, path.start, path.length);
    target[setting_at + path.length] = '\0';
    return 0;
}

static int open_first(struct text path)
{
    int problem = set_target(path);
    if (problem == 0)
        problem = create_file();
    if (descriptor < 0 && problem != ENOSPC && problem != EDQUOT) {
        target[0] = '\0';
        return problem;
    }
    if (problem != 0)
        trace_file_stop(problem);
    return 0;
}

int trace_file_open(struct text path)
{
    int problem = target[0] ? 0 : open_first(path);

    if (problem != 0)
        return problem;

    struct text first = text_of(target + setting_at);
    bool is_same = first.length == path.length && memcmp(first.start, path.start, path.length) == 0;
    return is_same ? 0 : SECOND_PATH;
}

tarn_status trace_file_refuse(struct text path, int problem)
{
    const char *cause = "it is neither a file nor a folder";

    if (problem == SECOND_PATH)
        cause = "a process has one trace, and another path was named first";
    else if (problem != SPECIAL_FILE)
        cause = strerror(problem);
    return tarn_fail(TARN_ERROR_INVALID_ARGUMENT, "setting record: cannot record to '%.*s': %s",
                     TEXT_ARGS(path), cause);
}

void trace_file_write(const char *text, size_t length)
{
    if (has_stopped)
        return;

    int problem = descriptor < 0 ? create_file() : reopen_if_lost();
    if (problem == 0)
        problem = put(text, length);
    if (problem != 0)
        trace_file_stop(problem > 0 ? problem : EINVAL);
}

void trace_file_stop(int error)
{
    close_file();
    has_stopped = true;
    STORE(unreported_error, error, release); /* `file_name` stays as it is from here on */
}

bool trace_file_has_stopped(void)
{
    return has_stopped;
}

void trace_file_report(void)
{
    int error = LOAD(unreported_error, relaxed) ? atomic_exchange(&unreported_error, 0) : 0;
    char text[MESSAGE_BYTES];
    struct writer line = WRITER(text);

    if (error == 0)
        return;
    write_format(&line, "tarn: recording has stopped: %s: ", strerror(error));
    write_printable(&line, file_name);
    write_out_line(&line);
}

void trace_file_disown(void)
{
    close_file();
    has_stopped = false;
    STORE(unreported_error, 0, relaxed);
}
