/* Blocks that wait for more than one timeline, or whose pool keeps no lanes. The pool takes such a
 * block for live until all its waits are over, so this works with any pool. */
#ifndef TARN_STREAM_DEFERRED_H
#define TARN_STREAM_DEFERRED_H

#include "stream/lane.h"

enum block_state { BLOCK_PLAIN, BLOCK_MARKED, BLOCK_DEFERRED };

/* False only if the block is surely plain. Takes no lock. */
static inline bool deferred_may_hold(const tarn_pool *pool, const void *ptr)
{
    struct ordering *ordering = LOAD(pool->ordering, acquire);

    return ordering && LOAD(ordering->filter[hash_address(ptr, FILTER_BITS)], relaxed) != 0;
}

enum block_state deferred_state(tarn_pool *pool, const void *ptr);

/* Makes the free of a live block wait for the lane too. `is_birthplace` says that the block was
 * allocated on it. */
tarn_status deferred_mark(struct lane *lane, tarn_region *region, void *ptr, bool is_birthplace);

/* Forgets the block's marks if freeing it in the lane's order honours them all. Returns whether the
 * lane may then reuse it. */
bool deferred_clear_for(struct lane *lane, const void *ptr);

/* Frees a block once its marks, and the work queued so far on up to two more lanes, have finished.
 */
tarn_status deferred_free(tarn_pool *pool, tarn_region *region, void *ptr, struct lane *first,
                          struct lane *second);

/* Ends the lane's waits up to `batch`. Returns whether that freed any block. */
bool deferred_settle(struct lane *lane, uint64_t batch);

size_t deferred_bytes(tarn_pool *pool);

/* For a pool that is being destroyed. */
void deferred_destroy(tarn_pool *pool);

#endif
