/* What the providers that map a descriptor have in common. */
#ifndef TARN_PROVIDERS_HOST_MAPPING_H
#define TARN_PROVIDERS_HOST_MAPPING_H

#include "base/file_limit.h"
#include "base/util.h"

#include <tarn/plugin.h>

/* Where a byte of memory lies in a file. */
struct file_location {
    int descriptor; /* the provider's own, and closed on exec: duplicate it to keep it */
    uint64_t offset;
    size_t page_size; /* a mapping's offset and length must be multiples of this */
};

/* Frees the storage under a span, which reads as zero afterwards. Leaves errno set. */
bool punch_hole(int descriptor, uint64_t offset, size_t size);

/* The IPC operations. Opening needs no state, so either provider opens the other's parts. */
void mapping_export(struct file_location location, tarn_ipc_part *part);
tarn_status mapping_open(void *state, const tarn_ipc_part *part, void **base, uint64_t *handle);
tarn_status mapping_close(void *state, void *base, size_t size, uint64_t page_size);

#endif
