/* Events that may be recorded again or destroyed at any time, as the core expects. Level Zero's own
 * may be neither reset nor destroyed while a list has yet to signal them or to pass a wait on them.
 */
#ifndef TARN_LEVEL_ZERO_EVENTS_H
#define TARN_LEVEL_ZERO_EVENTS_H

#include "providers/level_zero/state.h"

tarn_status ze_event_create(const tarn_device *device, void **event);
tarn_status ze_timer_create(const tarn_device *device, void **timer);
tarn_status ze_timer_elapsed(const tarn_device *device, void *start, void *end,
                             uint64_t *nanoseconds);
tarn_status ze_event_destroy(const tarn_device *device, void *event);
tarn_status ze_event_record(const tarn_device *device, void *event, void *stream);
tarn_status ze_event_query(const tarn_device *device, void *event, bool *is_done);
tarn_status ze_event_sync(const tarn_device *device, void *event);
tarn_status ze_stream_wait(const tarn_device *device, void *stream, void *event);
tarn_status ze_stream_sync(const tarn_device *device, void *stream);

/* These bracket an append. All threads share the work stream, so there they exclude other threads,
 * and first set a signal aside: work that is queued can then be waited for. The end gives `status`.
 */
tarn_status ze_append_begin(const tarn_device *device, const void *stream);
tarn_status ze_append_end(const tarn_device *device, const void *stream, tarn_status status);

/* For a device that is closing. Waits for the barriers that are still queued. */
void ze_events_close(const tarn_device *device);

#endif
