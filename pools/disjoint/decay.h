/* Giving idle memory back: on request, and by itself once it has gone unused for the decay time.
 * There is no thread, so the pool looks at the clock on its slow paths. */
#ifndef TARN_POOLS_DISJOINT_DECAY_H
#define TARN_POOLS_DISJOINT_DECAY_H

#include "pools/disjoint/state.h"

tarn_status release_idle(struct disjoint *pool, size_t bytes, bool only_aged);

/* Called with no lock held. Returns whether the clock has moved since the last look. */
bool decay_look(struct disjoint *pool);

/* Looks, and sets after how many calls on large blocks to look again. */
void decay_look_and_pace(struct disjoint *pool);

/* Holds one heap to the setting idle_limit, after a block of `freed_bytes` was freed or, with 0,
 * when the other heap grows. Called with no lock held. */
void limit_idle(struct disjoint *pool, struct heap *heap, size_t freed_bytes);

#endif
