/* Specs, TARN_CONF, the typed way to a pool, and how failures are reported. */
#include "support/pools.h"
#include "support/workers.h"

#include <stdlib.h>
#include <string.h>

static void unset_conf(void *)
{
    unsetenv("TARN_CONF");
}

static void set_conf(const char *text)
{
    setenv("TARN_CONF", text, 1);
    test_defer(unset_conf, nullptr);
}

static bool fits(tarn_pool *pool, size_t size)
{
    void *block = tarn_alloc(pool, size);
    CHECK_OK(tarn_free(block));
    return block != nullptr;
}

static void check_refused(const char *spec, const char *cause)
{
    tarn_pool *pool = nullptr;
    CHECK_STATUS(tarn_pool_open(spec, &pool), TARN_ERROR_INVALID_ARGUMENT);
    CHECK_ERROR_SAYS(cause);
    CHECK(pool == nullptr);
}

TEST(a_bad_spec_names_its_fault)
{
    check_refused("", "device");
    check_refused("floppy:0", "floppy");
    check_refused("cuda:x", "cuda:x");
    check_refused("cuda:-1", "cuda:-1");
    check_refused("cuda:99999999999", "99999999999");
    check_refused("host,limt=1G", "limt");
    check_refused("host,limit", "limit");
    check_refused("host,limit=", "limit");
    check_refused("host,limit=-1", "limit");
    check_refused("host,limit=12Q", "12Q");
    check_refused("host,limit=99999999999999999999", "limit");
    check_refused("host,limit=17179869184G", "limit");
    check_refused("host,kind=liquid", "liquid");
    check_refused("host,growth=fast", "growth");
    check_refused("host,pool=puddle", "puddle");
    check_refused("host,slab_limit=257K", "slab_limit");
    check_refused("host,decay=soon", "decay");
    check_refused("host,%s%n=1", "%s%n");
}

TEST(a_very_long_spec_is_refused)
{
    char *spec = test_scratch(MIB);
    memset(spec, 'x', MIB - 1);
    check_refused(spec, "device");
    memcpy(spec, "host,name=x", sizeof "host,name=");
    check_refused(spec, "bytes");
}

TEST(the_host_has_no_device_memory)
{
    tarn_pool *pool;
    CHECK(tarn_pool_open("host,kind=device", &pool) != TARN_OK);
    CHECK_ERROR_SAYS("device");
    CHECK(tarn_pool_open("host:1", &pool) != TARN_OK);
}

TEST(sizes_are_binary_however_they_are_spelled)
{
    static const char *const spellings[] = {"64M", "64m", "64MB", "64MiB", "65536K", "67108864"};
    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        tarn_pool *pool = pool_open("host,limit=%s", spellings[i]);
        CHECK(fits(pool, 64 * MIB));
        CHECK(!fits(pool, 64 * MIB + 1));
    }
}

TEST(zero_in_text_means_zero)
{
    CHECK(!fits(pool_open("host,limit=0"), 1));
    CHECK(fits(pool_open("host,limit=none"), GIB));

    tarn_pool *cached = pool_open("host");
    tarn_pool *uncached = pool_open("host,thread_cache=0");
    leave_idle(cached, 64);
    leave_idle(uncached, 64);
    CHECK(stats_of(cached).cached_bytes > 0);
    CHECK_EQ(stats_of(uncached).cached_bytes, 0);
}

TEST(a_thread_caches_no_more_than_its_budget)
{
    tarn_pool *pool = pool_open("host,thread_cache=256K");
    for (size_t size = 16; size <= MIB; size *= 2) {
        leave_many_idle(pool, size, 100);
        CHECK_LE(stats_of(pool).cached_bytes, 256 * KIB);
    }
}

TEST(counters_balance_at_every_slab_limit)
{
    static const char *const limits[] = {"0", "1", "64", "4096", "256K"};
    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        tarn_pool *pool = pool_open("host,slab_limit=%s", limits[i]);
        leave_many_idle(pool, 64, 100);
        check_drains(pool);
    }
}

TEST(a_pool_has_a_name_and_a_tag)
{
    tarn_pool *named = pool_open("host,name=scratch");
    tarn_pool *unnamed = pool_open("host");
    CHECK(strcmp(tarn_pool_name(named), "scratch") == 0);
    CHECK(strcmp(tarn_pool_name(unnamed), "host") == 0);

    int tag = 0;
    CHECK_OK(tarn_pool_set_tag(named, &tag));
    CHECK(tarn_pool_tag(tarn_pool_of(NOT_NULL(tarn_alloc(named, 8)))) == &tag);
    CHECK(tarn_pool_tag(unnamed) == nullptr);
}

TEST(the_environment_wins_over_code)
{
    tarn_pool *earlier = pool_open("host,limit=1G");
    set_conf("limit=8M");
    CHECK(!fits(pool_open("host,limit=1G"), 9 * MIB));
    CHECK(!fits(pool_create(tarn_pool_provider(earlier), (tarn_pool_options){.limit = GIB}),
                9 * MIB));
    CHECK(fits(earlier, 9 * MIB));
}

TEST(the_environment_reaches_only_the_pools_in_scope)
{
    set_conf("cuda.limit=1M,pinned.limit=1M,tight.limit=8M,host.limit=64M");
    CHECK(fits(pool_open("host"), 9 * MIB));
    CHECK(!fits(pool_open("host"), 65 * MIB));
    CHECK(!fits(pool_open("host,name=tight"), 9 * MIB));

    set_conf("host.host.pool=proxy,check=off");
    CHECK(tarn_pool_of(leave_idle(pool_open("host"), 64)) == nullptr);
}

TEST(a_bad_environment_names_its_fault)
{
    set_conf("host.limt=1G");
    check_refused("host", "limt");
    CHECK_ERROR_SAYS("TARN_CONF");
    set_conf("other.limit=99999999999999999999G");
    check_refused("host", "limit");
}

TEST(handles_may_be_given_up_in_any_order)
{
    tarn_device *device;
    tarn_device *again;
    tarn_provider *provider;
    REQUIRE_OK(tarn_device_open("host", &device));
    REQUIRE_OK(tarn_device_open("host", &again));
    CHECK(device == again);
    REQUIRE_OK(tarn_provider_create(device, nullptr, &provider));
    tarn_pool *pool = pool_create(provider, (tarn_pool_options){.name = "typed", .limit = 8 * MIB});
    CHECK_OK(tarn_device_close(device));
    CHECK_OK(tarn_device_close(again));
    CHECK_OK(tarn_provider_destroy(provider));

    CHECK(fits(pool, MIB));
    CHECK(!fits(pool, 9 * MIB));
    CHECK_ERROR_SAYS("typed");
    CHECK_EQ(region_of(NOT_NULL(tarn_alloc(pool, 1))).backend, TARN_BACKEND_HOST);
}

TEST(null_arguments_are_refused)
{
    const tarn_status invalid = TARN_ERROR_INVALID_ARGUMENT;
    tarn_pool *pool = pool_open("host");
    void *block = NOT_NULL(tarn_alloc(pool, 8));
    CHECK_STATUS(tarn_pool_open(nullptr, &(tarn_pool *){nullptr}), invalid);
    CHECK_STATUS(tarn_pool_open("host", nullptr), invalid);
    CHECK_STATUS(tarn_pool_create(nullptr, nullptr, &(tarn_pool *){nullptr}), invalid);
    CHECK_FAILS(tarn_alloc(nullptr, 8), invalid);
    CHECK_FAILS(tarn_alloc_aligned(nullptr, 8, 8), invalid);
    CHECK_FAILS(tarn_calloc(nullptr, 1, 8), invalid);
    CHECK_FAILS(tarn_realloc(nullptr, nullptr, 8), invalid);
    CHECK_FAILS(tarn_alloc_async(pool, 8, nullptr), invalid);
    CHECK_STATUS(tarn_free_async(block, nullptr), invalid);
    CHECK_STATUS(tarn_mark_used(block, nullptr), invalid);
    CHECK_STATUS(tarn_free_after(block, nullptr), invalid);
    CHECK_STATUS(tarn_free_after(block, &(tarn_fence){}), invalid);
    CHECK_STATUS(tarn_pool_trim(nullptr, 0), invalid);
    CHECK_STATUS(tarn_pool_stats(nullptr, &(tarn_stats){}), invalid);
    CHECK_STATUS(tarn_pool_stats(pool, nullptr), invalid);
    CHECK_STATUS(tarn_pool_watch(pool, nullptr), invalid);
    CHECK_STATUS(tarn_query(block, nullptr), invalid);
    CHECK_STATUS(tarn_query_block(block, 1, nullptr), invalid);
    CHECK_STATUS(tarn_device_open(nullptr, &(tarn_device *){nullptr}), invalid);
    CHECK_STATUS(tarn_provider_create(nullptr, nullptr, &(tarn_provider *){nullptr}), invalid);
    CHECK_STATUS(tarn_budget_create(MIB, nullptr), invalid);
    CHECK_STATUS(tarn_region_back(nullptr, 0, 0), invalid);
    CHECK_STATUS(tarn_region_unback(nullptr, 0, 0, &(size_t){0}), invalid);
    CHECK_STATUS(tarn_region_unback(&(tarn_region){}, 0, 0, nullptr), invalid);
    CHECK_OK(tarn_free(block));

    CHECK_OK(tarn_pool_destroy(nullptr));
    CHECK_OK(tarn_provider_destroy(nullptr));
    CHECK_OK(tarn_device_close(nullptr));
    CHECK_OK(tarn_budget_destroy(nullptr));
    CHECK_OK(tarn_stream_detach(nullptr));
}

static void fail_differently(void *context, unsigned)
{
    CHECK(strcmp(tarn_last_error(), "") == 0);
    CHECK_STATUS(tarn_last_status(), TARN_OK);
    CHECK_STATUS(tarn_free(context), TARN_ERROR_UNKNOWN_POINTER);
    CHECK_ERROR_SAYS("unknown pointer");
}

TEST(the_last_error_is_the_threads_own_and_outlasts_success)
{
    int on_stack = 0;
    check_refused("host,colour=red", "colour");
    threads_run(1, fail_differently, &on_stack);
    leave_idle(pool_open("host"), 64);
    CHECK(tarn_pool_of(&on_stack) == nullptr);
    CHECK_ERROR_SAYS("colour");
    CHECK_STATUS(tarn_last_status(), TARN_ERROR_INVALID_ARGUMENT);
}

TEST(enumerations_have_names)
{
    CHECK_CONTAINS(tarn_status_name(TARN_ERROR_OUT_OF_MEMORY), "out of memory");
    CHECK_CONTAINS(tarn_backend_name(TARN_BACKEND_LEVEL_ZERO), "level_zero");
    CHECK_CONTAINS(tarn_kind_name(TARN_KIND_SHARED_READ_ONLY), "shared_read_only");
    CHECK_CONTAINS(tarn_backend_name((tarn_backend)99), "unknown");
    CHECK_CONTAINS(tarn_kind_name((tarn_memory_kind)99), "unknown");
}
