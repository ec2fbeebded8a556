/* The one place that names the built-in drivers, providers and pools. */
#ifndef TARN_REGISTRY_H
#define TARN_REGISTRY_H

#include <tarn/plugin.h>

struct driver;
struct settings;

tarn_status registry_driver(tarn_backend backend, const struct driver **driver);

/* Creates the provider that the settings ask for. Their kind is one that the device has. */
tarn_status registry_create_provider(tarn_device *device, const struct settings *settings,
                                     tarn_provider **provider);

/* Whether any process can open its exports with a provider that registry_create_provider makes. */
bool registry_has_built_in_ipc(const tarn_provider *provider);

tarn_status registry_pool(const char *type, const tarn_pool_ops **ops);

/* The table that serves a pool of this type under these settings. */
const tarn_pool_ops *registry_variant(const tarn_pool_ops *ops, const struct settings *settings);

/* Takes back what creating a provider did outside the process, when its pool could not be made. */
void registry_undo_provider(const tarn_provider *provider);

#endif
