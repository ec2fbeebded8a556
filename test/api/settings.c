/* The table of settings key by key, TARN_CONF's scopes, and reading and changing settings. */
#include "support/pools.h"
#include "support/workers.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define INVALID TARN_ERROR_INVALID_ARGUMENT
#define UNSUPPORTED TARN_ERROR_UNSUPPORTED

static void set_conf(const char *text)
{
    setenv("TARN_CONF", text, 1);
}

static tarn_setting preview(const char *spec, const char *key)
{
    tarn_setting setting;
    REQUIRE_OK(tarn_setting_preview(spec, key, &setting));
    return setting;
}

static tarn_setting get(tarn_pool *pool, const char *key)
{
    tarn_setting setting;
    REQUIRE_OK(tarn_setting_get(pool, key, &setting));
    return setting;
}

static void check_setting(tarn_setting setting, const char *value, tarn_source source)
{
    if (!CHECK(strcmp(setting.value, value) == 0) || !CHECK_EQ(setting.source, source))
        fprintf(stderr, "%s is '%s', and '%s' was wanted\n", setting.key, setting.value, value);
}

static void check_refused(const char *conf, const char *spec, tarn_status status, const char *cause)
{
    tarn_pool *pool = nullptr;
    set_conf(conf);
    CHECK_STATUS(tarn_pool_open(spec, &pool), status);
    CHECK_ERROR_SAYS(cause);
}

static const struct sample {
    const char *key;
    const char *spec; /* where the key has a use; NULL for a key of the process */
    const char *typed;
    const char *read_back;
    const char *bad;
} samples[] = {
    {"kind", "cuda:0", "Shared-Read-Only", "shared_read_only", "liquid"},
    {"name", "host", "'My pool'", "My pool", ""},
    {"pool", "host", "proxy", "proxy", "puddle"},
    {"growth", "host", "REGIONS", "regions", "fast"},
    {"limit", "host", "0.5 GiB", "512M", "17179869184G"},
    {"thread_cache", "host", "0", "0", "65G"},
    {"slab_limit", "host", "1000", "1000", "257K"},
    {"decay", "host", "1.5s", "1500ms", "5"},
    {"idle_limit", "host", "64mb", "64M", "-1"},
    {"largest_pooled", "host", "4 MiB", "4M", "big"},
    {"alignment", "host", "256", "256", "2G"},
    {"region_size", "host", "3m", "3M", "65G"},
    {"threshold", "host", "4096", "4K", "none"},
    {"check", "host", "no", "off", "twice"},
    {"record", "host", "/a/b", "/a/b", ""},
    {"free_policy", "level_zero:0", "Blocking", "blocking", "on"},
    {"resident", "level_zero:0", "0", "off", "2"},
    {"numa", "host", "interleave", "interleave", "on"},
    {"nodes", "cuda:0,kind=pinned", "3,0, 2,1023", "0,2-3,1023", "1024"},
    {"huge_pages", "host", "2 MiB", "2M", "4M"},
    {"mapping", "host", "shared", "shared", "public"},
    {"file", "host", "\"/a,b\"", "/a,b", ""},
    {"file_mode", "host,file=a,name=n", "append", "append", "read"},
    {"file_offset", "host,file=a,name=n", "1T", "1T", "257T"},
    {"file_size", "host,file=a,name=n", "2 gb", "2G", "big"},
    {"hip_virtual_memory", nullptr, "1", "on", "perhaps"},
    {"ipc_cache", nullptr, "2g", "2G", "much"},
    {"log", nullptr, "Error", "error", "loud"},
    {"stats", nullptr, "JSON", "json", "xml"},
    {"leaks", nullptr, "true", "on", "2"},
};

static const struct sample *sample_of(const char *key)
{
    for (size_t i = 0; i < COUNT_OF(samples); i++)
        if (strcmp(samples[i].key, key) == 0)
            return &samples[i];
    fprintf(stderr, "there is no sample of %s\n", key);
    return nullptr;
}

static void check_in_spec(const struct sample *sample)
{
    tarn_setting setting;
    char spec[128];
    snprintf(spec, sizeof spec, "%s,%s=%s", sample->spec, sample->key, sample->typed);
    check_setting(preview(spec, sample->key), sample->read_back, TARN_SOURCE_PROGRAM);
    snprintf(spec, sizeof spec, "%s,%s=%s", sample->spec, sample->key, sample->bad);
    CHECK_STATUS(tarn_setting_preview(spec, sample->key, &setting), INVALID);
    CHECK_ERROR_SAYS(sample->key);
}

static void check_in_conf(const struct sample *sample, const char *spec)
{
    char conf[128];
    /* Only its name lets the environment reach a file that the program chose. */
    const char *scope = strstr(spec, "name=n") ? "n." : "";
    snprintf(conf, sizeof conf, " %s%s = %s ;\n", scope, sample->key, sample->typed);
    set_conf(conf);
    check_setting(preview(spec, sample->key), sample->read_back, TARN_SOURCE_ENVIRONMENT);
    snprintf(conf, sizeof conf, "%s=%s", sample->key, sample->bad);
    check_refused(conf, "host", INVALID, sample->key);
}

ISOLATED_TEST(every_key_reads_back_with_its_source)
{
    const char *key;
    for (size_t i = 0; (key = tarn_setting_key(i)); i++) {
        const struct sample *sample = NOT_NULL((void *)sample_of(key));
        const char *spec = sample->spec ? sample->spec : "host";
        set_conf("");

        tarn_setting initial = get(nullptr, key);
        check_setting(initial, initial.default_value, TARN_SOURCE_DEFAULT);
        CHECK(initial.meaning[0] && initial.accepted[0]);
        if (sample->spec)
            check_in_spec(sample);
        if (strcmp(key, "kind") != 0 && strcmp(key, "name") != 0)
            check_in_conf(sample, spec);
    }
    set_conf("");
}

ISOLATED_TEST(an_open_pool_reads_back_what_is_in_force)
{
    char spec[] = "host,file=.,limit=1G,decay=never";
    tarn_pool *pool = pool_open("%s", spec);
    set_conf("limit=8M,thread_cache=0");
    tarn_pool *typed =
        pool_create(tarn_pool_provider(pool), (tarn_pool_options){.limit = GIB, .name = "typed"});
    set_conf("");

    check_setting(get(pool, "limit"), "1G", TARN_SOURCE_PROGRAM);
    CHECK_EQ(get(pool, "decay").number, UINT64_MAX);
    check_setting(get(typed, "limit"), "8M", TARN_SOURCE_ENVIRONMENT);
    CHECK_EQ(get(typed, " Limit").number, 8 * MIB);
    check_setting(get(typed, "name"), "typed", TARN_SOURCE_PROGRAM);
    check_setting(get(typed, "file"), ".", TARN_SOURCE_PROGRAM);
    CHECK(get(typed, "file_mode").has_effect && !get(typed, "numa").has_effect);
    CHECK(
        !get(pool_on_fake(fake_provider_create((fake_provider_options){}), ""), "numa").has_effect);
    CHECK_STATUS(tarn_setting_get(pool, "decya", &(tarn_setting){}), INVALID);
    CHECK_ERROR_SAYS("nearest is 'decay'");
}

ISOLATED_TEST(the_narrower_scope_wins_in_any_order)
{
    set_conf("a.limit=6M, cuda.pinned.limit=5M; pinned.limit=4M\n CUDA:1.limit=3M,cuda.limit=2M,"
             "limit=1M,name:hot.limit=7M,");
    CHECK_EQ(preview("host,limit=1G", "limit").number, MIB);
    CHECK_EQ(preview("cuda", "limit").number, 2 * MIB);
    CHECK_EQ(preview("cuda:1", "limit").number, 3 * MIB);
    CHECK_EQ(preview("hip:1,kind=pinned", "limit").number, 4 * MIB);
    CHECK_EQ(preview("cuda:1,kind=pinned", "limit").number, 5 * MIB);
    CHECK_EQ(preview("cuda:1,kind=pinned,name=A", "limit").number, 6 * MIB);
    CHECK_EQ(preview("host,name=hot", "limit").number, 7 * MIB);
}

ISOLATED_TEST(slips_are_refused_and_explained)
{
    check_refused("cdua.limit=1G", "host", INVALID, "looks like 'cuda'");
    check_refused("cuda0.limit=1G", "host", INVALID, "looks like 'cuda'");
    check_refused("hipp:0.device.limit=1G", "host", INVALID, "looks like 'hip'");
    check_refused("cuda.pined.limit=1G", "host", INVALID, "looks like 'pinned'");
    check_refused("device.cuda.limit=1G", "host", INVALID, "order");
    check_refused("cuda.0.limit=1G", "host", INVALID, "cuda:0");
    check_refused("host.pinned.limit=1G", "host", INVALID, "selects nothing");
    check_refused("limit=1,5G", "host", INVALID, "limit: '1,5G' has a comma");
    check_refused("cuda.record=a host.limit=1G", "host", INVALID, "put a comma");
    check_refused("cuda.record=a\tlimit=1G", "host", INVALID, "put a comma");
    check_refused("cuda.record=\"a,limit=1G", "host", INVALID, "never closed");
    check_refused("cuda.record=on", "host", INVALID, "record: 'on' is not a path");
    check_refused("cuda.log=info", "host", INVALID, "no scope");
    check_refused("kind=pinned", "host", INVALID, "scope");
    check_refused("", "host,decay=1,5s", INVALID, "has a comma");
    check_refused("", "host,name=a limit=1G", INVALID, "put a comma");
    check_refused("", "host,log=info", INVALID, "TARN_CONF");
}

ISOLATED_TEST(a_key_meant_for_a_type_that_cannot_honour_it_is_refused)
{
    check_refused("", "host,pool=proxy,growth=range", UNSUPPORTED, "growth=range");
    check_refused("", "host,pool=proxy,thread_cache=1M", UNSUPPORTED, "thread_cache=1M");
    check_refused("pool=proxy,decay=1s", "host", UNSUPPORTED, "TARN_CONF: setting decay");
    check_refused("a.slab_limit=1K", "host,name=a,pool=proxy", UNSUPPORTED, "slab_limit");

    set_conf("");
    CHECK(
        get(pool_open("host,pool=proxy,growth=regions,thread_cache=0"), "thread_cache").has_effect);
    set_conf("pool=proxy");
    CHECK(!get(pool_open("host,decay=1s"), "decay").has_effect);
    set_conf("decay=1s");
    CHECK(!get(pool_open("host,pool=proxy"), "decay").has_effect);
}

TEST(a_limit_can_change)
{
    tarn_pool *pool = pool_open("host,limit=8M");
    CHECK_FAILS(tarn_alloc(pool, 16 * MIB), TARN_ERROR_OUT_OF_MEMORY);
    CHECK_OK(tarn_setting_set(pool, "limit", "1 GiB"));
    void *block = NOT_NULL(tarn_alloc(pool, 16 * MIB));
    leave_idle(pool, 64 * MIB);

    CHECK_OK(tarn_setting_set(pool, "limit", "12M"));
    CHECK_LE(stats_of(pool).reserved_bytes, 18 * MIB);
    CHECK_FAILS(tarn_alloc(pool, 4 * MIB), TARN_ERROR_OUT_OF_MEMORY);
    CHECK_OK(tarn_free(block));
    leave_idle(pool, 4 * MIB);
}

TEST(decay_can_change)
{
    tarn_pool *pool = pool_open("host,decay=never");
    leave_idle(pool, 64 * MIB);
    CHECK_OK(tarn_setting_set(pool, "decay", "0"));
    check_setting(get(pool, "decay"), "0", TARN_SOURCE_PROGRAM);
    leave_idle(pool, 64);
    CHECK_LE(stats_of(pool).reserved_bytes, 8 * MIB);
}

ISOLATED_TEST(a_change_that_cannot_hold_is_refused)
{
    set_conf("limit=8M,log=off");
    tarn_pool *pool = pool_open("host");
    CHECK_STATUS(tarn_setting_set(pool, "limit", "1G"), UNSUPPORTED);
    CHECK_ERROR_SAYS("TARN_CONF");
    CHECK_STATUS(tarn_setting_set(nullptr, "log", "info"), UNSUPPORTED);
    CHECK_STATUS(tarn_setting_set(pool, "slab_limit", "1K"), UNSUPPORTED);
    CHECK_STATUS(tarn_setting_set(pool_open("host,pool=proxy"), "decay", "1s"), UNSUPPORTED);
    CHECK_STATUS(tarn_setting_set(pool, "decay", "soon"), INVALID);
    CHECK_STATUS(tarn_setting_set(pool, "leaks", "on"), INVALID);
    CHECK_STATUS(tarn_setting_set(nullptr, "decay", "1s"), INVALID);
    check_setting(get(pool, "decay"), "10s", TARN_SOURCE_DEFAULT);
    check_setting(get(pool, "limit"), "8M", TARN_SOURCE_ENVIRONMENT);
}

static void discard(tarn_log_level level, const char *message, void *)
{
    CHECK(level != TARN_LOG_OFF && message[0]);
}

static void change_and_allocate(void *pool, unsigned index)
{
    for (unsigned round = index; round < 400; round++) {
        CHECK_OK(tarn_setting_set(pool, "limit", round % 2 ? "256M" : "none"));
        CHECK_OK(tarn_setting_set(pool, "decay", round % 3 ? "0" : "1s"));
        CHECK_OK(tarn_setting_set(nullptr, "log", round % 2 ? "debug" : "off"));
        CHECK_LE(256 * MIB, get(pool, "limit").number);
        tarn_log_to(discard, nullptr);
        leave_idle(pool, (size_t)64 << round % 16);
    }
}

ISOLATED_TEST(settings_change_while_threads_allocate)
{
    tarn_pool *pool = pool_open("host");
    tarn_log_to(discard, nullptr);
    threads_run(4, change_and_allocate, pool);
    check_drains(pool);
}
