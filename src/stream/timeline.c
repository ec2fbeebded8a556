#include "stream/timeline.h"

#include "base/error.h"
#include "base/meta.h"

/* An event, and the batch that it covers. */
struct marker {
    struct marker *next;
    void *event;
    uint64_t batch;
};

timeline *timeline_create(enum timeline_kind kind, tarn_device *device, void *native)
{
    timeline *line = META_NEW(timeline);

    if (!line || (device && device_share(device, &line->device) != TARN_OK)) {
        META_DELETE(line);
        return nullptr;
    }
    line->kind = kind;
    line->is_exclusive = device && device->features.has_exclusive_streams;
    line->native = native;
    line->references = 1;
    atomic_init(&line->open_batch, 1);
    lock_init(&line->lock, RANK_TIMELINE);
    return line;
}

static void destroy_markers(timeline *line, struct marker *marker)
{
    for (struct marker *next; marker; marker = next) {
        next = marker->next;
        device_destroy_event(line->device, marker->event);
        META_DELETE(marker);
    }
}

void timeline_release(timeline *line)
{
    lock_take(global_lock(RANK_TIMELINES));
    bool is_last = --line->references == 0;
    lock_drop(global_lock(RANK_TIMELINES));
    if (!is_last)
        return;

    for (size_t bucket = 0; bucket < LANE_BUCKETS; bucket++) {
        for (struct lane *lane = LOAD(line->lanes[bucket], acquire), *next; lane; lane = next) {
            next = lane->next_in_bucket;
            META_DELETE(lane);
        }
    }
    destroy_markers(line, line->oldest);
    destroy_markers(line, line->spares);
    lock_destroy(&line->lock, RANK_TIMELINE);
    device_release(line->device);
    META_DELETE(line);
}

tarn_status timeline_capture_id(const timeline *line, uint64_t *id)
{
    return DEVICE_CALL(line->device, capture_id, line->native, id);
}

static tarn_status require_no_capture(const timeline *line)
{
    uint64_t id = 0;

    TRY(timeline_capture_id(line, &id));
    return id == 0 ? TARN_OK : tarn_fail(TARN_ERROR_BUSY, "the stream is capturing a graph");
}

static void add_spare(timeline *line, struct marker *marker)
{
    marker->next = line->spares;
    line->spares = marker;
}

static tarn_status take_spare(timeline *line, struct marker **marker)
{
    if (line->spares && line->waiters == 0) {
        *marker = line->spares;
        line->spares = line->spares->next;
        return TARN_OK;
    }
    *marker = META_NEW(struct marker);
    if (!*marker)
        return TARN_ERROR_OUT_OF_MEMORY;

    tarn_status status = DEVICE_CALL(line->device, event_create, &(*marker)->event);
    if (status != TARN_OK)
        META_DELETE(*marker);
    return status;
}

/* The stream's owner may begin a capture at any moment. An event recorded into one does it no harm
 * but a query of that event would, so the stream is asked again afterwards. For the default stream
 * nothing closes that gap: see docs/streams.md. */
tarn_status timeline_record(const timeline *line, void *event)
{
    TRY(require_no_capture(line));
    TRY(DEVICE_CALL(line->device, event_record, event, line->native));
    return require_no_capture(line);
}

static tarn_status record(timeline *line, uint64_t batch)
{
    struct marker *marker = nullptr;

    TRY(require_no_capture(line)); /* or a capture would have events made for nothing */
    TRY(take_spare(line, &marker));

    tarn_status status = timeline_record(line, marker->event);
    /* Another thread's whole capture may fit between the two questions. Its event never finishes,
     * and would block those after it. A call that names the stream runs no such risk. */
    if (status == TARN_OK && !line->is_exclusive && batch != EVERY_BATCH)
        status = DEVICE_CALL(line->device, event_query, marker->event, &(bool){false});
    if (status != TARN_OK) {
        add_spare(line, marker);
        return status;
    }
    marker->batch = batch;
    marker->next = nullptr;
    *(line->oldest ? &line->newest->next : &line->oldest) = marker;
    line->newest = marker;
    return TARN_OK;
}

/* A driver that has shut down has no work left. */
static tarn_status note_shutdown(timeline *line, tarn_status status)
{
    if (status == TARN_ERROR_NO_DRIVER) {
        line->is_sealed = true;
        STORE(line->finished_batch, EVERY_BATCH, release);
    }
    return unless_shut_down(status);
}

static void take_lock(timeline *line)
{
    thread_get(); /* an error is recorded there, and making it calls out */
    lock_take(&line->lock);
}

uint64_t timeline_close_batch(timeline *line)
{
    uint64_t batch = EVERY_BATCH;

    if (line->kind != TIMELINE_STREAM)
        return batch;
    take_lock(line);
    if (!line->is_sealed && line->is_exclusive) {
        batch = LOAD(line->open_batch, relaxed) - 1;
    } else if (!line->is_sealed) {
        /* The number moves first: a free that still saw the old one had queued its work already. */
        batch = atomic_fetch_add(&line->open_batch, 1);
        if (note_shutdown(line, record(line, batch)) != TARN_OK)
            batch = 0;
    }
    lock_drop(&line->lock);
    return batch;
}

tarn_status timeline_seal(timeline *line)
{
    take_lock(line);
    tarn_status status = line->is_sealed ? TARN_OK : note_shutdown(line, record(line, EVERY_BATCH));
    line->is_sealed |= status == TARN_OK;
    lock_drop(&line->lock);
    return status;
}

tarn_status timeline_drain(timeline *line)
{
    TRY(require_no_capture(line));
    return DEVICE_CALL(line->device, stream_sync, line->native);
}

static void poll_events(timeline *line)
{
    take_lock(line);
    while (line->oldest && LOAD(line->finished_batch, relaxed) != EVERY_BATCH) {
        struct marker *marker = line->oldest;
        bool is_done = false;

        note_shutdown(line, DEVICE_CALL(line->device, event_query, marker->event, &is_done));
        if (!is_done)
            break;
        STORE(line->finished_batch, marker->batch, release);
        line->oldest = marker->next;
        add_spare(line, marker);
    }
    lock_drop(&line->lock);
}

tarn_status timeline_flush(timeline *line)
{
    poll_events(
        line); /* or a stream that only reuses its own blocks would gather events for ever */
    take_lock(line);
    /* The caller has the stream to itself, so no work can come between the event and the number. */
    uint64_t batch = LOAD(line->open_batch, relaxed);
    tarn_status status = line->is_sealed ? TARN_OK : note_shutdown(line, record(line, batch));
    if (status == TARN_OK)
        STORE(line->open_batch, batch + 1, seq_cst);
    lock_drop(&line->lock);
    return status;
}

/* One thread at a time asks, and the one that hears yes keeps the flag for good. */
static void poll_fence(timeline *line)
{
    if (atomic_exchange(&line->is_fence_in_use, true))
        return;
    if (!line->fence.is_done(line->fence.context)) {
        STORE(line->is_fence_in_use, false, release);
        return;
    }
    STORE(line->finished_batch, EVERY_BATCH, release);
    if (line->fence.release)
        line->fence.release(line->fence.context);
}

uint64_t timeline_poll(timeline *line)
{
    if (line->kind == TIMELINE_STREAM)
        poll_events(line);
    else if (line->kind == TIMELINE_FENCE)
        poll_fence(line);
    return LOAD(line->finished_batch, acquire);
}

tarn_status timeline_await(timeline *line, uint64_t batch, const timeline *waiter)
{
    take_lock(line);
    bool is_finished = LOAD(line->finished_batch, relaxed) >= batch;
    struct marker *marker = line->oldest;
    while (marker && marker->batch < batch)
        marker = marker->next;
    line->waiters++;
    lock_drop(&line->lock);

    tarn_status status = TARN_OK;
    if (!is_finished && !marker)
        status = tarn_fail(TARN_ERROR_BUSY, "a stream was destroyed without being detached");
    else if (!is_finished && waiter)
        status = DEVICE_CALL(waiter->device, stream_wait, waiter->native, marker->event);
    else if (!is_finished)
        status = DEVICE_CALL(line->device, event_sync, marker->event);

    take_lock(line);
    line->waiters--;
    status = note_shutdown(line, status);
    lock_drop(&line->lock);
    return status;
}
