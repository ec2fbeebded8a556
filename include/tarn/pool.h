/* Pools cut a provider's regions into blocks. */
#ifndef TARN_POOL_H
#define TARN_POOL_H

#include <tarn/status.h>

typedef struct tarn_pool_ops tarn_pool_ops;

typedef struct tarn_pool_options {
    const char *type;         /* "disjoint" (the default), "proxy", or a registered type */
    const char *name;         /* labels the pool in settings, messages and statistics */
    size_t limit;             /* most bytes that the pool may reserve; 0 for no limit */
    tarn_budget *budget;      /* a further limit, shared with other pools */
    const char *settings;     /* further "key=value,..." as in a spec */
    const tarn_pool_ops *ops; /* your own pool type, in place of `type` */
    void *ops_argument;       /* passed to ops->create */
    uint64_t reserved[8];
} tarn_pool_options;

typedef struct tarn_stats {
    size_t live_bytes;     /* in blocks that callers hold, at their usable size */
    size_t reserved_bytes; /* backed memory held from the provider, not address space */
    size_t peak_reserved_bytes;
    uint64_t provider_calls; /* calls that get, back, unback or return memory, failed ones too */
    size_t pending_bytes;    /* freed, but waiting for a stream or fence, or held by a graph */
    size_t cached_bytes;     /* free blocks in threads' caches */
    size_t peak_live_bytes;  /* exact for large blocks; small ones count by the batch */
    uint64_t allocations;    /* blocks handed out so far */
    uint64_t cache_hits;     /* allocations less cache_misses */
    uint64_t cache_misses;   /* times that the pool asked its provider for more memory */
    uint64_t reserved[12];
} tarn_stats;

/* Opens a device, a provider and a pool from a spec, "DEVICE[,key=value]...", such as "host" or
 * "cuda:0,kind=pinned,limit=8G". */
TARN_API tarn_status tarn_pool_open(const char *spec, tarn_pool **pool);

/* Creates a pool on a provider, which any number of pools may share. */
TARN_API tarn_status tarn_pool_create(tarn_provider *provider, const tarn_pool_options *options,
                                      tarn_pool **pool);

/* Waits for the pool's stream frees, then releases all its memory, live blocks included. No other
 * thread may be using the pool. NULL is fine.
 * TARN_ERROR_BUSY, and nothing changes, while another pool is built on it, one of its fences is
 * unfinished, or a block waits for earlier work on a stream that is now capturing. With
 * TARN_ERROR_PROVIDER the pool is gone, but the provider kept some memory. */
TARN_API tarn_status tarn_pool_destroy(tarn_pool *pool);

/* Return a block, or NULL on failure. Size 0 gives a smallest block, to be freed like any other.
 * Blocks are aligned to 16 bytes on the host, 256 in pinned memory and 512 or more on a GPU;
 * `alignment` is a power of two that may raise this. */
TARN_API void *tarn_alloc(tarn_pool *pool, size_t size);
TARN_API void *tarn_alloc_aligned(tarn_pool *pool, size_t size, size_t alignment);

/* Returns a block whose `count * size` bytes are zero by the time the call returns. */
TARN_API void *tarn_calloc(tarn_pool *pool, size_t count, size_t size);

/* Resizes a block of `pool`, in place if it can; any copy has finished on return. A NULL `ptr`
 * allocates, and a NULL `pool` means the block's own. On failure the old block is untouched.
 * A block that moves has only the pool's default alignment. */
TARN_API void *tarn_realloc(tarn_pool *pool, void *ptr, size_t size);

/* Frees a block of any pool, from any thread. The device must be done with it. NULL is fine.
 * A double, interior or foreign free is refused. A stale free cannot be seen once the address has
 * been handed out again: it frees the new block. */
TARN_API tarn_status tarn_free(void *ptr);

/* The same, but refuses a block of any other pool. Where pools nest, it reaches an outer one's
 * block, which tarn_free would take for the inner pool's. */
TARN_API tarn_status tarn_free_from(tarn_pool *pool, void *ptr);

/* How many bytes of the block that starts at `ptr` may be used; 0 if no live block starts there. */
TARN_API size_t tarn_usable_size(const void *ptr);

/* Empties every thread's cache and returns idle memory to the provider, until at most `keep_bytes`
 * stay reserved or nothing is idle. Never waits for a stream or a fence, though a driver's own free
 * may wait for its device. */
TARN_API tarn_status tarn_pool_trim(tarn_pool *pool, size_t keep_bytes);

/* Exact when no other thread is using the pool, and close otherwise. */
TARN_API tarn_status tarn_pool_stats(tarn_pool *pool, tarn_stats *stats);

/* One word of the caller's own, NULL at first. */
TARN_API tarn_status tarn_pool_set_tag(tarn_pool *pool, void *tag);
TARN_API void *tarn_pool_tag(const tarn_pool *pool);

/* All three are borrowed from the pool. An unnamed pool has its device's name, as in "cuda:0". */
TARN_API const char *tarn_pool_name(const tarn_pool *pool);
TARN_API tarn_provider *tarn_pool_provider(const tarn_pool *pool);
TARN_API tarn_device *tarn_pool_device(const tarn_pool *pool);

#endif
