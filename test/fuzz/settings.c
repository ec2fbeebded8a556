/* Takes the input as a spec, then after a '|' as TARN_CONF, and also as a setting's new value. */
#include "fuzz.h"

#include <string.h>
#include <tarn/tarn.h>

static bool is_accepted(tarn_status status)
{
    EXPECT(status == TARN_OK || (tarn_last_status() == status && *tarn_last_error()));
    return status == TARN_OK;
}

static bool leaves_unset(const char *spec, const char *key)
{
    tarn_setting setting;

    return is_accepted(tarn_setting_preview(spec, key, &setting)) && !setting.value[0];
}

/* Only a spec that touches no file and no driver is opened. */
static void open_if_harmless(const char *spec)
{
    tarn_pool *pool = nullptr;

    if (strncmp(spec, "host,", strlen("host,")) != 0 || !leaves_unset(spec, "file") ||
        !leaves_unset(spec, "record") || !is_accepted(tarn_pool_open(spec, &pool)))
        return;
    EXPECT(tarn_free(tarn_alloc(pool, 100)) == TARN_OK);
    EXPECT(tarn_stats_json(pool, nullptr, 0) > 0);
    EXPECT(tarn_pool_destroy(pool) == TARN_OK);
}

/* A value that is read back must mean the same when it is typed in again. */
static void set_and_read_back(const char *key, const char *value)
{
    static tarn_pool *pool;
    tarn_setting first, second;

    EXPECT(pool || tarn_pool_open("host", &pool) == TARN_OK);
    if (!is_accepted(tarn_setting_set(pool, key, value)))
        return;
    EXPECT(tarn_setting_get(pool, key, &first) == TARN_OK);
    EXPECT(tarn_setting_set(pool, key, first.value) == TARN_OK);
    EXPECT(tarn_setting_get(pool, key, &second) == TARN_OK && first.number == second.number);
}

static void discard(tarn_log_level, const char *message, void *)
{
    EXPECT(!strchr(message, '\n'));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static char *entry;
    char *text = strndup((const char *)data, size);
    char *conf = text;
    const char *spec = strsep(&conf, "|");
    tarn_pci_address address;
    tarn_setting setting;
    size_t key_count = 1;

    tarn_log_to(discard, nullptr);
    while (tarn_setting_key(key_count))
        key_count++;
    set_variable(&entry, "TARN_CONF", conf ? conf : "");
    is_accepted(tarn_setting_preview(spec, tarn_setting_key(size % key_count), &setting));

    set_variable(&entry, "TARN_CONF", "");
    open_if_harmless(spec);
    set_and_read_back("limit", spec);
    set_and_read_back("decay", spec);
    is_accepted(tarn_setting_get(nullptr, spec, &setting));
    is_accepted(tarn_pci_parse(spec, &address));
    free(text);
    return 0;
}
