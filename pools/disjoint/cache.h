/* Each thread's stacks of free small blocks, one for each size class. A thread uses its cache
 * between thread_enter and thread_leave, and never calls the provider there. Others may take the
 * cache over under the RANK_CACHES lock, which also guards the list of caches. */
#ifndef TARN_POOLS_DISJOINT_CACHE_H
#define TARN_POOLS_DISJOINT_CACHE_H

#include "base/thread.h"
#include "pools/disjoint/slab.h"

struct magazine {
    struct ticket *tickets;
    _Atomic uint32_t count; /* read by statistics */
    uint32_t capacity;
};

struct cache {
    struct magazine magazines[CLASS_COUNT];
    uint16_t refill_counts[CLASS_COUNT];
    size_t capacity_bytes;
    size_t next_to_shrink;
    struct caches *caches;
    struct shard *shard;
    struct thread *thread;
    struct thread_item item;
    struct link in_pool;
};

struct caches {
    size_t slot;   /* where each thread keeps its cache; 0 if none may */
    size_t budget; /* the bytes that one cache may have room for */
    struct list all;
    struct slabs slabs;
};

static ALWAYS_INLINE bool magazine_pop(struct magazine *magazine, struct ticket *ticket)
{
    uint32_t count = LOAD(magazine->count, relaxed);

    if (UNLIKELY(count == 0))
        return false;
    *ticket = magazine->tickets[count - 1];
    STORE(magazine->count, count - 1, relaxed);
    return true;
}

static ALWAYS_INLINE bool magazine_push(struct magazine *magazine, struct ticket ticket)
{
    uint32_t count = LOAD(magazine->count, relaxed);

    if (UNLIKELY(count == magazine->capacity))
        return false;
    magazine->tickets[count] = ticket;
    STORE(magazine->count, count + 1, relaxed);
    return true;
}

void caches_init(struct caches *caches, tarn_pool *pool);
void caches_destroy(struct caches *caches);

/* The slow paths, entered outside thread_enter. The first returns NULL with the error set. */
void *cache_refill_and_pop(struct caches *caches, size_t size_class);
void cache_spill_and_push(struct caches *caches, size_t size_class, struct ticket ticket);

/* Empties this thread's cache, or all. */
void caches_flush(struct caches *caches, bool all_threads);

size_t caches_bytes(struct caches *caches);

#endif
