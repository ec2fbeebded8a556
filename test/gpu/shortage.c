/* A GPU that is nearly full, while threads and streams compete for it. */
#include "support/gpu.h"
#include "support/pools.h"
#include "support/random.h"
#include "support/workers.h"

constexpr int THREADS = 6;

struct contest {
    tarn_pool *pool;
    test_stream streams[THREADS];
};

static void fill_the_device(void *context, unsigned index)
{
    struct contest *contest = context;
    uint64_t random = test_seed() + index;
    void *blocks[4] = {};

    for (size_t round = 0; round < ROUNDS(4000); round++) {
        void **block = &blocks[random_below(&random, COUNT_OF(blocks))];
        size_t size = 300 * KIB + random_below(&random, round % 4 ? 4 * MIB : 120 * MIB);

        CHECK_OK(tarn_free(*block));
        *block = tarn_alloc(contest->pool, size);
        REQUIRE(!*block || gpu.fake->is_mapped(*block, size));
    }
}

TEST(growth_that_is_rolled_back_serves_no_block)
{
    gpu_require_fake();
    gpu.fake->set_capacity(0, 256 * MIB);
    threads_run(THREADS, fill_the_device, &(struct contest){.pool = pool_open("%s", gpu.name)});
}

static void keep_a_stream_busy(void *context, unsigned index)
{
    struct contest *contest = context;
    test_stream stream = contest->streams[index];
    uint64_t random = test_seed() + index;

    for (size_t round = 0; round < ROUNDS(20000); round++) {
        size_t size = round % 4 ? (1 + random_below(&random, 16)) * MIB : random_size(&random, 17);
        void *block = NOT_NULL(tarn_alloc_async(contest->pool, size, stream.handle));

        gpu.fake->launch(stream.native, block, size);
        CHECK_OK(tarn_free_async(block, stream.handle));
        /* There each free takes an event, and the fake ends no work until it is waited for. */
        if (gpu.vendor->has_exclusive_streams && round % 64 == 0)
            gpu.vendor->stream_synchronize(stream.native);
    }
}

/* Each thread has one block of at most 16 MiB. */
TEST(racing_streams_meet_no_false_shortage)
{
    struct contest contest;

    gpu_require_fake();
    for (size_t i = 0; i < THREADS; i++)
        contest.streams[i] = gpu_stream();
    contest.pool = pool_open("%s,limit=%dM", gpu.name, THREADS * 20 + 8);
    threads_run(THREADS, keep_a_stream_busy, &contest);
}

TEST(a_small_block_that_reclaim_collects_pins_nothing)
{
    gpu_require_fake();

    test_stream stream = gpu_stream();
    tarn_pool *pool = pool_open("%s,limit=64M", gpu.name);
    void *block = NOT_NULL(tarn_alloc(pool, 4 * KIB));
    gpu.fake->launch(stream.native, block, 4 * KIB);
    CHECK_OK(tarn_free_after_native(block, stream.native));
    NOT_NULL(tarn_alloc(pool, 64 * MIB));
}

TEST(destroying_a_pool_waits_even_if_no_event_can_be_recorded)
{
    gpu_require_fake();

    test_stream stream = gpu_stream();
    tarn_pool *pool = pool_open("%s", gpu.name);
    void *block = NOT_NULL(tarn_alloc_async(pool, MIB, stream.handle));
    fake_work work = gpu.fake->launch(stream.native, block, MIB);
    CHECK_OK(tarn_free_async(block, stream.handle));
    gpu.fake->fail(FAKE_CALL_RECORD, 0, 1, FAKE_OUT_OF_MEMORY);
    CHECK_OK(pool_destroy(pool));
    CHECK(gpu.fake->is_done(work));
    gpu.fake->fail(FAKE_CALL_RECORD, 0, 0, FAKE_OK);
}

TEST(a_long_lived_block_forgets_the_streams_that_have_ended)
{
    gpu_require_fake();

    tarn_pool *pool = pool_open("%s", gpu.name);
    void *block = NOT_NULL(tarn_alloc(pool, MIB));
    size_t before = gpu.fake->read().objects;
    for (int i = 0; i < 500; i++) {
        test_stream stream = gpu_stream_open();

        CHECK_OK(tarn_mark_used(block, stream.handle));
        gpu_stream_close(stream);
        gpu.fake->complete_all();
    }
    CHECK_LE(gpu.fake->read().objects, before + 50);
}
