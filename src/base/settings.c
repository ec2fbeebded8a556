#include "base/settings.h"

#include "base/error.h"
#include "base/names.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum value_type { TYPE_BYTES, TYPE_TIME, TYPE_CHOICE, TYPE_NAME, TYPE_NODES, TYPE_PATH };

/* The sorts of memory that a key may be for. */
enum {
    ON_ANONYMOUS = 1,
    ON_FILE = 2,
    ON_PINNED = 4,
    ON_GPU = 8,
    ON_LEVEL_ZERO = 16,
    ON_HOST = ON_ANONYMOUS | ON_FILE,
};

struct use {
    unsigned sorts;
    const char *text;
};

static const struct use for_host = {ON_HOST, "the device 'host'"};
static const struct use for_pages = {ON_ANONYMOUS | ON_PINNED,
                                     "pinned memory, and host memory without a file"};
static const struct use for_anonymous = {ON_ANONYMOUS, "host memory without a file"};
static const struct use for_file = {ON_FILE, "host memory with file=PATH"};
static const struct use for_level_zero = {ON_LEVEL_ZERO, "level_zero devices"};

struct key {
    const char *name;
    size_t offset;
    enum value_type type;
    enum setting_target target;
    const char *initial;
    uint64_t maximum;           /* UNLIMITED also allows the words for that */
    const char *const *choices; /* for TYPE_CHOICE */
    bool is_identity;           /* says what the pool is, so TARN_CONF selects by it instead */
    const struct use *use;      /* NULL if it is for all memory */
};

static const char *const growth_names[] = {"auto", "range", "regions", NULL};
static const char *const free_policy_names[] = {"default", "blocking", "deferred", NULL};
static const char *const switch_names[] = {"off", "on", NULL};
static const char *const numa_names[] = {"off",   "bind", "prefer", "interleave",
                                         "split", "auto", NULL};
static const char *const huge_page_names[] = {"auto", "off", "transparent", "2M", "1G", NULL};
static const char *const mapping_names[] = {"private", "shared", NULL};
static const char *const file_mode_names[] = {"create", "append", "overwrite", NULL};
static const char *const unlimited_words[] = {"none", "never", "unlimited", NULL};

const char *const node_rule_names[] = {"auto", "all", "capacity", "bandwidth", "latency", NULL};

#define FIELD(member) offsetof(struct settings, member)

static const struct key keys[] = {
    {"kind", FIELD(kind), TYPE_CHOICE, FOR_PROVIDER, "default", .choices = kind_names,
     .is_identity = true},
    {"name", FIELD(name), TYPE_NAME, FOR_POOL, NULL, .is_identity = true},
    {"pool", FIELD(pool), TYPE_NAME, FOR_POOL, .initial = "disjoint"},
    {"growth", FIELD(growth), TYPE_CHOICE, FOR_POOL, "auto", .choices = growth_names},
    {"limit", FIELD(limit), TYPE_BYTES, FOR_POOL, "none", .maximum = UNLIMITED},
    {"thread_cache", FIELD(thread_cache), TYPE_BYTES, FOR_POOL, "16M", .maximum = 64 * GIB},
    {"slab_limit", FIELD(slab_limit), TYPE_BYTES, FOR_POOL, "256K", .maximum = LARGEST_SLAB_BLOCK},
    {"decay", FIELD(decay_ms), TYPE_TIME, FOR_POOL, "10s", .maximum = UNLIMITED},
    {"idle_limit", FIELD(idle_limit), TYPE_BYTES, FOR_POOL, "none", .maximum = UNLIMITED},
    {"threshold", FIELD(threshold), TYPE_BYTES, FOR_POOL, "0", .maximum = SIZE_LIMIT,
     .use = &for_host},
    {"free_policy", FIELD(free_policy), TYPE_CHOICE, FOR_PROVIDER, "default",
     .choices = free_policy_names, .use = &for_level_zero},
    {"resident", FIELD(is_resident), TYPE_CHOICE, FOR_PROVIDER, "on", .choices = switch_names,
     .use = &for_level_zero},
    {"numa", FIELD(numa), TYPE_CHOICE, FOR_PROVIDER, "auto", .choices = numa_names,
     .use = &for_pages},
    {"nodes", FIELD(nodes), TYPE_NODES, FOR_PROVIDER, "auto", .use = &for_pages},
    {"huge_pages", FIELD(huge_pages), TYPE_CHOICE, FOR_PROVIDER, "auto", .choices = huge_page_names,
     .use = &for_pages},
    {"mapping", FIELD(mapping), TYPE_CHOICE, FOR_PROVIDER, "private", .choices = mapping_names,
     .use = &for_anonymous},
    {"file", FIELD(file), TYPE_PATH, FOR_PROVIDER, NULL, .use = &for_host},
    {"file_mode", FIELD(file_mode), TYPE_CHOICE, FOR_PROVIDER, "create", .choices = file_mode_names,
     .use = &for_file},
    {"file_offset", FIELD(file_offset), TYPE_BYTES, FOR_PROVIDER, "0", .maximum = SIZE_LIMIT,
     .use = &for_file},
    {"file_size", FIELD(file_size), TYPE_BYTES, FOR_PROVIDER, "none", .maximum = UNLIMITED,
     .use = &for_file},
};

_Static_assert(COUNT_OF(keys) <= 64, "each key has a bit in settings.given");

/* Which pools an entry of TARN_CONF is for. */
struct scope {
    int backend; /* each is -1 or empty for any */
    int ordinal;
    int kind;
    struct text name;
};

static tarn_status refuse_value(const struct key *key, struct text value, const char *problem)
{
    return tarn_fail(TARN_ERROR_INVALID_ARGUMENT, "setting %s: '%.*s' %s", key->name,
                     TEXT_ARGS(value), problem);
}

static tarn_status read_choice(const struct key *key, struct text value, uint64_t *field)
{
    int choice = text_find(value, key->choices);
    char problem[MESSAGE_BYTES / 2] = "is not one of";

    if (choice >= 0) {
        *field = (uint64_t)choice;
        return TARN_OK;
    }
    for (const char *const *word = key->choices; *word; word++) {
        size_t used = strlen(problem);

        (void)snprintf(problem + used, sizeof problem - used, " %s%s", *word, word[1] ? "," : "");
    }
    return refuse_value(key, value, problem);
}

static tarn_status read_quantity(const struct key *key, struct text value, uint64_t *field)
{
    uint64_t number = UNLIMITED;

    if (key->maximum != UNLIMITED || text_find(value, unlimited_words) < 0) {
        const char *problem = key->type == TYPE_BYTES ? text_to_bytes(value, &number)
                                                      : text_to_milliseconds(value, &number);
        if (problem)
            return refuse_value(key, value, problem);
    }
    if (number > key->maximum)
        return tarn_fail(TARN_ERROR_INVALID_ARGUMENT, "setting %s: '%.*s' is above its maximum, %s",
                         key->name, TEXT_ARGS(value), size_text(key->maximum).text);
    *field = number;
    return TARN_OK;
}

static tarn_status read_name(const struct key *key, struct text value, char *field)
{
    if (value.length >= NAME_BYTES)
        return refuse_value(key, value, "is longer than 63 bytes");
    memcpy(field, value.start, value.length);
    field[value.length] = '\0';
    return TARN_OK;
}

static tarn_status read_nodes(const struct key *key, struct text value, struct node_wish *field)
{
    int rule = text_find(value, node_rule_names);
    struct node_wish wish = {.rule = rule < 0 ? NODES_LISTED : (enum node_rule)rule};

    for (struct text rest = value; rule < 0 && rest.start;) {
        struct text to = text_split(&rest, ",");
        struct text from = text_split(&to, "-");
        uint64_t first = 0;
        uint64_t last = 0;

        if (text_to_count(from, &first) || text_to_count(to.start ? text_trim(to) : from, &last) ||
            first > last || last >= MAX_NODES)
            return refuse_value(key, value,
                                "is not all, capacity, bandwidth, latency, or a list such as 0,2-3 "
                                "of numbers below 1024");
        for (; first <= last; first++)
            node_set_add(&wish.listed, first);
    }
    *field = wish;
    return TARN_OK;
}

/* The value of an entry. A list goes on past each comma that a bare number follows, and takes that
 * much of `rest`. */
static struct text take_value(const struct key *key, struct text value, struct text *rest)
{
    while (key->type == TYPE_NODES && value.start && rest->start && rest->start[-1] == ',') {
        struct text after = *rest;
        struct text more = text_split(&after, SETTING_SEPARATORS);

        if (more.length == 0 || more.start[0] < '0' || more.start[0] > '9' ||
            memchr(more.start, '=', more.length))
            break;
        value.length = (size_t)(more.start + more.length - value.start);
        *rest = after;
    }
    return text_trim(value);
}

static tarn_status assign(struct settings *settings, const struct key *key, struct text value)
{
    void *field = (char *)settings + key->offset;

    if (value.length == 0)
        return tarn_fail(TARN_ERROR_INVALID_ARGUMENT, "setting %s has no value: write %s=VALUE",
                         key->name, key->name);
    switch (key->type) {
    case TYPE_CHOICE:
        return read_choice(key, value, field);
    case TYPE_NAME:
        return read_name(key, value, field);
    case TYPE_NODES:
        return read_nodes(key, value, field);
    case TYPE_PATH:
        *(struct text *)field = value;
        return TARN_OK;
    default:
        return read_quantity(key, value, field);
    }
}

static const struct key *find_key(struct text name)
{
    const struct key *nearest = keys;

    for (const struct key *key = keys; key < keys + COUNT_OF(keys); key++)
        if (text_is(name, key->name))
            return key;

    for (const struct key *key = keys; key < keys + COUNT_OF(keys); key++)
        if (text_distance(name, key->name) < text_distance(name, nearest->name))
            nearest = key;
    tarn_fail(TARN_ERROR_INVALID_ARGUMENT, "unknown setting '%.*s': the nearest is '%s'",
              TEXT_ARGS(name), nearest->name);
    return NULL;
}

static tarn_status check_length(struct text text)
{
    if (text.length <= SETTINGS_TEXT_LIMIT)
        return TARN_OK;
    return tarn_fail(TARN_ERROR_INVALID_ARGUMENT, "settings of %zu bytes are over the limit of %s",
                     text.length, size_text(SETTINGS_TEXT_LIMIT).text);
}

void settings_init(struct settings *settings)
{
    memset(settings, 0, sizeof *settings);
    for (const struct key *key = keys; key < keys + COUNT_OF(keys); key++)
        if (key->initial)
            assign(settings, key, text_of(key->initial));
}

tarn_status settings_set(struct settings *settings, const char *key, const char *value)
{
    const struct key *found = find_key(text_of(key));

    return found ? assign(settings, found, text_of(value)) : self.status;
}

tarn_status settings_parse(struct settings *settings, struct text text, unsigned targets)
{
    TRY(check_length(text));
    while (text.start) {
        struct text entry = text_split(&text, SETTING_SEPARATORS);

        if (entry.length == 0)
            continue;

        const struct key *key = find_key(text_split(&entry, "="));
        if (!key)
            return self.status;
        if (!(key->target & targets))
            return tarn_fail(TARN_ERROR_INVALID_ARGUMENT, "setting %s belongs to the %s", key->name,
                             key->target == FOR_POOL ? "pool" : "provider");
        TRY(assign(settings, key, take_value(key, entry, &text)));
        settings->given |= (uint64_t)1 << (key - keys);
    }
    return TARN_OK;
}

static bool is_given(const struct settings *settings, const struct key *key)
{
    return settings->given >> (key - keys) & 1;
}

bool settings_has(const struct settings *settings, const char *key)
{
    const struct key *found = find_key(text_of(key));

    return found && is_given(settings, found);
}

/* The sorts of memory that a backend and a kind leave possible. Each is -1 for any. */
static unsigned sorts_of(int backend, int kind)
{
    unsigned sorts = ON_HOST | ON_PINNED | ON_GPU | ON_LEVEL_ZERO;

    if (backend == TARN_BACKEND_HOST || kind == TARN_KIND_HOST)
        return ON_HOST;
    if (backend >= 0 || kind >= 0)
        sorts &= ~(unsigned)ON_HOST;
    if (backend >= 0 && backend != TARN_BACKEND_LEVEL_ZERO)
        sorts &= ~(unsigned)ON_LEVEL_ZERO;
    if (kind >= 0)
        sorts &= ~(unsigned)(kind == TARN_KIND_PINNED ? ON_GPU : ON_PINNED);
    return sorts;
}

static tarn_status check_use(const struct key *key, unsigned sorts)
{
    if (!key->use || key->use->sorts & sorts)
        return TARN_OK;
    return tarn_fail(TARN_ERROR_INVALID_ARGUMENT, "setting %s is only for %s", key->name,
                     key->use->text);
}

tarn_status settings_check_use(const struct settings *settings, tarn_backend backend)
{
    unsigned ruled_out = settings->file.start ? ON_ANONYMOUS : ON_FILE;
    unsigned sorts = sorts_of((int)backend, (int)settings->kind) & ~ruled_out;

    for (const struct key *key = keys; key < keys + COUNT_OF(keys); key++)
        if (is_given(settings, key))
            TRY(check_use(key, sorts));
    return TARN_OK;
}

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

/* Reads [DEVICE.][KIND.][NAME]. */
static tarn_status parse_scope(struct text text, struct scope *scope)
{
    struct text rest = text;
    struct text word = text_split(&rest, ".");
    struct text before_colon = word;

    *scope = (struct scope){.backend = -1, .ordinal = -1};
    if (text_find(text_split(&before_colon, ":"), backend_names) >= 0) {
        struct device_name device = {0};

        TRY(parse_device_name(word, &device));
        scope->backend = (int)device.backend;
        scope->ordinal = device.ordinal;
        text = rest;
        word = text_split(&rest, ".");
    }
    scope->kind = text_find(word, kind_names + 1) < 0 ? -1 : text_find(word, kind_names);
    scope->name = text_trim(scope->kind < 0 ? text : rest);
    return TARN_OK;
}

/* 0 if the scope is for other pools, else higher the narrower it is. */
static unsigned scope_weight(const struct scope *scope, const struct settings *settings,
                             tarn_backend backend, int ordinal)
{
    if ((scope->backend >= 0 && scope->backend != (int)backend) ||
        (scope->ordinal >= 0 && scope->ordinal != ordinal) ||
        (scope->kind >= 0 && scope->kind != (int)settings->kind) ||
        (scope->name.length > 0 && !text_is(scope->name, settings->name)))
        return 0;
    return 1U + (scope->backend >= 0) + (scope->ordinal >= 0) * 2U + (scope->kind >= 0) * 4U +
           (scope->name.length > 0) * 8U;
}

static tarn_status apply_scoped(struct settings *settings, struct text text, tarn_backend backend,
                                int ordinal)
{
    unsigned weights[COUNT_OF(keys)] = {0};
    struct settings ignored;

    TRY(check_length(text));
    for (text = text_trim(text); text.start;) {
        struct text entry = text_split(&text, SETTING_SEPARATORS);

        if (entry.length == 0)
            continue;

        struct text path = text_split(&entry, "=");
        const char *dot = memrchr(path.start, '.', path.length);
        size_t key_at = dot ? (size_t)(dot - path.start) + 1 : 0;
        struct scope scope;
        TRY(parse_scope((struct text){path.start, dot ? key_at - 1 : 0}, &scope));

        const struct key *key =
            find_key(text_trim((struct text){path.start + key_at, path.length - key_at}));
        if (!key)
            return self.status;
        if (key->is_identity)
            return tarn_fail(TARN_ERROR_INVALID_ARGUMENT,
                             "setting %s is the program's to choose; here it can only be a scope",
                             key->name);
        TRY(check_use(key, sorts_of(scope.backend, scope.kind)));

        unsigned weight = scope_weight(&scope, settings, backend, ordinal);
        bool wins = weight > 0 && weight >= weights[key - keys];
        TRY(assign(wins ? settings : &ignored, key, take_value(key, entry, &text)));
        if (wins)
            weights[key - keys] = weight;
    }
    return TARN_OK;
}

tarn_status settings_apply_environment(struct settings *settings, tarn_backend backend, int ordinal)
{
    tarn_status status =
        apply_scoped(settings, text_of(secure_getenv("TARN_CONF")), backend, ordinal);

    return status == TARN_OK ? TARN_OK : tarn_fail(status, "TARN_CONF: %s", tarn_last_error());
}
