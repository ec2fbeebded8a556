/* Recording a pool's blocks as the program asks for them and gives them up.
 *
 * An allocation is written after it is made and a free before it is, so the file's order is valid
 * whatever the threads do. Recording never makes a call fail. */
#ifndef TARN_OBSERVE_RECORD_H
#define TARN_OBSERVE_RECORD_H

#include "base/writer.h"
#include "observe/observer.h"

/* A stream is named by its native handle, and no handle has this value. */
constexpr uintptr_t NO_STREAM = UINTPTR_MAX;

/* Opens the process's trace, unless it is open. */
tarn_status record_start(struct text path);

/* Writes the spec that stands for a new pool in the trace. */
void record_describe(const tarn_pool *pool, struct writer *spec);

static inline bool is_recorded(const tarn_pool *pool)
{
    return UNLIKELY(pool->observer) && pool->observer->records;
}

/* The rest are only for recorded pools. They ignore addresses that are no live block. A NULL block
 * is recorded if the thread's error says that memory ran out. */
void record_alloc(tarn_pool *pool, void *block, size_t size, size_t alignment, uintptr_t stream);
void record_free(tarn_pool *pool, const void *ptr, uintptr_t stream);
void record_resize(tarn_pool *pool, const void *ptr, size_t size);

/* Records a free of each block that is left. */
void record_end(tarn_pool *pool);

#endif
