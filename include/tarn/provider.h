/* Providers get large regions of one kind of memory from the system or a driver. */
#ifndef TARN_PROVIDER_H
#define TARN_PROVIDER_H

#include <tarn/status.h>

typedef struct tarn_provider_options {
    tarn_memory_kind kind;
    const char *settings; /* further "key=value,..." as in a spec */
    uint64_t reserved[6];
} tarn_provider_options;

/* What a provider's memory is like. */
typedef struct tarn_provider_info {
    tarn_device *device; /* NULL in an option: the host */
    tarn_memory_kind kind;
    bool no_cpu_access;     /* the CPU must not touch it; always so for the device kind */
    bool unbacks_partly;    /* any run of granules may be unbacked, not only a whole piece */
    size_t block_alignment; /* least alignment of a block; 0 in an option: that of the kind */
    size_t granule;         /* the unit of backing, a power of two; 0 if it cannot reserve */
    size_t capacity;        /* no single request above this can succeed; 0 if unknown */
    uint64_t reserved[8];
} tarn_provider_info;

typedef enum tarn_numa_policy {
    TARN_NUMA_OFF = 0, /* pages follow the policy of the thread that first touches them */
    TARN_NUMA_BIND = 1,
    TARN_NUMA_PREFER = 2,
    TARN_NUMA_INTERLEAVE = 3,
    TARN_NUMA_SPLIT = 4, /* each grant in equal runs, one for each node */
} tarn_numa_policy;

/* What the settings of a host or pinned provider came to. */
typedef struct tarn_placement {
    tarn_numa_policy policy;
    uint64_t nodes[16]; /* node N is bit N % 64 of word N / 64 */
    size_t page_size;   /* above the system's only for explicit huge pages */
    uint64_t reserved[6];
} tarn_placement;

/* Creates the device's built-in provider. */
TARN_API tarn_status tarn_provider_create(tarn_device *device, const tarn_provider_options *options,
                                          tarn_provider **provider);

/* Creates a provider that hands out parts of the caller's buffer, and never frees it.
 * A buffer that Tarn tracks (a block of a pool, a wrapped range) describes itself, and its pool
 * cannot be destroyed before this provider. For any other, `info` gives the device, kind and CPU
 * access; NULL means host memory. */
TARN_API tarn_status tarn_provider_create_fixed(void *base, size_t size,
                                                const tarn_provider_info *info,
                                                tarn_provider **provider);

/* Gives up the handle. The provider lives on until its last pool is destroyed. NULL is fine. */
TARN_API tarn_status tarn_provider_destroy(tarn_provider *provider);

TARN_API tarn_status tarn_provider_get_info(const tarn_provider *provider,
                                            tarn_provider_info *info);

/* TARN_ERROR_UNSUPPORTED unless it is a built-in provider of anonymous host or pinned memory. */
TARN_API tarn_status tarn_provider_get_placement(const tarn_provider *provider,
                                                 tarn_placement *placement);

/* A provider with the setting file=PATH maps a file of raw bytes: no header, and no record of the
 * blocks. Keep a block's offset to find its bytes again, with or without Tarn. */
TARN_API tarn_status tarn_file_offset(const tarn_provider *provider, const void *ptr,
                                      uint64_t *offset);

/* Where `size` bytes of the file are mapped, for as long as the provider lives. Bytes from an
 * earlier run may be read and written, but are no block and cannot be freed. */
TARN_API tarn_status tarn_file_address(const tarn_provider *provider, uint64_t offset, size_t size,
                                       void **ptr);

#endif
