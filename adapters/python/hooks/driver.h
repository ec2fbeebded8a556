/* The two things that the hooks need of the CUDA driver and Tarn's API does not offer. */
#ifndef TARN_PYTHON_DRIVER_H
#define TARN_PYTHON_DRIVER_H

#include <tarn/tarn.h>

/* Waits for all work on the device. It would ruin a capture in progress. */
tarn_status driver_synchronize(const tarn_device *device);

/* The ordinal of the device that a stream belongs to. */
tarn_status driver_stream_device(void *native_stream, int *device);

#endif
