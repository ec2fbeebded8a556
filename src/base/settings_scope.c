/* Devices' names, TARN_CONF and its scopes, and the settings of the whole process. */
#include "base/settings_key.h"

#include "base/lock.h"
#include "base/log.h"
#include "base/names.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Which pools an entry of TARN_CONF is for. */
struct scope {
    int backend; /* each is -1 or empty for any */
    int ordinal;
    int kind;
    struct text name;
    bool is_name_bare; /* without "name:", so perhaps a word such as "gpu" that means nothing */
};

/* One entry of TARN_CONF. */
struct entry {
    struct text path; /* the scope and the key, as they were typed */
    struct scope scope;
    const struct key *key; /* NULL for an empty entry */
    struct text value;
};

/* Marks the entries that have reached a pool, by a hash of their paths, since the program may
 * change the variable. A collision costs only a warning. */
static atomic_bool has_reached[4096];
static atomic_bool has_made_pool;

/* What the program has chosen for the process: only changeable keys. Guarded by RANK_SETTINGS. */
static struct settings chosen;

/* Leaves `*index` alone if there is no text at all. */
static bool read_index(struct text text, int *index)
{
    uint64_t count = 0;

    if (!text.start)
        return true;
    if (text_to_count(text_trim(text), &count) || count > INT_MAX)
        return false;
    *index = (int)count;
    return true;
}

tarn_status parse_device_name(struct text text, struct device_name *name)
{
    struct text rest = text;
    int backend = text_find(text_split(&rest, ":"), backend_names);
    struct text ordinal = text_split(&rest, ".");

    if (backend < 0)
        return tarn_fail(TARN_ERROR_INVALID_ARGUMENT,
                         "unknown device '%.*s': expected host, cuda:N, hip:N or level_zero:N",
                         TEXT_ARGS(text));
    *name = (struct device_name){(tarn_backend)backend, -1, -1};
    if (!read_index(ordinal, &name->ordinal) || !read_index(rest, &name->sub_device))
        return tarn_fail(TARN_ERROR_INVALID_ARGUMENT, "device '%.*s' has no valid number after ':'",
                         TEXT_ARGS(text));
    if (name->sub_device >= 0 && backend != TARN_BACKEND_LEVEL_ZERO)
        return tarn_fail(TARN_ERROR_INVALID_ARGUMENT,
                         "device '%.*s': only level_zero has sub-devices", TEXT_ARGS(text));
    return TARN_OK;
}

static const char *find_near(struct text word, const char *const *words)
{
    for (; *words; words++)
        if (text_distance(word, *words) <= 1)
            return *words;
    return nullptr;
}

/* Any word may name a pool, so a mistyped backend or kind would select nothing, unnoticed. */
static tarn_status check_bare_name(struct text name)
{
    uint64_t number = 0;

    if (!text_to_count(name, &number))
        return tarn_fail(TARN_ERROR_INVALID_ARGUMENT,
                         "scope '%.*s' is a number: write a device as cuda:0, with no sub-device, "
                         "or a pool as name:%.*s",
                         TEXT_ARGS(name), TEXT_ARGS(name));
    for (struct text rest = name; rest.start;) {
        struct text word = text_split(&rest, ".:");
        const char *near = find_near(word, backend_names);

        if (near || (near = find_near(word, kind_names + 1)))
            return tarn_fail(TARN_ERROR_INVALID_ARGUMENT,
                             "scope '%.*s' looks like '%s', mistyped or out of the order "
                             "DEVICE.KIND.NAME; for a pool of that name write name:%.*s",
                             TEXT_ARGS(name), near, TEXT_ARGS(name));
    }
    return TARN_OK;
}

/* Reads [DEVICE.][KIND.][[name:]NAME]. */
static tarn_status parse_scope(struct text text, struct scope *scope)
{
    struct text rest = text;
    struct text word = text_split(&rest, ".");
    struct text before_colon = word;

    *scope = (struct scope){.backend = -1, .ordinal = -1};
    if (text_find(text_split(&before_colon, ":"), backend_names) >= 0) {
        struct device_name device = {};

        TRY(parse_device_name(word, &device));
        scope->backend = (int)device.backend;
        scope->ordinal = device.ordinal;
        text = rest;
        word = text_split(&rest, ".");
    }
    scope->kind = text_find(word, kind_names + 1) < 0 ? -1 : text_find(word, kind_names);
    scope->name = text_trim(scope->kind < 0 ? text : rest);
    if (scope->backend >= 0 && scope->kind >= 0 &&
        (scope->backend == TARN_BACKEND_HOST) != (scope->kind == TARN_KIND_HOST))
        return tarn_fail(
            TARN_ERROR_INVALID_ARGUMENT, "scope %s.%s selects nothing: %s has no such kind",
            backend_names[scope->backend], kind_names[scope->kind], backend_names[scope->backend]);

    rest = scope->name;
    if (!text_is(text_split(&rest, ":"), "name") || text_trim(rest).length == 0) {
        scope->is_name_bare = scope->name.length > 0;
        return check_bare_name(scope->name);
    }
    scope->name = text_trim(rest);
    return TARN_OK;
}

/* 0 if the scope is for other pools, else higher the narrower it is. */
static unsigned scope_weight(const struct scope *scope, const struct settings *settings,
                             int backend, int ordinal)
{
    if ((scope->backend >= 0 && scope->backend != backend) ||
        (scope->ordinal >= 0 && scope->ordinal != ordinal) ||
        (scope->kind >= 0 && scope->kind != (int)settings->kind) ||
        (scope->name.length > 0 && !text_is(scope->name, settings->name)))
        return 0;
    return 1U + (scope->backend >= 0) + (scope->ordinal >= 0) * 2U + (scope->kind >= 0) * 4U +
           (scope->name.length > 0) * NAME_WEIGHT;
}

/* Whether the program has said where its bytes go, in a way that this key would undo. */
static bool would_move_data(const struct key *key, const struct settings *settings)
{
    bool is_path = key->offset == offsetof(struct settings, file);

    if (!is_path && !(key->use && key->use->sorts == ON_FILE))
        return false;
    for (const struct key *other = keys; is_path && other < keys_end; other++)
        if (settings->given & key_bit(other) && other->use && !(other->use->sorts & ON_FILE))
            return true;
    return settings->given & key_bit(key) || settings_has(settings, "file");
}

static unsigned entry_weight(const struct entry *entry, const struct settings *settings,
                             int backend, int ordinal)
{
    if (entry->scope.name.length == 0 && would_move_data(entry->key, settings))
        return 0;
    return scope_weight(&entry->scope, settings, backend, ordinal);
}

static struct text conf_text(void)
{
    return text_of(secure_getenv("TARN_CONF"));
}

/* Takes the first entry of `rest`, and checks all but its value. */
static tarn_status take_entry(struct text *rest, struct entry *entry)
{
    struct text text = text_split(rest, SETTING_SEPARATORS);

    entry->key = nullptr;
    if (text.length == 0)
        return TARN_OK;

    struct text path = text_split(&text, "=");
    const char *dot = memrchr(path.start, '.', path.length);
    size_t key_at = dot ? (size_t)(dot - path.start) + 1 : 0;
    TRY(parse_scope((struct text){path.start, dot ? key_at - 1 : 0}, &entry->scope));

    const struct key *key =
        find_key(text_trim((struct text){path.start + key_at, path.length - key_at}));
    if (!key)
        return self.status;
    if (key->is_identity)
        return tarn_fail(TARN_ERROR_INVALID_ARGUMENT,
                         "setting %s is the program's to choose; here it can only be a scope",
                         key->name);
    if (key->target == FOR_PROCESS && dot)
        return tarn_fail(TARN_ERROR_INVALID_ARGUMENT,
                         "setting %s belongs to the whole process, so it takes no scope",
                         key->name);
    entry->path = path;
    entry->key = key;
    entry->value = take_value(key, text, rest);
    return check_use(key, sorts_of(entry->scope.backend, entry->scope.kind));
}

static tarn_status apply_scoped(struct settings *settings, struct text text, int backend,
                                int ordinal)
{
    struct settings ignored;
    struct entry entry;

    TRY(check_text(text));
    for (text = text_trim(text); text.start;) {
        TRY(take_entry(&text, &entry));
        if (!entry.key)
            continue;

        unsigned weight = entry_weight(&entry, settings, backend, ordinal);
        bool wins = weight > 0 && weight >= settings->weights[entry.key - keys];
        TRY(assign(wins ? settings : &ignored, entry.key, entry.value));
        if (wins)
            settings->weights[entry.key - keys] = (uint8_t)weight;
    }
    return TARN_OK;
}

static atomic_bool *mark_of(const struct entry *entry)
{
    size_t hash = 0;

    for (size_t i = 0; i < entry->path.length; i++)
        hash = hash * 31 + (unsigned char)entry->path.start[i];
    return &has_reached[hash % COUNT_OF(has_reached)];
}

void settings_note_reached(const struct settings *settings, enum setting_target target,
                           tarn_backend backend, int ordinal)
{
    struct entry entry;

    for (struct text rest = text_trim(conf_text());
         rest.start && take_entry(&rest, &entry) == TARN_OK;)
        if (entry.key && entry.key->target == target && key_has_use(entry.key, settings, backend) &&
            entry_weight(&entry, settings, (int)backend, ordinal) > 0)
            STORE(*mark_of(&entry), true, relaxed);
    if (target == FOR_POOL)
        STORE(has_made_pool, true, relaxed);
}

static void report_entry(const struct entry *entry)
{
    char path[MESSAGE_BYTES / 4];
    char line[MESSAGE_BYTES];
    struct writer out = WRITER(line);

    write_format(&WRITER(path), "%.*s", TEXT_ARGS(entry->path));
    write_format(&out, "tarn: warning: TARN_CONF: '");
    write_printable(&out, path);
    write_format(&out, "' applied to no pool of process %d", (int)getpid());
    if (entry->scope.is_name_bare)
        write_format(&out, " (its scope was taken for a pool's name)");
    write_out_line(&out);
}

/* Never to the log's callback, whose owner may be gone by now. */
[[gnu::destructor(101)]] static void report_unreached(void)
{
    struct settings settings;
    struct entry entry;

    if (!LOAD(has_made_pool, relaxed) || settings_of_process(&settings) != TARN_OK)
        return;
    for (struct text rest = text_trim(conf_text());
         rest.start && take_entry(&rest, &entry) == TARN_OK;)
        if (entry.key && entry.key->target != FOR_PROCESS && !LOAD(*mark_of(&entry), relaxed) &&
            (entry.scope.is_name_bare || settings.log >= TARN_LOG_WARNING))
            report_entry(&entry);
}

static void adopt_chosen(struct settings *settings)
{
    lock_take(global_lock(RANK_SETTINGS));
    for (const struct key *key = keys; key < keys_end; key++)
        if (chosen.given & key_bit(key))
            *(uint64_t *)key_field(key, settings) = *(uint64_t *)key_field(key, &chosen);
    settings->given |= chosen.given;
    lock_drop(global_lock(RANK_SETTINGS));
}

/* Both numbers are -1 for no device. */
static tarn_status apply_environment(struct settings *settings, int backend, int ordinal)
{
    adopt_chosen(settings);

    tarn_status status = apply_scoped(settings, conf_text(), backend, ordinal);
    if (status != TARN_OK)
        return tarn_fail(status, "TARN_CONF: %s", tarn_last_error());

    /* The program may have chosen again since. */
    lock_take(global_lock(RANK_SETTINGS));
    const struct key *log = find_key(text_of("log"));
    log_set_level((tarn_log_level)(settings->weights[log - keys] ? settings->log : chosen.log));
    lock_drop(global_lock(RANK_SETTINGS));
    return TARN_OK;
}

tarn_status settings_apply_environment(struct settings *settings, tarn_backend backend, int ordinal)
{
    return apply_environment(settings, (int)backend, ordinal);
}

tarn_status settings_of_process(struct settings *settings)
{
    settings_init(settings);
    return apply_environment(settings, -1, -1);
}

void settings_choose_for_process(const struct key *key, uint64_t value)
{
    lock_take(global_lock(RANK_SETTINGS));
    *(uint64_t *)key_field(key, &chosen) = value;
    chosen.given |= key_bit(key);
    if (key->offset == offsetof(struct settings, log))
        log_set_level((tarn_log_level)value);
    lock_drop(global_lock(RANK_SETTINGS));
}
