/* An observer watches every block of one pool, to record it, to show it to a memory checker, or
 * both. It gives the pool a table of operations with no direct entry points, so that no call takes
 * a cached path. A pool without one pays nothing on those paths. */
#ifndef TARN_OBSERVE_OBSERVER_H
#define TARN_OBSERVE_OBSERVER_H

#include "observe/blocks.h"
#include "pool/pool.h"

constexpr int RECORDED_SPEC_BYTES = 512;

struct observer {
    tarn_pool_ops ops;
    const tarn_pool_ops *inner; /* the pool type's own */
    bool records;
    bool checks;
    char spec[RECORDED_SPEC_BYTES]; /* as at creation, since settings change under another lock */

    atomic_size_t checked_peak; /* of live bytes, without the zones that the pool type counts */

    /* For recording. Guarded by the global RANK_OBSERVER lock. */
    struct address_table recorded;
    uint64_t declared_in; /* the serial of the file in which `number` stands for the pool */
    unsigned number;
};

/* Gives a new pool an observer if its settings or a memory checker call for one. Comes before the
 * pool type's `create`. */
tarn_status observer_attach(tarn_pool *pool);

/* For a pool that is being destroyed, with or without an observer. */
void observer_detach(tarn_pool *pool);

/* A checked block moves when it is resized, so that stale pointers to it are caught. */
static inline bool observer_checks(const tarn_pool *pool)
{
    return pool->observer && pool->observer->checks;
}

#endif
