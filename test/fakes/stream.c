/* The fake GPU's streams, events and graph capture. Captured work is dropped: the model keeps only
 * the rules that say when a capture is ruined. */
#include "model.h"

#include <pthread.h>

enum { MAX_STREAMS = 256, MAX_EVENTS = 1 << 16 };

typedef struct capture {
    uint64_t id; /* 0 once it has ended */
    fake_capture_mode mode;
    pthread_t thread;
    bool ruined;
} capture;

struct fake_stream {
    fake_context *context; /* NULL while the handle is free */
    fake_queue *queue;
    bool blocking;
    capture own_capture;
    capture *capture; /* its own, or one that it joined by waiting for a captured event */
};

struct fake_event {
    fake_context *context; /* NULL while the handle is free */
    fake_work work;
    capture *capture; /* where it was last recorded, while `capture_id` matches */
    uint64_t capture_id;
    uint64_t time;
    bool timed;
    bool is_lost; /* see capture_next_event */
};

static fake_stream streams[MAX_STREAMS];
static fake_event events[MAX_EVENTS];
static unsigned active_captures;
static thread_local fake_capture_mode thread_mode;

static fake_result ruin(capture *victim, fake_result result, const char *rule)
{
    victim->ruined = true;
    return fake_violation(result, rule);
}

fake_result fake_capture_check_unsafe(void)
{
    fake_result result = FAKE_OK;
    for (size_t i = 0; active_captures && i < MAX_STREAMS; i++) {
        capture *own = &streams[i].own_capture;
        if (!own->id || own->mode == FAKE_CAPTURE_RELAXED || thread_mode == FAKE_CAPTURE_RELAXED)
            continue;
        if (pthread_equal(own->thread, pthread_self()) ||
            (own->mode == FAKE_CAPTURE_GLOBAL && thread_mode == FAKE_CAPTURE_GLOBAL))
            result = ruin(own, FAKE_CAPTURE_FORBIDS, "an unsafe call ruined a capture");
    }
    return result;
}

fake_capture_mode fake_capture_exchange_mode(fake_capture_mode mode)
{
    fake_capture_mode old = thread_mode;
    thread_mode = mode;
    return old;
}

/* The default stream is ordered with every blocking stream, which a capture cannot express. */
static capture *blocking_capture(const fake_context *context)
{
    for (size_t i = 0; active_captures && i < MAX_STREAMS; i++)
        if (streams[i].context == context && streams[i].blocking && streams[i].capture)
            return streams[i].capture;
    return nullptr;
}

static fake_result check_stream(const fake_stream *stream)
{
    if ((uintptr_t)stream - (uintptr_t)streams >= sizeof streams || !stream->context)
        return fake_violation(FAKE_BAD_HANDLE, "the stream does not exist");
    return FAKE_OK;
}

static fake_result check_event(const fake_event *event)
{
    if ((uintptr_t)event - (uintptr_t)events >= sizeof events || !event->context)
        return fake_violation(FAKE_BAD_HANDLE, "the event does not exist");
    return FAKE_OK;
}

/* Gives a copy of the stream that a call is about to use. */
static fake_result use_stream(fake_context *context, const fake_stream *handle, fake_stream *stream)
{
    if (handle) {
        FAKE_TRY(check_stream(handle));
        *stream = *handle;
        return FAKE_OK;
    }
    FAKE_TRY(fake_check_context(context));
    *stream = (fake_stream){.context = context, .queue = context->default_queue};
    capture *blocked = blocking_capture(context);
    if (blocked)
        return ruin(blocked, FAKE_CAPTURE_IMPLICIT, "use of the default stream ruined a capture");
    return FAKE_OK;
}

static capture *capture_of(const fake_event *event)
{
    return event->capture && event->capture->id == event->capture_id ? event->capture : nullptr;
}

static fake_result await(fake_work work, bool block)
{
    FAKE_TRY(fake_capture_check_unsafe());
    if (block)
        machine.state.forced_waits += fake_work_finish(work);
    return fake_work_poll(work) ? FAKE_OK : FAKE_NOT_READY;
}

fake_result fake_stream_create(fake_context *context, bool blocking, fake_stream **stream)
{
    FAKE_TRY(fake_check_context(context));
    for (size_t i = 0; i < MAX_STREAMS; i++) {
        if (!streams[i].context) {
            streams[i] = (fake_stream){
                .context = context, .queue = fake_queue_create(), .blocking = blocking};
            machine.state.objects++;
            *stream = &streams[i];
            return FAKE_OK;
        }
    }
    return FAKE_OUT_OF_MEMORY;
}

fake_result fake_stream_destroy(fake_stream *stream)
{
    FAKE_TRY(check_stream(stream));
    if (stream->capture)
        return ruin(stream->capture, FAKE_CAPTURE_FORBIDS, "a capturing stream was destroyed");
    stream->context = nullptr;
    machine.state.objects--;
    return FAKE_OK;
}

fake_queue *fake_stream_queue(fake_stream *stream)
{
    return stream ? stream->queue : machine.primary[0].default_queue;
}

fake_result fake_stream_id(fake_context *context, fake_stream *stream, uint64_t *id)
{
    fake_stream used;
    FAKE_TRY(use_stream(context, stream, &used));
    if (used.capture)
        return ruin(used.capture, FAKE_CAPTURE_FORBIDS, "asking a stream's id ruined its capture");
    *id = fake_queue_id(used.queue);
    return FAKE_OK;
}

fake_result fake_stream_push(fake_context *context, fake_stream *stream, fake_operation operation)
{
    fake_stream used;
    FAKE_TRY(use_stream(context, stream, &used));
    if (used.capture)
        return used.capture->ruined ? FAKE_CAPTURE_RUINED : FAKE_OK;
    fake_queue_push(used.queue, operation);
    return FAKE_OK;
}

fake_result fake_stream_await(fake_context *context, fake_stream *stream, bool block)
{
    fake_stream used;
    FAKE_TRY(use_stream(context, stream, &used));
    if (used.capture)
        return ruin(used.capture, FAKE_CAPTURE_FORBIDS, "polling a stream ruined its capture");
    return await(fake_queue_tail(used.queue), block);
}

fake_result fake_stream_wait_event(fake_context *context, fake_stream *stream, fake_event *event)
{
    fake_stream used;
    FAKE_TRY(use_stream(context, stream, &used));
    FAKE_TRY(check_event(event));
    capture *source = capture_of(event);
    if (used.capture && used.capture != source)
        return ruin(used.capture, FAKE_CAPTURE_FORBIDS, "a capture waited for work outside it");
    if (source && !stream)
        return ruin(source, FAKE_CAPTURE_IMPLICIT, "the default stream waited for a capture");
    if (source)
        stream->capture = source;
    else
        fake_queue_push(used.queue, (fake_operation){.type = FAKE_WAIT, .awaited = event->work});
    if (*fake_queue_clock(used.queue) < event->time)
        *fake_queue_clock(used.queue) = event->time;
    return FAKE_OK;
}

fake_result fake_event_create(fake_context *context, bool timed, fake_event **event)
{
    FAKE_TRY(fake_check_context(context));
    for (size_t i = 0; i < MAX_EVENTS; i++) {
        if (!events[i].context) {
            events[i] = (fake_event){.context = context, .timed = timed};
            machine.state.objects++;
            *event = &events[i];
            return FAKE_OK;
        }
    }
    return FAKE_OUT_OF_MEMORY;
}

fake_result fake_event_destroy(fake_event *event)
{
    FAKE_TRY(check_event(event));
    event->context = nullptr;
    machine.state.objects--;
    return FAKE_OK;
}

fake_result fake_event_record(fake_context *context, fake_stream *stream, fake_event *event)
{
    fake_stream used;
    FAKE_TRY(use_stream(context, stream, &used));
    FAKE_TRY(check_event(event));
    if (event->context != used.context)
        return fake_violation(FAKE_BAD_HANDLE, "an event and its stream must share a context");
    event->capture = used.capture;
    event->capture_id = used.capture ? used.capture->id : 0;
    event->is_lost = machine.captures_next_event;
    machine.captures_next_event = false;
    event->work = fake_queue_tail(used.queue);
    event->time = *fake_queue_clock(used.queue);
    return FAKE_OK;
}

fake_result fake_event_await(fake_event *event, bool block)
{
    FAKE_TRY(check_event(event));
    if (capture_of(event))
        return ruin(event->capture, FAKE_CAPTURE_FORBIDS, "polling an event ruined its capture");
    if (event->is_lost && !block)
        return FAKE_INVALID; /* the only way to find out */
    if (event->capture || event->is_lost)
        return fake_violation(FAKE_INVALID, "the event was last recorded in a capture");
    return await(event->work, block);
}

fake_result fake_event_time(fake_event *event, uint64_t *nanoseconds)
{
    FAKE_TRY(fake_event_await(event, false));
    if (!event->timed || !event->work.queue)
        return fake_violation(FAKE_BAD_HANDLE, "the event has noted no time");
    return GIVE(nanoseconds, event->time);
}

fake_result fake_event_elapsed(fake_event *start, fake_event *end, float *milliseconds)
{
    uint64_t first = 0;
    uint64_t last = 0;
    FAKE_TRY(fake_event_time(start, &first));
    FAKE_TRY(fake_event_time(end, &last));
    return GIVE(milliseconds, (float)((double)(int64_t)(last - first) / 1e6));
}

/* The work of destroyed streams counts too, so this finishes that of every context. */
fake_result fake_context_finish(const fake_context *context)
{
    FAKE_TRY(fake_check_context(context));
    for (size_t i = 0; i < MAX_STREAMS; i++)
        if (streams[i].context == context && streams[i].capture)
            return ruin(streams[i].capture, FAKE_CAPTURE_FORBIDS,
                        "synchronising a context ruined a capture");
    fake_work_finish_all();
    return FAKE_OK;
}

fake_result fake_stream_context(fake_context *current, fake_stream *stream, fake_context **context)
{
    FAKE_TRY(stream ? check_stream(stream) : fake_check_context(current));
    return GIVE(context, stream ? stream->context : current);
}

fake_result fake_capture_begin(fake_stream *stream, fake_capture_mode mode)
{
    static uint64_t last_id;
    FAKE_TRY(check_stream(stream));
    if (stream->capture)
        return fake_violation(FAKE_INVALID, "the stream is capturing already");
    stream->own_capture = (capture){.id = ++last_id, .mode = mode, .thread = pthread_self()};
    stream->capture = &stream->own_capture;
    active_captures++;
    return FAKE_OK;
}

fake_result fake_capture_end(fake_stream *stream)
{
    FAKE_TRY(check_stream(stream));
    capture *own = &stream->own_capture;
    if (!own->id)
        return fake_violation(FAKE_INVALID, "the stream began no capture");
    for (size_t i = 0; i < MAX_STREAMS; i++)
        if (streams[i].capture == own)
            streams[i].capture = nullptr;
    own->id = 0;
    active_captures--;
    return own->ruined ? FAKE_CAPTURE_RUINED : FAKE_OK;
}

fake_result fake_capture_query(fake_context *context, fake_stream *stream, fake_capture_info *info)
{
    *info = (fake_capture_info){};
    if (!stream) {
        FAKE_TRY(fake_check_context(context));
        return blocking_capture(context) ? FAKE_CAPTURE_IMPLICIT : FAKE_OK;
    }
    FAKE_TRY(check_stream(stream));
    if (stream->capture)
        *info = (fake_capture_info){stream->capture->id, stream->capture->ruined};
    return FAKE_OK;
}
