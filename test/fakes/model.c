/* The fake machine: its lock, counters, injected failures, contexts, and the tests' controls. */
#include "model.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_CONTEXTS = 16 };

fake_machine machine = {
    .device_count = FAKE_GPU_DEVICES,
    .capacity = {FAKE_GPU_CAPACITY, FAKE_GPU_CAPACITY, FAKE_GPU_CAPACITY, FAKE_GPU_CAPACITY},
    .physical = {0, 1, 2, 3},
    .virtual_memory = true,
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static fake_context created_contexts[MAX_CONTEXTS];
static fake_result refusal;
static bool is_shut_down;
static struct injection {
    unsigned skip;
    unsigned count;
    fake_result result;
} injections[FAKE_CALL_COUNT];

static fake_result injected_result(struct injection *injection)
{
    if (injection->count == 0)
        return FAKE_OK;
    if (injection->skip > 0) {
        injection->skip--;
        return FAKE_OK;
    }
    injection->count--;
    machine.state.injected_failures++;
    return injection->result;
}

bool fake_enter(fake_call call)
{
    pthread_mutex_lock(&lock);
    machine.state.calls[call]++;
    machine.state.total_calls++;
    if (is_shut_down)
        refusal = FAKE_SHUT_DOWN;
    else if (!machine.started && call == FAKE_CALL_POINTER)
        refusal = FAKE_NOT_STARTED;
    else if (!machine.started && call != FAKE_CALL_START)
        refusal = fake_violation(FAKE_NOT_STARTED, "a call came before the driver was started");
    else
        refusal = injected_result(&injections[call]);
    return refusal == FAKE_OK;
}

fake_result fake_refusal(void)
{
    return refusal;
}

fake_result fake_leave(fake_result result)
{
    pthread_mutex_unlock(&lock);
    return result;
}

fake_result fake_violation(fake_result result, const char *rule)
{
    machine.state.violations++;
    fprintf(stderr, "  fake GPU: %s\n", rule);
    return result;
}

void *fake_new(size_t size)
{
    void *memory = calloc(1, size);
    if (!memory)
        abort();
    return memory;
}

/* As with the real drivers, the list ends at the first entry that names no device. */
static void show_devices(const char *list)
{
    machine.device_count = 0;
    while (machine.device_count < FAKE_GPU_DEVICES && *list >= '0' &&
           *list < '0' + FAKE_GPU_DEVICES) {
        machine.physical[machine.device_count++] = *list++ - '0';
        list += *list == ',';
    }
}

int fake_physical(int device)
{
    return device >= 0 && device < FAKE_GPU_DEVICES ? machine.physical[device] : -1;
}

fake_result fake_start(void)
{
    const char *visible = getenv(FAKE_GPU_VISIBLE_VARIABLE);
    if (visible && !machine.started)
        show_devices(visible);
    machine.started = machine.device_count > 0;
    return machine.started ? FAKE_OK : FAKE_NO_DEVICE;
}

fake_result fake_check_device(int device)
{
    return device >= 0 && device < machine.device_count ? FAKE_OK : FAKE_BAD_DEVICE;
}

fake_result fake_check_context(const fake_context *context)
{
    if (!context || context->references == 0)
        return fake_violation(FAKE_BAD_CONTEXT, "the call needs a living context");
    return FAKE_OK;
}

static fake_context *retain(fake_context *context, int device)
{
    context->device = device;
    context->references++;
    if (!context->default_queue)
        context->default_queue = fake_queue_create();
    machine.state.context_references++;
    return context;
}

fake_result fake_context_retain_primary(int device, fake_context **context)
{
    FAKE_TRY(fake_check_device(device));
    *context = retain(&machine.primary[device], device);
    return FAKE_OK;
}

fake_result fake_context_create(int device, fake_context **context)
{
    FAKE_TRY(fake_check_device(device));
    for (size_t i = 0; i < MAX_CONTEXTS; i++) {
        if (created_contexts[i].references == 0) {
            *context = retain(&created_contexts[i], device);
            return FAKE_OK;
        }
    }
    return FAKE_OUT_OF_MEMORY;
}

fake_result fake_context_release(fake_context *context)
{
    FAKE_TRY(fake_check_context(context));
    context->references--;
    machine.state.context_references--;
    return FAKE_OK;
}

#define LOCKED(statement)            \
    do {                             \
        pthread_mutex_lock(&lock);   \
        statement;                   \
        pthread_mutex_unlock(&lock); \
    } while (0)

static fake_gpu_state read_state(void)
{
    fake_gpu_state state;
    LOCKED(state = machine.state);
    return state;
}

static void set_device_count(int count)
{
    LOCKED(machine.device_count = count);
}

static void set_capacity(int device, size_t bytes)
{
    LOCKED(machine.capacity[device] = bytes);
}

static void set_virtual_memory(bool supported)
{
    LOCKED(machine.virtual_memory = supported);
}

static void set_concurrent_access(bool supported)
{
    LOCKED(machine.lacks_concurrent_access = !supported);
}

static void fail(fake_call call, unsigned skip, unsigned count, fake_result result)
{
    struct injection injection = {skip, count, result};
    LOCKED(injections[call] = injection);
}

static void capture_next_event(void)
{
    LOCKED(machine.captures_next_event = true);
}

static void shut_down(void)
{
    LOCKED(is_shut_down = true);
}

static fake_work launch(void *stream, const void *base, size_t size)
{
    fake_operation operation = {.type = FAKE_HELD_WORK, .base = (uintptr_t)base, .size = size};
    pthread_mutex_lock(&lock);
    if (!fake_is_mapped(operation.base, size))
        fake_violation(FAKE_INVALID, "work was launched on memory that is not mapped");
    fake_work work = fake_queue_push(fake_stream_queue(stream), operation);
    pthread_mutex_unlock(&lock);
    return work;
}

static void complete(fake_work work)
{
    LOCKED(fake_work_finish(work));
}

static void complete_all(void)
{
    LOCKED(fake_work_finish_all());
}

static bool is_done(fake_work work)
{
    bool done;
    LOCKED(done = fake_work_poll(work));
    return done;
}

static bool is_ordered_before(fake_work work, void *stream)
{
    bool ordered;
    LOCKED(ordered = fake_work_precedes(work, fake_queue_tail(fake_stream_queue(stream))));
    return ordered;
}

static bool is_mapped(const void *base, size_t size)
{
    bool mapped;
    LOCKED(mapped = fake_is_mapped((uintptr_t)base, size));
    return mapped;
}

static void spend(void *stream, uint64_t nanoseconds)
{
    LOCKED(*fake_queue_clock(fake_stream_queue(stream)) += nanoseconds);
}

static bool can_reach(int device, const void *base, size_t size)
{
    bool reaches;
    LOCKED(reaches = fake_can_reach(device, (uintptr_t)base, size));
    return reaches;
}

[[gnu::visibility("default")]] const fake_gpu_control fake_gpu_controls = {
    .read = read_state,
    .set_device_count = set_device_count,
    .set_capacity = set_capacity,
    .set_virtual_memory = set_virtual_memory,
    .set_concurrent_access = set_concurrent_access,
    .fail = fail,
    .capture_next_event = capture_next_event,
    .shut_down = shut_down,
    .launch = launch,
    .complete = complete,
    .complete_all = complete_all,
    .is_done = is_done,
    .is_ordered_before = is_ordered_before,
    .is_mapped = is_mapped,
    .spend = spend,
    .can_reach = can_reach,
};
