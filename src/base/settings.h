/* The settings of providers and pools. One table of keys serves specs, option strings and
 * TARN_CONF. */
#ifndef TARN_BASE_SETTINGS_H
#define TARN_BASE_SETTINGS_H

#include "base/text.h"

#include <tarn/status.h>

#define NAME_BYTES 64
#define SETTINGS_TEXT_LIMIT (64 * KIB)
#define LARGEST_SLAB_BLOCK (256 * KIB)
#define UNLIMITED UINT64_MAX
#define SETTING_SEPARATORS ",;\n"

enum growth { GROWTH_AUTO, GROWTH_RANGE, GROWTH_REGIONS };

enum free_policy { FREE_DEFAULT, FREE_BLOCKING, FREE_DEFERRED };

struct settings {
    uint64_t kind; /* a tarn_memory_kind */
    char name[NAME_BYTES];
    char pool[NAME_BYTES];
    uint64_t growth;
    uint64_t limit;
    uint64_t thread_cache;
    uint64_t slab_limit;
    uint64_t decay_ms;
    uint64_t free_policy;
    uint64_t is_resident;
};

/* What a key configures. */
enum setting_target { FOR_PROVIDER = 1, FOR_POOL = 2 };

void settings_init(struct settings *settings);

/* Sets one key as if it had been typed. */
tarn_status settings_set(struct settings *settings, const char *key, const char *value);

/* Applies "key=value,...", allowing the keys of `targets`. */
tarn_status settings_parse(struct settings *settings, struct text text, unsigned targets);

/* Applies what TARN_CONF says for this device and the settings' kind and name, narrower scopes
 * last. All of it is checked, whatever its scope. */
tarn_status settings_apply_environment(struct settings *settings, tarn_backend backend,
                                       int ordinal);

struct device_name {
    tarn_backend backend;
    int ordinal; /* each is -1 if the text has none */
    int sub_device;
};

/* Reads "cuda:1", "level_zero:0.1" and the like. */
tarn_status parse_device_name(struct text text, struct device_name *name);

#endif
