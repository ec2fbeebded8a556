/* The table of keys, for the files that read and describe settings. */
#ifndef TARN_BASE_SETTINGS_KEY_H
#define TARN_BASE_SETTINGS_KEY_H

#include "base/error.h"
#include "base/settings.h"
#include "base/writer.h"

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
    const char *meaning;
    bool is_for_pool_type; /* only pool types that list it in their table honour it */
    bool is_changeable;    /* its field is one word, which its readers load atomically */
};

/* What a pool's name adds to the weight of a scope: as much as all the rest can weigh. */
constexpr unsigned NAME_WEIGHT = 8;

extern const struct key keys[];
extern const struct key *const keys_end;

static inline void *key_field(const struct key *key, const struct settings *settings)
{
    return (char *)settings + key->offset;
}

static inline uint64_t key_bit(const struct key *key)
{
    return (uint64_t)1 << (key - keys);
}

/* NULL, with an error that suggests the nearest. */
const struct key *find_key(struct text name);

/* The sorts of memory that a backend and a kind leave possible. Each is -1 for any. */
unsigned sorts_of(int backend, int kind);
tarn_status check_use(const struct key *key, unsigned sorts);

/* Whether the key does anything for the memory that the settings describe on this backend. */
bool key_has_use(const struct key *key, const struct settings *settings, tarn_backend backend);

/* Whether a pool type whose table has `list` as its `settings` honours the key's value. */
bool key_is_honoured(const struct key *key, const struct settings *settings, const char *list);

/* Refuses too long a list of settings, or one in which an open quote swallows an entry. */
tarn_status check_text(struct text text);

/* The value of an entry. A number goes on past each comma that a bare number follows, and takes
 * that much of `rest`. */
struct text take_value(const struct key *key, struct text value, struct text *rest);

/* Changes nothing if the value is bad. */
tarn_status assign(struct settings *settings, const struct key *key, struct text value);

/* For a changeable key of the process that TARN_CONF does not set. */
void settings_choose_for_process(const struct key *key, uint64_t value);

/* Writes ",key=value" for each size, time or choice of `target` that was set and has an effect.
 * Files are left out. */
void settings_write_tuning(struct writer *out, const struct settings *settings, unsigned target,
                           tarn_backend backend, const tarn_pool_ops *ops);

/* The key's value as it could be typed, and the values that it takes. */
void write_value(struct writer *out, const struct key *key, const struct settings *settings);
void write_accepted(struct writer *out, const struct key *key);

#endif
