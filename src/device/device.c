#include "device/device.h"

#include "base/error.h"
#include "base/lock.h"
#include "base/meta.h"
#include "base/settings.h"
#include "registry.h"

#include <pthread.h>
#include <stdio.h>

/* CU_STREAM_LEGACY and hipStreamLegacy. */
#define LEGACY_STREAM ((void *)1)

static struct list devices;

static bool is_named_alike(const tarn_device *a, const tarn_device *b)
{
    if (a->info.backend != b->info.backend || a->is_adopted != b->is_adopted)
        return false;
    if (!a->is_adopted)
        return a->info.ordinal == b->info.ordinal && a->info.sub_device == b->info.sub_device;
    return a->info.native_context == b->info.native_context &&
           a->info.native_device == b->info.native_device;
}

/* A handle on the open device that is the same as `wanted`. If there is none, `wanted` becomes it
 * when `may_add`, and otherwise the answer is NULL. */
static tarn_device *intern(tarn_device *wanted, bool may_add)
{
    tarn_device *found = nullptr;

    lock_take(global_lock(RANK_DEVICES));
    LIST_FOR_EACH (tarn_device, device, &devices, in_process)
        if (device->references > 0 && is_named_alike(device, wanted))
            found = device;
    if (!found && may_add) {
        found = wanted;
        list_push(&devices, &found->in_process);
    }
    if (found)
        found->references++;
    lock_drop(global_lock(RANK_DEVICES));
    return found;
}

static void destroy(tarn_device *device)
{
    void *stream = LOAD(device->work_stream, acquire);

    if (stream)
        DEVICE_CALL(device, stream_destroy, stream);
    if (device->driver->close)
        device->driver->close(device);
    META_DELETE(device);
}

static tarn_status open_new(tarn_device *device)
{
    const char *backend = tarn_backend_name(device->info.backend);
    int count = 0;

    TRY(registry_driver(device->info.backend, &device->driver));
    TRY(device->driver->count(&count));
    if (device->info.ordinal >= count)
        return tarn_fail(TARN_ERROR_INVALID_ARGUMENT, "there is no device %s:%d: %s has %d, from 0",
                         backend, device->info.ordinal, backend, count);
    TRY(device->driver->open(device));
    if (device->info.backend == TARN_BACKEND_HOST)
        (void)snprintf(device->label, sizeof device->label, "%s", backend);
    else if (device->info.sub_device >= 0)
        (void)snprintf(device->label, sizeof device->label, "%s:%d.%d", backend,
                       device->info.ordinal, device->info.sub_device);
    else
        (void)snprintf(device->label, sizeof device->label, "%s:%d", backend, device->info.ordinal);
    return TARN_OK;
}

/* Opening a GPU takes long, so it is done unlocked, and the loser of a race closes its own. */
static tarn_status open_once(tarn_device *wanted, tarn_device **result)
{
    tarn_device *found = intern(wanted, false);

    if (!found) {
        tarn_device *device = META_NEW(tarn_device);

        if (!device)
            return self.status;
        device->info = wanted->info;
        device->is_adopted = wanted->is_adopted;
        if (open_new(device) != TARN_OK) {
            META_DELETE(device);
            return self.status;
        }
        found = intern(device, true);
        if (found != device)
            destroy(device);
    }
    *result = found;
    return TARN_OK;
}

tarn_status device_open(struct device_name name, tarn_device **device)
{
    tarn_device wanted = {.info = {.backend = name.backend,
                                   .ordinal = name.ordinal < 0 ? 0 : name.ordinal,
                                   .sub_device = name.sub_device}};

    return open_once(&wanted, device);
}

tarn_status device_share(tarn_device *device, tarn_device **handle)
{
    return device ? open_once(device, handle) : tarn_device_open("host", handle);
}

void device_retain(tarn_device *device)
{
    lock_take(global_lock(RANK_DEVICES));
    device->references++;
    lock_drop(global_lock(RANK_DEVICES));
}

void device_release(tarn_device *device)
{
    if (!device)
        return;

    lock_take(global_lock(RANK_DEVICES));
    bool is_last = --device->references == 0;
    for (unsigned round = 0; is_last && device->visitors > 0; round++)
        lock_pause(global_lock(RANK_DEVICES), round);
    if (is_last)
        list_remove(&device->in_process);
    lock_drop(global_lock(RANK_DEVICES));

    if (is_last)
        destroy(device);
}

tarn_device *device_visit_next(tarn_backend backend, tarn_device *current)
{
    lock_take(global_lock(RANK_DEVICES));
    tarn_device *next = current ? LIST_NEXT(current, tarn_device, in_process)
                                : LIST_FIRST(&devices, tarn_device, in_process);
    while (next && (next->references == 0 || next->info.backend != backend))
        next = LIST_NEXT(next, tarn_device, in_process);
    if (current)
        current->visitors--;
    if (next)
        next->visitors++;
    lock_drop(global_lock(RANK_DEVICES));
    return next;
}

void device_leave(tarn_device *device)
{
    lock_take(global_lock(RANK_DEVICES));
    device->visitors--;
    lock_drop(global_lock(RANK_DEVICES));
}

static void in_forked_child(void)
{
    LIST_FOR_EACH (tarn_device, device, &devices, in_process)
        device->visitors = 0;
}

[[gnu::constructor(101)]] static void follow_forks(void)
{
    pthread_atfork(nullptr, nullptr, in_forked_child);
}

tarn_status tarn_device_count(tarn_backend backend, int *count)
{
    const struct driver *driver = nullptr;

    REQUIRE(count);
    TRY(registry_driver(backend, &driver));
    return driver->count(count);
}

tarn_status tarn_device_open(const char *name, tarn_device **device)
{
    struct device_name parsed;

    REQUIRE(name);
    REQUIRE(device);
    TRY(parse_device_name(text_trim(text_of(name)), &parsed));
    return device_open(parsed, device);
}

tarn_status tarn_device_adopt(tarn_backend backend, void *native_context, void *native_device,
                              tarn_device **device)
{
    tarn_device wanted = {
        .info = {.backend = backend,
                 .sub_device = -1,
                 .native_context = native_context,
                 .native_device = native_device},
        .is_adopted = true,
    };

    REQUIRE(device);
    if (backend == TARN_BACKEND_HOST)
        return tarn_fail(TARN_ERROR_INVALID_ARGUMENT, "the host has no context to adopt: open it");
    return open_once(&wanted, device);
}

tarn_status tarn_device_get_info(const tarn_device *device, tarn_device_info *info)
{
    REQUIRE(device);
    REQUIRE(info);
    *info = device->info;
    return TARN_OK;
}

bool device_is_same(const tarn_device *a, const tarn_device *b)
{
    return a->info.backend == b->info.backend && a->info.ordinal == b->info.ordinal;
}

tarn_status device_resolve_kind(const tarn_device *device, tarn_memory_kind *kind)
{
    bool is_host = device->info.backend == TARN_BACKEND_HOST;

    if ((unsigned)*kind > TARN_KIND_SHARED_READ_ONLY)
        return tarn_fail(TARN_ERROR_INVALID_ARGUMENT, "%d is not a memory kind", (int)*kind);
    if (*kind == TARN_KIND_DEFAULT)
        *kind = is_host ? TARN_KIND_HOST : TARN_KIND_DEVICE;
    if (is_host == (*kind == TARN_KIND_HOST))
        return TARN_OK;
    return tarn_fail(TARN_ERROR_UNSUPPORTED, "%s has no memory of kind %s: %s", device->label,
                     tarn_kind_name(*kind),
                     is_host ? "name a GPU, as in cuda:0"
                             : "use kind=pinned, or the device 'host'");
}

tarn_status device_require_stream(const tarn_device *device, void **native)
{
    if (*native == LEGACY_STREAM)
        *native = nullptr;
    if (!*native && device->features.has_exclusive_streams)
        return tarn_fail(TARN_ERROR_INVALID_ARGUMENT, "%s has no default stream", device->label);
    if (device->driver->event_record)
        return TARN_OK;
    return tarn_fail(TARN_ERROR_UNSUPPORTED, "%s has no streams: free behind a fence instead",
                     device->label);
}

/* The default stream would wait for unrelated work, and would ruin a capture. */
tarn_status device_work_stream(tarn_device *device, void **stream)
{
    void *first = nullptr;

    *stream = LOAD(device->work_stream, acquire);
    if (*stream)
        return TARN_OK;
    TRY(DEVICE_CALL(device, stream_create, stream));
    if (!atomic_compare_exchange_strong(&device->work_stream, &first, *stream)) {
        DEVICE_CALL(device, stream_destroy, *stream);
        *stream = first;
    }
    return TARN_OK;
}

static tarn_status await_work(tarn_device *device, void *stream)
{
    tarn_status status = DEVICE_CALL(device, stream_sync, stream);

    if (status != TARN_OK)
        STORE(device->has_failed_wait, true, relaxed);
    return status;
}

bool device_work_has_ended(tarn_device *device)
{
    return !LOAD(device->has_failed_wait, relaxed) ||
           unless_shut_down(await_work(device, LOAD(device->work_stream, acquire))) == TARN_OK;
}

tarn_status device_fill(tarn_device *device, void *base, int byte, size_t size)
{
    void *stream = nullptr;

    TRY(device_work_stream(device, &stream));
    TRY(DEVICE_CALL(device, fill, stream, base, byte, size));
    return await_work(device, stream);
}

tarn_status device_copy(tarn_device *device, void *to, const void *from, size_t size)
{
    void *stream = nullptr;

    TRY(device_work_stream(device, &stream));
    TRY(DEVICE_CALL(device, copy, stream, to, from, size));
    return await_work(device, stream);
}
