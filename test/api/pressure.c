/* Limits, budgets, reclaim, trim and decay. */
#include "support/pools.h"
#include "support/random.h"
#include "support/workers.h"

static const char *const growths[] = {"growth=range", "growth=regions"};

static fake_provider *fake_of(size_t capacity)
{
    return fake_provider_create(
        (fake_provider_options){.capacity = capacity, .inaccessible = true, .reserves = true});
}

static tarn_pool *limited_pool(size_t limit, const char *settings)
{
    return pool_create(fake_provider_handle(fake_of(0)),
                       (tarn_pool_options){.limit = limit, .settings = settings});
}

TEST(idle_memory_makes_way_for_a_larger_block)
{
    for (size_t i = 0; i < COUNT_OF(growths); i++) {
        tarn_pool *pool = limited_pool(GIB, growths[i]);
        leave_idle(pool, 512 * MIB);
        leave_idle(pool, 768 * MIB);
        leave_many_idle(pool, 4 * KIB, 1000);
        leave_idle(pool, GIB);
        CHECK_LE(stats_of(pool).peak_reserved_bytes, GIB);
    }
}

TEST(a_sibling_pool_gives_up_its_idle_memory)
{
    for (size_t i = 0; i < COUNT_OF(growths); i++) {
        fake_provider *fake = fake_of(GIB);
        tarn_pool *sibling = pool_on_fake(fake, growths[i]);
        tarn_pool *pool = pool_on_fake(fake, growths[i]);
        leave_idle(sibling, 512 * MIB);
        park_thread_with_cache(sibling, 4 * KIB, 100);
        NOT_NULL(tarn_alloc(pool, GIB));
        CHECK_EQ(stats_of(sibling).reserved_bytes, 0);
    }
}

TEST(idle_threads_give_up_their_caches)
{
    for (size_t i = 0; i < COUNT_OF(growths); i++) {
        tarn_pool *pool = limited_pool(64 * MIB, growths[i]);
        park_thread_with_cache(pool, 64, 1000);
        park_thread_with_cache(pool, 128 * KIB, 50);
        park_thread_with_cache(pool, MIB, 8);
        CHECK(stats_of(pool).cached_bytes > 0);
        NOT_NULL(tarn_alloc(pool, 64 * MIB));
    }
}

TEST(holes_are_unbacked_to_back_a_new_block)
{
    tarn_pool *pools[] = {limited_pool(256 * MIB, ""), pool_open("host,limit=256M")};
    for (size_t p = 0; p < COUNT_OF(pools); p++) {
        char *blocks[32];
        for (size_t i = 0; i < COUNT_OF(blocks); i++)
            blocks[i] = NOT_NULL(tarn_alloc(pools[p], 8 * MIB));
        for (size_t i = 0; i < COUNT_OF(blocks); i += 2)
            CHECK_OK(tarn_free(blocks[i]));
        NOT_NULL(tarn_alloc(pools[p], 128 * MIB));
        CHECK_FAILS(tarn_alloc(pools[p], 2 * MIB), TARN_ERROR_OUT_OF_MEMORY);
        CHECK_LE(stats_of(pools[p]).peak_reserved_bytes, 256 * MIB);
    }
}

static tarn_budget *budget_for_pools(size_t limit, tarn_pool *pools[2], fake_provider *fake)
{
    tarn_budget *budget;
    REQUIRE_OK(tarn_budget_create(limit, &budget));
    for (size_t i = 0; i < 2; i++)
        pools[i] = pool_create(fake_provider_handle(fake),
                               (tarn_pool_options){.budget = budget, .settings = growths[i]});
    return budget;
}

TEST(pools_share_a_budget)
{
    tarn_pool *pools[2];
    fake_provider *fake = fake_of(0);
    tarn_budget *budget = budget_for_pools(GIB, pools, fake);
    void *block = NOT_NULL(tarn_alloc(pools[0], 512 * MIB));
    CHECK_FAILS(tarn_alloc(pools[1], 768 * MIB), TARN_ERROR_OUT_OF_MEMORY);
    CHECK_ERROR_SAYS("budget");
    CHECK_OK(tarn_free(block));
    NOT_NULL(tarn_alloc(pools[1], 768 * MIB));
    CHECK_EQ(tarn_budget_used(budget), fake_provider_read(fake).used_bytes);

    CHECK_OK(pool_destroy(pools[1]));
    CHECK_EQ(tarn_budget_used(budget), stats_of(pools[0]).reserved_bytes);
    CHECK_OK(tarn_budget_destroy(budget));
    CHECK_FAILS(tarn_alloc(pools[0], GIB + 1), TARN_ERROR_OUT_OF_MEMORY);
    NOT_NULL(tarn_alloc(pools[0], GIB));
    CHECK_LE(fake_provider_read(fake).peak_bytes, GIB);
}

static void churn_one_block(void *context, unsigned index)
{
    tarn_pool **pools = context;
    uint64_t random = test_seed() + index;
    for (size_t round = 0; round < ROUNDS(3000); round++)
        leave_idle(pools[round % 2], random_size(&random, 12) * 4 * KIB);
}

/* Four blocks of at most 16 MiB are live at once, in a budget of four times that. */
TEST(racing_threads_meet_no_false_shortage)
{
    tarn_pool *pools[2];
    fake_provider *fake = fake_of(0);
    CHECK_OK(tarn_budget_destroy(budget_for_pools(256 * MIB, pools, fake)));
    threads_run(4, churn_one_block, pools);
    CHECK_LE(fake_provider_read(fake).peak_bytes, 256 * MIB);
}

typedef struct hoard {
    void *blocks[4];
    size_t count;
    unsigned calls;
    tarn_pool *sibling;
} hoard;

static bool give_up_one_block(tarn_pool *pool, size_t size, void *context)
{
    hoard *held = context;
    held->calls++;
    CHECK_LE(16 * MIB, size);
    CHECK_EQ(stats_of(pool).cached_bytes, 0);
    if (held->sibling)
        CHECK_EQ(stats_of(held->sibling).reserved_bytes, 0);
    CHECK_FAILS(tarn_alloc(pool, size), TARN_ERROR_OUT_OF_MEMORY);
    if (held->count == 0)
        return false;
    held->count--;
    return CHECK_OK(tarn_free(held->blocks[held->count]));
}

TEST(the_pressure_callback_repeats_while_it_helps)
{
    tarn_pool *pool = limited_pool(64 * MIB, "");
    hoard held = {};
    while (held.count < COUNT_OF(held.blocks))
        held.blocks[held.count++] = NOT_NULL(tarn_alloc(pool, 16 * MIB));
    CHECK_OK(tarn_pool_on_pressure(pool, give_up_one_block, &held));

    CHECK(tarn_alloc(pool, 32 * MIB) != nullptr);
    CHECK_EQ(held.calls, 2);
    CHECK_FAILS(tarn_alloc(pool, 48 * MIB), TARN_ERROR_OUT_OF_MEMORY);
    CHECK_EQ(held.calls, 5);
    CHECK_OK(tarn_pool_on_pressure(pool, nullptr, nullptr));
    CHECK_FAILS(tarn_alloc(pool, 48 * MIB), TARN_ERROR_OUT_OF_MEMORY);
    CHECK_EQ(held.calls, 5);
}

TEST(reclaim_goes_from_own_memory_to_siblings_to_the_callback)
{
    fake_provider *fake = fake_of(256 * MIB);
    tarn_pool *pool = pool_on_fake(fake, "growth=regions");
    hoard held = {.sibling = pool_on_fake(fake, "growth=regions"), .count = 1};
    held.blocks[0] = NOT_NULL(tarn_alloc(pool, 64 * MIB));
    leave_idle(held.sibling, 64 * MIB);
    leave_idle(pool, 64 * MIB);
    CHECK_OK(tarn_pool_on_pressure(pool, give_up_one_block, &held));

    leave_idle(pool, 128 * MIB);
    CHECK_EQ(stats_of(held.sibling).reserved_bytes, 64 * MIB);
    leave_idle(pool, 192 * MIB);
    CHECK_EQ(stats_of(held.sibling).reserved_bytes, 0);
    CHECK_EQ(held.calls, 0);
    leave_idle(pool, 256 * MIB);
    CHECK_EQ(held.calls, 1);
}

TEST(a_pools_own_limit_leaves_its_siblings_alone)
{
    fake_provider *fake = fake_of(0);
    tarn_pool *sibling = pool_on_fake(fake, nullptr);
    leave_idle(sibling, 64 * MIB);
    CHECK_FAILS(tarn_alloc(pool_on_fake(fake, "limit=8M"), 9 * MIB), TARN_ERROR_OUT_OF_MEMORY);
    CHECK_LE(64 * MIB, stats_of(sibling).reserved_bytes);
}

TEST(the_out_of_memory_message_gives_the_figures)
{
    tarn_pool *pool = pool_on_fake(fake_of(100 * MIB), "limit=64M");
    NOT_NULL(tarn_alloc(pool, 21 * MIB));
    CHECK_FAILS(tarn_alloc(pool, 50 * MIB), TARN_ERROR_OUT_OF_MEMORY);
    static const char *const parts[] = {"50 MiB", "live",   "21 MiB", "reserved", "22 MiB",
                                        "limit",  "64 MiB", "free",   "78 MiB"};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        CHECK_ERROR_SAYS(parts[i]);
}

TEST(trim_leaves_only_what_is_live)
{
    test_needs_real_kernel();
    for (size_t g = 0; g < COUNT_OF(growths); g++) {
        fake_provider *fake = fake_of(0);
        tarn_pool *pool = pool_on_fake(fake, growths[g]);
        void *blocks[128];
        for (size_t i = 0; i < COUNT_OF(blocks); i++)
            blocks[i] = NOT_NULL(tarn_alloc(pool, 64 * MIB));
        park_thread_with_cache(pool, 4 * KIB, 1000);
        for (size_t i = 0; i < COUNT_OF(blocks); i++)
            if (i != 77)
                CHECK_OK(tarn_free(blocks[i]));

        CHECK_OK(tarn_pool_trim(pool, 4 * GIB));
        CHECK_LE(stats_of(pool).reserved_bytes, 4 * GIB);
        CHECK_LE(3 * GIB, stats_of(pool).reserved_bytes);
        CHECK_OK(tarn_pool_trim(pool, 0));
        CHECK_EQ(fake_provider_read(fake).used_bytes, 64 * MIB);
        CHECK(fake_provider_is_backed(fake, blocks[77], 64 * MIB));
    }
}

/* Decay is checked on slow paths, so keep taking some. They use a hole of their own, because a
 * region that serves them is not idle. */
static bool decays_within(tarn_pool *pool, unsigned attempts)
{
    void *hole = NOT_NULL(tarn_alloc(pool, 40 * MIB));
    NOT_NULL(tarn_alloc(pool, 40 * MIB));
    leave_idle(pool, 512 * MIB);
    CHECK_OK(tarn_free(hole));
    for (unsigned i = 0; i < attempts; i++) {
        sleep_ms(10);
        leave_many_idle(pool, 16 * KIB + i, 300);
        leave_idle(pool, 40 * MIB);
        if (stats_of(pool).reserved_bytes < 256 * MIB)
            return true;
    }
    return false;
}

TEST(idle_memory_decays_unless_told_not_to)
{
    CHECK(decays_within(pool_open("host,decay=20ms"), 500));
    CHECK(decays_within(limited_pool(0, "decay=20ms"), 500));
    CHECK(decays_within(limited_pool(0, "decay=20ms,growth=regions"), 500));
    CHECK(!decays_within(pool_open("host,decay=never"), 10));
    CHECK(!decays_within(pool_open("host,decay=1h"), 10));
}

TEST(reclaim_never_waits_for_a_fence_but_takes_a_finished_one)
{
    test_fence *fence = test_scratch(sizeof *fence);
    tarn_pool *pool = limited_pool(64 * MIB, "");
    REQUIRE_OK(free_behind(NOT_NULL(tarn_alloc(pool, 48 * MIB)), fence));
    CHECK_FAILS(tarn_alloc(pool, 48 * MIB), TARN_ERROR_OUT_OF_MEMORY);
    CHECK_STATUS(pool_destroy(pool), TARN_ERROR_BUSY);
    fence->done = true;
    NOT_NULL(tarn_alloc(pool, 48 * MIB));
    CHECK_EQ(fence->releases, 1);
}

TEST(fences_finish_in_any_order)
{
    test_fence *fences = test_scratch(3 * sizeof *fences);
    tarn_pool *pool = pool_open("host");
    for (size_t i = 0; i < 3; i++)
        CHECK_OK(free_behind(NOT_NULL(tarn_alloc(pool, MIB << i)), &fences[i]));
    fences[1].done = true;
    CHECK_OK(tarn_pool_trim(pool, 0));
    CHECK_EQ(stats_of(pool).pending_bytes, 5 * MIB);

    fences[0].done = fences[2].done = true;
    CHECK_OK(pool_destroy(pool));
    CHECK(fences[0].releases == 1 && fences[2].releases == 1);
}

TEST(a_refused_free_leaves_its_fence_alone)
{
    test_fence fence = {.done = true};
    tarn_pool *pool = pool_open("host");
    CHECK_STATUS(free_behind(leave_idle(pool, 64), &fence), TARN_ERROR_INVALID_ARGUMENT);
    CHECK_STATUS(free_behind(&fence, &fence), TARN_ERROR_UNKNOWN_POINTER);
    check_drains(pool);
    CHECK_EQ(fence.releases, 0);
}

static bool allocate_and_agree(void *pool)
{
    leave_idle(pool, 8 * MIB);
    return true;
}

static void trim_again(void *pool)
{
    CHECK_OK(tarn_pool_trim(pool, 0));
}

TEST(a_fence_may_call_its_pool)
{
    tarn_pool *pool = pool_open("host");
    tarn_fence fence = {.is_done = allocate_and_agree, .release = trim_again, .context = pool};
    CHECK_OK(tarn_free_after(NOT_NULL(tarn_alloc(pool, MIB)), &fence));
    check_drains(pool);
}

TEST(realloc_grows_in_place_once_reclaim_has_made_room)
{
    tarn_pool *pool = pool_on_fake(fake_of(0), "limit=256M");
    void *hole = NOT_NULL(tarn_alloc(pool, 100 * MIB));
    void *block = NOT_NULL(tarn_alloc(pool, 150 * MIB));
    CHECK_OK(tarn_free(hole));
    CHECK(tarn_realloc(pool, block, 175 * MIB) == block);
}
