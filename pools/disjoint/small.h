/* Blocks that slabs serve, through this thread's cache. */
#ifndef TARN_POOLS_DISJOINT_SMALL_H
#define TARN_POOLS_DISJOINT_SMALL_H

#include "pools/disjoint/state.h"

/* `last_byte` is the aligned size less one, and below the slab limit. */
[[gnu::always_inline]] static inline bool small_alloc_quickly(size_t slot, size_t last_byte,
                                                              void **block)
{
    struct thread *thread = self.thread;
    struct cache *cache = thread_enter(thread, slot);
    struct ticket ticket;
    bool has_block = LIKELY(cache) && magazine_pop(&cache->magazines[class_of(last_byte)], &ticket);

    thread_leave(thread);
    if (LIKELY(has_block)) {
        count_one(&cache->allocations); /* the one figure that no slow path can work out */
        *block = ticket_redeem(ticket);
    }
    return has_block;
}

/* `lane` is the handle of the stream that the block is for, or NULL. */
void *small_alloc_slowly(struct disjoint *pool, size_t last_byte, size_t alignment, void *lane);

[[gnu::always_inline]] static inline void *small_alloc(struct disjoint *pool, size_t last_byte,
                                                       size_t alignment, void *lane)
{
    void *block = nullptr;

    return small_alloc_quickly(pool->caches.slot, last_byte, &block)
               ? block
               : small_alloc_slowly(pool, last_byte, alignment, lane);
}

/* Frees a block of any shard, or refuses the address. */
tarn_status small_free_shared(struct area *area, void *ptr);

/* Frees a block of this thread's private shard, or returns false. Leaves the cache, which may be
 * NULL, as may the slab. */
[[gnu::always_inline]] static inline bool
small_free_privately(struct thread *thread, struct cache *cache, struct slab *slab, void *ptr)
{
    size_t index = 0;
    bool is_freed = LIKELY(slab) && cache_owns(cache, slab, (uintptr_t)ptr, &index) &&
                    LIKELY(magazine_push(cache->magazines + slab->size_class,
                                         make_ticket((uintptr_t)ptr, slab, index)));

    if (LIKELY(is_freed))
        STORE(slab->states[index], STATE_FREE, relaxed);
    thread_leave(thread);
    return is_freed;
}

[[gnu::always_inline]] static inline tarn_status small_free(struct area *area, void *ptr)
{
    struct thread *thread = self.thread;
    struct cache *cache = thread_enter(thread, area->cache_slot);

    /* The word is where the area's table would have page 0. */
    if (cache && area->guess_id) {
        thread->recent.id = area->guess_id;
        thread->recent.slot = area->cache_slot;
        thread->recent.word =
            (uintptr_t)area->pages - (area->region.base >> PAGE_SHIFT) * sizeof(void *);
    }
    return small_free_privately(thread, cache, slab_at(area, (uintptr_t)ptr), ptr)
               ? TARN_OK
               : small_free_shared(area, ptr);
}

/* For an address in the region whose id is thread->recent.id. Nothing here depends on the loads
 * that showed this, so the processor starts before they are done: that is worth a fifth of a pair.
 */
[[gnu::always_inline]] static inline bool small_free_in_recent(struct thread *thread, void *ptr)
{
    struct slab *_Atomic *page =
        (struct slab * _Atomic *)(thread->recent.word +
                                  ((uintptr_t)ptr >> PAGE_SHIFT) * sizeof(void *));

    return small_free_privately(thread, thread_enter(thread, thread->recent.slot),
                                LOAD(*page, acquire), ptr);
}

/* Ends the life of a block of this thread's private shard, and leaves it to the caller. */
[[gnu::always_inline]] static inline bool
small_retire_privately(const struct area *area, struct slab *slab, void *ptr, size_t *index)
{
    struct thread *thread = self.thread;
    bool is_private =
        cache_owns(thread_enter(thread, area->cache_slot), slab, (uintptr_t)ptr, index);

    if (is_private)
        STORE(slab->states[*index], STATE_FREE, relaxed);
    thread_leave(thread);
    return is_private;
}

#endif
