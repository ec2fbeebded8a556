/* The fake Level Zero driver's immediate command lists and events. A list's handle is the model's
 * stream, and so runs in order. An event must not be reset or destroyed while a list needs it, and
 * two threads must not append to one list at once. */
#include "level_zero.h"

#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>

// NOLINTBEGIN(misc-unused-parameters,readability-inconsistent-declaration-parameter-name)

enum { MAX_WAITS = 64, LIST_SLOTS = 1 << 14 };

typedef struct event_pool {
    fake_context *context;
    uint32_t size;
    uint32_t live;
    bool timed;
} event_pool;

typedef struct event {
    event_pool *pool;
    fake_event *model;
    bool is_appended;
    fake_work signal;
    fake_work waits[MAX_WAITS];
    size_t wait_count;
} event;

/* By a list's address. The model keeps its streams in one array, which is smaller than this. */
static struct list_state {
    atomic_uint appenders;
    bool only_copies;
} list_states[LIST_SLOTS];

static struct list_state *state_of(const void *list)
{
    return &list_states[(uintptr_t)list / sizeof(void *) % LIST_SLOTS];
}

static fake_result invalid(const char *rule)
{
    return fake_violation(FAKE_INVALID, rule);
}

static fake_result wait_for(fake_stream *stream, event *awaited)
{
    if (!awaited->is_appended || awaited->wait_count == MAX_WAITS)
        return invalid("a wait for an event that nothing will signal, or one too many");
    FAKE_TRY(fake_stream_wait_event(nullptr, stream, awaited->model));
    awaited->waits[awaited->wait_count++] = fake_queue_tail(fake_stream_queue(stream));
    return FAKE_OK;
}

typedef struct command {
    const fake_operation *operation; /* NULL for a barrier */
    ze_event_handle_t signal;
    uint32_t wait_count;
    ze_event_handle_t *waits;
} command;

static fake_result queue(ze_command_list_handle_t list, command next)
{
    fake_stream *stream = (fake_stream *)list;
    event *signal = (event *)next.signal;
    if (state_of(list)->appenders > 1)
        return invalid("two threads appended to one command list at once");
    if (state_of(list)->only_copies && next.operation && next.operation->type != FAKE_COPY)
        return invalid("only the compute group runs every command");
    if (signal && signal->is_appended)
        return invalid("an event was signalled again without a reset");
    for (uint32_t i = 0; i < next.wait_count; i++)
        FAKE_TRY(wait_for(stream, (event *)next.waits[i]));
    if (next.operation)
        FAKE_TRY(fake_stream_push(nullptr, stream, *next.operation));
    if (!signal)
        return FAKE_OK;
    FAKE_TRY(fake_event_record(nullptr, stream, signal->model));
    signal->is_appended = true;
    signal->signal = fake_queue_tail(fake_stream_queue(stream));
    return FAKE_OK;
}

static ze_result_t append(fake_call call, ze_command_list_handle_t list, command next)
{
    /* The model's lock would hide a clash, so appenders are counted outside it. */
    if (++state_of(list)->appenders == 1 && next.operation)
        sched_yield();
    fake_result result = fake_leave(fake_enter(call) ? queue(list, next) : fake_refusal());
    --state_of(list)->appenders;
    return translate(result);
}

static ze_result_t append_barrier(ze_command_list_handle_t list, ze_event_handle_t signal,
                                  uint32_t wait_count, ze_event_handle_t *waits)
{
    return append(wait_count ? FAKE_CALL_STREAM_WAIT : FAKE_CALL_RECORD, list,
                  (command){nullptr, signal, wait_count, waits});
}

static ze_result_t append_fill(ze_command_list_handle_t list, void *base, const void *pattern,
                               size_t pattern_size, size_t size, ze_event_handle_t signal,
                               uint32_t wait_count, ze_event_handle_t *waits)
{
    fake_operation fill = {.type = FAKE_FILL,
                           .base = (uintptr_t)base,
                           .size = size,
                           .byte = *(const unsigned char *)pattern};
    if (pattern_size != 1)
        return ZE_RESULT_ERROR_INVALID_SIZE;
    return append(FAKE_CALL_FILL, list, (command){&fill, signal, wait_count, waits});
}

static ze_result_t append_copy(ze_command_list_handle_t list, void *to, const void *from,
                               size_t size, ze_event_handle_t signal, uint32_t wait_count,
                               ze_event_handle_t *waits)
{
    fake_operation copy = {
        .type = FAKE_COPY, .base = (uintptr_t)to, .size = size, .source = (uintptr_t)from};
    return append(FAKE_CALL_COPY, list, (command){&copy, signal, wait_count, waits});
}

static ze_result_t append_advice(ze_command_list_handle_t list, ze_device_handle_t device,
                                 const void *base, size_t size, ze_memory_advice_t advice)
{
    return DRIVER(ADVISE, advice == ZE_MEMORY_ADVICE_SET_READ_MOSTLY
                              ? fake_advise_read_mostly((uintptr_t)base, size)
                              : FAKE_OK);
}

static fake_result open_list(ze_context_handle_t context,
                             const ze_command_queue_desc_t *description, fake_stream **stream)
{
    FAKE_TRY(check_type(description, ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC));
    if (description->ordinal > FAKE_COMPUTE_GROUP)
        return invalid("there is no such queue group");
    FAKE_TRY(fake_stream_create(context_on(context, 0), false, stream));
    state_of(*stream)->only_copies = description->ordinal != FAKE_COMPUTE_GROUP;
    return FAKE_OK;
}

static ze_result_t create_list(ze_context_handle_t context, ze_device_handle_t device,
                               const ze_command_queue_desc_t *description,
                               ze_command_list_handle_t *list)
{
    return DRIVER(STREAM_CREATE, open_list(context, description, (fake_stream **)list));
}

/* Laxer than the API, which wants the list idle, so that tests may keep work held past this. */
static ze_result_t destroy_list(ze_command_list_handle_t list)
{
    return DRIVER(DESTROY, fake_stream_destroy((fake_stream *)list));
}

TABLE(CommandList, command_list)
{
    table->pfnCreateImmediate = create_list;
    table->pfnDestroy = destroy_list;
    table->pfnAppendBarrier = append_barrier;
    table->pfnAppendMemoryFill = append_fill;
    table->pfnAppendMemoryCopy = append_copy;
    table->pfnAppendMemAdvise = append_advice;
    return ZE_RESULT_SUCCESS;
}

static fake_result open_pool(ze_context_handle_t context, const ze_event_pool_desc_t *description,
                             event_pool **pool)
{
    FAKE_TRY(check_type(description, ZE_STRUCTURE_TYPE_EVENT_POOL_DESC));
    FAKE_TRY(fake_check_context(context_on(context, 0)));
    *pool = fake_new(sizeof **pool);
    **pool = (event_pool){.context = context_on(context, 0),
                          .size = description->count,
                          .timed = description->flags & ZE_EVENT_POOL_FLAG_KERNEL_TIMESTAMP};
    machine.state.objects++;
    return FAKE_OK;
}

static fake_result close_pool(event_pool *pool)
{
    if (pool->live > 0)
        return invalid("an event pool was destroyed before its events");
    free(pool);
    machine.state.objects--;
    return FAKE_OK;
}

static ze_result_t create_pool(ze_context_handle_t context, const ze_event_pool_desc_t *description,
                               uint32_t device_count, ze_device_handle_t *devices,
                               ze_event_pool_handle_t *pool)
{
    return DRIVER(EVENT_CREATE, open_pool(context, description, (event_pool **)pool));
}

static ze_result_t destroy_pool(ze_event_pool_handle_t pool)
{
    return DRIVER(DESTROY, close_pool((event_pool *)pool));
}

TABLE(EventPool, event_pool)
{
    table->pfnCreate = create_pool;
    table->pfnDestroy = destroy_pool;
    return ZE_RESULT_SUCCESS;
}

static fake_result open_event(event_pool *pool, const ze_event_desc_t *description, event **made)
{
    fake_event *model;
    FAKE_TRY(check_type(description, ZE_STRUCTURE_TYPE_EVENT_DESC));
    if (description->index >= pool->size)
        return invalid("an event's index lies outside its pool");
    FAKE_TRY(fake_event_create(pool->context, pool->timed, &model));
    *made = fake_new(sizeof **made);
    (*made)->pool = pool;
    (*made)->model = model;
    pool->live++;
    return FAKE_OK;
}

static fake_result clear(event *idle)
{
    if (idle->is_appended && !fake_work_poll(idle->signal))
        return invalid("an event was reset or destroyed before its list signalled it");
    for (size_t i = 0; i < idle->wait_count; i++)
        if (!fake_work_poll(idle->waits[i]))
            return invalid("an event was reset or destroyed while a list still waits for it");
    idle->is_appended = false;
    idle->wait_count = 0;
    return FAKE_OK;
}

static fake_result close_event(event *idle)
{
    FAKE_TRY(clear(idle));
    FAKE_TRY(fake_event_destroy(idle->model));
    idle->pool->live--;
    free(idle);
    return FAKE_OK;
}

static fake_result await(const event *awaited, bool block)
{
    if (awaited->is_appended)
        return fake_event_await(awaited->model, block);
    return block ? invalid("the host waited for an event that nothing will signal")
                 : FAKE_NOT_READY;
}

static ze_result_t create_event(ze_event_pool_handle_t pool, const ze_event_desc_t *description,
                                ze_event_handle_t *handle)
{
    return DRIVER(EVENT_CREATE, open_event((event_pool *)pool, description, (event **)handle));
}

static ze_result_t destroy_event(ze_event_handle_t handle)
{
    return DRIVER(DESTROY, close_event((event *)handle));
}

static ze_result_t reset_event(ze_event_handle_t handle)
{
    return DRIVER(INFO, clear((event *)handle));
}

static ze_result_t query_event(ze_event_handle_t handle)
{
    return DRIVER(POLL, await((event *)handle, false));
}

static ze_result_t synchronize_event(ze_event_handle_t handle, uint64_t timeout)
{
    return DRIVER(SYNCHRONIZE, await((event *)handle, timeout > 0));
}

static fake_result read_timestamp(const event *timer, ze_kernel_timestamp_result_t *result)
{
    uint64_t nanoseconds = 0;
    FAKE_TRY(await(timer, false));
    FAKE_TRY(fake_event_time(timer->model, &nanoseconds));
    uint32_t ticks = (uint32_t)(FIRST_TICK + nanoseconds * (TICKS_PER_SECOND / 100000) / 10000);
    *result = (ze_kernel_timestamp_result_t){.global = {ticks, ticks}};
    return FAKE_OK;
}

static ze_result_t query_timestamp(ze_event_handle_t handle, ze_kernel_timestamp_result_t *result)
{
    return DRIVER(POLL, read_timestamp((event *)handle, result));
}

TABLE(Event, event)
{
    table->pfnQueryKernelTimestamp = query_timestamp;
    table->pfnCreate = create_event;
    table->pfnDestroy = destroy_event;
    table->pfnHostReset = reset_event;
    table->pfnQueryStatus = query_event;
    table->pfnHostSynchronize = synchronize_event;
    return ZE_RESULT_SUCCESS;
}

// NOLINTEND(misc-unused-parameters,readability-inconsistent-declaration-parameter-name)
