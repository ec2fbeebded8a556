#ifndef TARN_PROVIDERS_FILE_H
#define TARN_PROVIDERS_FILE_H

#include "base/settings.h"

tarn_status file_provider_create(tarn_device *device, const struct settings *settings,
                                 tarn_provider **provider);

/* Removes the file if the provider made it and it is still empty. Ignores other providers. */
void file_provider_undo(const tarn_provider *provider);

#endif
