/* The file or device under a file provider: opening it, and getting room in it. It is never
 * truncated, and Tarn writes nothing of its own to it. */
#ifndef TARN_PROVIDERS_FILE_STORAGE_H
#define TARN_PROVIDERS_FILE_STORAGE_H

#include "base/settings.h"

#include <limits.h>
#include <sys/types.h>

enum storage_sort {
    STORAGE_FILE,
    STORAGE_SCRATCH, /* a file with no name, which nobody can open later */
    STORAGE_PRIVATE, /* a file that is only read, so it needs no lock and no room */
    STORAGE_DAX_DEVICE,
};

struct storage {
    char path[PATH_MAX];
    enum storage_sort sort;
    int descriptor; /* locked against other providers */
    pid_t owner;
    bool is_new;        /* storage_open made it */
    size_t first_bytes; /* its length when it was opened */
    size_t disk_bytes;  /* the size of its file system; 0 if unknown */
    size_t page_size;
};

tarn_status storage_open(struct storage *storage, struct text path, bool is_private);
void storage_close(const struct storage *storage);

/* How many bytes may be read or written now. */
size_t storage_length(const struct storage *storage);

/* How much longer it could grow now. */
size_t storage_room(const struct storage *storage);

/* Gets disk blocks for a span, so that writing to it cannot fail for want of room. */
tarn_status storage_claim(const struct storage *storage, size_t offset, size_t size);

/* As fail_errno, and names the file. */
tarn_status storage_fail(const struct storage *storage, const char *action);

#endif
