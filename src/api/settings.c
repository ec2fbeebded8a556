/* Reading settings back, and changing them. */
#include "api/spec.h"
#include "base/log.h"
#include "base/settings_key.h"
#include "pool/pool.h"
#include "registry.h"

const char *tarn_setting_key(size_t index)
{
    return index < (size_t)(keys_end - keys) ? keys[index].name : nullptr;
}

static const char *applies_to(const struct key *key)
{
    if (key->target == FOR_PROCESS)
        return "the process";
    if (key->use)
        return key->use->text;
    return key->is_for_pool_type ? "pool types that honour it" : "every pool";
}

static tarn_source source_of(const struct key *key, const struct settings *settings)
{
    if (settings->weights[key - keys] > 0)
        return TARN_SOURCE_ENVIRONMENT;
    return settings->given & key_bit(key) ? TARN_SOURCE_PROGRAM : TARN_SOURCE_DEFAULT;
}

static void describe(const struct key *key, const struct settings *settings, bool has_effect,
                     tarn_setting *setting)
{
    bool is_word = key->type == TYPE_BYTES || key->type == TYPE_TIME || key->type == TYPE_CHOICE;

    *setting = (tarn_setting){
        .key = key->name,
        .meaning = key->meaning ? key->meaning : "",
        .applies_to = applies_to(key),
        .default_value = key->initial ? key->initial : "",
        .number = is_word ? *(const uint64_t *)key_field(key, settings) : 0,
        .source = source_of(key, settings),
        .is_changeable = key->is_changeable,
        .has_effect = has_effect,
    };
    write_accepted(&WRITER(setting->accepted), key);
    write_value(&WRITER(setting->value), key, settings);
}

/* Copies the settings that hold the key: the process's, the provider's or the pool's. */
static tarn_status read_owner(tarn_pool *pool, const struct key *key, struct settings *settings)
{
    if (!pool || key->target == FOR_PROCESS)
        return settings_of_process(settings);
    if (key->target == FOR_POOL) {
        lock_take(&pool->lock);
        *settings = pool->settings;
        lock_drop(&pool->lock);
    } else if (pool->provider->has_settings) {
        *settings = pool->provider->settings;
    } else {
        settings_init(settings);
        settings->kind = pool->provider->info.kind;
    }
    return TARN_OK;
}

static bool has_effect_on(const tarn_pool *pool, const struct key *key,
                          const struct settings *settings)
{
    if (key->target == FOR_PROVIDER && !key->is_identity && !pool->provider->has_settings)
        return false;
    return key_has_use(key, settings, pool_device(pool)->info.backend) &&
           key_is_honoured(key, settings, pool->ops->settings);
}

tarn_status tarn_setting_get(tarn_pool *pool, const char *key, tarn_setting *setting)
{
    struct settings settings;

    REQUIRE(key);
    REQUIRE(setting);

    const struct key *found = find_key(text_trim(text_of(key)));
    if (!found)
        return self.status;
    TRY(read_owner(pool, found, &settings));
    describe(found, &settings, !pool || has_effect_on(pool, found, &settings), setting);
    return TARN_OK;
}

tarn_status tarn_setting_preview(const char *spec, const char *key, tarn_setting *setting)
{
    struct settings settings;
    struct device_name name;
    const tarn_pool_ops *ops = nullptr;

    REQUIRE(spec);
    REQUIRE(key);
    REQUIRE(setting);

    const struct key *found = find_key(text_trim(text_of(key)));
    if (!found)
        return self.status;
    TRY(spec_parse(spec, &name, &settings));

    tarn_device stand_in = {
        .info = {.backend = name.backend, .ordinal = name.ordinal < 0 ? 0 : name.ordinal}};
    write_format(&WRITER(stand_in.label), "%s", tarn_backend_name(name.backend));
    TRY(spec_resolve(&stand_in, &settings));
    TRY(settings_check_use(&settings, name.backend));
    TRY(registry_pool(settings.pool, &ops));
    TRY(settings_check_type(&settings, ops));
    describe(found, &settings,
             key_has_use(found, &settings, name.backend) &&
                 key_is_honoured(found, &settings, ops->settings),
             setting);
    return TARN_OK;
}

static tarn_status check_change(const tarn_pool *pool, const struct key *key)
{
    if (!key->is_changeable)
        return tarn_fail(TARN_ERROR_UNSUPPORTED, "setting %s cannot change while the program runs",
                         key->name);
    if (!pool == (key->target == FOR_PROCESS))
        return TARN_OK;
    return tarn_fail(TARN_ERROR_INVALID_ARGUMENT, "setting %s belongs to %s", key->name,
                     pool ? "the whole process: pass NULL as the pool" : "a pool: pass one");
}

/* The change holds even if the provider will not take its memory back. */
static void change_pool(tarn_pool *pool, const struct key *key, uint64_t number)
{
    lock_take(&pool->lock);
    STORE(*(_Atomic uint64_t *)key_field(key, &pool->settings), number, relaxed);
    pool->settings.given |= key_bit(key);
    lock_drop(&pool->lock);

    size_t limit = LOAD(pool->settings.limit, relaxed);
    if (LOAD(pool->reserved_bytes, relaxed) > limit)
        tarn_pool_trim(pool, limit);
}

tarn_status tarn_setting_set(tarn_pool *pool, const char *key, const char *value)
{
    struct settings settings;

    REQUIRE(key);
    REQUIRE(value);

    const struct key *found = find_key(text_trim(text_of(key)));
    if (!found)
        return self.status;
    TRY(check_change(pool, found));
    TRY(read_owner(pool, found, &settings));
    TRY(assign(&settings, found, text_trim(text_of(value))));
    if (source_of(found, &settings) == TARN_SOURCE_ENVIRONMENT)
        return tarn_fail(TARN_ERROR_UNSUPPORTED,
                         "setting %s is set by TARN_CONF, which wins over the program",
                         found->name);
    if (pool && !has_effect_on(pool, found, &settings))
        return tarn_fail(TARN_ERROR_UNSUPPORTED, "setting %s: a %s pool cannot honour '%s'",
                         found->name, pool->ops->name, value);

    uint64_t number = *(uint64_t *)key_field(found, &settings);
    if (pool)
        change_pool(pool, found, number);
    else
        settings_choose_for_process(found, number);
    LOG(TARN_LOG_INFO, "set %s=%s for %s", found->name, value,
        pool ? tarn_pool_name(pool) : "the process");
    return TARN_OK;
}
