/* Reads a spec without its device. Only the keys named here ever reach a pool, so a trace cannot
 * make the report open a file. */
#include "report.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

/* The library's own text.c is built in too, so that a spec is split just as it is there. */
#undef COUNT_OF
#include "base/settings.h"

static const char *const key_names[KEYS + 1] = {
    [KEY_POOL] = "pool",
    [KEY_GROWTH] = "growth",
    [KEY_LIMIT] = "limit",
    [KEY_SLAB_LIMIT] = "slab_limit",
    [KEY_THREAD_CACHE] = "thread_cache",
    [KEY_IDLE_LIMIT] = "idle_limit",
};

static void read_device(struct text text, pool_spec *spec)
{
    struct text rest = text;
    struct text word = text_split(&rest, ":");
    uint64_t ordinal = 0;

    while (spec->backend <= TARN_BACKEND_LEVEL_ZERO &&
           !text_is(word, tarn_backend_name(spec->backend)))
        spec->backend++;
    if (spec->backend > TARN_BACKEND_LEVEL_ZERO ||
        (rest.start && text_to_count(text_split(&rest, "."), &ordinal)) || ordinal > INT_MAX)
        fail("'%.*s' is not a device such as host, cuda:0, hip:0 or level_zero:0", TEXT_ARGS(text));
    spec->ordinal = (unsigned)ordinal;
}

static tarn_memory_kind read_kind(struct text text, tarn_backend backend)
{
    bool is_host = backend == TARN_BACKEND_HOST;

    if (text_is(text, tarn_kind_name(TARN_KIND_DEFAULT)))
        return is_host ? TARN_KIND_HOST : TARN_KIND_DEVICE;
    for (tarn_memory_kind kind = TARN_KIND_HOST; kind <= TARN_KIND_SHARED_READ_ONLY; kind++)
        if (text_is(text, tarn_kind_name(kind)) && is_host == (kind == TARN_KIND_HOST))
            return kind;
    fail("%s has no memory of kind '%.*s'", tarn_backend_name(backend), TEXT_ARGS(text));
}

static const char *keep(char **room, struct text text)
{
    const char *copy = *room;

    *room += sprintf(*room, "%.*s", (int)text.length, text.start) + 1;
    return copy;
}

/* A value is pasted into other settings and into a shell's quotes, so it must not end either. */
static const char *require_plain(const char *key, const char *value)
{
    for (const char *letter = value; *letter; letter++)
        if (!isalnum((unsigned char)*letter) && !strchr(" ._-", *letter))
            fail("setting %s: '%s' is neither a word nor a size", key, value);
    return value;
}

pool_spec read_spec(const char *text, const char *name)
{
    /* The unused entries take the first half of the storage, and the values the second. */
    size_t half = strlen(text) + 1;
    pool_spec spec = {.name = name, .storage = new_array(2, half)};
    char *unused = spec.storage, *room = spec.storage + half;
    struct text rest = text_trim(text_of(text));
    struct text kind = text_of(tarn_kind_name(TARN_KIND_DEFAULT));

    read_device(text_split(&rest, SETTING_SEPARATORS), &spec);
    while (rest.start) {
        struct text entry = text_split(&rest, SETTING_SEPARATORS), value = entry;
        struct text key = text_split(&value, "=");
        int index = text_find(key, key_names);

        if (value.start && index >= 0)
            spec.settings.values[index] =
                require_plain(key_names[index], keep(&room, text_trim(value)));
        else if (value.start && text_is(key, "kind"))
            kind = text_trim(value);
        else if (value.start && text_is(key, "name"))
            spec.name = name[0] ? name : keep(&room, text_trim(value));
        else if (entry.length > 0)
            unused += sprintf(unused, "%s%.*s", unused == spec.storage ? "" : ",",
                              (int)entry.length, entry.start);
    }
    spec.kind = read_kind(kind, spec.backend);
    spec.unused = spec.storage;
    if (!spec.settings.values[KEY_POOL])
        spec.settings.values[KEY_POOL] = "disjoint";
    return spec;
}

/* As under TARN_CONF, a new type passes over what it cannot honour of the old one's settings. */
static void fit_to_type(pool_settings *settings, const char *type)
{
    if (strcmp(type, "disjoint") == 0)
        return;
    settings->values[KEY_SLAB_LIMIT] = settings->values[KEY_IDLE_LIMIT] = nullptr;
    if (strcmp(type, "jemalloc") != 0)
        settings->values[KEY_GROWTH] = settings->values[KEY_THREAD_CACHE] = nullptr;
}

pool_settings settings_over(pool_settings below, pool_settings above)
{
    if (above.values[KEY_POOL])
        fit_to_type(&below, above.values[KEY_POOL]);
    for (size_t key = 0; key < KEYS; key++)
        if (above.values[key])
            below.values[key] = above.values[key];
    return below;
}

char *new_settings_text(pool_settings settings, const char *scope)
{
    char *text = new_text("%s", "");

    for (size_t key = 0; key < KEYS; key++) {
        if (!settings.values[key])
            continue;

        char *longer = new_text("%s%s%s%s=%s", text, text[0] ? "," : "", scope, key_names[key],
                                settings.values[key]);
        free(text);
        text = longer;
    }
    return text;
}
