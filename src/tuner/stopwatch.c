/* A driver's failure here costs one sample and nothing else, so none is passed on. */
#include "tuner/stopwatch.h"

bool stream_is_capturing(const tarn_stream *stream)
{
    uint64_t id = 0;

    /* The default stream cannot be asked while another captures, and must not be used then. */
    return timeline_capture_id(stream, &id) != TARN_OK || id != 0;
}

void stopwatch_clear(struct stopwatch *watch)
{
    if (watch->start)
        device_destroy_event(watch->device, watch->start);
    if (watch->end)
        device_destroy_event(watch->device, watch->end);
    device_release(watch->device);
    *watch = (struct stopwatch){};
}

static bool make_event(tarn_device *device, bool is_timed, void **event)
{
    void *made = nullptr;
    tarn_status status = is_timed ? DEVICE_CALL(device, timer_create, &made)
                                  : DEVICE_CALL(device, event_create, &made);

    *event = status == TARN_OK ? made : nullptr;
    return status == TARN_OK;
}

/* Events are kept for the next run on their device. */
static bool prepare(struct stopwatch *watch, tarn_device *device, bool is_timed)
{
    if (watch->device == device && watch->end)
        return true;
    stopwatch_clear(watch);
    return device_share(device, &watch->device) == TARN_OK &&
           (!is_timed || make_event(device, true, &watch->start)) &&
           make_event(device, is_timed, &watch->end);
}

bool stopwatch_start(struct stopwatch *watch, tarn_stream *stream, bool is_timed)
{
    bool is_started = (!is_timed || stream->device->features.has_timers) &&
                      prepare(watch, stream->device, is_timed) &&
                      (!is_timed || timeline_record(stream, watch->start) == TARN_OK);

    watch->stream = is_started ? stream : nullptr;
    return is_started;
}

bool stopwatch_stop(struct stopwatch *watch)
{
    return watch->stream && timeline_record(watch->stream, watch->end) == TARN_OK;
}

bool stopwatch_read(struct stopwatch *watch, uint64_t *nanoseconds)
{
    bool is_done = false;
    uint64_t elapsed = 0;

    *nanoseconds = 0;
    if (DEVICE_CALL(watch->device, event_query, watch->end, &is_done) != TARN_OK)
        return true;
    if (is_done && watch->start &&
        DEVICE_CALL(watch->device, timer_elapsed, watch->start, watch->end, &elapsed) == TARN_OK)
        *nanoseconds = max_size(elapsed, 1);
    return is_done;
}
