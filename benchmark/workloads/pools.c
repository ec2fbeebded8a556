/* Work on whole pools: using many in turn, and opening one for its first block. */
#include "workloads/timing.h"
#include "workloads/workloads.h"

#include <stdlib.h>

typedef struct stop {
    allocator heap;
    void *block;
} stop;

typedef struct tour {
    const contender *who;
    const row *work;
    stop *stops;
    size_t position;
} tour;

static size_t visit(void *state, size_t count)
{
    tour *self = state;
    size_t size = self->work->max_size, length = self->work->pool_count, position = self->position;

    for (size_t i = 0; i < count; i++) {
        stop *next = &self->stops[position];

        allocator_free(CALL_POOL, &next->heap, next->block, size);
        next->block = allocator_alloc(CALL_POOL, &next->heap, size);
        position = position + 1 < length ? position + 1 : 0;
    }
    self->position = position;
    return count;
}

static stop open_stop(const tour *self)
{
    stop opened = {.heap = self->who->open(self->work)};

    opened.block = allocator_alloc(CALL_POOL, &opened.heap, self->work->max_size);
    return opened;
}

static void close_stop(const stop *opened)
{
    allocator_free(CALL_POOL, &opened->heap, opened->block, 0);
    allocator_close(&opened->heap);
}

static size_t open_and_close(void *state, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        stop opened = open_stop(state);

        close_stop(&opened);
    }
    return count;
}

sample run_pools(const contender *who, const row *work, int64_t time_ns)
{
    tour self = {who, work, new_array(work->pool_count + 1, sizeof(stop)), 0};

    for (size_t i = 0; i < work->pool_count; i++)
        self.stops[i] = open_stop(&self);

    sample result = time_alone(&(allocator){}, work->pool_count ? visit : open_and_close, &self,
                               4 * work->pool_count, time_ns);
    for (size_t i = 0; i < work->pool_count; i++)
        close_stop(&self.stops[i]);
    free(self.stops);
    return result;
}
