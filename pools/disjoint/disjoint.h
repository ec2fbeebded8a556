/* The disjoint pool, which never reads or writes the memory that it manages.
 *
 *     verify.c     checking every structure, for tests
 *     capped.c     the operations under the setting largest_pooled
 *     disjoint.c   the operations
 *     census.c     counting the live blocks
 *     lane.c       blocks freed on a stream
 *     small.c      the way to a block of a slab
 *     large.c      the way to a block with an extent of its own
 *     decay.c      returning memory that has been idle
 *     side.c       heaps for blocks just too big for slabs
 *     youth.h      fewer size classes while a lean pool is small
 *     state.h      what one pool consists of
 *     cache.c      each thread's free small blocks
 *     slab.c       small blocks, in slabs of one size class
 *     heap.c       large blocks and slabs, by best fit
 *     area.c       a heap's memory: getting it from the provider and giving it back
 *     used.h       which of a heap's memory is still as the provider gave it
 *
 * Each file calls only those below it. */
#ifndef TARN_POOLS_DISJOINT_H
#define TARN_POOLS_DISJOINT_H

#include <tarn/plugin.h>

#define DISJOINT_SETTINGS \
    "growth,thread_cache,slab_limit,decay,idle_limit,largest_pooled,alignment,region_size"

extern const tarn_pool_ops disjoint_pool_ops;

/* Its `free`. Hidden, so that comparing with it takes no load. */
[[gnu::visibility("hidden")]] tarn_status disjoint_free(tarn_region *region, void *ptr);

/* A zeroed block above the slab limit, or NULL with nothing reclaimed. Only for a provider whose
 * newly backed memory is zero, and whose fill cannot fail: what is still new is not touched. */
void *disjoint_alloc_zeroed(void *state, size_t size);

/* Checks every structure of a pool that no thread is using. Returns NULL, or what is broken. */
const char *disjoint_verify(tarn_pool *pool);

#endif
