/* The one place that names the built-in drivers, providers and pools. */
#ifndef TARN_REGISTRY_H
#define TARN_REGISTRY_H

#include <tarn/plugin.h>

struct driver;
struct file_location;
struct settings;

tarn_status registry_driver(tarn_backend backend, const struct driver **driver);

/* Creates the provider that the settings ask for. Their kind is one that the device has. */
tarn_status registry_create_provider(tarn_device *device, const struct settings *settings,
                                     tarn_provider **provider);

/* The descriptor and offset behind an address that a shared or file provider gave out.
 * TARN_ERROR_UNSUPPORTED for any other provider. */
tarn_status registry_locate(const tarn_provider *provider, const void *address,
                            struct file_location *location);

tarn_status registry_pool(const char *type, const tarn_pool_ops **ops);

#endif
