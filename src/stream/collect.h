/* Getting back the memory that streams and fences have finished with. Each call returns whether it
 * freed anything. See also tarn_pool_collect. */
#ifndef TARN_STREAM_COLLECT_H
#define TARN_STREAM_COLLECT_H

#include "stream/lane.h"

/* Polls one lane, and two more in turn: enough to keep up with a free at a time. */
bool collect_some(struct lane *lane);

/* Polls every lane. */
bool collect_all(tarn_pool *pool);

/* The same in all pools, but only for the device's streams that are not attached. */
void collect_detached(const tarn_device *device);

/* Moves whenever any thread collects something. */
uint64_t collect_harvests(void);

/* As collect_all, but gives events on idle streams the moment that they need to complete. */
bool collect_patiently(tarn_pool *pool);

/* Makes the lane's stream wait for the pool's other streams, and takes over their blocks. */
bool collect_for_stream(struct lane *heir);

/* Waits on the host for every stream, but not for fences or graphs. */
bool collect_waiting(tarn_pool *pool);

/* Waits for every stream, and is TARN_ERROR_BUSY if a fence, or a stream that cannot be waited for,
 * still has a block. */
tarn_status collect_before_destroy(tarn_pool *pool);

/* Covers the blocks that a call naming an exclusive stream has just put on its lane. */
void collect_flush(struct lane *lane);

#endif
