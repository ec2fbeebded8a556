/* Reading settings back, and changing them. The keys are those of a spec and of TARN_CONF. */
#ifndef TARN_SETTINGS_H
#define TARN_SETTINGS_H

#include <tarn/status.h>

typedef enum tarn_source {
    TARN_SOURCE_DEFAULT = 0,
    TARN_SOURCE_PROGRAM = 1,     /* a spec, an option, or tarn_setting_set */
    TARN_SOURCE_ENVIRONMENT = 2, /* TARN_CONF */
} tarn_source;

/* The pointers are valid for as long as the process. */
typedef struct tarn_setting {
    const char *key;
    const char *meaning;
    const char *applies_to;    /* such as "the process" or "level_zero devices" */
    const char *default_value; /* "" if there is none */
    char accepted[128];        /* the values that the key takes, in words */
    char value[1024];          /* as it could be typed; a longer path is cut short */
    uint64_t number; /* bytes or milliseconds, with UINT64_MAX for no limit; for a choice, its place
                        among the accepted values, from 0; else 0 */
    tarn_source source;
    bool is_changeable; /* by tarn_setting_set */
    bool has_effect;    /* false if it is for other memory, or for another type of pool */
    uint64_t reserved[6];
} tarn_setting;

/* Lists the keys, from 0. NULL past the last. */
TARN_API const char *tarn_setting_key(size_t index);

/* The setting in force for a pool, its provider or the process. With a NULL pool, what holds where
 * neither a spec nor a scope says otherwise. */
TARN_API tarn_status tarn_setting_get(tarn_pool *pool, const char *key, tarn_setting *setting);

/* What tarn_pool_open would make of the spec and TARN_CONF now. Opens no device and no file. */
TARN_API tarn_status tarn_setting_preview(const char *spec, const char *key, tarn_setting *setting);

/* Changes a pool's setting, or with a NULL pool the process's. A lower limit trims the pool; live
 * blocks stay, and the pool cannot grow until it is below the limit.
 * TARN_ERROR_UNSUPPORTED if the key is not changeable, or TARN_CONF sets it, which wins. */
TARN_API tarn_status tarn_setting_set(tarn_pool *pool, const char *key, const char *value);

#endif
