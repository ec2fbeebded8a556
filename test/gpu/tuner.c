/* The tuner on streams. The fakes' timers count only the time that a test spends. */
#include "support/gpu.h"
#include "support/pools.h"
#include "support/workers.h"

enum { CANDIDATES = 2, TRIALS = CANDIDATES * 4, WORKERS = 4 };

/* Multiples of 13 ms are exact in milliseconds and in the fake Level Zero clock's 52 ns ticks. */
static const uint64_t costs[2][CANDIDATES] = {{52000000, 26000000}, {13000000, 39000000}};

static void destroy(void *tuner)
{
    CHECK_OK(tarn_tuner_destroy(tuner));
}

static tarn_tuner *tuner_with(tarn_tuner_options options)
{
    tarn_pool *pools[] = {pool_open("%s", gpu.name), pool_open("%s,kind=pinned", gpu.name)};
    tarn_tuner *tuner = nullptr;
    REQUIRE_OK(tarn_tuner_create(pools, CANDIDATES, &options, &tuner));
    test_defer(destroy, tuner);
    return tuner;
}

static tarn_pick pick_on(tarn_tuner *tuner, uint64_t key, test_stream stream)
{
    tarn_pick pick;
    REQUIRE_OK(tarn_tuner_pick(tuner, key, stream.handle, &pick));
    return pick;
}

static tarn_candidate_info known(tarn_tuner *tuner, uint64_t key, size_t candidate)
{
    tarn_candidate_info info;
    REQUIRE_OK(tarn_tuner_query(tuner, key, candidate, &info));
    return info;
}

static size_t spend_on(tarn_tuner *tuner, uint64_t key, test_stream stream, size_t count)
{
    tarn_pick pick = {};
    while (count-- > 0) {
        pick = pick_on(tuner, key, stream);
        CHECK(!pick.wants_time);
        gpu.fake->spend(stream.native, costs[key][pick.candidate]);
        CHECK_OK(tarn_tuner_finish(&pick, 0));
    }
    return pick.candidate;
}

static void check_knows_costs(tarn_tuner *tuner, uint64_t key)
{
    gpu.fake->complete_all();
    for (size_t i = 0; i < CANDIDATES; i++) {
        CHECK_EQ(known(tuner, key, i).nanoseconds, costs[key][i]);
        CHECK_EQ(known(tuner, key, i).load, 0);
    }
}

TEST(events_time_real_work)
{
    gpu_require();
    test_stream stream = gpu_stream();
    tarn_tuner *tuner = tuner_with((tarn_tuner_options){});
    for (size_t i = 0; i < TRIALS; i++) {
        tarn_pick pick = pick_on(tuner, 0, stream);
        void *block = NOT_NULL(tarn_alloc_async(pick.pool, MIB, stream.handle));
        gpu.vendor->fill_async(block, 1, MIB, stream.native);
        CHECK_OK(tarn_free_async(block, stream.handle));
        CHECK_OK(tarn_tuner_finish(&pick, 0));
    }
    gpu.vendor->stream_synchronize(stream.native);
    CHECK(known(tuner, 0, 0).nanoseconds != 0 && known(tuner, 0, 1).nanoseconds != 0);
}

TEST(times_are_collected_by_a_later_pick_which_never_waits)
{
    gpu_require_fake();
    test_stream stream = gpu_stream();
    tarn_tuner *tuner = tuner_with((tarn_tuner_options){});
    fake_work held = gpu.fake->launch(stream.native, nullptr, 0);
    spend_on(tuner, 1, stream, TRIALS);
    CHECK_EQ(spend_on(tuner, 0, stream, TRIALS + 1), 0);

    uint64_t polls = gpu_calls(FAKE_CALL_POLL);
    CHECK_EQ(spend_on(tuner, 0, stream, 1), 0);
    CHECK_EQ(gpu_calls(FAKE_CALL_POLL) - polls, 1);
    CHECK(!gpu.fake->is_done(held));

    gpu.fake->complete_all();
    CHECK_EQ(spend_on(tuner, 0, stream, 1), 1);
    CHECK_EQ(spend_on(tuner, 1, stream, 1), 0);
    check_knows_costs(tuner, 0);
    check_knows_costs(tuner, 1);

    uint64_t records = gpu_calls(FAKE_CALL_RECORD);
    spend_on(tuner, 0, stream, 50);
    CHECK_EQ(gpu_calls(FAKE_CALL_RECORD), records);
}

TEST(a_stalled_stream_does_not_hide_another_and_may_be_gone_by_the_time_it_ends)
{
    gpu_require_fake();
    test_stream stalled = gpu_stream_open();
    test_stream stream = gpu_stream();
    tarn_tuner *tuner = tuner_with((tarn_tuner_options){});
    gpu.fake->launch(stalled.native, nullptr, 0);
    spend_on(tuner, 1, stalled, TRIALS);
    spend_on(tuner, 0, stream, TRIALS);
    gpu.vendor->stream_synchronize(stream.native);
    CHECK_EQ(spend_on(tuner, 0, stream, 1), 1);
    CHECK_EQ(known(tuner, 1, 0).nanoseconds, 0);
    gpu.fake->complete_all();
    gpu_stream_close(stalled);
    check_knows_costs(tuner, 1);
}

TEST(starting_again_leaves_out_what_came_before)
{
    gpu_require_fake();
    test_stream streams[] = {gpu_stream(), gpu_stream()};
    tarn_tuner *tuner = tuner_with((tarn_tuner_options){});
    for (size_t i = 0; i < TRIALS; i++) {
        tarn_pick pick = pick_on(tuner, 0, streams[0]);
        test_stream own = streams[pick.candidate];
        gpu.fake->spend(own.native, 65000000);
        CHECK_OK(tarn_tuner_start(&pick, own.handle));
        gpu.fake->spend(own.native, costs[0][pick.candidate]);
        CHECK_OK(tarn_tuner_finish(&pick, 0));
    }
    check_knows_costs(tuner, 0);
}

TEST(without_events_the_caller_is_asked_for_times)
{
    gpu_require_fake();
    test_stream stream = gpu_stream();
    tarn_tuner *tuner = tuner_with((tarn_tuner_options){});
    gpu.fake->fail(FAKE_CALL_EVENT_CREATE, 0, 1000, FAKE_OUT_OF_MEMORY);
    for (size_t i = 0; i < TRIALS; i++) {
        tarn_pick pick = pick_on(tuner, 0, stream);
        CHECK_OK(tarn_tuner_finish(&pick, pick.wants_time ? costs[0][pick.candidate] : 0));
    }
    gpu.fake->fail(FAKE_CALL_EVENT_CREATE, 0, 0, FAKE_OK);
    check_knows_costs(tuner, 0);
}

TEST(load_lasts_until_the_device_is_done)
{
    gpu_require_fake();
    test_stream streams[] = {gpu_stream(), gpu_stream()};
    tarn_tuner *tuner = tuner_with((tarn_tuner_options){.policy = TARN_TUNER_LEAST_LOADED});
    fake_work work[CANDIDATES];
    for (size_t i = 0; i < CANDIDATES; i++) {
        tarn_pick pick = pick_on(tuner, 0, streams[i]);
        CHECK_EQ(pick.candidate, i);
        work[i] = gpu.fake->launch(streams[i].native, nullptr, 0);
        CHECK_OK(tarn_tuner_finish(&pick, 0));
    }
    gpu.fake->complete(work[1]);
    CHECK_EQ(pick_on(tuner, 0, streams[1]).candidate, 1);
    CHECK_EQ(known(tuner, 0, 0).load, 1);
    gpu.fake->complete_all();
}

TEST(events_stay_few_when_work_never_ends_or_is_never_finished)
{
    gpu_require_fake();
    test_stream stream = gpu_stream();
    tarn_tuner *tuner = tuner_with((tarn_tuner_options){.resample_interval = 1, .max_pending = 4});
    gpu.fake->launch(stream.native, nullptr, 0);
    for (size_t i = 0; i < 200; i++) {
        tarn_pick pick = pick_on(tuner, 0, stream);
        if (i >= 100)
            CHECK_OK(tarn_tuner_finish(&pick, 0));
    }
    CHECK_EQ(known(tuner, 0, 0).load + known(tuner, 0, 1).load, 4);
    gpu.fake->complete_all();
    CHECK_EQ(known(tuner, 0, 0).load + known(tuner, 0, 1).load, 0);
}

static void pick_and_finish(tarn_tuner *tuner, uint64_t key, test_stream stream)
{
    tarn_pick pick = pick_on(tuner, key, stream);
    CHECK_OK(tarn_tuner_finish(&pick, 0));
}

TEST(a_capture_gets_the_best_candidate_and_survives)
{
    gpu_require();
    if (!gpu.vendor->capture_begin)
        test_skip("the vendor has no graph capture");
    test_stream stream = gpu_stream();
    test_stream other = gpu_stream();
    tarn_tuner *tuner = tuner_with((tarn_tuner_options){.resample_interval = 1});
    for (size_t i = 0; i < TRIALS; i++) {
        tarn_pick pick = pick_on(tuner, 0, stream);
        CHECK_OK(tarn_tuner_finish(&pick, costs[0][pick.candidate]));
    }

    /* One run is still to be collected, and one straddles the start of the capture. */
    pick_and_finish(tuner, 1, stream);
    tarn_pick queued = pick_on(tuner, 1, stream);
    tarn_pick straddling = pick_on(tuner, 1, stream);
    CHECK_OK(tarn_tuner_finish(&queued, 0));
    gpu.vendor->capture_begin(stream.native);
    CHECK_OK(tarn_tuner_finish(&straddling, 0));
    for (size_t i = 0; i < 2 * (size_t)TRIALS; i++) {
        tarn_pick pick = pick_on(tuner, 0, stream);
        CHECK(pick.candidate == 1 && !pick.wants_time);
        CHECK_OK(tarn_tuner_finish(&pick, 0));
        pick_and_finish(tuner, 2, other);
    }
    gpu.vendor->capture_end(stream.native);
    gpu.vendor->stream_synchronize(stream.native);
    gpu.vendor->stream_synchronize(other.native);
    CHECK(known(tuner, 1, 0).nanoseconds != 0 && known(tuner, 2, 1).nanoseconds != 0);
    CHECK_EQ(known(tuner, 0, 0).load, 0);
}

static test_stream worker_streams[WORKERS];

static void spend_on_own_stream(void *tuner, unsigned index)
{
    for (size_t i = 0; i < ROUNDS(2000); i++)
        spend_on(tuner, i % 2, worker_streams[index], 1);
}

TEST(many_threads_pick_on_their_own_streams)
{
    gpu_require_fake();
    for (size_t i = 0; i < WORKERS; i++)
        worker_streams[i] = gpu_stream();
    tarn_tuner *tuner = tuner_with((tarn_tuner_options){.resample_interval = 4});
    threads_run(WORKERS, spend_on_own_stream, tuner);
    check_knows_costs(tuner, 0);
    check_knows_costs(tuner, 1);
}
