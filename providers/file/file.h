#ifndef TARN_PROVIDERS_FILE_H
#define TARN_PROVIDERS_FILE_H

#include "base/settings.h"
#include "providers/host/mapping.h"

tarn_status file_provider_create(tarn_device *device, const struct settings *settings,
                                 tarn_provider **provider);

/* False if the provider is of another sort, or the address is not in its file. */
bool file_provider_locate(const tarn_provider *provider, const void *address,
                          struct file_location *location);

#endif
