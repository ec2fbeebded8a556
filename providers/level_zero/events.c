/* An event names the signal, a native event, that it was last recorded with. A signal that it gives
 * up is reused once the device is done with it. The device's signal_lock guards all signals. */
#include "providers/level_zero/events.h"

#include "base/meta.h"

/* Each native pool costs the driver an allocation. */
enum { SIGNALS_PER_POOL = 64 };

struct signal {
    ze_event_handle_t handle;
    struct signal_supply *supply;
    struct signal *next_released;
    struct signal *awaited; /* by the barrier that gives this signal */
    size_t waiters;         /* barriers that wait for it, and are not known to have passed */
    bool is_appended;       /* since it was last reset */
};

struct signal_pool {
    struct signal_pool *next;
    ze_event_pool_handle_t handle;
    uint32_t count;
    struct signal signals[SIGNALS_PER_POOL];
};

struct event {
    const tarn_device *device;
    struct signal_supply *supply;
    struct signal *signal; /* NULL until it is recorded */
};

static tarn_status add_pool(const tarn_device *device, struct signal_supply *supply)
{
    ze_event_pool_desc_t description = {.stype = ZE_STRUCTURE_TYPE_EVENT_POOL_DESC,
                                        .flags = ZE_EVENT_POOL_FLAG_HOST_VISIBLE,
                                        .count = SIGNALS_PER_POOL};
    struct signal_pool *pool = META_NEW(struct signal_pool);

    if (!pool)
        return TARN_ERROR_OUT_OF_MEMORY;
    if (supply == &state_of(device)->timed_signals)
        description.flags |= ZE_EVENT_POOL_FLAG_KERNEL_TIMESTAMP;

    tarn_status status = CALL(zeEventPoolCreate, CONTEXT, &description, 1,
                              &(ze_device_handle_t){HANDLE}, &pool->handle);
    if (status != TARN_OK) {
        META_DELETE(pool);
        return status;
    }
    pool->next = supply->pools;
    supply->pools = pool;
    return TARN_OK;
}

static void release(struct signal *signal)
{
    if (!signal)
        return;
    signal->next_released = signal->supply->released;
    signal->supply->released = signal;
}

static tarn_status add_signal(const tarn_device *device, struct signal_supply *supply)
{
    if (!supply->pools || supply->pools->count == SIGNALS_PER_POOL)
        TRY(add_pool(device, supply));

    /* Host scope flushes the device's caches, whose late writes would land in a reused block. */
    struct signal_pool *pool = supply->pools;
    ze_event_desc_t description = {.stype = ZE_STRUCTURE_TYPE_EVENT_DESC,
                                   .index = pool->count,
                                   .signal = ZE_EVENT_SCOPE_FLAG_HOST};
    TRY(CALL(zeEventCreate, pool->handle, &description, &pool->signals[pool->count].handle));
    pool->signals[pool->count].supply = supply;
    release(&pool->signals[pool->count++]);
    return TARN_OK;
}

static bool make_reusable(struct signal *signal)
{
    if (!signal->is_appended)
        return true;
    if (signal->waiters > 0 || ze.zeEventQueryStatus(signal->handle) != ZE_RESULT_SUCCESS ||
        ze.zeEventHostReset(signal->handle) != ZE_RESULT_SUCCESS)
        return false;
    if (signal->awaited)
        signal->awaited->waiters--;
    signal->is_appended = false;
    return true;
}

/* The link to a signal that may be appended, which is made if need be. NULL with the error set. */
static struct signal **find_reusable(const tarn_device *device, struct signal_supply *supply)
{
    for (struct signal **link = &supply->released; *link; link = &(*link)->next_released)
        if (make_reusable(*link))
            return link;
    return add_signal(device, supply) == TARN_OK ? &supply->released : nullptr;
}

/* A barrier with no event to wait for follows all the list's earlier work, and any barrier holds
 * back its later work, even in a list that is not in order. A plain signal would do neither. */
static tarn_status append_barrier(const tarn_device *device, struct signal_supply *supply,
                                  void *stream, struct signal *awaited, struct signal **appended)
{
    struct signal **link = find_reusable(device, supply);

    if (!link)
        return self.status;

    struct signal *signal = *link;
    TRY(CALL(zeCommandListAppendBarrier, stream, signal->handle, awaited ? 1 : 0,
             awaited ? &awaited->handle : nullptr));
    *link = signal->next_released;
    signal->is_appended = true;
    signal->awaited = awaited;
    if (awaited)
        awaited->waiters++;
    *appended = signal;
    return TARN_OK;
}

static tarn_status create(const tarn_device *device, struct signal_supply *supply, void **event)
{
    struct event *made = META_NEW(struct event);

    if (!made)
        return TARN_ERROR_OUT_OF_MEMORY;
    made->device = device;
    made->supply = supply;
    *event = made;
    return TARN_OK;
}

tarn_status ze_event_create(const tarn_device *device, void **event)
{
    return create(device, &state_of(device)->plain_signals, event);
}

tarn_status ze_timer_create(const tarn_device *device, void **timer)
{
    if (!device->features.has_timers)
        return tarn_fail(TARN_ERROR_UNSUPPORTED, "%s has no timestamps", device->label);
    return create(device, &state_of(device)->timed_signals, timer);
}

static tarn_status read_ticks(const tarn_device *device, const struct event *timer, uint64_t *ticks)
{
    ze_kernel_timestamp_result_t stamp = {};

    if (!timer->signal)
        return tarn_fail(TARN_ERROR_INVALID_ARGUMENT, "the timer has not been recorded");
    TRY(CALL(zeEventQueryKernelTimestamp, timer->signal->handle, &stamp));
    *ticks = stamp.global.kernelEnd;
    return TARN_OK;
}

tarn_status ze_timer_elapsed(const tarn_device *device, void *start, void *end,
                             uint64_t *nanoseconds)
{
    const struct level_zero_state *state = state_of(device);
    uint64_t first = 0;
    uint64_t last = 0;

    TRY(read_ticks(device, start, &first));
    TRY(read_ticks(device, end, &last));
    *nanoseconds = (uint64_t)((double)((last - first) & state->tick_mask) * 1e9 /
                              (double)state->ticks_per_second);
    return TARN_OK;
}

tarn_status ze_event_destroy(const tarn_device *device, void *event)
{
    struct event *ours = event;

    pthread_mutex_lock(&state_of(device)->signal_lock);
    release(ours->signal);
    pthread_mutex_unlock(&state_of(device)->signal_lock);
    META_DELETE(ours);
    return TARN_OK;
}

tarn_status ze_event_record(const tarn_device *device, void *event, void *stream)
{
    struct event *ours = event;

    pthread_mutex_lock(&state_of(device)->signal_lock);
    release(ours->signal);
    ours->signal = nullptr;
    tarn_status status = append_barrier(device, ours->supply, stream, nullptr, &ours->signal);
    pthread_mutex_unlock(&state_of(device)->signal_lock);
    return status;
}

tarn_status ze_event_query(const tarn_device *device, void *event, bool *is_done)
{
    ze_result_t result = ze.zeEventQueryStatus(((struct event *)event)->signal->handle);

    *is_done = result == ZE_RESULT_SUCCESS;
    if (result == ZE_RESULT_NOT_READY)
        return TARN_OK;
    return ze_check(state_of(device)->driver, "zeEventQueryStatus", result);
}

tarn_status ze_event_sync(const tarn_device *device, void *event)
{
    return CALL(zeEventHostSynchronize, ((struct event *)event)->signal->handle, UINT64_MAX);
}

tarn_status ze_stream_wait(const tarn_device *device, void *stream, void *event)
{
    const struct event *ours = event;
    struct signal *passed = nullptr;

    if (ours->device != device)
        return tarn_fail(TARN_ERROR_UNSUPPORTED,
                         "a command list cannot wait for one of another device or context");
    pthread_mutex_lock(&state_of(device)->signal_lock);
    tarn_status status =
        append_barrier(device, &state_of(device)->plain_signals, stream, ours->signal, &passed);
    release(passed);
    pthread_mutex_unlock(&state_of(device)->signal_lock);
    return status;
}

static void move_signal(struct signal **link, struct signal_supply *to)
{
    struct signal *signal = *link;

    *link = signal->next_released;
    signal->next_released = to->released;
    to->released = signal;
}

static bool is_work_stream(const tarn_device *device, const void *stream)
{
    return stream == LOAD(device->work_stream, relaxed);
}

tarn_status ze_append_begin(const tarn_device *device, const void *stream)
{
    struct level_zero_state *state = state_of(device);

    if (!is_work_stream(device, stream))
        return TARN_OK;
    pthread_mutex_lock(&state->signal_lock);
    struct signal **link = find_reusable(device, &state->plain_signals);
    if (link)
        move_signal(link, &state->set_aside);
    pthread_mutex_unlock(&state->signal_lock);
    if (!link)
        return self.status;
    pthread_mutex_lock(&state->work_lock);
    return TARN_OK;
}

tarn_status ze_append_end(const tarn_device *device, const void *stream, tarn_status status)
{
    struct level_zero_state *state = state_of(device);

    if (!is_work_stream(device, stream))
        return status;
    pthread_mutex_unlock(&state->work_lock);
    if (status != TARN_OK) {
        pthread_mutex_lock(&state->signal_lock);
        if (state->set_aside.released)
            move_signal(&state->set_aside.released, &state->plain_signals);
        pthread_mutex_unlock(&state->signal_lock);
    }
    return status;
}

/* Older loaders have no zeCommandListHostSynchronize. */
tarn_status ze_stream_sync(const tarn_device *device, void *stream)
{
    struct level_zero_state *state = state_of(device);
    bool is_work = is_work_stream(device, stream);
    struct signal *signal = nullptr;

    if (is_work)
        pthread_mutex_lock(&state->work_lock);
    pthread_mutex_lock(&state->signal_lock);
    struct signal_supply *supply =
        is_work && state->set_aside.released ? &state->set_aside : &state->plain_signals;
    tarn_status status = append_barrier(device, supply, stream, nullptr, &signal);
    pthread_mutex_unlock(&state->signal_lock);
    if (is_work)
        pthread_mutex_unlock(&state->work_lock);
    if (!signal)
        return status;

    status = CALL(zeEventHostSynchronize, signal->handle, UINT64_MAX);
    pthread_mutex_lock(&state->signal_lock);
    release(signal);
    pthread_mutex_unlock(&state->signal_lock);
    return status;
}

static void close_supply(const struct signal_supply *supply)
{
    for (struct signal *signal = supply->released; signal; signal = signal->next_released)
        if (signal->is_appended)
            ze.zeEventHostSynchronize(signal->handle, UINT64_MAX);
    for (struct signal_pool *pool = supply->pools, *next; pool; pool = next) {
        next = pool->next;
        for (uint32_t i = 0; i < pool->count; i++)
            ze.zeEventDestroy(pool->signals[i].handle);
        ze.zeEventPoolDestroy(pool->handle);
        META_DELETE(pool);
    }
}

/* The plain signals go first: their barriers may wait for timed ones. */
void ze_events_close(const tarn_device *device)
{
    close_supply(&state_of(device)->plain_signals);
    close_supply(&state_of(device)->timed_signals);
}
