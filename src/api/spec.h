/* From a spec to the settings of its pool. */
#ifndef TARN_API_SPEC_H
#define TARN_API_SPEC_H

#include "base/error.h"
#include "device/device.h"

static inline tarn_status spec_parse(const char *spec, struct device_name *name,
                                     struct settings *settings)
{
    struct text rest = text_trim(text_of(spec));

    TRY(parse_device_name(text_split(&rest, SETTING_SEPARATORS), name));
    settings_init(settings);
    return settings_parse(settings, rest, FOR_PROVIDER | FOR_POOL);
}

/* Settles the kind, then applies TARN_CONF. Needs only the device's backend, ordinal and label. */
static inline tarn_status spec_resolve(const tarn_device *device, struct settings *settings)
{
    tarn_memory_kind kind = (tarn_memory_kind)settings->kind;

    TRY(device_resolve_kind(device, &kind));
    settings->kind = kind;
    return settings_apply_environment(settings, device->info.backend, device->info.ordinal);
}

#endif
