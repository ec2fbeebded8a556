#include "pools/disjoint/cache.h"

#include "base/meta.h"
#include "base/os.h"
#include "pool/pool.h"

#include <string.h>

/* A magazine starts small and doubles each time that it overflows or runs dry, within the budget.
 */
constexpr int LEAST_CAPACITY = 4;
constexpr int LARGEST_CAPACITY = 512;
constexpr int CLASS_SHARES = 4; /* one class may have this fraction of the budget */

/* A refill takes from memory that nobody has asked for yet, so it is bounded in bytes. */
constexpr size_t REFILL_BYTES = 256 * KIB;

void caches_init(struct caches *caches, tarn_pool *pool)
{
    caches->budget = pool->settings.thread_cache;
    /* Without that barrier an idle thread's cache could never be reclaimed. */
    caches->slot = caches->budget > 0 && os_can_fence_threads() ? thread_slot_claim() : NO_SLOT;
    heap_init(&caches->slabs.heap, pool, true, caches->slot);
}

static size_t distance(const struct ticket *from, const struct ticket *to)
{
    return ((uintptr_t)to - (uintptr_t)from) / sizeof *from;
}

static size_t count_of(const struct magazine *magazine)
{
    return distance(LOAD(magazine->bottom, relaxed), LOAD(magazine->top, relaxed));
}

static size_t capacity_of(const struct magazine *magazine)
{
    return distance(LOAD(magazine->bottom, relaxed), magazine->end);
}

/* Returns all but the newest `keep` blocks to their slabs. */
static void spill(struct cache *cache, struct magazine *magazine, size_t keep)
{
    struct ticket *bottom = LOAD(magazine->bottom, relaxed);
    size_t count = count_of(magazine);

    if (count <= keep)
        return;
    STORE(magazine->top, bottom + keep, relaxed);
    slabs_return(&cache->caches->slabs, bottom, count - keep, cache->shard,
                 keep > 0 ? cache->caches->kept_slab_bytes : 0);
    memmove(bottom, bottom + count - keep, keep * sizeof *bottom);
}

static void set_capacity(struct cache *cache, size_t size_class, size_t capacity)
{
    struct magazine *magazine = &cache->magazines[size_class];
    struct ticket *old = LOAD(magazine->bottom, relaxed);
    struct ticket *bottom = capacity ? meta_alloc(capacity * sizeof *bottom) : nullptr;
    size_t count = min_size(count_of(magazine), capacity);

    if (capacity && !bottom)
        return;
    spill(cache, magazine, count);
    if (count > 0)
        memcpy(bottom, old, count * sizeof *bottom);
    meta_free(old, capacity_of(magazine) * sizeof *old);
    cache->capacity_bytes += (capacity - capacity_of(magazine)) * class_size(size_class);
    STORE(magazine->bottom, bottom, relaxed);
    STORE(magazine->top, bottom ? bottom + count : nullptr, relaxed);
    magazine->end = bottom ? bottom + capacity : nullptr;
}

static void empty(struct cache *cache)
{
    for (size_t size_class = 0; size_class < CLASS_COUNT; size_class++) {
        set_capacity(cache, size_class, 0);
        cache->magazines[size_class].refill_count = 0;
    }
}

/* Called with the RANK_CACHES lock, once the thread has stopped using the cache. */
static void retire(struct thread_item *item)
{
    struct cache *cache = CONTAINER_OF(item, struct cache, item);

    STORE(*thread_slot(cache->thread, cache->caches->slot), nullptr, relaxed);
    if (!cache->thread->torn)
        empty(cache);
    if (LOAD(cache->private_shard, relaxed) != NO_SHARD)
        STORE(cache->caches->sole_freers[cache->shard->number], nullptr, release);
    atomic_fetch_add(&cache->caches->other_allocations, LOAD(cache->allocations, relaxed));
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
    struct cache *cache = shard ? META_NEW(struct cache) : nullptr;

    if (!cache)
        return nullptr;

    /* With no block out, no other thread can be in the middle of a free. */
    bool is_private =
        shard->users++ == 0 && os_can_fence_threads_quickly() && shard_has_no_blocks_out(shard);
    atomic_init(&cache->private_shard, is_private ? shard->number : NO_SHARD);
    if (is_private)
        STORE(caches->sole_freers[shard->number], cache, relaxed);
    cache->caches = caches;
    cache->shard = shard;
    cache->thread = thread;
    cache->item.retire = retire;
    list_push(&thread->items, &cache->item.in_thread);
    list_push(&caches->all, &cache->in_pool);
    STORE(*thread_slot(thread, caches->slot), cache, relaxed);
    return cache;
}

/* Enters this thread's cache, which it makes if need be. NULL if the thread must do without. */
static struct cache *cache_enter(struct caches *caches)
{
    struct thread *thread = caches->slot != NO_SLOT && !self.exiting ? thread_get() : nullptr;
    struct cache *cache = thread ? thread_enter(thread, caches->slot) : nullptr;

    if (cache || !thread)
        return cache;
    thread_leave(thread);

    /* The slot is also empty while another thread has taken the cache over, under this lock. */
    lock_take(global_lock(RANK_CACHES));
    cache = LOAD(*thread_slot(thread, caches->slot), relaxed);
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
    size_t capacity = capacity_of(&cache->magazines[size_class]);
    size_t largest = min_size(budget / CLASS_SHARES / class_size(size_class), LARGEST_CAPACITY);
    size_t wanted = min_size(max_size(2 * capacity, LEAST_CAPACITY), largest);

    if (wanted <= capacity)
        return;
    if (cache->capacity_bytes + (wanted - capacity) * class_size(size_class) <= budget) {
        set_capacity(cache, size_class, wanted);
        return;
    }

    size_t other = cache->next_to_shrink++ % CLASS_COUNT;
    if (other != size_class && capacity_of(&cache->magazines[other]) > 0)
        set_capacity(cache, other, capacity_of(&cache->magazines[other]) / 2);
}

static bool refill_and_pop(struct cache *cache, size_t size_class, struct ticket *ticket)
{
    struct magazine *magazine = &cache->magazines[size_class];
    size_t count = clamp_size(2 * magazine->refill_count, 1,
                              max_size(REFILL_BYTES / class_size(size_class), 2));

    if (magazine_pop(magazine, ticket))
        return true;
    if (count > capacity_of(magazine) / 2)
        try_to_widen(cache, size_class);
    count = min_size(count, capacity_of(magazine) / 2);
    if (count == 0)
        return shard_draw(cache->shard, size_class, ticket, 1) == 1;

    struct ticket *bottom = LOAD(magazine->bottom, relaxed);
    magazine->refill_count = count;
    STORE(magazine->top, bottom + shard_draw(cache->shard, size_class, bottom, count), relaxed);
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

/* `cache` is this thread's, or NULL. */
static void *hand_out(struct caches *caches, struct cache *cache, struct ticket ticket)
{
    if (cache)
        count_one(&cache->allocations);
    else
        atomic_fetch_add(&caches->other_allocations, 1);
    return ticket_redeem(ticket);
}

void *cache_refill_and_pop(struct caches *caches, size_t size_class, void *lane)
{
    struct ticket ticket;
    struct shard *shard;

    do {
        struct cache *cache = cache_enter(caches);

        shard = cache ? cache->shard : shard_without_cache(caches);
        if (!shard)
            return nullptr;

        bool has_block = cache ? refill_and_pop(cache, size_class, &ticket)
                               : shard_draw(shard, size_class, &ticket, 1) == 1;
        if (cache)
            thread_leave(cache->thread);
        if (has_block)
            return hand_out(caches, cache, ticket);
    } while (shard_grow(&caches->slabs, shard, size_class, lane) == TARN_OK);

    if (self.status == TARN_ERROR_OUT_OF_MEMORY &&
        slabs_draw_any(&caches->slabs, size_class, &ticket))
        return hand_out(caches, nullptr, ticket);
    return nullptr;
}

void cache_spill_and_push(struct caches *caches, size_t size_class, struct ticket ticket)
{
    struct cache *cache = cache_enter(caches);
    bool is_cached = false;

    if (cache) {
        struct magazine *magazine = &cache->magazines[size_class];

        if (count_of(magazine) == capacity_of(magazine))
            try_to_widen(cache, size_class);
        if (count_of(magazine) == capacity_of(magazine))
            spill(cache, magazine, capacity_of(magazine) / 2);
        is_cached = magazine_push(magazine, ticket);
        thread_leave(cache->thread);
    }
    if (!is_cached)
        slabs_return(&caches->slabs, &ticket, 1, nullptr, 0);
}

void caches_flush(struct caches *caches, bool all_threads)
{
    bool has_others = false;

    lock_take(global_lock(RANK_CACHES));
    LIST_FOR_EACH (struct cache, cache, &caches->all, in_pool) {
        if (cache->thread == self.thread) {
            empty(cache);
        } else if (all_threads) {
            STORE(*thread_slot(cache->thread, caches->slot), nullptr, relaxed);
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
        STORE(*thread_slot(cache->thread, caches->slot), cache,
              release); /* pairs with thread_enter */
    }
    lock_drop(global_lock(RANK_CACHES));
    if (all_threads)
        slabs_dissolve_kept(&caches->slabs);
}

COLD void caches_share_shard(struct caches *caches, size_t shard_number)
{
    lock_take(global_lock(RANK_CACHES));
    struct cache *owner = LOAD(caches->sole_freers[shard_number], relaxed);
    if (owner) {
        STORE(owner->private_shard, NO_SHARD, relaxed);
        os_fence_threads();
        thread_await(owner->thread);
        STORE(caches->sole_freers[shard_number], nullptr, release);
    }
    lock_drop(global_lock(RANK_CACHES));
}

/* For another thread's magazine, which may be moving to a new array. */
static size_t count_at_a_glance(const struct magazine *magazine)
{
    size_t count = count_of(magazine);

    return count <= LARGEST_CAPACITY ? count : 0;
}

size_t caches_bytes(struct caches *caches)
{
    size_t bytes = 0;

    lock_take(global_lock(RANK_CACHES));
    LIST_FOR_EACH (struct cache, cache, &caches->all, in_pool)
        for (size_t size_class = 0; size_class < CLASS_COUNT; size_class++)
            bytes += count_at_a_glance(&cache->magazines[size_class]) * class_size(size_class);
    lock_drop(global_lock(RANK_CACHES));
    return bytes;
}

uint64_t caches_allocations(struct caches *caches)
{
    lock_take(global_lock(RANK_CACHES));
    uint64_t count = LOAD(caches->other_allocations, relaxed);
    LIST_FOR_EACH (struct cache, cache, &caches->all, in_pool)
        count += LOAD(cache->allocations, relaxed);
    lock_drop(global_lock(RANK_CACHES));
    return count;
}
