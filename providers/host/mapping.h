/* What the providers that map a descriptor have in common. */
#ifndef TARN_PROVIDERS_HOST_MAPPING_H
#define TARN_PROVIDERS_HOST_MAPPING_H

#include "base/util.h"

#include <sys/types.h>
#include <tarn/status.h>

/* Where a byte of memory lies in a file. */
struct file_location {
    int descriptor; /* the provider's own, and closed on exec: duplicate it to keep it */
    uint64_t offset;
    size_t page_size; /* a mapping's offset and length must be multiples of this */
};

/* Refuses a length above RLIMIT_FSIZE, which the kernel would answer with a signal. */
tarn_status check_file_limit(const char *what, uint64_t length);

/* Refuses to give memory to any process but `owner`: a forked child has a copy of the parent's
 * books, so both would hand out the same bytes. */
tarn_status check_owner(const char *what, pid_t owner);

/* Frees the storage under a span, which reads as zero afterwards. Leaves errno set. */
bool punch_hole(int descriptor, uint64_t offset, size_t size);

#endif
