#include "cache.h"

#include "base/os.h"

#include <sys/mman.h>

/* The most that one bin holds. A full cache then has a little over 2 MiB. */
constexpr size_t BIN_BYTES = 128 * KIB;

/* How many blocks of the class a thread may keep. */
static size_t bin_limit(const struct caches *caches, unsigned size_class)
{
    size_t size = heap_class_size(&caches->heap, size_class);

    return size <= LARGEST_CACHED ? min_size(BIN_BLOCKS, caches->bin_bytes / size) : 0;
}

static void drain(struct cache *cache)
{
    for (unsigned size_class = 1; size_class < CACHE_BINS; size_class++) {
        size_t count = atomic_exchange(&cache->counts[size_class], 0);

        if (count > 0)
            heap_put(&cache->caches->heap, size_class, cache->bins[size_class], count);
    }
}

static void set_slot(struct cache *cache, struct cache *content)
{
    STORE(*thread_slot(cache->thread, cache->caches->slot), content, release);
}

static void cache_delete(struct cache *cache)
{
    set_slot(cache, nullptr);
    list_remove(&cache->item.in_thread);
    list_remove(&cache->in_caches);
    munmap(cache, sizeof *cache);
}

static void retire(struct thread_item *item)
{
    struct cache *cache = CONTAINER_OF(item, struct cache, item);

    atomic_fetch_add(&cache->caches->heap.allocations, LOAD(cache->allocations, relaxed));
    drain(cache);
    cache_delete(cache);
}

static void cache_create(struct caches *caches, struct thread *thread)
{
    struct cache *cache = os_map(sizeof *cache, 1, PROT_READ | PROT_WRITE, 0);

    if (!cache)
        return;
    arena_greet_thread();
    for (unsigned size_class = 1; size_class < CACHE_BINS; size_class++)
        cache->limits[size_class] = (uint8_t)bin_limit(caches, size_class);
    cache->caches = caches;
    cache->thread = thread;
    cache->item.retire = retire;
    list_push(&thread->items, &cache->item.in_thread);
    list_push(&caches->list, &cache->in_caches);
    set_slot(cache, cache);
}

/* Gives the thread a cache if it can have one. Returns how many blocks of the class it may keep. */
static size_t prepare(struct caches *caches, unsigned size_class)
{
    size_t limit = bin_limit(caches, size_class);
    struct thread *thread =
        limit && caches->slot != NO_SLOT && !self.exiting ? thread_get() : nullptr;

    if (!thread)
        return 0;
    if (!LOAD(*thread_slot(thread, caches->slot), relaxed)) {
        /* The slot is also empty while another thread drains the cache, under this lock. */
        lock_take(global_lock(RANK_CACHES));
        if (!LOAD(*thread_slot(thread, caches->slot), relaxed))
            cache_create(caches, thread);
        lock_drop(global_lock(RANK_CACHES));
    }
    return limit;
}

void *cache_refill_and_pop(struct caches *caches, unsigned size_class)
{
    struct heap *heap = &caches->heap;
    struct block blocks[BIN_BLOCKS];
    size_t wanted = prepare(caches, size_class) / 4 + 1;
    size_t count = heap_take(heap, size_class, heap_class_size(heap, 1), blocks, wanted);

    if (count == 0)
        return nullptr;
    while (count > 1 && cache_push(caches, size_class, blocks[count - 1]))
        count--;
    if (count > 1)
        heap_put(heap, size_class, blocks + 1, count - 1);
    return block_hand_out(blocks[0], size_class);
}

void cache_spill_and_push(struct caches *caches, unsigned size_class, struct block block)
{
    struct block blocks[BIN_BLOCKS];
    size_t limit = prepare(caches, size_class);
    size_t count = 1;

    if (limit > 0 && cache_push(caches, size_class, block))
        return;
    blocks[0] = block;
    while (count < limit / 2 && cache_pop(caches, size_class, &blocks[count], false))
        count++;
    heap_put(&caches->heap, size_class, blocks, count);
}

void caches_init(struct caches *caches, size_t budget)
{
    caches->bin_bytes = min_size(budget / CACHE_BINS, BIN_BYTES);
    /* Without the barrier, a cache could not be taken from a thread that sleeps. */
    caches->slot = os_can_fence_threads() ? thread_slot_claim() : NO_SLOT;
}

void caches_destroy(struct caches *caches)
{
    lock_take(global_lock(RANK_CACHES));
    LIST_FOR_EACH (struct cache, cache, &caches->list, in_caches)
        cache_delete(cache);
    lock_drop(global_lock(RANK_CACHES));
    thread_slot_return(caches->slot);
}

/* The handshake is described at thread_enter. */
static void drain_others(struct caches *caches)
{
    bool has_others = false;

    LIST_FOR_EACH (struct cache, cache, &caches->list, in_caches) {
        has_others |= cache->thread != self.thread;
        set_slot(cache, nullptr);
    }

    bool is_fenced = has_others && os_fence_threads();
    LIST_FOR_EACH (struct cache, cache, &caches->list, in_caches) {
        if (is_fenced) {
            thread_await(cache->thread);
            drain(cache);
        }
        set_slot(cache, cache);
    }
}

void caches_flush(struct caches *caches, bool all_threads)
{
    lock_take(global_lock(RANK_CACHES));
    struct cache *own = LOAD(*thread_slot(self.thread, caches->slot), relaxed);
    if (own)
        drain(own);
    if (all_threads)
        drain_others(caches);
    lock_drop(global_lock(RANK_CACHES));
}

struct cache_counts caches_count(struct caches *caches)
{
    struct cache_counts counts = {};

    lock_take(global_lock(RANK_CACHES));
    LIST_FOR_EACH (struct cache, cache, &caches->list, in_caches) {
        counts.allocations += LOAD(cache->allocations, relaxed);
        for (unsigned size_class = 1; size_class < CACHE_BINS; size_class++)
            counts.blocks[size_class] += LOAD(cache->counts[size_class], relaxed);
    }
    lock_drop(global_lock(RANK_CACHES));
    return counts;
}
