#include "pools/disjoint/small.h"

#include "pool/pool.h"
#include "pools/disjoint/large.h"

void *small_alloc_slowly(struct disjoint *pool, size_t last_byte, size_t alignment, void *lane)
{
    size_t reserved = LOAD(pool->pool->reserved_bytes, relaxed);
    void *block = cache_refill_and_pop(&pool->caches, class_of(last_byte), lane);

    if (block) {
        limit_idle_after_growth(pool, &pool->large, reserved);
        decay_look(pool);
    } else if (self.status == TARN_ERROR_OUT_OF_MEMORY) {
        /* A block may fit where a slab does not. */
        block = large_alloc_slowly(&pool->large, last_byte + 1, alignment, nullptr);
    }
    return block;
}

[[gnu::noinline]] static tarn_status free_slowly(struct disjoint *pool, size_t size_class,
                                                 struct ticket ticket)
{
    decay_look(pool);
    cache_spill_and_push(&pool->caches, size_class, ticket);
    limit_idle_after_spill(pool);
    return TARN_OK;
}

tarn_status small_free_shared(struct area *area, void *ptr)
{
    struct disjoint *pool = CONTAINER_OF(area->heap, struct disjoint, caches.slabs.heap);
    struct slab *slab = slab_at(area, (uintptr_t)ptr);
    size_t index = 0;

    if (UNLIKELY(!slab || !caches_retire(&pool->caches, slab, (uintptr_t)ptr, &index)))
        return tarn_refuse_free(ptr);

    struct ticket ticket = make_ticket((uintptr_t)ptr, slab, index);
    size_t size_class = slab->size_class;
    struct thread *thread = self.thread;
    struct cache *cache = thread_enter(thread, area->cache_slot);
    bool is_cached = cache && magazine_push(&cache->magazines[size_class], ticket);
    thread_leave(thread);
    return LIKELY(is_cached) ? TARN_OK : free_slowly(pool, size_class, ticket);
}
