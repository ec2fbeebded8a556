/* Each thread's stacks of free small blocks. jemalloc's own caches would mix arenas, cost more, and
 * be out of reach while their thread sleeps. */
#ifndef TARN_JEMALLOC_CACHE_H
#define TARN_JEMALLOC_CACHE_H

#include "base/gauge.h"
#include "base/thread.h"
#include "heap.h"

constexpr size_t LARGEST_CACHED = 14 * KIB; /* jemalloc's last class that shares pages */
constexpr int CACHE_BINS = 36; /* one past that size's class at the least unit, 16 bytes */
constexpr int BIN_BLOCKS = 64;

struct caches {
    struct heap heap;
    size_t slot;      /* where a thread's state has its cache */
    size_t bin_bytes; /* the most that one bin holds */
    struct list list; /* guarded by the RANK_CACHES lock */
};

/* A count is stored after the blocks that it covers, so a cache is whole even after a fork. */
struct cache {
    _Atomic uint8_t counts[CACHE_BINS];
    uint8_t limits[CACHE_BINS];
    _Atomic uint64_t allocations;
    struct caches *caches;
    struct thread *thread;
    struct thread_item item;
    struct link in_caches;
    struct block bins[CACHE_BINS][BIN_BLOCKS];
};

/* Over all threads' caches. */
struct cache_counts {
    size_t blocks[CACHE_BINS];
    uint64_t allocations;
};

/* `budget` is the most bytes that one thread may keep. */
void caches_init(struct caches *caches, size_t budget);
void caches_destroy(struct caches *caches);
void caches_flush(struct caches *caches, bool all_threads);
struct cache_counts caches_count(struct caches *caches);

/* For when the functions below fail. These take any class. */
void *cache_refill_and_pop(struct caches *caches, unsigned size_class);
void cache_spill_and_push(struct caches *caches, unsigned size_class, struct block block);

[[gnu::always_inline]] static inline bool cache_pop(struct caches *caches, unsigned size_class,
                                                    struct block *block, bool is_allocation)
{
    struct thread *thread = self.thread;
    struct cache *cache = thread_enter(thread, caches->slot);
    size_t count = LIKELY(cache) ? LOAD(cache->counts[size_class], relaxed) : 0;

    if (LIKELY(count > 0)) {
        *block = cache->bins[size_class][count - 1];
        STORE(cache->counts[size_class], (uint8_t)(count - 1), release);
        if (is_allocation)
            count_one(&cache->allocations);
    }
    thread_leave(thread);
    return count > 0;
}

[[gnu::always_inline]] static inline bool cache_push(struct caches *caches, unsigned size_class,
                                                     struct block block)
{
    struct thread *thread = self.thread;
    struct cache *cache = thread_enter(thread, caches->slot);
    size_t count = LIKELY(cache) ? LOAD(cache->counts[size_class], relaxed) : 0;
    bool has_room = cache && count < cache->limits[size_class];

    if (LIKELY(has_room)) {
        cache->bins[size_class][count] = block;
        STORE(cache->counts[size_class], (uint8_t)(count + 1), release);
    }
    thread_leave(thread);
    return has_room;
}

#endif
