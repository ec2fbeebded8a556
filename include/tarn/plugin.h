/* Writing a provider or a pool. The built-in ones use these same tables.
 *
 * Operations are called from any thread, with no lock of Tarn's held. One that fails changes
 * nothing, and should report its cause through tarn_fail. Tables must outlive their users.
 * The calls for pools that return no status, such as tarn_region_find, do not check for NULL. */
#ifndef TARN_PLUGIN_H
#define TARN_PLUGIN_H

#include <tarn/pool.h>
#include <tarn/provider.h>
#include <tarn/settings.h>
#include <tarn/stats.h>

#define TARN_PROVIDER_OPS_VERSION 1
#define TARN_POOL_OPS_VERSION 1

/* Sets this thread's last error and returns `status`. */
TARN_API tarn_status tarn_fail(tarn_status status, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* The descriptor is a file that may be opened afresh, to read and write, through /proc. */
#define TARN_IPC_FILE 1U

/* What another process needs to map some of a provider's memory. */
typedef struct tarn_ipc_part {
    size_t size;    /* set by Tarn */
    int descriptor; /* that must reach the importer too, or -1 as at first */
    uint32_t flags;
    uint8_t bytes[400]; /* the provider's own; zero at first */
} tarn_ipc_part;

typedef struct tarn_provider_ops {
    uint32_t version; /* TARN_PROVIDER_OPS_VERSION */
    const char *name;

    /* Required. `alignment` is a wish: given less, Tarn returns the grant and asks for a larger. */
    tarn_status (*alloc)(void *state, size_t size, size_t alignment, void **base);
    tarn_status (*free)(void *state, void *base, size_t size);

    /* All four or none: reserve addresses, and back them later a piece at a time. Addresses and
     * sizes are multiples of the granule. A reservation that cannot have `alignment` must still
     * start at a multiple of 64 KiB. `handle` is a word that Tarn keeps with the piece. */
    tarn_status (*reserve)(void *state, size_t size, size_t alignment, void **base);
    tarn_status (*unreserve)(void *state, void *base, size_t size);
    tarn_status (*back)(void *state, void *base, size_t size, uint64_t *handle);
    tarn_status (*unback)(void *state, void *base, size_t size, uint64_t handle);

    /* Optional; both finish before they return. The default is the device's driver for GPU memory,
     * else the CPU if it has access. */
    tarn_status (*fill)(void *state, void *base, int byte, size_t size);
    tarn_status (*copy)(void *state, void *to, const void *from, size_t size);

    /* Optional: how much more could be had now; SIZE_MAX if that is unknown. */
    size_t (*free_bytes)(void *state);

    /* Optional; called once nothing uses the provider. */
    void (*destroy)(void *state);

    /* Optional, but `ipc_export`, `ipc_open` and `ipc_close` go together.
     *
     * `ipc_export` describes a grant, a piece (and then `piece` points to its handle), or, if the
     * provider unbacks partly, any run of backed granules. Tarn keeps the part for all the blocks
     * in it, and passes it to the optional `ipc_revoke` before any of the memory is released. Its
     * descriptor must stay open until then.
     *
     * In the importer the part has a copy of the descriptor, which Tarn closes after the call.
     * `ipc_open` maps it anywhere, and `handle` is a word that Tarn keeps for `ipc_close`. A piece
     * goes to `ipc_back` instead, with addresses from `reserve`, and `unback` undoes that. */
    tarn_status (*ipc_export)(void *state, void *base, const uint64_t *piece, tarn_ipc_part *part);
    void (*ipc_revoke)(void *state, const tarn_ipc_part *part);
    tarn_status (*ipc_open)(void *state, const tarn_ipc_part *part, void **base, uint64_t *handle);
    tarn_status (*ipc_close)(void *state, void *base, size_t size, uint64_t handle);
    tarn_status (*ipc_back)(void *state, const tarn_ipc_part *part, void *base, uint64_t *handle);

    uint64_t reserved[7];
} tarn_provider_ops;

/* Creates a provider from your own table. On failure `state` stays yours. */
TARN_API tarn_status tarn_provider_create_custom(const tarn_provider_ops *ops, void *state,
                                                 const tarn_provider_info *info,
                                                 tarn_provider **provider);

/* A provider's table and state, for building another provider on it. They last as long as it does.
 * Tarn neither tracks nor counts what is got this way. The `free` of the host, file and fixed
 * providers takes any run of granted pages, or in a fixed buffer any multiple of 16 bytes. */
TARN_API tarn_status tarn_provider_get_ops(const tarn_provider *provider,
                                           const tarn_provider_ops **ops, void **state);

/* Memory that a pool holds from its provider. Tarn tracks it, counts it against the limits and
 * reports it to watchers. Embed it in a struct of your own, which must stay put until the region is
 * released: Tarn hands it back with every address that falls inside. */
typedef struct tarn_region {
    uintptr_t base;
    size_t size;
    void *internal;
    uint64_t label; /* the pool's own, which Tarn leaves alone */
} tarn_region;

/* Gets `size` backed bytes at a multiple of `alignment`. */
TARN_API tarn_status tarn_region_acquire(tarn_pool *pool, size_t size, size_t alignment,
                                         tarn_region *region);

/* Gets addresses only. `size` is a multiple of the provider's granule. TARN_ERROR_UNSUPPORTED if it
 * has none, or the pool has growth=regions. */
TARN_API tarn_status tarn_region_reserve(tarn_pool *pool, size_t size, tarn_region *region);

/* Returns a region of either sort to the provider. */
TARN_API tarn_status tarn_region_release(tarn_region *region);

/* Backs whichever granules under the span are not backed yet. No other thread may back or unback
 * those granules meanwhile. */
TARN_API tarn_status tarn_region_back(tarn_region *region, uintptr_t base, size_t size);

/* Unbacks pieces that lie wholly inside the span, from its end down, until `*bytes` are gone or
 * none is left. Sets `*bytes` to what went, even on failure. */
TARN_API tarn_status tarn_region_unback(tarn_region *region, uintptr_t base, size_t size,
                                        size_t *bytes);

/* The first address in [base, end) whose backing is as asked, or `end`. Takes no lock. */
TARN_API uintptr_t tarn_region_find(const tarn_region *region, uintptr_t base, uintptr_t end,
                                    bool backed);

/* Frees what streams and fences have finished with. A pool calls it, holding no lock, before it
 * asks for more memory; true means that there may be something new. `lane` is the one that the
 * allocation is for, or NULL. */
TARN_API bool tarn_pool_collect(tarn_pool *pool, void *lane);

/* What `alloc_plain` returns in place of NULL: reclaims memory and tries `alloc`. */
TARN_API void *tarn_pool_retry(tarn_pool *pool, size_t size);

/* Raises the pool's peak of live bytes. Without it, the peak is only what statistics have seen. */
TARN_API void tarn_pool_note_live(tarn_pool *pool, size_t live_bytes);

/* Counts `count` live blocks of `size` bytes. */
TARN_API void tarn_census_add(tarn_census *census, size_t size, size_t count);

/* Sets the error for a free that a pool refuses, and returns its status. */
TARN_API tarn_status tarn_refuse_free(const void *ptr);

struct tarn_pool_ops {
    uint32_t version; /* TARN_POOL_OPS_VERSION */
    const char *name;

    /* Required. After `destroy`, which only drops the pool's own bookkeeping, Tarn releases the
     * regions that are left without looking at their tarn_region again. */
    tarn_status (*create)(tarn_pool *pool, void *argument, void **state);
    void (*destroy)(void *state);

    /* Required. `alignment` is a power of two, at least the pool's block alignment. `size` may
     * be anything, 0 and SIZE_MAX included. After an out-of-memory failure Tarn reclaims memory and
     * calls again. */
    void *(*alloc)(void *state, size_t size, size_t alignment);
    tarn_status (*free)(tarn_region *region, void *ptr);

    /* Required. The usable size of the live block that starts at `ptr`, else 0. */
    size_t (*usable_size)(tarn_region *region, const void *ptr);

    /* Optional. `alloc` at the provider's block alignment, which tarn_alloc jumps to. When it fails
     * it calls tarn_fail and returns tarn_pool_retry(pool, size). Tarn then jumps to `free` too,
     * which must not fail without tarn_fail either. */
    void *(*alloc_plain)(void *state, size_t size);

    /* Optional. The start of the live block around `ptr`, else NULL; its size goes in `*size`.
     * Without it, tarn_query_block knows only the first byte of each block. */
    void *(*find_block)(tarn_region *region, const void *ptr, size_t *size);

    /* Optional. Resizes a live block without moving it, or returns false. */
    bool (*resize)(tarn_region *region, void *ptr, size_t size);

    /* Optional. `flush` empties this thread's cache, or all. `release` returns idle memory to the
     * provider until at least `bytes` are gone or none is left. */
    void (*flush)(void *state, bool all_threads);
    tarn_status (*release)(void *state, size_t bytes);

    /* Optional. Sets live_bytes, and allocations, cached_bytes and pending_bytes if it has them. */
    void (*stats)(void *state, tarn_stats *stats);

    /* All five or none: reuse on the same stream. Without them Tarn holds a block that is freed on
     * a stream until the work ends, then calls `free`.
     *
     * A lane holds the blocks that one stream has freed, each with a batch number; a later batch
     * never finishes before an earlier one. `lane_settle` frees those up to `batch`, or, given
     * `heir`, moves them to that lane under `heir_batch`; it returns whether there were any.
     * If `heir` is the lane itself, its own stream needs memory: free only what it could not reuse.
     * A lane is settled before it is destroyed. */
    void *(*lane_create)(void *state);
    void (*lane_destroy)(void *lane);
    void *(*lane_alloc)(void *lane, size_t size);
    tarn_status (*lane_free)(void *lane, tarn_region *region, void *ptr, uint64_t batch);
    bool (*lane_settle)(void *lane, uint64_t batch, void *heir, uint64_t heir_batch);

    /* Optional. Which of growth, thread_cache, slab_limit, decay, idle_limit, largest_pooled,
     * alignment and region_size the pool honours, as in "thread_cache,decay=never": a key alone
     * stands for all its values. The others are refused. `create` reads them with tarn_setting_get.
     */
    const char *settings;

    /* Optional. Counts the live blocks with tarn_census_add, and sets largest_free_bytes. */
    void (*census)(void *state, tarn_census *census);

    uint64_t reserved[10];
};

/* Makes a pool type available by its name, as in "pool=NAME", for the rest of the process. A
 * table that could not make a pool is refused here. */
TARN_API tarn_status tarn_pool_register(const tarn_pool_ops *ops);

/* Whether a type is built in or registered. Sets no error. */
TARN_API bool tarn_pool_type_exists(const char *name);

#endif
