/* The setting `frugal`. Each size class holds memory of its own, in slabs and in caches, which a
 * small program feels. Exact fits share their holes, but take a lock. So a frugal pool has slabs
 * only for the smallest blocks until it is busy with the others.
 *
 * A free finds its block by address, so the limits may change under running threads. */
#ifndef TARN_POOLS_DISJOINT_FRUGAL_H
#define TARN_POOLS_DISJOINT_FRUGAL_H

#include "pools/disjoint/state.h"

#define FRUGAL_SLAB_LIMIT (4 * KIB)
#define FRUGAL_THREAD_CACHE MIB

/* Lowers the limits of a frugal pool. */
void frugal_begin(struct disjoint *pool);

/* Raises them again if the last `milliseconds` were busy, or threads queued for a heap. */
void frugal_watch(struct disjoint *pool, uint64_t milliseconds, bool is_crowded);

#endif
