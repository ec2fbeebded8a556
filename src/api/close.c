/* Closing a device, which the layers above it may have to let go of first. */
#include "stream/collect.h"

tarn_status tarn_device_close(tarn_device *device)
{
    /* Detached streams keep their device until their frees are collected, in whichever pool, and
     * the caller may be about to destroy the context. */
    if (device && device->is_adopted)
        collect_detached(device);
    device_release(device);
    return TARN_OK;
}
