#ifndef TARN_PROVIDERS_HOST_H
#define TARN_PROVIDERS_HOST_H

#include "device/driver.h"

extern const struct driver host_driver;

tarn_status host_provider_create(tarn_device *device, tarn_provider **provider);

#endif
