/* Maps PyTorch's mempools to the driver's captures. `lock` guards both lists, and is held while
 * waiting for a device so that no capture begins meanwhile.
 *
 * Where memory for a record cannot be had, a graph's blocks stay held, which is safe. */
#include "graphs.h"

#include "driver.h"
#include "pools.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

typedef struct mempool {
    struct mempool *next;
    mempool_id id;
    int device;
    unsigned graphs;    /* not yet deleted */
    unsigned capturing; /* of those */
} mempool;

/* Captures that overlap in time cannot be told apart, so each gets a hold from every mempool that
 * is capturing. A capture is released with its last hold. */
typedef struct hold {
    struct hold *next;
    const mempool *owner;
    uint64_t capture_id;
} hold;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static mempool *mempools;
static hold *holds;

/* Written under the lock. Relaxed reads do: PyTorch orders a capture's work after its beginning. */
static atomic_uint open_captures;

static mempool *find_mempool(int device, mempool_id id)
{
    mempool *m = mempools;
    while (m && !(m->device == device && m->id.first == id.first && m->id.second == id.second))
        m = m->next;
    return m;
}

/* A NULL owner matches any. */
static bool is_held(const mempool *owner, uint64_t capture_id)
{
    for (const hold *h = holds; h; h = h->next) {
        if (h->capture_id == capture_id && (!owner || h->owner == owner))
            return true;
    }
    return false;
}

tarn_status tarn_python_release_capture(int device, uint64_t capture_id)
{
    tarn_pool *pool = tarn_python_pool(device);
    if (!pool)
        return tarn_last_status();
    /* The graph may have been launched on any stream. */
    tarn_status status = driver_synchronize(tarn_pool_device(pool));
    return status != TARN_OK ? status : tarn_capture_release(tarn_pool_device(pool), capture_id);
}

static void drop_holds(const mempool *owner)
{
    for (hold **link = &holds; *link;) {
        hold *h = *link;
        if (h->owner != owner) {
            link = &h->next;
            continue;
        }
        *link = h->next;
        if (!is_held(nullptr, h->capture_id))
            tarn_python_release_capture(owner->device, h->capture_id);
        free(h);
    }
}

/* A graph that is deleted during another's capture waits for the end of that capture. */
static void release_unused_mempools(void)
{
    if (open_captures > 0)
        return;
    for (mempool **link = &mempools; *link;) {
        mempool *m = *link;
        if (m->graphs > 0) {
            link = &m->next;
            continue;
        }
        *link = m->next;
        drop_holds(m);
        free(m);
    }
}

void tarn_torch_begin_capture(int device, mempool_id id, const void *)
{
    pthread_mutex_lock(&lock);
    mempool *m = find_mempool(device, id);
    if (!m) {
        m = malloc(sizeof *m);
        if (m) {
            *m = (mempool){.next = mempools, .id = id, .device = device};
            mempools = m;
        }
    }
    if (m) {
        m->graphs++;
        m->capturing++;
        open_captures++;
    }
    pthread_mutex_unlock(&lock);
}

void tarn_torch_end_capture(int device, mempool_id id)
{
    pthread_mutex_lock(&lock);
    mempool *m = find_mempool(device, id);
    if (m && m->capturing > 0) {
        m->capturing--;
        open_captures--;
    }
    release_unused_mempools();
    pthread_mutex_unlock(&lock);
}

void tarn_torch_release_graph(int device, mempool_id id)
{
    pthread_mutex_lock(&lock);
    mempool *m = find_mempool(device, id);
    if (m && m->graphs > 0)
        m->graphs--;
    release_unused_mempools();
    pthread_mutex_unlock(&lock);
}

void graphs_note_stream(int device, tarn_stream *stream)
{
    uint64_t capture_id = 0;
    if (atomic_load_explicit(&open_captures, memory_order_relaxed) == 0 ||
        tarn_stream_capture_id(stream, &capture_id) != TARN_OK || capture_id == 0)
        return;

    pthread_mutex_lock(&lock);
    for (const mempool *m = mempools; m; m = m->next) {
        if (m->device != device || m->capturing == 0 || is_held(m, capture_id))
            continue;
        hold *h = malloc(sizeof *h);
        if (h) {
            *h = (hold){.next = holds, .owner = m, .capture_id = capture_id};
            holds = h;
        }
    }
    pthread_mutex_unlock(&lock);
}

/* The first trim queues the events that cover pending frees; the second finds them complete. */
static tarn_status trim(tarn_pool *pool)
{
    tarn_stats stats;
    tarn_status status = tarn_pool_trim(pool, 0);
    if (status == TARN_OK)
        status = tarn_pool_stats(pool, &stats);
    if (status != TARN_OK || stats.pending_bytes == 0 || open_captures > 0)
        return status;
    status = driver_synchronize(tarn_pool_device(pool));
    return status != TARN_OK ? status : tarn_pool_trim(pool, 0);
}

tarn_status tarn_python_trim(void)
{
    tarn_status status = TARN_OK;
    pthread_mutex_lock(&lock);
    for (int device = 0; device < MAX_DEVICES && status == TARN_OK; device++) {
        tarn_pool *pool = pool_if_open(device);
        if (pool)
            status = trim(pool);
    }
    pthread_mutex_unlock(&lock);
    return status;
}
