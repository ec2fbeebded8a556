/* Open devices. Each is shared by all who name it, and counted under the RANK_DEVICES lock. */
#ifndef TARN_DEVICE_DEVICE_H
#define TARN_DEVICE_DEVICE_H

#include "base/gauge.h"
#include "base/list.h"
#include "base/names.h"
#include "device/driver.h"

struct tarn_device {
    tarn_device_info info;
    struct device_features features;
    const struct driver *driver;
    void *driver_state;
    bool is_adopted;
    char label[40];                    /* as in a spec */
    void *_Atomic work_stream;         /* for fills and copies; made on first use */
    atomic_bool has_failed_wait;       /* so that stream may have work that nobody waits for */
    struct gauge reserved[KIND_COUNT]; /* by pools of each kind; the first is for all */
    size_t references;
    size_t visitors;
    struct link in_process;
};

/* Calls one operation of the device's driver with the device current. A driver that has shut down
 * gives TARN_ERROR_NO_DRIVER. */
#define DEVICE_CALL(device, operation, ...)                                     \
    __extension__({                                                             \
        struct driver_scope call_scope;                                         \
        tarn_status call_status = (device)->driver->enter(device, &call_scope); \
        if (call_status == TARN_OK) {                                           \
            call_status = (device)->driver->operation(device, __VA_ARGS__);     \
            (device)->driver->leave(device, &call_scope);                       \
        }                                                                       \
        call_status;                                                            \
    })

/* An event may have bookkeeping of Tarn's, and destroying one harms no capture, so this goes ahead
 * even if the context cannot be entered. */
static inline void device_destroy_event(const tarn_device *device, void *event)
{
    struct driver_scope scope;
    bool has_entered = device->driver->enter(device, &scope) == TARN_OK;

    device->driver->event_destroy(device, event);
    if (has_entered)
        device->driver->leave(device, &scope);
}

/* At exit the driver may go first. It takes its memory and its work along, so releasing or waiting
 * for them has succeeded. */
static inline tarn_status unless_shut_down(tarn_status status)
{
    return status == TARN_ERROR_NO_DRIVER ? TARN_OK : status;
}

tarn_status device_open(struct device_name name, tarn_device **device);

/* Another handle on `device`, or one on the host if it is NULL. */
tarn_status device_share(tarn_device *device, tarn_device **handle);

/* Another handle, for a caller that has one. */
void device_retain(tarn_device *device);

/* Gives up a handle. The last one waits for visitors, so an adopted context may go once it has. */
void device_release(tarn_device *device);

/* Steps through a backend's open devices, from NULL to NULL, keeping the current one open. To stop
 * early, call device_leave. */
tarn_device *device_visit_next(tarn_backend backend, tarn_device *current);
void device_leave(tarn_device *device);

/* Whether the two are one device in one context, however each was opened. */
static inline bool device_is_alias(const tarn_device *a, const tarn_device *b)
{
    return a->info.backend == b->info.backend && a->info.ordinal == b->info.ordinal &&
           a->info.sub_device == b->info.sub_device &&
           a->info.native_context == b->info.native_context;
}

/* Whether the two are one piece of hardware, whatever their contexts. */
bool device_is_same(const tarn_device *a, const tarn_device *b);

/* Whether fills and copies go through the driver. The CPU could use shared memory too, but would
 * drag its pages to the host. */
static inline bool kind_needs_gpu(tarn_memory_kind kind, bool is_cpu_accessible)
{
    return kind != TARN_KIND_HOST && (kind != TARN_KIND_PINNED || !is_cpu_accessible);
}

/* Replaces the default kind with the device's own, and refuses one that it does not have. */
tarn_status device_resolve_kind(const tarn_device *device, tarn_memory_kind *kind);

/* Refuses a device with no streams, and a handle that cannot be a stream of the device. The default
 * stream's other handle becomes NULL. */
tarn_status device_require_stream(const tarn_device *device, void **native);

/* Tarn's own stream, made on first use. All threads share it. */
tarn_status device_work_stream(tarn_device *device, void **stream);

/* For GPUs. Both have finished when they return. */
tarn_status device_fill(tarn_device *device, void *base, int byte, size_t size);
tarn_status device_copy(tarn_device *device, void *to, const void *from, size_t size);

/* After one of those has failed: whether its work is certain not to be running. */
bool device_work_has_ended(tarn_device *device);

#endif
