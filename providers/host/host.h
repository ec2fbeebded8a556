#ifndef TARN_PROVIDERS_HOST_H
#define TARN_PROVIDERS_HOST_H

#include "device/driver.h"

struct pages;

extern const struct driver host_driver;

tarn_status host_provider_create(tarn_device *device, const struct settings *settings,
                                 tarn_provider **provider);

/* NULL for a provider of another sort. */
const struct pages *host_provider_pages(const tarn_provider *provider);

#endif
