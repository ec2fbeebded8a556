/* Command lists are not thread-safe, and events may not be reused while a list needs them. */
#include "support/level_zero_driver.h"
#include "support/pools.h"
#include "support/workers.h"

#include <limits.h>

static fake_work use_and_free_on(tarn_pool *pool, size_t size, test_stream stream)
{
    void *block = NOT_NULL(tarn_alloc_async(pool, size, stream.handle));
    fake_work work = gpu.fake->launch(stream.native, block, size);
    CHECK_OK(tarn_free_async(block, stream.handle));
    return work;
}

TEST(only_a_call_that_names_a_list_appends_to_it)
{
    gpu_require_fake();
    test_stream stream = gpu_stream();
    tarn_pool *pool = pool_open("%s,limit=64M", gpu.name);
    void *marked = NOT_NULL(tarn_alloc(pool, MIB));
    CHECK_OK(tarn_mark_used(marked, stream.handle));
    fake_work work = use_and_free_on(pool, 48 * MIB, stream);

    uint64_t barriers = gpu_calls(FAKE_CALL_RECORD);
    CHECK_OK(tarn_free(marked));
    CHECK_OK(tarn_pool_trim(pool, 0));
    leave_idle(pool, 48 * MIB);
    CHECK(gpu.fake->is_done(work));
    CHECK_EQ(gpu_calls(FAKE_CALL_RECORD), barriers);
    CHECK_OK(tarn_stream_flush(stream.handle));
}

TEST(a_marked_block_waits_for_its_lists_next_flush)
{
    gpu_require_fake();
    test_stream stream = gpu_stream();
    tarn_pool *pool = pool_open("%s", gpu.name);
    void *block = NOT_NULL(tarn_alloc(pool, MIB));
    CHECK_OK(tarn_mark_used(block, stream.handle));
    CHECK_OK(tarn_stream_flush(stream.handle));
    fake_work work = gpu.fake->launch(stream.native, block, MIB);
    CHECK_OK(tarn_free(block));
    check_withheld(pool, block, MIB);
    CHECK_STATUS(tarn_pool_destroy(pool), TARN_ERROR_BUSY);
    CHECK_ERROR_SAYS("tarn_stream_flush");

    CHECK_OK(tarn_stream_flush(stream.handle));
    check_withheld(pool, block, MIB);
    gpu.fake->complete(work);
    check_drains(pool);
}

TEST(an_event_is_not_reset_under_a_list_that_has_yet_to_wait_for_it)
{
    gpu_require_fake();
    test_stream first = gpu_stream();
    test_stream second = gpu_stream();
    tarn_pool *pool = pool_open("%s,limit=64M", gpu.name);
    fake_work holding_up = gpu.fake->launch(second.native, nullptr, 0);
    fake_work awaited = use_and_free_on(pool, 48 * MIB, first);
    use_and_free_on(pool, 48 * MIB, second);
    CHECK(gpu.fake->is_ordered_before(awaited, second.native));

    uint64_t violations = gpu.fake->read().violations;
    gpu.fake->complete(awaited);
    for (int round = 0; round < 10; round++)
        gpu.fake->complete(use_and_free_on(pool, KIB, first));
    CHECK(!gpu.fake->is_done(holding_up));
    CHECK_EQ(gpu.fake->read().violations, violations);
}

TEST(a_list_reuses_no_block_without_a_barrier)
{
    gpu_require_fake();
    test_stream stream = gpu_stream();
    tarn_pool *pool = pool_open("%s", gpu.name);
    void *block = NOT_NULL(tarn_alloc_async(pool, MIB, stream.handle));
    gpu.fake->launch(stream.native, block, MIB);
    gpu.fake->fail(FAKE_CALL_RECORD, 0, UINT_MAX, FAKE_OUT_OF_MEMORY);
    CHECK_OK(tarn_free_async(block, stream.handle));
    CHECK(!spans_overlap(NOT_NULL(tarn_alloc_async(pool, MIB, stream.handle)), MIB, block, MIB));
    CHECK_STATUS(tarn_stream_flush(stream.handle), TARN_ERROR_OUT_OF_MEMORY);
    gpu.fake->fail(FAKE_CALL_RECORD, 0, 0, FAKE_OK);
    CHECK_OK(tarn_stream_flush(stream.handle));
}

TEST(a_list_that_keeps_up_needs_few_events)
{
    gpu_require_fake();
    test_stream stream = gpu_stream();
    tarn_pool *pool = pool_open("%s", gpu.name);
    uint64_t made = gpu_calls(FAKE_CALL_EVENT_CREATE);
    for (int round = 0; round < 1000; round++)
        gpu.fake->complete(use_and_free_on(pool, MIB, stream));
    CHECK_LE(gpu_calls(FAKE_CALL_EVENT_CREATE), made + 4);
}

TEST(a_list_that_lags_gets_as_many_events_as_it_needs)
{
    gpu_require_fake();
    test_stream stream = gpu_stream();
    tarn_pool *pool = pool_open("%s", gpu.name);
    for (int round = 0; round < 300; round++)
        use_and_free_on(pool, MIB, stream);
    CHECK_EQ(stats_of(pool).pending_bytes, MIB);
    gpu.fake->complete_all();
    check_drains(pool);
}

static void zero_blocks(void *pool, unsigned index)
{
    for (size_t round = 0; round < ROUNDS(400); round++)
        CHECK_OK(tarn_free(NOT_NULL(tarn_calloc(pool, 1 + index, KIB))));
}

TEST(threads_take_turns_on_the_work_list)
{
    gpu_require();
    threads_run(4, zero_blocks, pool_open("%s", gpu.name));
}

TEST(there_is_no_default_stream)
{
    gpu_require();
    tarn_stream *stream;
    void *block = NOT_NULL(tarn_alloc(pool_open("%s", gpu.name), MIB));
    CHECK_STATUS(tarn_stream_attach(gpu.device, nullptr, &stream), TARN_ERROR_INVALID_ARGUMENT);
    CHECK_STATUS(tarn_free_after_native(block, nullptr), TARN_ERROR_INVALID_ARGUMENT);
    CHECK_ERROR_SAYS("no default stream");
    CHECK_OK(tarn_free(block));
}
