#include "base/file_limit.h"

#include "base/error.h"

#include <sys/resource.h>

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
