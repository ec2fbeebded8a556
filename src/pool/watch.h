/* Telling a pool's watchers about its memory. */
#ifndef TARN_POOL_WATCH_H
#define TARN_POOL_WATCH_H

#include "pool/pieces.h"

/* Both are called inside a transfer. */
void watchers_tell_backed(tarn_pool *pool, struct run run);
void watchers_tell_released(tarn_pool *pool, struct run run);

/* Whether this thread is reporting the pool's existing memory to a watcher. That memory has to
 * stay until the report is complete. */
bool watchers_are_replaying(tarn_pool *pool);

void watchers_destroy(tarn_pool *pool);

#endif
