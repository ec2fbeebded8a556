/* tarn_alloc and tarn_free. They serve the disjoint pool's cached blocks in line, which saves two
 * jumps and a tenth of the time, and so they stand above the pools, beside the registry. */
#include "api/block.h"
#include "pools/disjoint/disjoint.h"
#include "pools/disjoint/small.h"

void *tarn_alloc(tarn_pool *pool, size_t size)
{
    if (UNLIKELY(!pool))
        return fail_null(__func__, "pool");

    size_t last_byte = (size - 1) | pool->alignment_mask; /* size 0 wraps round to the pool */
    void *block = NULL;
    if (LIKELY(last_byte < pool->cached_limit) &&
        LIKELY(small_alloc_quickly(pool->cache_slot, last_byte, &block)))
        return block;
    return pool->alloc_plain(pool->alloc_plain_state, size);
}

static NOINLINE tarn_status free_anywhere(void *ptr)
{
    if (!ptr)
        return TARN_OK;

    struct owner owner = owner_of(ptr);
    return owner.pool ? LOAD(owner.pool->free, relaxed)(owner.region, ptr) : self.status;
}

tarn_status tarn_free(void *ptr)
{
    /* A record in the root was reached through no node that could have been reused, and it stays
     * while its block is live. So the version need not be checked. */
    uintptr_t slot = tracker_root_slot((uintptr_t)ptr);
    struct record *record = (struct record *)slot;
    struct thread *thread = self.thread;

    if (UNLIKELY(!slot_is_record(slot)))
        return free_anywhere(ptr);

    tarn_pool *pool = record_pool(record);
    if (LIKELY(record_id(record) == thread->recent.id) &&
        LIKELY(LOAD(pool->free, relaxed) == disjoint_free))
        return LIKELY(small_free_in_recent(thread, ptr))
                   ? TARN_OK
                   : small_free_shared(
                         CONTAINER_OF(LOAD(record->region, acquire), struct area, region), ptr);
    return LIKELY(pool) ? LOAD(pool->free, relaxed)(LOAD(record->region, acquire), ptr)
                        : free_anywhere(ptr);
}
