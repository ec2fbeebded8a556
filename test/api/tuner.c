/* The tuner's policies, on times that the tests report. */
#include "support/pools.h"
#include "support/random.h"
#include "support/workers.h"

enum { CANDIDATES = 3, RUNS_EACH = 4, TRIALS = CANDIDATES * RUNS_EACH };

static tarn_pool *pools[CANDIDATES];

static void destroy(void *tuner)
{
    CHECK_OK(tarn_tuner_destroy(tuner));
}

static tarn_tuner *tuner_with(tarn_tuner_options options)
{
    tarn_tuner *tuner = nullptr;
    for (size_t i = 0; i < CANDIDATES; i++)
        pools[i] = pool_open("host");
    REQUIRE_OK(tarn_tuner_create(pools, CANDIDATES, &options, &tuner));
    test_defer(destroy, tuner);
    return tuner;
}

static tarn_pick pick_for(tarn_tuner *tuner, uint64_t key)
{
    tarn_pick pick;
    REQUIRE_OK(tarn_tuner_pick(tuner, key, nullptr, &pick));
    REQUIRE(pick.candidate < CANDIDATES && pick.pool == pools[pick.candidate]);
    return pick;
}

static tarn_candidate_info info_of(tarn_tuner *tuner, uint64_t key, size_t candidate)
{
    tarn_candidate_info info;
    REQUIRE_OK(tarn_tuner_query(tuner, key, candidate, &info));
    return info;
}

static size_t total_load(tarn_tuner *tuner)
{
    size_t load = 0;
    for (size_t i = 0; i < CANDIDATES; i++)
        load += info_of(tuner, 0, i).load;
    return load;
}

/* Does the work `count` times, and returns the last candidate. */
static size_t work(tarn_tuner *tuner, uint64_t key, const uint64_t *costs, size_t count)
{
    tarn_pick pick = {};
    for (size_t i = 0; i < count; i++) {
        pick = pick_for(tuner, key);
        CHECK_OK(tarn_tuner_finish(&pick, costs[pick.candidate]));
    }
    return pick.candidate;
}

static const uint64_t second_wins[] = {300, 100, 200};
static const uint64_t third_wins[] = {300, 200, 100};

TEST(the_fixed_policy_keeps_to_its_candidate)
{
    tarn_tuner *tuner =
        tuner_with((tarn_tuner_options){.policy = TARN_TUNER_FIXED, .fixed_candidate = 2});
    for (uint64_t key = 0; key < 20; key++)
        CHECK_EQ(work(tuner, key % 2, second_wins, 1), 2);
}

TEST(round_robin_takes_turns)
{
    tarn_tuner *tuner = tuner_with((tarn_tuner_options){.policy = TARN_TUNER_ROUND_ROBIN});
    for (uint64_t i = 0; i < 20; i++)
        CHECK_EQ(work(tuner, i % 2, second_wins, 1), i % CANDIDATES);
}

TEST(least_loaded_counts_unfinished_picks)
{
    tarn_tuner *tuner = tuner_with((tarn_tuner_options){.policy = TARN_TUNER_LEAST_LOADED});
    tarn_pick picks[2 * CANDIDATES];
    for (size_t i = 0; i < COUNT_OF(picks); i++) {
        picks[i] = pick_for(tuner, i);
        CHECK_EQ(picks[i].candidate, i % CANDIDATES);
        CHECK(!picks[i].wants_time);
    }
    CHECK_OK(tarn_tuner_finish(&picks[2], 0));
    CHECK_OK(tarn_tuner_finish(&picks[5], 0));
    CHECK_EQ(pick_for(tuner, 0).candidate, 2);
    CHECK_EQ(pick_for(tuner, 0).candidate, 2);
    CHECK_EQ(pick_for(tuner, 0).candidate, 0);
}

TEST(auto_tuning_tries_each_candidate_and_discards_its_first_run)
{
    static const uint64_t first_costs[] = {1, 9000, 1};
    tarn_tuner *tuner = tuner_with((tarn_tuner_options){.samples = 1});
    for (size_t i = 0; i < CANDIDATES; i++) {
        CHECK_EQ(work(tuner, 7, first_costs, 1), i);
        CHECK_EQ(info_of(tuner, 7, i).nanoseconds, 0);
        CHECK_EQ(work(tuner, 7, second_wins, 1), i);
        CHECK_EQ(info_of(tuner, 7, i).nanoseconds, second_wins[i]);
    }
    for (size_t i = 0; i < 100; i++)
        CHECK_EQ(work(tuner, 7, second_wins, 1), 1);
}

TEST(only_samples_want_a_time)
{
    tarn_tuner *tuner = tuner_with((tarn_tuner_options){});
    for (size_t i = 0; i < 2 * (size_t)TRIALS; i++)
        CHECK_EQ(pick_for(tuner, 0).wants_time, i < TRIALS && i % RUNS_EACH != 0);
}

TEST(each_key_has_its_own_winner)
{
    tarn_tuner *tuner = tuner_with((tarn_tuner_options){});
    for (size_t i = 0; i < TRIALS; i++) {
        work(tuner, 0, second_wins, 1);
        work(tuner, UINT64_MAX, third_wins, 1);
    }
    CHECK_EQ(work(tuner, 0, second_wins, 1), 1);
    CHECK_EQ(work(tuner, UINT64_MAX, third_wins, 1), 2);
}

TEST(one_odd_sample_does_not_decide)
{
    tarn_tuner *tuner = tuner_with((tarn_tuner_options){});
    for (size_t i = 0; i < TRIALS; i++)
        work(tuner, 0, i % RUNS_EACH == 3 ? (uint64_t[]){1, 9000, 1} : second_wins, 1);
    CHECK_EQ(work(tuner, 0, second_wins, 1), 1);
    CHECK_EQ(info_of(tuner, 0, 0).nanoseconds, 300);
}

TEST(resampling_follows_a_change)
{
    tarn_tuner *tuner = tuner_with((tarn_tuner_options){.resample_interval = 5});
    work(tuner, 0, second_wins, TRIALS);
    for (size_t i = 0; i < 5; i++)
        CHECK_EQ(work(tuner, 0, third_wins, 1), 1);
    for (size_t i = 0; i < TRIALS; i++)
        CHECK_EQ(work(tuner, 0, third_wins, 1), i / RUNS_EACH);
    for (size_t i = 0; i < 5; i++)
        CHECK_EQ(work(tuner, 0, third_wins, 1), 2);
}

TEST(resampling_can_be_turned_off)
{
    tarn_tuner *tuner = tuner_with((tarn_tuner_options){.resample_interval = UINT64_MAX});
    work(tuner, 0, second_wins, TRIALS);
    for (size_t i = 0; i < 3000; i++)
        CHECK_EQ(work(tuner, 0, third_wins, 1), 1);
}

TEST(a_candidate_that_fails_or_has_no_time_does_not_win)
{
    tarn_tuner *tuner = tuner_with((tarn_tuner_options){});
    CHECK_EQ(work(tuner, 1, (uint64_t[]){0, 500, TARN_TUNER_FAILED}, TRIALS + 1), 1);
    CHECK_EQ(work(tuner, 2, (uint64_t[]){TARN_TUNER_FAILED, 0, TARN_TUNER_FAILED}, TRIALS + 1), 1);
}

TEST(times_may_come_late_and_out_of_order)
{
    tarn_tuner *tuner = tuner_with((tarn_tuner_options){});
    tarn_pick picks[TRIALS];
    for (size_t i = 0; i < TRIALS; i++)
        picks[i] = pick_for(tuner, 0);
    CHECK_EQ(pick_for(tuner, 0).candidate, 0);
    for (size_t i = TRIALS; i-- > 0;)
        CHECK_OK(tarn_tuner_finish(&picks[i], second_wins[picks[i].candidate]));
    CHECK_EQ(pick_for(tuner, 0).candidate, 1);
}

TEST(a_key_in_use_outlasts_a_flood_of_others)
{
    tarn_tuner *tuner = tuner_with((tarn_tuner_options){.max_keys = 16});
    work(tuner, 1, third_wins, TRIALS);
    work(tuner, 2, third_wins, TRIALS);
    for (uint64_t key = 3; key < 900; key++) {
        work(tuner, key << 20, second_wins, 1);
        CHECK_EQ(work(tuner, 1, third_wins, 1), 2);
    }
    CHECK_EQ(info_of(tuner, 2, 2).nanoseconds, 0);
    CHECK_EQ(work(tuner, 2, second_wins, TRIALS + 1), 1);
}

TEST(picks_that_are_never_finished_are_given_up_oldest_first)
{
    tarn_tuner *tuner =
        tuner_with((tarn_tuner_options){.policy = TARN_TUNER_LEAST_LOADED, .max_pending = 8});
    tarn_pick oldest = pick_for(tuner, 0);
    tarn_pick latest[8];
    for (size_t i = 0; i < 1000; i++)
        latest[i % 8] = pick_for(tuner, i);
    CHECK_OK(tarn_tuner_finish(&oldest, 0));
    CHECK_EQ(total_load(tuner), 8);
    for (size_t i = 0; i < 8; i++)
        CHECK_OK(tarn_tuner_finish(&latest[i], 0));
    CHECK_EQ(total_load(tuner), 0);
}

TEST(finishing_twice_does_not_touch_a_later_pick)
{
    tarn_tuner *tuner = tuner_with((tarn_tuner_options){.policy = TARN_TUNER_LEAST_LOADED});
    tarn_pick first = pick_for(tuner, 0);
    CHECK_OK(tarn_tuner_finish(&first, 0));
    pick_for(tuner, 0);
    CHECK_OK(tarn_tuner_finish(&first, 0));
    CHECK_EQ(total_load(tuner), 1);
}

static void check_refused(size_t count, tarn_tuner_options options, const char *cause)
{
    tarn_tuner *tuner = nullptr;
    CHECK_STATUS(tarn_tuner_create(pools, count, &options, &tuner), TARN_ERROR_INVALID_ARGUMENT);
    CHECK_ERROR_SAYS(cause);
    CHECK(!tuner);
}

TEST(bad_arguments_are_refused_by_name)
{
    tarn_tuner *tuner = tuner_with((tarn_tuner_options){});
    check_refused(0, (tarn_tuner_options){}, "at least one");
    check_refused(65, (tarn_tuner_options){}, "count of candidates");
    check_refused(3, (tarn_tuner_options){.policy = (tarn_tuner_policy)9}, "policy");
    check_refused(3, (tarn_tuner_options){.fixed_candidate = 3}, "fixed_candidate");
    check_refused(3, (tarn_tuner_options){.samples = 16}, "samples");
    check_refused(3, (tarn_tuner_options){.max_keys = SIZE_MAX}, "max_keys");
    check_refused(3, (tarn_tuner_options){.max_pending = SIZE_MAX}, "max_pending");
    pools[1] = nullptr;
    check_refused(3, (tarn_tuner_options){}, "candidate 1 is NULL");
    CHECK_STATUS(tarn_tuner_query(tuner, 0, 3, &(tarn_candidate_info){}),
                 TARN_ERROR_INVALID_ARGUMENT);
    CHECK_STATUS(tarn_tuner_pick(tuner, 0, nullptr, nullptr), TARN_ERROR_INVALID_ARGUMENT);
    CHECK_STATUS(tarn_tuner_finish(nullptr, 0), TARN_ERROR_INVALID_ARGUMENT);
    CHECK_OK(tarn_tuner_destroy(nullptr));
}

static void work_on_random_keys(void *tuner, unsigned index)
{
    uint64_t random = test_seed() + index;
    for (size_t i = 0; i < ROUNDS(20000); i++) {
        uint64_t key = random_below(&random, 8);
        work(tuner, key, key % 2 ? third_wins : second_wins, 1);
    }
}

TEST(many_threads_pick_and_report)
{
    tarn_tuner *tuner = tuner_with((tarn_tuner_options){.resample_interval = 20});
    threads_run(8, work_on_random_keys, tuner);
    for (uint64_t key = 0; key < 8; key++) {
        for (size_t i = 0; i < CANDIDATES; i++)
            CHECK_EQ(info_of(tuner, key, i).nanoseconds, (key % 2 ? third_wins : second_wins)[i]);
    }
    CHECK_EQ(total_load(tuner), 0);
}

TEST(many_threads_overflow_small_tables_under_every_policy)
{
    for (int policy = 0; policy <= TARN_TUNER_LEAST_LOADED; policy++) {
        tarn_tuner *tuner = tuner_with((tarn_tuner_options){
            .policy = (tarn_tuner_policy)policy, .max_keys = 3, .max_pending = 2});
        threads_run(4, work_on_random_keys, tuner);
        CHECK_EQ(total_load(tuner), 0);
    }
}
