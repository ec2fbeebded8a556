/* The list holds one reference on each timeline in it. */
#include "stream/attach.h"

#include "base/error.h"
#include "stream/collect.h"

static struct list findable;

static bool is_same_stream(const timeline *a, const timeline *b)
{
    return a->kind == b->kind && a->device == b->device && a->native == b->native;
}

/* An attachment made during a capture has no identity: asking for it would ruin the capture. */
static bool may_be_same_identity(const timeline *a, const timeline *b)
{
    return a->identity == b->identity || a->identity == 0 || b->identity == 0;
}

/* The handle of an attached stream now names another one, so the old stream's work can no longer be
 * covered. Its blocks stay out of use. */
static void abandon(timeline *line)
{
    lock_take(&line->lock);
    line->is_sealed = true;
    lock_drop(&line->lock);
}

/* Gives the listed timeline that matches `wanted`, with one more attachment and one more reference.
 * If there is none, `wanted` becomes it when `may_add`, and otherwise the answer is NULL. */
static timeline *intern(timeline *wanted, bool may_add)
{
    timeline *found = nullptr;

    lock_take(global_lock(RANK_TIMELINES));
    LIST_FOR_EACH (timeline, line, &findable, in_process) {
        if (!is_same_stream(line, wanted))
            continue;
        if (may_be_same_identity(line, wanted)) {
            found = line;
            break;
        }
        if (line->kind == TIMELINE_STREAM)
            abandon(line);
    }
    if (!found && may_add) {
        found = wanted;
        found->references++;
        list_push(&findable, &found->in_process);
    }
    if (found) {
        found->attachments++;
        found->references++;
    }
    lock_drop(global_lock(RANK_TIMELINES));
    return found;
}

static timeline *find_or_create(enum timeline_kind kind, tarn_device *device, void *native,
                                uint64_t identity)
{
    timeline *found = intern(
        &(timeline){.kind = kind, .device = device, .native = native, .identity = identity}, false);
    timeline *made = found ? nullptr : timeline_create(kind, device, native);

    if (!made)
        return found;
    made->identity = identity;
    found = intern(made, true);
    timeline_release(made);
    return found;
}

/* A stream of another context takes none of the device's events, so its frees would never end. */
static tarn_status try_an_event(tarn_device *device, void *native)
{
    void *event = nullptr;

    if (device->features.has_exclusive_streams)
        return TARN_OK;
    TRY(DEVICE_CALL(device, event_create, &event));

    tarn_status status = DEVICE_CALL(device, event_record, event, native);
    if (status != TARN_OK)
        tarn_fail(status, "cannot record on the stream (is it of the context of %s?): %s",
                  device->label, tarn_last_error());

    struct saved_error error;
    error_save(&error);
    device_destroy_event(device, event);
    error_restore(&error);
    return status;
}

tarn_status tarn_stream_attach(tarn_device *device, void *native_stream, tarn_stream **stream)
{
    uint64_t capture = 0;
    uint64_t identity = 0;

    REQUIRE(device);
    REQUIRE(stream);
    TRY(device_require_stream(device, &native_stream));
    /* The default stream cannot capture, and asking it fails while another stream does. */
    if (native_stream)
        TRY(DEVICE_CALL(device, capture_id, native_stream, &capture));
    if (native_stream && capture == 0) {
        TRY(DEVICE_CALL(device, stream_identity, native_stream, &identity));
        TRY(try_an_event(device, native_stream));
    }

    timeline *line = find_or_create(TIMELINE_STREAM, device, native_stream, identity);
    if (!line)
        return self.status;
    *stream = line;
    return TARN_OK;
}

tarn_status tarn_stream_detach(tarn_stream *stream)
{
    if (!stream)
        return TARN_OK;

    /* Unlisted before it is sealed, so that a racing attach gets a timeline of its own. */
    lock_take(global_lock(RANK_TIMELINES));
    bool is_last = --stream->attachments == 0;
    if (is_last)
        list_remove(&stream->in_process);
    lock_drop(global_lock(RANK_TIMELINES));

    if (is_last && timeline_seal(stream) != TARN_OK) {
        lock_take(global_lock(RANK_TIMELINES));
        stream->attachments++;
        list_push(&findable, &stream->in_process);
        lock_drop(global_lock(RANK_TIMELINES));
        return self.status;
    }
    if (is_last)
        timeline_release(stream);
    timeline_release(stream);
    return TARN_OK;
}

tarn_status tarn_stream_flush(tarn_stream *stream)
{
    REQUIRE(stream);
    return stream->is_exclusive ? timeline_flush(stream) : TARN_OK;
}

timeline *capture_get(tarn_device *device, void *native, uint64_t capture_id)
{
    return find_or_create(TIMELINE_CAPTURE, device, native, capture_id);
}

tarn_status tarn_stream_capture_id(tarn_stream *stream, uint64_t *capture_id)
{
    REQUIRE(stream);
    REQUIRE(capture_id);

    uint64_t id = 0;
    if (stream->native)
        TRY(timeline_capture_id(stream, &id));
    *capture_id = id == RUINED_CAPTURE ? 0 : id;
    return TARN_OK;
}

tarn_status tarn_capture_release(tarn_device *device, uint64_t capture_id)
{
    struct list released = {};

    REQUIRE(device);
    lock_take(global_lock(RANK_TIMELINES));
    LIST_FOR_EACH (timeline, line, &findable, in_process) {
        if (line->kind == TIMELINE_CAPTURE && line->identity == capture_id &&
            device_is_same(line->device, device)) {
            list_remove(&line->in_process);
            list_push(&released, &line->in_process);
            line->attachments = 0;
        }
    }
    lock_drop(global_lock(RANK_TIMELINES));
    if (!released.first)
        return TARN_OK;

    LIST_FOR_EACH (timeline, line, &released, in_process) {
        STORE(line->finished_batch, EVERY_BATCH, release);
        timeline_release(line);
    }
    for (tarn_pool *pool = nullptr; (pool = pool_visit_next(pool));)
        collect_all(pool);
    return TARN_OK;
}

bool device_is_capturing(const tarn_device *device)
{
    bool is_capturing = false;

    thread_get(); /* an error is recorded there, and making it calls out */
    lock_take(global_lock(RANK_TIMELINES));
    LIST_FOR_EACH (timeline, line, &findable, in_process) {
        uint64_t id = 0;

        if (line->kind != TIMELINE_STREAM || !device_is_same(line->device, device))
            continue;
        lock_take(&line->lock);
        is_capturing |= !line->is_sealed && (timeline_capture_id(line, &id) != TARN_OK || id != 0);
        lock_drop(&line->lock);
    }
    lock_drop(global_lock(RANK_TIMELINES));
    return is_capturing;
}
