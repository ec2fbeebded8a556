/* Blocks that slabs serve, through this thread's cache. */
#ifndef TARN_POOLS_DISJOINT_SMALL_H
#define TARN_POOLS_DISJOINT_SMALL_H

#include "pools/disjoint/state.h"

/* `last_byte` is the aligned size less one, and below the slab limit. */
static ALWAYS_INLINE bool small_alloc_quickly(struct disjoint *pool, size_t last_byte, void **block)
{
    struct thread *thread = self.thread;
    struct cache *cache = thread_enter(thread, pool->caches.slot);
    struct ticket ticket;
    bool has_block = LIKELY(cache) && magazine_pop(&cache->magazines[class_of(last_byte)], &ticket);

    thread_leave(thread);
    if (LIKELY(has_block))
        *block = ticket_redeem(ticket);
    return has_block;
}

void *small_alloc_slowly(struct disjoint *pool, size_t last_byte, size_t alignment);

static ALWAYS_INLINE void *small_alloc(struct disjoint *pool, size_t last_byte, size_t alignment)
{
    void *block = NULL;

    return small_alloc_quickly(pool, last_byte, &block)
               ? block
               : small_alloc_slowly(pool, last_byte, alignment);
}

/* Frees a block of any shard, or refuses the address. */
tarn_status small_free_shared(struct area *area, void *ptr);

static ALWAYS_INLINE tarn_status small_free(struct area *area, void *ptr)
{
    const struct page *page = page_of(area, (uintptr_t)ptr);
    struct thread *thread = self.thread;
    struct cache *cache = thread_enter(thread, area->cache_slot);
    size_t index = 0;

    if (LIKELY(cache) && LIKELY(LOAD(cache->private_shard, relaxed) == page->shard_number) &&
        LIKELY(page_locate(page, (uintptr_t)ptr, &index))) {
        struct magazine *magazine = &cache->magazines[page->size_class];
        _Atomic uint8_t *state = page->states + index;

        if (LIKELY(LOAD(*state, relaxed) == STATE_LIVE) &&
            LIKELY(magazine_push(magazine, make_ticket((uintptr_t)ptr, state, index)))) {
            STORE(*state, STATE_FREE, relaxed);
            thread_leave(thread);
            return TARN_OK;
        }
    }
    thread_leave(thread);
    return small_free_shared(area, ptr);
}

#endif
