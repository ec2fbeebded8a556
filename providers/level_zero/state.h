/* What Tarn keeps for an open Level Zero device, and how it opens one. */
#ifndef TARN_LEVEL_ZERO_STATE_H
#define TARN_LEVEL_ZERO_STATE_H

#include "device/device.h"
#include "providers/level_zero/loader.h"

#include <pthread.h>

/* Both locks are held across driver calls that may take long, so they are ones that sleep. Fork
 * need not take them: a child cannot use its parent's Level Zero objects. */
struct level_zero_state {
    ze_driver_handle_t driver;
    size_t largest_plain_size; /* above it, an allocation needs relaxed limits */
    uint64_t ticks_per_second;
    uint64_t tick_mask; /* a timestamp wraps after these bits */
    uint32_t compute_group;
    bool has_relaxed_limits;
    bool has_free_policies;

    pthread_mutex_t work_lock;   /* for appending to the device's work stream; taken first */
    pthread_mutex_t signal_lock; /* guards the rest, and the appending of barriers */
    struct signal_supply {
        struct signal_pool *pools;
        struct signal *released;
    } plain_signals, timed_signals;
    struct signal_supply set_aside; /* plain signals, one for each wait due on the work stream */
};

static inline struct level_zero_state *state_of(const tarn_device *device)
{
    return device->driver_state;
}

/* For a function that has a `device`. */
#define CALL(function, ...) DRIVER_CALL(state_of(device)->driver, function, __VA_ARGS__)
#define CONTEXT ((ze_context_handle_t)device->info.native_context)
#define HANDLE ((ze_device_handle_t)device->info.native_device)

/* Fills in the ordinal and sub-device of the native handles. */
tarn_status ze_locate(tarn_device_info *info);

tarn_status ze_open(tarn_device *device);
void ze_close(tarn_device *device);

#endif
