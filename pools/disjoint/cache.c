#include "pools/disjoint/cache.h"

#include "base/meta.h"
#include "base/os.h"
#include "pool/pool.h"

#include <string.h>

/* A magazine starts small and doubles each time that it overflows or runs dry, within the budget.
 */
#define LEAST_CAPACITY 4
#define LARGEST_CAPACITY 512
#define CLASS_SHARES 4 /* one class may have this fraction of the budget */

/* A refill takes from memory that nobody has asked for yet, so it is bounded in bytes. */
#define REFILL_BYTES (256 * KIB)

void caches_init(struct caches *caches, tarn_pool *pool)
{
    caches->budget = pool->settings.thread_cache;
    /* Without that barrier an idle thread's cache could never be reclaimed. */
    caches->slot = caches->budget > 0 && os_can_fence_threads() ? thread_slot_claim() : 0;
    heap_init(&caches->slabs.heap, pool, true, caches->slot);
}

/* Returns all but the newest `keep` blocks to their slabs. */
static void spill(struct cache *cache, struct magazine *magazine, size_t keep)
{
    size_t count = LOAD(magazine->count, relaxed);

    if (count <= keep)
        return;
    STORE(magazine->count, (uint32_t)keep, relaxed);
    slabs_return(&cache->caches->slabs, magazine->tickets, count - keep);
    memmove(magazine->tickets, magazine->tickets + count - keep, keep * sizeof(struct ticket));
}

static void set_capacity(struct cache *cache, size_t size_class, size_t capacity)
{
    struct magazine *magazine = &cache->magazines[size_class];
    struct ticket *tickets = capacity ? meta_alloc(capacity * sizeof *tickets) : NULL;

    if (capacity && !tickets)
        return;
    spill(cache, magazine, capacity);
    if (tickets && magazine->tickets)
        memcpy(tickets, magazine->tickets, LOAD(magazine->count, relaxed) * sizeof *tickets);
    meta_free(magazine->tickets, magazine->capacity * sizeof *tickets);
    cache->capacity_bytes += (capacity - magazine->capacity) * class_size(size_class);
    magazine->tickets = tickets;
    magazine->capacity = (uint32_t)capacity;
}

static void empty(struct cache *cache)
{
    for (size_t size_class = 0; size_class < CLASS_COUNT; size_class++) {
        set_capacity(cache, size_class, 0);
        cache->refill_counts[size_class] = 0;
    }
}

/* Called with the RANK_CACHES lock, once the thread has stopped using the cache. */
static void retire(struct thread_item *item)
{
    struct cache *cache = CONTAINER_OF(item, struct cache, item);

    STORE(cache->thread->slots[cache->caches->slot], NULL, relaxed);
    if (!cache->thread->torn)
        empty(cache);
    cache->shard->users--;
    list_remove(&cache->in_pool);
    list_remove(&item->in_thread);
    META_DELETE(cache);
}

void caches_destroy(struct caches *caches)
{
    lock_take(global_lock(RANK_CACHES));
    LIST_FOR_EACH (struct cache, cache, &caches->all, in_pool)
        retire(&cache->item);
    lock_drop(global_lock(RANK_CACHES));
    thread_slot_return(caches->slot);
    slabs_destroy(&caches->slabs);
}

/* Called with the RANK_CACHES lock. */
static struct cache *cache_create(struct caches *caches, struct thread *thread)
{
    struct shard *shard = slabs_choose_shard(&caches->slabs);
    struct cache *cache = shard ? META_NEW(struct cache) : NULL;

    if (!cache)
        return NULL;
    shard->users++;
    cache->caches = caches;
    cache->shard = shard;
    cache->thread = thread;
    cache->item.retire = retire;
    list_push(&thread->items, &cache->item.in_thread);
    list_push(&caches->all, &cache->in_pool);
    STORE(thread->slots[caches->slot], cache, relaxed);
    return cache;
}

/* Enters this thread's cache, which it makes if need be. NULL if the thread must do without. */
static struct cache *cache_enter(struct caches *caches)
{
    struct thread *thread = caches->slot && !self.exiting ? thread_get() : NULL;
    struct cache *cache = thread ? thread_enter(thread, caches->slot) : NULL;

    if (cache || !thread)
        return cache;
    thread_leave(thread);

    /* The slot is also empty while another thread has taken the cache over, under this lock. */
    lock_take(global_lock(RANK_CACHES));
    cache = LOAD(thread->slots[caches->slot], relaxed);
    if (cache || (cache = cache_create(caches, thread)))
        thread_enter(thread, caches->slot);
    lock_drop(global_lock(RANK_CACHES));
    return cache;
}

/* Doubles the magazine if the budget allows. If not, it halves one of the others, in turn, so that
 * room moves to the classes that are in use. */
static void try_to_widen(struct cache *cache, size_t size_class)
{
    size_t budget = cache->caches->budget;
    size_t capacity = cache->magazines[size_class].capacity;
    size_t largest = min_size(budget / CLASS_SHARES / class_size(size_class), LARGEST_CAPACITY);
    size_t wanted = min_size(max_size(2 * capacity, LEAST_CAPACITY), largest);

    if (wanted <= capacity)
        return;
    if (cache->capacity_bytes + (wanted - capacity) * class_size(size_class) <= budget) {
        set_capacity(cache, size_class, wanted);
        return;
    }

    size_t other = cache->next_to_shrink++ % CLASS_COUNT;
    if (other != size_class && cache->magazines[other].capacity > 0)
        set_capacity(cache, other, cache->magazines[other].capacity / 2);
}

static bool refill_and_pop(struct cache *cache, size_t size_class, struct ticket *ticket)
{
    struct magazine *magazine = &cache->magazines[size_class];
    size_t count = clamp_size(2 * (size_t)cache->refill_counts[size_class], 1,
                              max_size(REFILL_BYTES / class_size(size_class), 2));

    if (magazine_pop(magazine, ticket))
        return true;
    if (count > magazine->capacity / 2)
        try_to_widen(cache, size_class);
    count = min_size(count, magazine->capacity / 2);
    if (count == 0)
        return shard_draw(cache->shard, size_class, ticket, 1) == 1;

    cache->refill_counts[size_class] = (uint16_t)count;
    STORE(magazine->count, (uint32_t)shard_draw(cache->shard, size_class, magazine->tickets, count),
          relaxed);
    return magazine_pop(magazine, ticket);
}

static struct shard *shard_without_cache(struct caches *caches)
{
    struct shard *shard = LOAD(caches->slabs.shards[0], acquire);

    if (!shard) {
        lock_take(global_lock(RANK_CACHES));
        shard = slabs_choose_shard(&caches->slabs);
        lock_drop(global_lock(RANK_CACHES));
    }
    return shard;
}

void *cache_refill_and_pop(struct caches *caches, size_t size_class)
{
    struct ticket ticket;
    struct shard *shard;

    do {
        struct cache *cache = cache_enter(caches);

        shard = cache ? cache->shard : shard_without_cache(caches);
        if (!shard)
            return NULL;

        bool has_block = cache ? refill_and_pop(cache, size_class, &ticket)
                               : shard_draw(shard, size_class, &ticket, 1) == 1;
        if (cache)
            thread_leave(cache->thread);
        if (has_block)
            return ticket_redeem(ticket);
    } while (shard_grow(&caches->slabs, shard, size_class) == TARN_OK);

    if (self.status == TARN_ERROR_OUT_OF_MEMORY &&
        slabs_draw_any(&caches->slabs, size_class, &ticket))
        return ticket_redeem(ticket);
    return NULL;
}

void cache_spill_and_push(struct caches *caches, size_t size_class, struct ticket ticket)
{
    struct cache *cache = cache_enter(caches);
    bool is_cached = false;

    if (cache) {
        struct magazine *magazine = &cache->magazines[size_class];

        if (LOAD(magazine->count, relaxed) == magazine->capacity)
            try_to_widen(cache, size_class);
        if (LOAD(magazine->count, relaxed) == magazine->capacity)
            spill(cache, magazine, magazine->capacity / 2);
        is_cached = magazine_push(magazine, ticket);
        thread_leave(cache->thread);
    }
    if (!is_cached)
        slabs_return(&caches->slabs, &ticket, 1);
}

void caches_flush(struct caches *caches, bool all_threads)
{
    bool has_others = false;

    lock_take(global_lock(RANK_CACHES));
    LIST_FOR_EACH (struct cache, cache, &caches->all, in_pool) {
        if (cache->thread == self.thread) {
            empty(cache);
        } else if (all_threads) {
            STORE(cache->thread->slots[caches->slot], NULL, relaxed);
            has_others = true;
        }
    }

    bool is_fenced = has_others && os_fence_threads();
    LIST_FOR_EACH (struct cache, cache, &caches->all, in_pool) {
        if (!has_others || cache->thread == self.thread)
            continue;
        if (is_fenced && !cache->thread->torn) {
            thread_await(cache->thread);
            empty(cache);
        }
        STORE(cache->thread->slots[caches->slot], cache, release); /* pairs with thread_enter */
    }
    lock_drop(global_lock(RANK_CACHES));
}

size_t caches_bytes(struct caches *caches)
{
    size_t bytes = 0;

    lock_take(global_lock(RANK_CACHES));
    LIST_FOR_EACH (struct cache, cache, &caches->all, in_pool)
        for (size_t size_class = 0; size_class < CLASS_COUNT; size_class++)
            bytes += LOAD(cache->magazines[size_class].count, relaxed) * class_size(size_class);
    lock_drop(global_lock(RANK_CACHES));
    return bytes;
}
