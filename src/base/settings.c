/* The table of keys, and the settings that a program gives. */
#include "base/settings_key.h"

#include "base/log.h"
#include "base/meta.h"
#include "base/names.h"

#include <string.h>

static const struct use for_host = {ON_HOST, "the device 'host'"};
static const struct use for_pages = {ON_ANONYMOUS | ON_PINNED,
                                     "pinned memory, and host memory without a file"};
static const struct use for_anonymous = {ON_ANONYMOUS, "host memory without a file"};
static const struct use for_file = {ON_FILE, "host memory with file=PATH"};
static const struct use for_level_zero = {ON_LEVEL_ZERO, "level_zero devices"};

static const char *const growth_names[] = {"auto", "range", "regions", nullptr};
static const char *const free_policy_names[] = {"default", "blocking", "deferred", nullptr};
static const char *const check_names[] = {"auto", "off", nullptr};
static const char *const switch_names[] = {"off", "on", nullptr};
static const char *const numa_names[] = {"off",   "bind", "prefer", "interleave",
                                         "split", "auto", nullptr};
static const char *const huge_page_names[] = {"auto", "off", "transparent", "2M", "1G", nullptr};
static const char *const mapping_names[] = {"private", "shared", nullptr};
static const char *const file_mode_names[] = {"create", "append", "overwrite", "private", nullptr};
static const char *const stats_names[] = {"off", "on", "json", nullptr};

const char *const node_rule_names[] = {"auto", "all", "capacity", "bandwidth", "latency", nullptr};

#define FIELD(member) offsetof(struct settings, member)

const struct key keys[] = {
    {"kind", FIELD(kind), TYPE_CHOICE, FOR_PROVIDER, "default", .choices = kind_names,
     .is_identity = true,
     .meaning = "The kind of memory. The default is host on the host, and device on a GPU."},
    {"name", FIELD(name), TYPE_NAME, FOR_POOL, nullptr, .is_identity = true,
     .meaning = "Labels the pool in TARN_CONF, messages and statistics."},
    {"pool", FIELD(pool), TYPE_NAME, FOR_POOL, .initial = "disjoint",
     .meaning =
         "The pool type: disjoint, proxy, exact, jemalloc, or one that the program registers."},
    {"growth", FIELD(growth), TYPE_CHOICE, FOR_POOL, "auto", .choices = growth_names,
     .is_for_pool_type = true,
     .meaning = "Whether to back one reserved range or get separate regions."},
    {"limit", FIELD(limit), TYPE_BYTES, FOR_POOL, "none", .maximum = UNLIMITED,
     .is_changeable = true, .meaning = "The most memory that the pool may reserve."},
    {"thread_cache", FIELD(thread_cache), TYPE_BYTES, FOR_POOL, "16M", .maximum = 64 * GIB,
     .is_for_pool_type = true,
     .meaning = "The most that each thread may keep in free small blocks."},
    {"slab_limit", FIELD(slab_limit), TYPE_BYTES, FOR_POOL, "256K", .maximum = LARGEST_SLAB_BLOCK,
     .is_for_pool_type = true,
     .meaning = "The largest block that is served from slabs and thread caches."},
    {"decay", FIELD(decay_ms), TYPE_TIME, FOR_POOL, "10s", .maximum = UNLIMITED,
     .is_for_pool_type = true, .is_changeable = true,
     .meaning = "How long memory stays idle before it goes back to the provider."},
    {"idle_limit", FIELD(idle_limit), TYPE_BYTES, FOR_POOL, "none", .maximum = UNLIMITED,
     .is_for_pool_type = true,
     .meaning = "About how much idle memory the pool keeps without waiting for decay."},
    {"largest_pooled", FIELD(largest_pooled), TYPE_BYTES, FOR_POOL, "none", .maximum = UNLIMITED,
     .is_for_pool_type = true,
     .meaning = "Larger blocks come from the provider, and go back to it, on every call."},
    {"alignment", FIELD(alignment), TYPE_BYTES, FOR_POOL, "0", .maximum = GIB,
     .is_for_pool_type = true,
     .meaning = "The least alignment of a block, a power of two from 16; 0 for the provider's."},
    {"region_size", FIELD(region_size), TYPE_BYTES, FOR_POOL, "0", .maximum = 64 * GIB,
     .is_for_pool_type = true,
     .meaning =
         "A pool of regions asks for the least multiple of this that serves; 0 to let it choose."},
    {"threshold", FIELD(threshold), TYPE_BYTES, FOR_POOL, "0", .maximum = SIZE_LIMIT,
     .use = &for_host,
     .meaning = "The malloc replacement leaves smaller requests to the system allocator."},
    {"check", FIELD(check), TYPE_CHOICE, FOR_POOL, "auto", .choices = check_names,
     .meaning = "Whether ASan and Valgrind, when present, see the blocks of host memory."},
    {"record", FIELD(record), TYPE_PATH, FOR_POOL, nullptr,
     .meaning = "A file or folder in which to record allocations as a trace."},
    {"free_policy", FIELD(free_policy), TYPE_CHOICE, FOR_PROVIDER, "default",
     .choices = free_policy_names, .use = &for_level_zero,
     .meaning = "What returning memory to the driver does about work that still uses it."},
    {"resident", FIELD(is_resident), TYPE_CHOICE, FOR_PROVIDER, "on", .choices = switch_names,
     .use = &for_level_zero, .meaning = "Whether new memory is made resident on the device."},
    {"numa", FIELD(numa), TYPE_CHOICE, FOR_PROVIDER, "auto", .choices = numa_names,
     .use = &for_pages, .meaning = "How pages are placed on the chosen NUMA nodes."},
    {"nodes", FIELD(nodes), TYPE_NODES, FOR_PROVIDER, "auto", .use = &for_pages,
     .meaning = "Which NUMA nodes to use."},
    {"huge_pages", FIELD(huge_pages), TYPE_CHOICE, FOR_PROVIDER, "auto", .choices = huge_page_names,
     .use = &for_pages, .meaning = "Whether to use huge pages, and which."},
    {"mapping", FIELD(mapping), TYPE_CHOICE, FOR_PROVIDER, "private", .choices = mapping_names,
     .use = &for_anonymous, .meaning = "Whether other processes can map the memory."},
    {"file", FIELD(file), TYPE_PATH, FOR_PROVIDER, nullptr, .use = &for_host,
     .meaning = "A file, folder or DAX device to map in place of anonymous memory."},
    {"file_mode", FIELD(file_mode), TYPE_CHOICE, FOR_PROVIDER, "create", .choices = file_mode_names,
     .use = &for_file, .meaning = "What to do with a file that has content."},
    {"file_offset", FIELD(file_offset), TYPE_BYTES, FOR_PROVIDER, "0", .maximum = SIZE_LIMIT,
     .use = &for_file, .meaning = "The first offset in the file that a block may have."},
    {"file_size", FIELD(file_size), TYPE_BYTES, FOR_PROVIDER, "none", .maximum = UNLIMITED,
     .use = &for_file, .meaning = "The length that the file may grow to."},
    {"hip_virtual_memory", FIELD(hip_virtual_memory), TYPE_CHOICE, FOR_PROCESS, "off",
     .choices = switch_names,
     .meaning = "Whether to trust HIP's virtual memory, so that its pools can grow a range."},
    {"ipc_cache", FIELD(ipc_cache), TYPE_BYTES, FOR_PROCESS, "1G", .maximum = UNLIMITED,
     .meaning = "How much of other processes' memory stays mapped after it is closed."},
    {"log", FIELD(log), TYPE_CHOICE, FOR_PROCESS, "off", .choices = log_level_names,
     .is_changeable = true, .meaning = "The most detailed level that is logged."},
    {"stats", FIELD(stats), TYPE_CHOICE, FOR_PROCESS, "off", .choices = stats_names,
     .is_changeable = true,
     .meaning = "Writes each pool's statistics to standard error at its end, or at exit."},
    {"leaks", FIELD(leaks), TYPE_CHOICE, FOR_PROCESS, "off", .choices = switch_names,
     .is_changeable = true,
     .meaning = "Sums up a pool's live blocks on standard error at its end, or at exit."},
};

const struct key *const keys_end = keys + COUNT_OF(keys);

static_assert(COUNT_OF(keys) <= MOST_SETTINGS, "each key has a bit in settings.given");

const struct key *find_key(struct text name)
{
    const struct key *nearest = keys;

    for (const struct key *key = keys; key < keys_end; key++)
        if (text_is(name, key->name))
            return key;

    for (const struct key *key = keys; key < keys_end; key++)
        if (text_distance(name, key->name) < text_distance(name, nearest->name))
            nearest = key;
    tarn_fail(TARN_ERROR_INVALID_ARGUMENT, "unknown setting '%.*s': the nearest is '%s'",
              TEXT_ARGS(name), nearest->name);
    return nullptr;
}

tarn_status check_text(struct text text)
{
    struct text unclosed = {};

    if (text.length > SETTINGS_TEXT_LIMIT)
        return tarn_fail(TARN_ERROR_INVALID_ARGUMENT,
                         "settings of %zu bytes are over the limit of %s", text.length,
                         size_text(SETTINGS_TEXT_LIMIT).text);
    for (size_t i = 0; i < text.length; i++)
        if (text.start[i] == '"')
            unclosed =
                unclosed.start ? text_of(nullptr) : (struct text){text.start + i, text.length - i};
    if (unclosed.start && memchr(unclosed.start, '=', unclosed.length))
        return tarn_fail(TARN_ERROR_INVALID_ARGUMENT, "the quote in '%.*s' is never closed",
                         TEXT_ARGS(unclosed));
    return TARN_OK;
}

void settings_init(struct settings *settings)
{
    memset(settings, 0, sizeof *settings);
    for (const struct key *key = keys; key < keys_end; key++)
        if (key->initial)
            assign(settings, key, text_of(key->initial));
}

tarn_status settings_set(struct settings *settings, const char *key, const char *value)
{
    const struct key *found = find_key(text_of(key));

    if (!found)
        return self.status;
    TRY(assign(settings, found, text_of(value)));
    settings->given |= key_bit(found);
    return TARN_OK;
}

void settings_set_number(struct settings *settings, const char *key, uint64_t number)
{
    const struct key *found = find_key(text_of(key));

    assert(found);
    *(uint64_t *)key_field(found, settings) = number;
    settings->given |= key_bit(found);
}

tarn_status settings_parse(struct settings *settings, struct text text, unsigned targets)
{
    TRY(check_text(text));
    while (text.start) {
        struct text entry = text_split(&text, SETTING_SEPARATORS);

        if (entry.length == 0)
            continue;

        const struct key *key = find_key(text_split(&entry, "="));
        if (!key)
            return self.status;
        if (!(key->target & targets))
            return tarn_fail(TARN_ERROR_INVALID_ARGUMENT, "setting %s belongs to the %s", key->name,
                             key->target == FOR_POOL       ? "pool"
                             : key->target == FOR_PROVIDER ? "provider"
                                                           : "whole process: put it in TARN_CONF");
        TRY(assign(settings, key, take_value(key, entry, &text)));
        settings->given |= key_bit(key);
    }
    return TARN_OK;
}

bool settings_has(const struct settings *settings, const char *key)
{
    const struct key *found = find_key(text_of(key));

    return found && settings->given & key_bit(found);
}

static size_t path_bytes(const struct settings *settings)
{
    size_t bytes = 0;

    for (const struct key *key = keys; key < keys_end; key++)
        if (key->type == TYPE_PATH)
            bytes += ((const struct text *)key_field(key, settings))->length;
    return bytes;
}

tarn_status settings_keep(struct settings *kept, const struct settings *settings)
{
    size_t bytes = path_bytes(settings);
    char *paths = bytes > 0 ? meta_alloc(bytes) : nullptr;

    if (bytes > 0 && !paths)
        return self.status;
    *kept = *settings;
    kept->paths = paths;
    for (const struct key *key = keys; paths && key < keys_end; key++) {
        struct text *path = key_field(key, kept);

        if (key->type == TYPE_PATH && path->start) {
            path->start = memcpy(paths, path->start, path->length);
            paths += path->length;
        }
    }
    return TARN_OK;
}

void settings_drop(struct settings *kept)
{
    meta_free(kept->paths, path_bytes(kept));
}

unsigned sorts_of(int backend, int kind)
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

static bool key_is_set(const struct key *key, const struct settings *settings)
{
    return settings->weights[key - keys] > 0 || settings->given & key_bit(key);
}

tarn_status check_use(const struct key *key, unsigned sorts)
{
    if (!key->use || key->use->sorts & sorts)
        return TARN_OK;
    return tarn_fail(TARN_ERROR_INVALID_ARGUMENT, "setting %s is only for %s", key->name,
                     key->use->text);
}

bool key_has_use(const struct key *key, const struct settings *settings, tarn_backend backend)
{
    unsigned ruled_out = settings->file.start ? ON_ANONYMOUS : ON_FILE;

    return !key->use || key->use->sorts & sorts_of((int)backend, (int)settings->kind) & ~ruled_out;
}

tarn_status settings_check_use(const struct settings *settings, tarn_backend backend)
{
    for (const struct key *key = keys; key < keys_end; key++)
        if (settings->given & key_bit(key) && !key_has_use(key, settings, backend))
            return check_use(key, 0);
    return TARN_OK;
}

bool key_is_honoured(const struct key *key, const struct settings *settings, const char *list)
{
    char value[NAME_BYTES];

    /* Tarn itself keeps a pool from reserving. */
    if (!key->is_for_pool_type ||
        (key->offset == FIELD(growth) && settings->growth != GROWTH_RANGE))
        return true;
    write_value(&WRITER(value), key, settings);
    for (struct text rest = text_of(list); rest.start;) {
        struct text entry = text_split(&rest, ",");

        if (text_is(text_split(&entry, "="), key->name) && (!entry.start || text_is(entry, value)))
            return true;
    }
    return false;
}

void settings_write_tuning(struct writer *out, const struct settings *settings, unsigned target,
                           tarn_backend backend, const tarn_pool_ops *ops)
{
    for (const struct key *key = keys; key < keys_end; key++) {
        bool is_plain =
            key->type == TYPE_BYTES || key->type == TYPE_TIME || key->type == TYPE_CHOICE;

        if (key->target != target || key->is_identity || !is_plain || key->use == &for_file ||
            !key_is_set(key, settings) || !key_has_use(key, settings, backend) ||
            !key_is_honoured(key, settings, ops->settings))
            continue;
        write_format(out, ",%s=", key->name);
        write_value(out, key, settings);
    }
}

/* The operator may replace a program's pool type, or tune many pools at once, and neither should
 * stop the program. Any other key that the type cannot honour was meant for it. */
static bool is_meant_for_type(const struct key *key, const struct settings *settings)
{
    unsigned weight = settings->weights[key - keys];
    unsigned type_weight = settings->weights[find_key(text_of("pool")) - keys];

    return type_weight > 0 ? weight >= type_weight : weight == 0 || weight > NAME_WEIGHT;
}

tarn_status settings_check_type(const struct settings *settings, const tarn_pool_ops *ops)
{
    for (const struct key *key = keys; key < keys_end; key++) {
        bool is_from_conf = settings->weights[key - keys] > 0;
        char value[NAME_BYTES];

        if (!key_is_set(key, settings) || key_is_honoured(key, settings, ops->settings))
            continue;
        write_value(&WRITER(value), key, settings);
        if (is_meant_for_type(key, settings))
            return tarn_fail(TARN_ERROR_UNSUPPORTED, "%ssetting %s: a %s pool cannot honour %s=%s",
                             is_from_conf ? "TARN_CONF: " : "", key->name, ops->name, key->name,
                             value);
        LOG(TARN_LOG_WARNING, "%s=%s has no effect on a %s pool", key->name, value, ops->name);
    }
    return TARN_OK;
}
