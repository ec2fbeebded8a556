/* Giving idle memory back: on request, and by itself once it has gone unused for the decay time.
 * There is no thread, so the pool looks at the clock on its slow paths. */
#ifndef TARN_POOLS_DISJOINT_DECAY_H
#define TARN_POOLS_DISJOINT_DECAY_H

#include "pools/disjoint/state.h"

tarn_status release_idle(struct disjoint *pool, size_t bytes, bool only_aged);

/* Called with no lock held. Returns whether the clock has moved since the last look. */
bool decay_look(struct disjoint *pool);

/* Looks, and sets after how many calls on large blocks to look again. */
void decay_look_and_pace(struct heap *heap);

/* These three apply the setting idle_limit. This one is entered with the lock of the heap that has
 * just freed a block of that size, and drops it. */
void limit_idle_after_free(struct heap *heap, atomic_uint *taken, size_t size);

/* After a slow allocation, for the heap that it did not use, if the pool grew. */
void limit_idle_after_growth(struct disjoint *pool, struct heap *other, size_t reserved_before);

/* After small blocks went back to their slabs. Only a budget's idle limit is applied that often. */
void limit_idle_after_spill(struct disjoint *pool);

#endif
