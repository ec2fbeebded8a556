/* Peaks, counts and sizes of pools, providers and devices. */
#include "support/pools.h"
#include "support/workers.h"

#include <string.h>

/* The pool under test may be of any type. */
static tarn_pool *subject_open(void)
{
    return pool_open("%s,check=off", test_spec("host"));
}

static tarn_census census_of(tarn_pool *pool)
{
    tarn_census census;
    REQUIRE_OK(tarn_pool_census(pool, &census));
    return census;
}

TEST(peaks_are_exact_for_large_blocks_and_can_be_reset)
{
    tarn_pool *pool = subject_open();
    leave_many_idle(pool, 64, 100);
    CHECK_OK(tarn_pool_reset_peaks(pool));
    NOT_NULL(tarn_alloc(pool, 10 * MIB));
    leave_idle(pool, 20 * MIB);
    CHECK_EQ(stats_of(pool).live_bytes, 10 * MIB);
    CHECK_EQ(stats_of(pool).peak_live_bytes, 30 * MIB);

    CHECK_OK(tarn_pool_trim(pool, 0));
    CHECK_OK(tarn_pool_reset_peaks(pool));
    CHECK_EQ(stats_of(pool).peak_live_bytes, 10 * MIB);
    CHECK_EQ(stats_of(pool).peak_reserved_bytes, stats_of(pool).reserved_bytes);
    CHECK_OK(tarn_setting_set(pool, "limit", "64M"));
    CHECK_FAILS(tarn_alloc(pool, 64 * MIB), TARN_ERROR_OUT_OF_MEMORY);
    CHECK_EQ(stats_of(pool).peak_live_bytes, 10 * MIB);
}

TEST(the_peak_of_small_blocks_errs_by_no_more_than_the_caches)
{
    tarn_pool *pool = subject_open();
    leave_many_idle(pool, 8 * KIB, 1024);
    size_t slack = stats_of(pool).cached_bytes + 256 * KIB;
    CHECK_LE(8 * MIB, stats_of(pool).peak_live_bytes);
    CHECK_LE(stats_of(pool).peak_live_bytes, 8 * MIB + slack);

    leave_idle(pool, 16 * MIB);
    CHECK_LE(16 * MIB, stats_of(pool).peak_live_bytes);
    CHECK_LE(stats_of(pool).peak_live_bytes, 16 * MIB + slack);
}

static void churn_and_read(void *pool, unsigned index)
{
    char json[2048];
    for (size_t round = 0; round < 500; round++) {
        leave_idle(pool, (size_t)64 << round % 16);
        if (round % 50 != index)
            continue;
        CHECK_LE(tarn_stats_json(nullptr, json, sizeof json), sizeof json - 1);
        CHECK_OK(tarn_device_reset_peaks(tarn_pool_device(pool)));
    }
}

TEST(every_allocation_is_counted_even_after_its_thread_has_gone)
{
    tarn_pool *pool = subject_open();
    threads_run(4, churn_and_read, pool);
    leave_idle(pool, 64);

    tarn_stats stats = stats_of(pool);
    CHECK_EQ(stats.allocations, 4 * 500 + 1);
    CHECK_EQ(stats.cache_hits + stats.cache_misses, stats.allocations);
}

TEST(reuse_is_a_hit_and_growth_a_miss)
{
    tarn_pool *pool = pool_open("host,check=off");
    tarn_pool *proxy = pool_open("host,pool=proxy,check=off");
    for (int i = 0; i < 100; i++) {
        leave_idle(pool, 64);
        leave_idle(pool, 4 * MIB);
        leave_idle(proxy, 64);
    }
    CHECK_EQ(stats_of(pool).cache_hits, 198);
    CHECK_EQ(stats_of(pool).cache_misses, 2);
    CHECK_EQ(stats_of(proxy).cache_hits, 0);
}

TEST(a_census_counts_live_blocks_by_size)
{
    tarn_pool *pool = subject_open();
    leave_many_idle(pool, 1024, 10);
    for (int i = 0; i < 3; i++)
        NOT_NULL(tarn_alloc(pool, 1024));
    NOT_NULL(tarn_alloc(pool, 1025));
    NOT_NULL(tarn_alloc(pool, 3 * MIB));
    leave_idle(pool, 8 * MIB);

    tarn_census census = census_of(pool);
    CHECK_EQ(census.live_blocks, 5);
    CHECK_EQ(census.sizes[10], 3);
    CHECK_EQ(census.sizes[11], 1);
    CHECK_EQ(census.sizes[22], 1);
}

TEST(the_largest_free_block_is_backed)
{
    tarn_pool *pool = pool_open("host,check=off");
    void *hole = NOT_NULL(tarn_alloc(pool, 32 * MIB));
    NOT_NULL(tarn_alloc(pool, 2 * MIB));
    CHECK_OK(tarn_free(hole));
    CHECK_EQ(census_of(pool).largest_free_bytes, 32 * MIB);
    CHECK_OK(tarn_pool_trim(pool, 0));
    CHECK_EQ(census_of(pool).largest_free_bytes, 0);
}

TEST(providers_and_devices_sum_their_pools)
{
    tarn_pool *first = pool_open("host,pool=proxy,check=off");
    tarn_provider *provider = tarn_pool_provider(first);
    tarn_pool *second =
        pool_create(provider, (tarn_pool_options){.type = "proxy", .settings = "check=off"});
    tarn_pool *other = pool_open("host,check=off");
    tarn_device *host = tarn_pool_device(first);
    tarn_stats stats;

    CHECK_OK(tarn_device_reset_peaks(host));
    leave_idle(first, 8 * MIB);
    NOT_NULL(tarn_alloc(first, 2 * MIB));
    NOT_NULL(tarn_alloc(second, 4 * MIB));
    NOT_NULL(tarn_alloc(other, 16 * MIB));
    CHECK_OK(tarn_provider_stats(provider, &stats));
    CHECK_EQ(stats.live_bytes, 6 * MIB);
    CHECK_EQ(stats.peak_reserved_bytes, 8 * MIB);
    CHECK_EQ(stats.provider_calls, 4);
    CHECK_OK(tarn_provider_reset_peaks(provider));
    CHECK_OK(tarn_provider_stats(provider, &stats));
    CHECK_EQ(stats.peak_live_bytes, 6 * MIB);
    CHECK_OK(tarn_device_stats(host, TARN_KIND_HOST, &stats));
    CHECK_EQ(stats.live_bytes, 22 * MIB);

    CHECK_OK(pool_destroy(other));
    CHECK_OK(tarn_device_stats(host, TARN_KIND_DEFAULT, &stats));
    CHECK_LE(22 * MIB, stats.peak_reserved_bytes);
    CHECK_OK(tarn_device_reset_peaks(host));
    CHECK_OK(tarn_device_stats(host, TARN_KIND_DEFAULT, &stats));
    CHECK_EQ(stats.peak_reserved_bytes, 6 * MIB);
    CHECK_STATUS(tarn_device_stats(host, TARN_KIND_PINNED, &stats), TARN_ERROR_UNSUPPORTED);
}

TEST(json_is_measured_and_cut_like_snprintf)
{
    tarn_pool *pool = subject_open();
    size_t length = tarn_stats_json(pool, nullptr, 0);
    char *json = test_scratch(length + 1);
    CHECK_EQ(tarn_stats_json(pool, json, 10), length);
    CHECK_EQ(strlen(json), 9);
    CHECK_EQ(json[10], 0);
    CHECK_EQ(tarn_stats_json(pool, json, length + 1), length);
    CHECK_EQ(json[length - 1], '}');
}
