/* The log's levels and its callback. */
#include "support/pools.h"

#include <stdio.h>
#include <stdlib.h>

struct heard {
    unsigned counts[TARN_LOG_DEBUG + 1];
    char last[TARN_LOG_DEBUG + 1][512];
    tarn_pool *pool; /* for the callback to use, or NULL */
};

static struct heard heard;

static void hear(tarn_log_level level, const char *message, void *context)
{
    CHECK(context == &heard);
    heard.counts[level]++;
    snprintf(heard.last[level], sizeof heard.last[level], "%s", message);
    if (heard.pool) {
        CHECK_OK(tarn_free(tarn_alloc(heard.pool, 4 * MIB)));
        CHECK(tarn_stats_json(nullptr, nullptr, 0) > 0);
        CHECK_STATUS(tarn_free(&heard), TARN_ERROR_UNKNOWN_POINTER);
    }
}

static void cause_every_level(void)
{
    tarn_pool *pool = pool_open("host,name=a\033b,pool=proxy,limit=8M");
    leave_idle(pool, MIB);
    CHECK_FAILS(tarn_alloc(pool, GIB), TARN_ERROR_OUT_OF_MEMORY);
    CHECK_ERROR_SAYS("out of memory in pool");
}

ISOLATED_TEST(each_level_adds_to_those_before)
{
    static const char *const names[] = {"off", "error", "warning", "info", "debug"};
    setenv("TARN_CONF", "decay=1s", 1);
    tarn_log_to(hear, &heard);
    for (size_t chosen = 0; chosen < COUNT_OF(names); chosen++) {
        if (chosen > 0)
            CHECK_OK(tarn_setting_set(nullptr, "log", names[chosen]));
        heard = (struct heard){};
        cause_every_level();
        for (size_t level = TARN_LOG_ERROR; level < COUNT_OF(names); level++)
            CHECK_EQ(heard.counts[level] > 0, level <= chosen);
    }
    CHECK_CONTAINS(heard.last[TARN_LOG_ERROR], "out of memory");
    CHECK_CONTAINS(heard.last[TARN_LOG_WARNING], "decay=1s has no effect on a proxy pool");
    CHECK_CONTAINS(heard.last[TARN_LOG_INFO], "created pool 'a\\x1bb'");
    CHECK_CONTAINS(heard.last[TARN_LOG_DEBUG], "pool 'a\\x1bb'");
}

ISOLATED_TEST(a_callback_may_use_the_pool_that_is_logging)
{
    setenv("TARN_CONF", "log=debug", 1);
    tarn_log_to(hear, &heard);
    CHECK_STATUS(tarn_pool_open("floppy", &heard.pool), TARN_ERROR_INVALID_ARGUMENT);
    CHECK_CONTAINS(heard.last[TARN_LOG_ERROR], "floppy");
    heard.pool = pool_open("host");
    leave_idle(heard.pool, 64);
    leave_idle(heard.pool, 64 * MIB);
    CHECK_OK(tarn_pool_trim(heard.pool, 0));
    cause_every_level();
    CHECK(heard.counts[TARN_LOG_DEBUG] >= 4);
    heard.pool = nullptr;
}

ISOLATED_TEST(sound_use_logs_no_trouble_at_any_slab_limit)
{
    static const char *const limits[] = {"0", "1", "64", "4096", "256K"};
    tarn_log_to(hear, &heard);
    REQUIRE_OK(tarn_setting_set(nullptr, "log", "info"));
    for (size_t i = 0; i < COUNT_OF(limits); i++)
        leave_idle(pool_open("host,slab_limit=%s", limits[i]), 64);
    CHECK_LE(COUNT_OF(limits), heard.counts[TARN_LOG_INFO]);
    CHECK_EQ(heard.counts[TARN_LOG_ERROR] + heard.counts[TARN_LOG_WARNING], 0);
}
