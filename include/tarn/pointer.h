/* What Tarn knows about an address. Only tarn_query_driver asks a driver. */
#ifndef TARN_POINTER_H
#define TARN_POINTER_H

#include <tarn/status.h>

/* A region is what one owner holds: a provider's grant, a wrapped range, or a whole reserved
 * range, backed or not. Where regions nest, the innermost answers. The handles are borrowed. */
typedef struct tarn_pointer_info {
    tarn_pool *pool;         /* NULL for wrapped memory */
    tarn_provider *provider; /* NULL for wrapped memory */
    tarn_device *device;
    void *native_context;
    void *region_base;
    size_t region_size;
    uint64_t region_id; /* never reused in this process */
    tarn_backend backend;
    int device_ordinal;
    tarn_memory_kind kind;
    bool cpu_accessible;
    uint64_t reserved[3];
} tarn_pointer_info;

typedef struct tarn_block_info {
    void *base;
    size_t size;         /* the usable size */
    uint64_t backing_id; /* changes whenever the memory under these addresses is replaced */
    uint64_t reserved[5];
} tarn_block_info;

typedef struct tarn_wrap_options {
    tarn_device *device; /* NULL: the host */
    tarn_memory_kind kind;
    bool no_cpu_access; /* always so for the device kind */
    /* If set, Tarn owns the memory, and tarn_unwrap calls this once it is no longer tracked. */
    void (*deleter)(void *base, size_t size, void *context);
    void *deleter_context;
    uint64_t reserved[6];
} tarn_wrap_options;

/* The pool whose region holds the address, or NULL. Takes no lock and sets no error. */
TARN_API tarn_pool *tarn_pool_of(const void *ptr);

/* The tag of that pool, or NULL, in one call. The pool must not be destroyed meanwhile. */
TARN_API void *tarn_tag_of(const void *ptr);

/* Describes the region that holds the address. Takes no lock.
 * A miss is TARN_ERROR_UNKNOWN_POINTER, which does not mean that the memory is the host's. */
TARN_API tarn_status tarn_query(const void *ptr, tarn_pointer_info *info);

/* Asks the GPU drivers that the process has loaded, every time, and loads none. Level Zero is asked
 * through the contexts of Tarn's open devices. The handles and the id in `info` are zero, and so is
 * the region if the driver gives no bounds. TARN_ERROR_UNKNOWN_POINTER if no driver claims it. */
TARN_API tarn_status tarn_query_driver(const void *ptr, tarn_pointer_info *info);

/* Finds the live block, or wrapped range, that holds all of [ptr, ptr + size).
 * TARN_ERROR_INVALID_ARGUMENT if the range leaves its block or lies in free memory. */
TARN_API tarn_status tarn_query_block(const void *ptr, size_t size, tarn_block_info *info);

/* Tracks memory that Tarn did not allocate, or part of a block. NULL options: borrowed host memory,
 * or, inside a tracked region, memory like that region's. A partial overlap is refused. */
TARN_API tarn_status tarn_wrap(void *base, size_t size, const tarn_wrap_options *options);

/* Stops tracking the range that was wrapped at `base`. */
TARN_API tarn_status tarn_unwrap(void *base);

#endif
