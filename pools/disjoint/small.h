/* Blocks that slabs serve, through this thread's cache. */
#ifndef TARN_POOLS_DISJOINT_SMALL_H
#define TARN_POOLS_DISJOINT_SMALL_H

#include "pools/disjoint/state.h"

/* `last_byte` is the aligned size less one, and below the slab limit. */
void *small_alloc_slowly(struct disjoint *pool, size_t last_byte, size_t alignment);
tarn_status small_free_slowly(struct area *area, size_t size_class, struct ticket ticket);

static ALWAYS_INLINE void *small_alloc(struct disjoint *pool, size_t last_byte, size_t alignment)
{
    struct thread *thread = self.thread;
    struct cache *cache = thread_enter(thread, pool->caches.slot);
    struct ticket ticket;

    if (LIKELY(cache && magazine_pop(&cache->magazines[class_of(last_byte)], &ticket))) {
        thread_leave(thread);
        return ticket_redeem(ticket);
    }
    thread_leave(thread);
    return small_alloc_slowly(pool, last_byte, alignment);
}

static ALWAYS_INLINE tarn_status small_free(struct area *area, void *ptr)
{
    const struct page *page = page_of(area, (uintptr_t)ptr);
    size_t size_class = page->size_class;
    struct ticket ticket;

    if (UNLIKELY(!page_retire(page, (uintptr_t)ptr, &ticket)))
        return tarn_refuse_free(ptr);

    struct thread *thread = self.thread;
    struct cache *cache = thread_enter(thread, area->cache_slot);
    if (LIKELY(cache && magazine_push(&cache->magazines[size_class], ticket))) {
        thread_leave(thread);
        return TARN_OK;
    }
    thread_leave(thread);
    return small_free_slowly(area, size_class, ticket);
}

#endif
