/* Standing in for malloc, or for any allocator whose callers know nothing of Tarn. */
#ifndef TARN_HEAP_H
#define TARN_HEAP_H

#include <tarn/status.h>

typedef struct tarn_heap_info {
    size_t threshold; /* the setting: smaller requests are meant for the system's allocator */
    bool is_private;  /* ordinary anonymous pages, of which a forked child gets its own copy */
    uint64_t reserved[6];
} tarn_heap_info;

TARN_API tarn_status tarn_pool_get_heap_info(const tarn_pool *pool, tarn_heap_info *info);

/* Use this thread's cache of the pool, which must not be NULL, and if that will not do, pass the
 * request to `otherwise`. They themselves take no lock, and leave errno and the last error alone.
 * Any pointer may be given: all but the pool's live blocks go to `otherwise`. */
TARN_API void *tarn_alloc_cached(tarn_pool *pool, size_t size, void *(*otherwise)(size_t size));
TARN_API void tarn_free_cached(tarn_pool *pool, void *ptr, void (*otherwise)(void *ptr));

/* tarn_realloc without the move, for a caller that has a better way to move a block. Returns
 * whether the block now holds `size` bytes. `*old_size` is its usable size before the call, or 0,
 * with the error set, if no live block starts at `ptr`. */
TARN_API bool tarn_resize(void *ptr, size_t size, size_t *old_size);

#endif
