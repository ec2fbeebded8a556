/* Serves CuPy's allocations. As in CuPy's own pool, a block is freed on the stream that it was
 * allocated on. */
#include "cupy.h"

#include "graphs.h"
#include "pools.h"

#include <stdatomic.h>
#include <stdlib.h>

struct cupy_lease {
    tarn_pool *pool;
    tarn_stream *stream; /* NULL if it is not attached */
    void *native_stream;
    uint64_t thread;
    void *owner;
    void (*retain)(void *);
    void (*release)(void *);
};

/* Unlike a pthread_t, this number is never used again. */
static uint64_t this_thread(void)
{
    static _Atomic(uint64_t) threads;
    static thread_local uint64_t number;
    if (number == 0)
        number = ++threads;
    return number;
}

cupy_lease *tarn_cupy_lease(int device, void *native_stream, bool attach, void *owner,
                            void (*retain)(void *), void (*release)(void *))
{
    tarn_pool *pool = tarn_python_pool(device);
    if (!pool)
        return nullptr;
    cupy_lease *lease = malloc(sizeof *lease);
    if (!lease) {
        tarn_fail(TARN_ERROR_OUT_OF_MEMORY, "no host memory for a stream's record");
        return nullptr;
    }
    *lease = (cupy_lease){.pool = pool,
                          .native_stream = native_stream,
                          .thread = this_thread(),
                          .owner = owner,
                          .retain = retain,
                          .release = release};
    if (attach && native_stream != PER_THREAD_STREAM &&
        tarn_stream_attach(tarn_pool_device(pool), native_stream, &lease->stream) != TARN_OK) {
        free(lease);
        return nullptr;
    }
    return lease;
}

tarn_status tarn_cupy_end_lease(cupy_lease *lease)
{
    tarn_status status = tarn_stream_detach(lease->stream);
    free(lease);
    return status;
}

tarn_status tarn_cupy_capture_id(const cupy_lease *lease, uint64_t *capture_id)
{
    if (!lease->stream)
        return tarn_fail(TARN_ERROR_UNSUPPORTED,
                         "captures on an ExternalStream or a per-thread stream are not followed");
    return tarn_stream_capture_id(lease->stream, capture_id);
}

void *tarn_cupy_alloc(cupy_lease *lease, size_t size, int device)
{
    void *ptr = nullptr;
    if (lease->stream) {
        graphs_note_stream(device, lease->stream);
        ptr = tarn_alloc_async(lease->pool, size, lease->stream);
    } else {
        ptr = tarn_alloc(lease->pool, size);
    }
    if (ptr)
        lease->retain(lease->owner);
    return ptr;
}

void tarn_cupy_free(cupy_lease *lease, void *ptr, int device)
{
    if (lease->stream) {
        graphs_note_stream(device, lease->stream);
        tarn_free_async(ptr, lease->stream);
    } else if (lease->native_stream == PER_THREAD_STREAM && lease->thread != this_thread()) {
        /* No handle names another thread's stream, but the legacy stream waits for it. */
        tarn_free_after_native(ptr, nullptr);
    } else {
        tarn_free_after_native(ptr, lease->native_stream);
    }
    lease->release(lease->owner); /* may end the lease */
}
