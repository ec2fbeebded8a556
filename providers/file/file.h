#ifndef TARN_PROVIDERS_FILE_H
#define TARN_PROVIDERS_FILE_H

#include "base/settings.h"

tarn_status file_provider_create(tarn_device *device, const struct settings *settings,
                                 tarn_provider **provider);

#endif
