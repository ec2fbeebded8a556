/* The provider that all GPU vendors share, and their drivers. */
#ifndef TARN_PROVIDERS_GPU_H
#define TARN_PROVIDERS_GPU_H

#include "base/settings.h"
#include "device/driver.h"

extern const struct driver cuda_driver;
extern const struct driver hip_driver;
extern const struct driver level_zero_driver;

tarn_status gpu_provider_create(tarn_device *device, const struct settings *settings,
                                tarn_provider **provider);

/* Where a pinned provider's pages come from; NULL for a provider that is not built in. */
const struct pages *gpu_provider_pages(const tarn_provider *provider);

#endif
