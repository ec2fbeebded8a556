/* Serves PyTorch's allocations in stream order. PyTorch never destroys its streams, so each is
 * attached when first seen and stays in a hash table that only grows, and needs no lock. */
#include "torch.h"

#include "driver.h"
#include "graphs.h"
#include "pools.h"

#include <stdatomic.h>
#include <stdlib.h>

/* PyTorch has at most 128 streams on a device. */
enum { BUCKET_BITS = 8 };

typedef struct known_stream {
    const struct known_stream *next;
    void *native;
    int device;
    tarn_stream *stream;
} known_stream;

static _Atomic(const known_stream *) buckets[1 << BUCKET_BITS];

static _Atomic(const known_stream *) *bucket_of(const void *native)
{
    return &buckets[((uintptr_t)native * 0x9e3779b97f4a7c15U) >> (64 - BUCKET_BITS)];
}

static tarn_stream *find_stream(int device, const void *native)
{
    /* Pairs with the exchange in attach_stream. */
    const known_stream *known = atomic_load_explicit(bucket_of(native), memory_order_acquire);
    while (known && !(known->native == native && known->device == device))
        known = known->next;
    return known ? known->stream : nullptr;
}

/* Threads that race here each add an entry, for the same tarn_stream. */
static tarn_stream *attach_stream(int device, void *native)
{
    tarn_pool *pool = tarn_python_pool(device);
    tarn_stream *stream = nullptr;
    if (!pool || tarn_stream_attach(tarn_pool_device(pool), native, &stream) != TARN_OK)
        return nullptr;

    known_stream *known = malloc(sizeof *known);
    if (known) {
        *known = (known_stream){.native = native, .device = device, .stream = stream};
        while (!atomic_compare_exchange_weak(bucket_of(native), &known->next, known))
            continue;
    }
    return stream;
}

static tarn_stream *use_stream(int device, void *native)
{
    tarn_stream *stream = find_stream(device, native);
    if (!stream)
        stream = attach_stream(device, native);
    if (stream)
        graphs_note_stream(device, stream);
    return stream;
}

void *tarn_torch_try_alloc(size_t size, int device, void *native_stream)
{
    tarn_stream *stream = use_stream(device, native_stream);
    return stream ? tarn_alloc_async(pool_if_open(device), size, stream) : nullptr;
}

void tarn_torch_free(void *ptr, size_t, int device, void *native_stream)
{
    tarn_stream *stream = ptr ? use_stream(device, native_stream) : nullptr;
    if (stream)
        tarn_free_async(ptr, stream);
}

tarn_status tarn_torch_try_record_stream(void *ptr, void *native_stream)
{
    tarn_pointer_info info;
    if (tarn_query(ptr, &info) != TARN_OK || !info.pool ||
        info.pool != pool_if_open(info.device_ordinal))
        return TARN_OK;

    /* PyTorch does not say whose stream it is. A default stream is taken to be the block's. */
    int device = info.device_ordinal;
    int count = 0;
    tarn_status status = tarn_device_count(TARN_BACKEND_CUDA, &count);
    if (status == TARN_OK && count > 1 && native_stream > PER_THREAD_STREAM &&
        !find_stream(device, native_stream))
        status = driver_stream_device(native_stream, &device);
    if (status != TARN_OK)
        return status;

    tarn_stream *stream = use_stream(device, native_stream);
    return stream ? tarn_mark_used(ptr, stream) : tarn_last_status();
}
