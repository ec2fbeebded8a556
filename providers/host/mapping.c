#include "providers/host/mapping.h"

#include "base/error.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

tarn_status check_file_limit(const char *what, uint64_t length)
{
    struct rlimit limit = {.rlim_cur = RLIM_INFINITY};

    getrlimit(RLIMIT_FSIZE, &limit);
    if (length <= limit.rlim_cur)
        return TARN_OK;
    return tarn_fail(TARN_ERROR_OUT_OF_MEMORY,
                     "%s needs a length of %s, and the limit on file size (ulimit -f) is %s", what,
                     size_text(length).text, size_text(limit.rlim_cur).text);
}

tarn_status check_owner(const char *what, pid_t owner)
{
    if (getpid() == owner)
        return TARN_OK;
    return tarn_fail(TARN_ERROR_UNSUPPORTED,
                     "%s belongs to process %d: after fork, a child must open a pool of its own",
                     what, (int)owner);
}

bool punch_hole(int descriptor, uint64_t offset, size_t size)
{
    return fallocate(descriptor, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)offset,
                     (off_t)size) == 0;
}
