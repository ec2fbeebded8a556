/* The timelines that can be found by handle: attached streams, and captures not yet released. */
#ifndef TARN_STREAM_ATTACH_H
#define TARN_STREAM_ATTACH_H

#include "stream/timeline.h"

/* The timeline of a capture on one stream, made if need be, with a reference for the caller. NULL
 * with the error set. */
timeline *capture_get(tarn_device *device, void *native, uint64_t capture_id);

/* Whether any attached stream of the device is capturing. */
bool device_is_capturing(const tarn_device *device);

#endif
