/* The settings of providers, pools and the process. One table of keys, in settings.c, serves specs,
 * option strings, TARN_CONF, reading back and the manual. */
#ifndef TARN_BASE_SETTINGS_H
#define TARN_BASE_SETTINGS_H

#include "base/node_set.h"
#include "base/text.h"

#include <tarn/plugin.h>

constexpr int NAME_BYTES = 64;
constexpr int MOST_SETTINGS = 64;
constexpr size_t SETTINGS_TEXT_LIMIT = 64 * KIB;
constexpr size_t LARGEST_SLAB_BLOCK = 256 * KIB;
constexpr uint64_t UNLIMITED = UINT64_MAX;
#define SETTING_SEPARATORS ",;\n"

enum growth { GROWTH_AUTO, GROWTH_RANGE, GROWTH_REGIONS };

enum free_policy { FREE_DEFAULT, FREE_BLOCKING, FREE_DEFERRED };

/* Follows the values of tarn_numa_policy. */
enum { NUMA_AUTO = TARN_NUMA_SPLIT + 1 };

enum node_rule {
    NODES_AUTO,
    NODES_ALL,
    NODES_CAPACITY,
    NODES_BANDWIDTH,
    NODES_LATENCY,
    NODES_LISTED
};

extern const char *const node_rule_names[NODES_LISTED + 1];

struct node_wish {
    enum node_rule rule;
    struct node_set listed;
};

enum huge_pages { HUGE_AUTO, HUGE_OFF, HUGE_TRANSPARENT, HUGE_2M, HUGE_1G };

enum check { CHECK_AUTO, CHECK_OFF };

enum mapping { MAPPING_PRIVATE, MAPPING_SHARED };

enum file_mode { FILE_CREATE, FILE_APPEND, FILE_OVERWRITE, FILE_PRIVATE };

enum stats_style { STATS_OFF, STATS_TEXT, STATS_JSON };

struct settings {
    uint64_t kind; /* a tarn_memory_kind */
    char name[NAME_BYTES];
    char pool[NAME_BYTES];
    uint64_t growth;
    _Atomic uint64_t limit; /* this and decay_ms change under the pool's lock */
    uint64_t thread_cache;
    uint64_t slab_limit;
    _Atomic uint64_t decay_ms;
    uint64_t idle_limit;
    uint64_t largest_pooled;
    uint64_t alignment;
    uint64_t region_size;
    uint64_t threshold;
    uint64_t check;
    struct text record;
    uint64_t free_policy;
    uint64_t is_resident;
    uint64_t numa;
    struct node_wish nodes;
    uint64_t huge_pages;
    uint64_t mapping;
    struct text file; /* points into what was parsed, until settings_keep */
    uint64_t file_mode;
    uint64_t file_offset;
    uint64_t file_size;
    uint64_t hip_virtual_memory;
    uint64_t ipc_cache;
    uint64_t log;
    uint64_t stats;
    uint64_t leaks;

    char *paths;                    /* see settings_keep */
    uint8_t weights[MOST_SETTINGS]; /* how narrowly TARN_CONF set each key; 0 if it did not */
    uint64_t given; /* a bit for each key that the program named, and not just TARN_CONF */
};

/* What a key configures. */
enum setting_target { FOR_PROVIDER = 1, FOR_POOL = 2, FOR_PROCESS = 4 };

void settings_init(struct settings *settings);

/* Sets one key as if it had been typed. */
tarn_status settings_set(struct settings *settings, const char *key, const char *value);

/* The same for a key that exists and whose value is a number, which is not checked. */
void settings_set_number(struct settings *settings, const char *key, uint64_t number);

/* Applies "key=value,...", allowing the keys of `targets`. */
tarn_status settings_parse(struct settings *settings, struct text text, unsigned targets);

/* Applies what TARN_CONF says for this device and the settings' kind and name, narrower scopes
 * last. All of it is checked, whatever its scope. */
tarn_status settings_apply_environment(struct settings *settings, tarn_backend backend,
                                       int ordinal);

/* Says that a provider or a pool was made with these settings. Entries of TARN_CONF that reach none
 * are reported at exit. */
void settings_note_reached(const struct settings *settings, enum setting_target target,
                           tarn_backend backend, int ordinal);

/* The defaults, then what the program and TARN_CONF say with no scope. */
tarn_status settings_of_process(struct settings *settings);

/* Makes a copy that owns its paths, and frees those. Zeroed settings may be dropped too. */
tarn_status settings_keep(struct settings *kept, const struct settings *settings);
void settings_drop(struct settings *kept);

/* Refuses a key that was meant for this pool type and that it cannot honour. Logs any other. */
tarn_status settings_check_type(const struct settings *settings, const tarn_pool_ops *ops);

/* Whether the program named this key. */
bool settings_has(const struct settings *settings, const char *key);

/* Refuses a key that the program named and that has no use for this backend and the settings' kind.
 * One from TARN_CONF is simply never read by the providers that it is not for. */
tarn_status settings_check_use(const struct settings *settings, tarn_backend backend);

struct device_name {
    tarn_backend backend;
    int ordinal; /* each is -1 if the text has none */
    int sub_device;
};

/* Reads "cuda:1", "level_zero:0.1" and the like. */
tarn_status parse_device_name(struct text text, struct device_name *name);

#endif
