/* The state of one disjoint pool. */
#ifndef TARN_POOLS_DISJOINT_STATE_H
#define TARN_POOLS_DISJOINT_STATE_H

#include "pools/disjoint/cache.h"

struct disjoint {
    size_t slab_limit; /* the largest block that slabs serve */
    size_t unit_mask;  /* the block alignment less one */
    tarn_pool *pool;
    void *unpooled; /* see capped.h */
    bool has_idle_limit;
    bool shares_idle_limit;
    size_t reusable_bytes; /* see decay.c; guarded by the lock of `large` */
    struct caches caches;
    struct heap large; /* apart from slabs, so that they cannot pin its holes */
    struct list lanes; /* guarded by the global RANK_LANE lock */

    _Atomic uint64_t last_look_ms;
    _Atomic uint64_t last_ageing_ms;
};

#endif
