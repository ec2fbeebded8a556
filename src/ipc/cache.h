/* What reclaim may ask of the import cache. */
#ifndef TARN_IPC_CACHE_H
#define TARN_IPC_CACHE_H

#include "device/device.h"

/* Unmaps the closed imports of memory that lies on `device`. Returns whether there were any. */
bool imports_release(const tarn_device *device);

#endif
