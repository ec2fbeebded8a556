/* Each thread's stacks of free small blocks, one for each size class. A thread uses its cache
 * between thread_enter and thread_leave, and never calls the provider there. Others may take the
 * cache over under the RANK_CACHES lock, which also guards the list of caches.
 *
 * Of two racing frees of a block, an atomic exchange on its state lets one win. That is a quarter
 * of the cost of a pair, so a shard starts out private: its one thread frees with plain loads and
 * stores, and any other thread must end that before it may free one of the shard's blocks. */
#ifndef TARN_POOLS_DISJOINT_CACHE_H
#define TARN_POOLS_DISJOINT_CACHE_H

#include "base/gauge.h"
#include "base/thread.h"
#include "pools/disjoint/slab.h"

constexpr uint32_t NO_SHARD = UINT32_MAX;

struct magazine {
    struct ticket *_Atomic top; /* these two are also read by statistics */
    struct ticket *_Atomic bottom;
    struct ticket *end;
    size_t refill_count;
};

struct cache {
    struct magazine magazines[CLASS_COUNT];
    _Atomic uint32_t private_shard; /* its number, or NO_SHARD */
    _Atomic uint64_t allocations;
    size_t capacity_bytes;
    size_t next_to_shrink;
    struct caches *caches;
    struct shard *shard;
    struct thread *thread;
    struct thread_item item;
    struct link in_pool;
};

struct caches {
    size_t slot;            /* where each thread keeps its cache; NO_SLOT if none may */
    size_t budget;          /* the bytes that one cache may have room for */
    size_t kept_slab_bytes; /* see slabs_return */
    struct list all;
    struct cache *_Atomic sole_freers[SHARD_COUNT]; /* of the shards that are private */
    struct slabs slabs;
    _Atomic uint64_t other_allocations; /* by threads that have gone, or have no cache */
};

[[gnu::always_inline]] static inline bool magazine_pop(struct magazine *magazine,
                                                       struct ticket *ticket)
{
    struct ticket *top = LOAD(magazine->top, relaxed);

    if (UNLIKELY(top == LOAD(magazine->bottom, relaxed)))
        return false;
    *ticket = top[-1];
    STORE(magazine->top, top - 1, relaxed);
    return true;
}

[[gnu::always_inline]] static inline bool magazine_push(struct magazine *magazine,
                                                        struct ticket ticket)
{
    struct ticket *top = LOAD(magazine->top, relaxed);

    if (UNLIKELY(top == magazine->end))
        return false;
    *top = ticket;
    STORE(magazine->top, top + 1, relaxed);
    return true;
}

void caches_share_shard(struct caches *caches, size_t shard_number);

/* Whether a live block starts at the address, and the cache, which this thread has entered, may
 * free it with plain stores. A private slab gets a new base only from this thread. */
[[gnu::always_inline]] static inline bool
cache_owns(const struct cache *cache, const struct slab *slab, uintptr_t address, size_t *index)
{
    return LIKELY(cache) && LIKELY(LOAD(cache->private_shard, relaxed) == slab->shard_number) &&
           LIKELY(slab_locate(slab, address - LOAD(slab->base, relaxed), index)) &&
           LIKELY(LOAD(slab->states[*index], relaxed) == STATE_LIVE);
}

/* Ends the life of the block at the address, for any thread. Called with no lock, outside
 * thread_enter. */
[[gnu::always_inline]] static inline bool caches_retire(struct caches *caches, struct slab *slab,
                                                        uintptr_t address, size_t *index)
{
    uintptr_t base = LOAD(slab->base, relaxed);

    if (UNLIKELY(!slab_locate(slab, address - base, index) || *index >= slab->block_count))
        return false;

    /* Acquire pairs with the store that ends the privacy, after the owner's last plain free. */
    const struct cache *owner = LOAD(caches->sole_freers[slab->shard_number], acquire);
    if (UNLIKELY(owner && owner != LOAD(*thread_slot(self.thread, caches->slot), relaxed)))
        caches_share_shard(caches, slab->shard_number);
    if (UNLIKELY(atomic_exchange(&slab->states[*index], STATE_FREE) != STATE_LIVE))
        return false;
    if (LIKELY(base == LOAD(slab->base, relaxed)))
        return true;

    /* A double free so slow that the slab has moved on: that block is someone else's. */
    STORE(slab->states[*index], STATE_LIVE, relaxed);
    return false;
}

void caches_init(struct caches *caches, tarn_pool *pool);
void caches_destroy(struct caches *caches);

/* The slow paths, entered outside thread_enter. The first returns NULL with the error set. */
void *cache_refill_and_pop(struct caches *caches, size_t size_class, void *lane);
void cache_spill_and_push(struct caches *caches, size_t size_class, struct ticket ticket);

/* Empties this thread's cache, or all. */
void caches_flush(struct caches *caches, bool all_threads);

size_t caches_bytes(struct caches *caches);
uint64_t caches_allocations(struct caches *caches);

#endif
