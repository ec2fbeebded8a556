/* The calls that know the disjoint pool. They serve its cached blocks in line, which saves two
 * jumps and a tenth of the time, and so they stand above the pools, beside the registry. */
#include "api/alloc.h"
#include "api/block.h"
#include "pools/disjoint/disjoint.h"
#include "pools/disjoint/small.h"
#include "providers/host/host.h"

#include <tarn/heap.h>

#include <stdckdint.h>

[[gnu::always_inline]] static inline bool alloc_from_cache(const tarn_pool *pool, size_t size,
                                                           void **block)
{
    size_t last_byte = (size - 1) | pool->alignment_mask; /* size 0 wraps round to the pool */

    return LIKELY(last_byte < pool->cached_limit) &&
           LIKELY(small_alloc_quickly(pool->cache_slot, last_byte, block));
}

void *tarn_alloc(tarn_pool *pool, size_t size)
{
    void *block = nullptr;

    if (UNLIKELY(!pool))
        return fail_null(__func__, "pool");
    if (LIKELY(alloc_from_cache(pool, size, &block)))
        return block;
    return pool->alloc_plain(pool->alloc_plain_state, size);
}

void *tarn_alloc_aligned(tarn_pool *pool, size_t size, size_t alignment)
{
    void *block = nullptr;

    if (UNLIKELY(!pool))
        return fail_null(__func__, "pool");

    /* A class that is a multiple of the alignment has aligned blocks, as far as its slabs are. */
    if (LIKELY(is_power_of_two(alignment) && alignment <= PAGE_BYTES) &&
        LIKELY(alloc_from_cache(pool, ((size - 1) | (alignment - 1)) + 1, &block)))
        return block;
    return alloc_aligned(pool, size, alignment);
}

void *tarn_alloc_cached(tarn_pool *pool, size_t size, void *(*otherwise)(size_t size))
{
    void *block = nullptr;

    return LIKELY(alloc_from_cache(pool, size, &block)) ? block : otherwise(size);
}

/* Such pages are zero when they are backed, the first time or again. */
static bool has_private_pages(const tarn_pool *pool)
{
    return host_provider_pages(pool->provider) && !LOAD(pool->provider->owner, relaxed);
}

void *tarn_calloc(tarn_pool *pool, size_t count, size_t size)
{
    size_t bytes = 0;
    void *block = nullptr;

    if (!pool)
        return fail_null(__func__, "pool");
    if (ckd_mul(&bytes, count, size)) {
        tarn_fail(TARN_ERROR_OUT_OF_MEMORY, "%zu times %zu bytes overflows a size", count, size);
        return nullptr;
    }
    if (bytes > pool->cached_limit && pool->ops == &disjoint_pool_ops && has_private_pages(pool))
        block = disjoint_alloc_zeroed(pool->state, bytes);
    return block ? block : alloc_and_zero(pool, bytes);
}

[[gnu::noinline]] static tarn_status free_unowned(void *ptr)
{
    return ptr ? refuse_unowned(ptr, tracker_find((uintptr_t)ptr)) : TARN_OK;
}

/* The record of the address, if that lies in the range where this thread last freed a small block.
 * A range's record stays for as long as its pool, so no version need be checked. */
[[gnu::always_inline]] static inline const struct record *recent_record(const struct thread *thread,
                                                                        void *ptr)
{
    uintptr_t slot = tracker_root_slot((uintptr_t)ptr);
    const struct record *record = (const struct record *)slot;

    return LIKELY(slot_is_record(slot)) && LIKELY(record_id(record) == thread->recent.id) &&
                   LIKELY(LOAD(record_pool(record)->free, relaxed) == disjoint_free)
               ? record
               : nullptr;
}

tarn_status tarn_free(void *ptr)
{
    struct thread *thread = self.thread;
    const struct record *recent = recent_record(thread, ptr);

    if (LIKELY(recent))
        return LIKELY(small_free_in_recent(thread, ptr))
                   ? TARN_OK
                   : small_free_shared(
                         CONTAINER_OF(LOAD(recent->region, acquire), struct area, region), ptr);

    struct owner owner = find_owner(ptr);
    return LIKELY(owner.pool) ? LOAD(owner.pool->free, relaxed)(owner.region, ptr)
                              : free_unowned(ptr);
}

void tarn_free_cached(tarn_pool *pool, void *ptr, void (*otherwise)(void *ptr))
{
    struct thread *thread = self.thread;
    const struct record *recent = recent_record(thread, ptr);

    if (UNLIKELY(!recent) || UNLIKELY(record_pool(recent) != pool) ||
        UNLIKELY(!small_free_in_recent(thread, ptr)))
        otherwise(ptr);
}

tarn_status tarn_pool_get_heap_info(const tarn_pool *pool, tarn_heap_info *info)
{
    REQUIRE(pool);
    REQUIRE(info);
    *info = (tarn_heap_info){.threshold = pool->settings.threshold,
                             .is_private = has_private_pages(pool)};
    return TARN_OK;
}
