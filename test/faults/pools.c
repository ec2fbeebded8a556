/* Stories that any pool can go through. */
#include "sweep.h"

#include "support/workers.h"

enum { STAMP_BYTES = 8 };

static void stamp(void *block, int byte)
{
    STEP(tarn_fill(block, byte, STAMP_BYTES));
}

static void check_stamp(const void *block, int byte)
{
    unsigned char seen[STAMP_BYTES] = {};

    STEP(tarn_copy(seen, block, sizeof seen));
    CHECK_EQ(seen[0], byte);
    CHECK_EQ(seen[STAMP_BYTES - 1], byte);
}

ISOLATED_TEST(opening_a_pool_survives)
{
    sweep_first_uses_too();
    sweep(nullptr);
}

static void allocate_and_free(tarn_pool *pool)
{
    static const size_t sizes[] = {16, 16, 3000, 300 * KIB, 5 * MIB};
    void *blocks[COUNT_OF(sizes)];
    void *aligned = nullptr;

    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        STEP_TO(blocks[i], tarn_alloc(pool, sizes[i]));
        stamp(blocks[i], (int)i + 1);
    }
    STEP_TO(aligned, tarn_alloc_aligned(pool, 100, 4 * MIB));
    CHECK_EQ((uintptr_t)aligned % (4 * MIB), 0);
    STEP(tarn_free_from(pool, aligned));
    STEP(tarn_pool_trim(pool, 0));
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        check_stamp(blocks[i], (int)i + 1);
        STEP(tarn_free(blocks[i]));
    }
    STEP(tarn_pool_trim(pool, 0));
}

ISOLATED_TEST(allocating_freeing_and_trimming_survive)
{
    sweep(allocate_and_free);
}

static void zero_and_resize(tarn_pool *pool)
{
    static const size_t sizes[] = {300 * KIB, 3 * MIB, 64};
    void *block = nullptr;
    void *resized = nullptr;

    STEP_TO(block, tarn_calloc(pool, 300, KIB));
    check_stamp(block, 0);
    STEP(tarn_free(block));
    STEP_TO(block, tarn_calloc(pool, 10, 10));
    check_stamp(block, 0);
    stamp(block, 7);
    for (size_t i = 0; i < COUNT_OF(sizes); i++, block = resized) {
        STEP_TO(resized, tarn_realloc(pool, block, sizes[i]));
        check_stamp(resized, 7);
    }
    STEP(tarn_free(block));
}

ISOLATED_TEST(zeroing_and_resizing_survive)
{
    sweep(zero_and_resize);
}

static void allocate_one(void *pool, unsigned index)
{
    void *block = nullptr;

    STEP_TO(block, tarn_alloc(pool, 64 + index));
    STEP(tarn_free(block));
}

static void free_one(void *block, unsigned)
{
    STEP(tarn_free(block));
}

static void use_new_threads(tarn_pool *pool)
{
    threads_run(1, allocate_one, pool);
    threads_run(1, free_one, NOT_NULL(tarn_alloc(pool, 64)));
}

ISOLATED_TEST(the_first_call_of_a_thread_survives)
{
    sweep(use_new_threads);
}

static void free_behind_fences(tarn_pool *pool)
{
    test_fence fences[2] = {};

    for (size_t i = 0; i < COUNT_OF(fences); i++) {
        void *block = NOT_NULL(tarn_alloc(pool, i ? MIB : 64));

        STEP(free_behind(block, &fences[i]));
    }
    STEP(tarn_pool_trim(pool, 0));
    CHECK_LE(MIB + 64, stats_of(pool).pending_bytes);
    fences[0].done = fences[1].done = true;
    STEP(tarn_pool_trim(pool, 0));
    CHECK_EQ(fences[0].releases + fences[1].releases, 2);
}

ISOLATED_TEST(fences_survive)
{
    sweep(free_behind_fences);
}

static void count_deletion(void *, size_t, void *deletions)
{
    ++*(int *)deletions;
}

static void wrap_and_nest(tarn_pool *pool)
{
    static char outside[100];
    int deletions = 0;
    tarn_wrap_options owned = {.deleter = count_deletion, .deleter_context = &deletions};
    char *block = NOT_NULL(tarn_alloc(pool, 4 * MIB));
    tarn_provider *fixed = nullptr;
    tarn_budget *budget = nullptr;
    tarn_pool *inner = nullptr;
    void *part = nullptr;
    void *moved = nullptr;

    STEP(tarn_wrap(outside, sizeof outside, &owned));
    STEP(tarn_wrap(block + 512, 1000, nullptr));
    CHECK(!tarn_pool_of(block + 512));
    STEP(tarn_unwrap(block + 512));
    CHECK_EQ(deletions, 0);
    STEP(tarn_unwrap(outside));
    CHECK_EQ(deletions, 1);

    STEP(tarn_provider_create_fixed(block, 4 * MIB, nullptr, &fixed));
    STEP(tarn_budget_create(4 * MIB, &budget));
    STEP(tarn_pool_create(fixed, &(tarn_pool_options){.budget = budget, .name = "inner"}, &inner));
    STEP_TO(part, tarn_alloc(inner, 100));
    CHECK(tarn_pool_of(part) == inner);
    stamp(part, 3);
    STEP_TO(moved, tarn_realloc(inner, part, 300 * KIB));
    check_stamp(moved, 3);
    LAST_STEP(tarn_pool_destroy(inner));
    CHECK_EQ(tarn_budget_used(budget), 0);
    STEP(tarn_budget_destroy(budget));
    STEP(tarn_provider_destroy(fixed));
    STEP(tarn_free(block));
}

ISOLATED_TEST(wraps_budgets_and_nested_pools_survive)
{
    sweep_first_uses_too();
    sweep(wrap_and_nest);
}

static void add_backed(void *, size_t size, uint64_t, void *bytes)
{
    *(size_t *)bytes += size;
}

static void subtract_released(void *base, size_t size, uint64_t id, void *bytes)
{
    add_backed(base, -size, id, bytes);
}

static void watch_growth(tarn_pool *pool)
{
    size_t watched = 0;
    tarn_watcher watcher = {add_backed, subtract_released, .context = &watched};
    void *first = NOT_NULL(tarn_alloc(pool, 100));
    void *second = nullptr;

    STEP(tarn_pool_watch(pool, &watcher));
    STEP_TO(second, tarn_alloc(pool, 5 * MIB));
    CHECK_EQ(watched, stats_of(pool).reserved_bytes);
    STEP(tarn_free(second));
    STEP(tarn_pool_trim(pool, 0));
    CHECK_EQ(watched, stats_of(pool).reserved_bytes);
    STEP(tarn_pool_unwatch(pool, &watched));
    CHECK_EQ(watched, 0);
    STEP(tarn_free(first));
}

ISOLATED_TEST(watchers_survive)
{
    sweep(watch_growth);
}

static void describe_and_limit(tarn_pool *pool)
{
    tarn_capabilities capabilities;
    tarn_setting setting;
    tarn_stats stats;
    void *block = nullptr;

    leave_idle(pool, 6 * MIB);
    STEP(tarn_setting_set(pool, "limit", "4M"));
    STEP(tarn_setting_set(pool, "limit", "16M"));
    STEP(tarn_setting_get(pool, "limit", &setting));
    CHECK_EQ(setting.number, 16 * MIB);
    STEP(tarn_setting_preview("host,file=a,record=b", "file", &setting));
    leave_idle(pool, 6 * MIB);
    STEP_TO(block, tarn_alloc(pool, 12 * MIB)); /* fits only once the idle memory has gone */
    STEP(tarn_pool_reset_peaks(pool));
    STEP(tarn_device_stats(tarn_pool_device(pool), TARN_KIND_DEFAULT, &stats));
    CHECK_LE(12 * MIB, stats.live_bytes);
    STEP(tarn_stats_json(nullptr, nullptr, 0) ? TARN_OK : tarn_last_status());
    STEP(tarn_device_get_capabilities(tarn_pool_device(pool), &capabilities));
    STEP(tarn_free(block));
}

ISOLATED_TEST(settings_limits_and_statistics_survive)
{
    sweep(describe_and_limit);
}

static void tune(tarn_pool *pool)
{
    void *native = gpu.fake ? gpu.vendor->stream_create() : nullptr;
    tarn_stream *stream = nullptr;
    tarn_tuner *tuner = nullptr;
    tarn_candidate_info info;
    tarn_pick pick;

    if (native)
        REQUIRE_OK(tarn_stream_attach(gpu.device, native, &stream));
    STEP(tarn_tuner_create((tarn_pool *[]){pool, pool}, 2, nullptr, &tuner));
    for (int round = 0; round < 3; round++) {
        STEP(tarn_tuner_pick(tuner, 1, stream, &pick));
        CHECK(pick.pool == pool);
        if (stream)
            STEP(tarn_tuner_start(&pick, stream));
        STEP(tarn_tuner_finish(&pick, pick.wants_time ? 1000 : 0));
    }
    STEP(tarn_tuner_query(tuner, 1, 0, &info));
    STEP(tarn_tuner_destroy(tuner));
    if (native)
        gpu_stream_close((test_stream){native, stream});
}

ISOLATED_TEST(a_tuner_survives)
{
    sweep(tune);
}
