/* Frees that are ordered after a stream's work. The fake holds that work until it is completed. */
#include "support/gpu.h"
#include "support/pools.h"
#include "support/workers.h"

/* One from the slabs and one from beyond them. */
static const size_t sizes[] = {4 * KIB, 3 * MIB};

typedef struct busy_block {
    void *ptr;
    fake_work work;
} busy_block;

static busy_block use_on(tarn_pool *pool, size_t size, test_stream stream)
{
    void *ptr = NOT_NULL(tarn_alloc_async(pool, size, stream.handle));
    return (busy_block){ptr, gpu.fake->launch(stream.native, ptr, size)};
}

static busy_block use_and_free_on(tarn_pool *pool, size_t size, test_stream stream)
{
    busy_block block = use_on(pool, size, stream);
    CHECK_OK(tarn_free_async(block.ptr, stream.handle));
    return block;
}

static tarn_pool *open_on_fake(const char *settings)
{
    gpu_require_fake();
    return pool_open("%s,%s", gpu.name, settings);
}

static void check_drains_once_done(tarn_pool *pool)
{
    gpu.fake->complete_all();
    check_drains(pool);
}

TEST(reuse_on_the_same_stream_records_and_waits_for_nothing)
{
    gpu_require();
    test_stream stream = gpu_stream();
    tarn_pool *pool = pool_open("%s", gpu.name);
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        void *block = NOT_NULL(tarn_alloc_async(pool, sizes[i], stream.handle));
        fake_gpu_state before = gpu.fake ? gpu.fake->read() : (fake_gpu_state){};
        for (int round = 0; round < 1000; round++) {
            CHECK_OK(tarn_free_async(block, stream.handle));
            REQUIRE(tarn_alloc_async(pool, sizes[i], stream.handle) == block);
        }
        /* An exclusive stream gets its event at the free. */
        fake_call first =
            gpu.vendor->has_exclusive_streams ? FAKE_CALL_SYNCHRONIZE : FAKE_CALL_RECORD;
        for (fake_call call = first; gpu.fake && call <= FAKE_CALL_STREAM_WAIT; call++)
            CHECK_EQ(gpu_calls(call), before.calls[call]);
    }
}

TEST(a_busy_block_goes_to_no_other_stream_or_caller)
{
    static const char *const settings[] = {"growth=range", "growth=regions", "pool=proxy",
                                           "kind=pinned"};
    gpu_require_fake();
    test_stream stream = gpu_stream();
    test_stream other = gpu_stream();
    for (size_t i = 0; i < COUNT_OF(settings) * COUNT_OF(sizes); i++) {
        size_t size = sizes[i % 2];
        tarn_pool *pool = pool_open("%s,%s", gpu.name, settings[i / 2]);
        busy_block block = use_and_free_on(pool, size, stream);
        CHECK_EQ(stats_of(pool).live_bytes, 0);
        CHECK_EQ(stats_of(pool).pending_bytes, size);

        check_withheld(pool, block.ptr, size);
        CHECK(!spans_overlap(use_and_free_on(pool, size, other).ptr, size, block.ptr, size));
        CHECK(!gpu.fake->is_done(block.work));
        check_drains_once_done(pool);
    }
}

TEST(a_block_freed_on_a_stream_cannot_be_freed_again)
{
    gpu_require_fake();
    test_stream stream = gpu_stream();
    for (size_t i = 0; i < 2 * COUNT_OF(sizes); i++) {
        tarn_pool *pool = pool_open("%s,pool=%s", gpu.name, i / 2 ? "proxy" : "disjoint");
        busy_block block = use_on(pool, sizes[i % 2], stream);
        CHECK_STATUS(tarn_free_async((char *)block.ptr + 512, stream.handle),
                     TARN_ERROR_INVALID_ARGUMENT);
        CHECK_OK(tarn_free_async(block.ptr, stream.handle));
        CHECK_STATUS(tarn_free(block.ptr), TARN_ERROR_INVALID_ARGUMENT);
        CHECK_STATUS(tarn_free_async(block.ptr, stream.handle), TARN_ERROR_INVALID_ARGUMENT);
        CHECK_STATUS(tarn_free_after_native(block.ptr, stream.native), TARN_ERROR_INVALID_ARGUMENT);
        CHECK_STATUS(tarn_mark_used(block.ptr, stream.handle), TARN_ERROR_INVALID_ARGUMENT);
        check_drains_once_done(pool);
    }
    CHECK_STATUS(tarn_free_async(&stream, stream.handle), TARN_ERROR_UNKNOWN_POINTER);
    CHECK_OK(tarn_free_async(nullptr, stream.handle));
}

TEST(a_marked_block_waits_for_both_streams)
{
    tarn_pool *pool = open_on_fake("");
    test_stream home = gpu_stream();
    test_stream side = gpu_stream();
    for (size_t i = 0; i < 2 * COUNT_OF(sizes); i++) {
        size_t size = sizes[i % 2];
        busy_block block = use_on(pool, size, home);
        CHECK_OK(tarn_mark_used((char *)block.ptr + 100, side.handle));
        fake_work side_work = gpu.fake->launch(side.native, block.ptr, size);
        CHECK_OK(tarn_free_async(block.ptr, home.handle));
        CHECK_OK(tarn_stream_flush(side.handle));

        gpu.fake->complete(i / 2 ? side_work : block.work);
        check_withheld(pool, block.ptr, size);
        if (spans_overlap(use_and_free_on(pool, size, home).ptr, size, block.ptr, size))
            CHECK(gpu.fake->is_ordered_before(side_work, home.native));
        check_drains_once_done(pool);
    }
}

TEST(a_mark_holds_up_a_plain_free_and_a_moving_realloc)
{
    tarn_pool *pool = open_on_fake("");
    test_stream stream = gpu_stream();
    for (size_t i = 0; i < 2 * COUNT_OF(sizes); i++) {
        size_t size = sizes[i % 2];
        busy_block block = use_on(pool, size, stream);
        void *neighbour = NOT_NULL(tarn_alloc(pool, size));
        CHECK_OK(tarn_mark_used(block.ptr, stream.handle));
        CHECK_OK(tarn_free(i / 2 ? NOT_NULL(tarn_realloc(pool, block.ptr, 4 * size)) : block.ptr));
        CHECK_OK(tarn_free(neighbour));
        CHECK_OK(tarn_stream_flush(stream.handle));
        check_withheld(pool, block.ptr, size);
        check_drains_once_done(pool);
    }
}

TEST(a_mark_ends_with_its_block)
{
    tarn_pool *pool = open_on_fake("");
    test_stream stream = gpu_stream();
    void *block = NOT_NULL(tarn_alloc(pool, MIB));
    CHECK_OK(tarn_mark_used(block, stream.handle));
    CHECK_OK(tarn_mark_used(block, stream.handle));
    CHECK_OK(tarn_free(block));
    CHECK_OK(tarn_stream_flush(stream.handle));
    check_drains(pool);

    gpu.fake->launch(stream.native, nullptr, 0);
    leave_idle(pool, MIB);
    check_drains(pool);
}

TEST(a_new_stream_with_an_old_handle_inherits_nothing)
{
    tarn_pool *pool = open_on_fake("");
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        test_stream old = gpu_stream_open();
        busy_block block = use_and_free_on(pool, sizes[i], old);
        gpu_stream_close(old);
        CHECK(!gpu.fake->is_done(block.work));

        test_stream successor = gpu_stream_open();
        CHECK(successor.native == old.native);
        CHECK(!spans_overlap(use_and_free_on(pool, sizes[i], successor).ptr, sizes[i], block.ptr,
                             sizes[i]));
        gpu_stream_close(successor);
        check_withheld(pool, block.ptr, sizes[i]);
        check_drains_once_done(pool);
    }
}

TEST(an_unattached_stream_may_be_destroyed_at_once)
{
    tarn_pool *pool = open_on_fake("");
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        void *native = gpu.vendor->stream_create();
        void *block = NOT_NULL(tarn_alloc(pool, sizes[i]));
        gpu.fake->launch(native, block, sizes[i]);
        CHECK_OK(tarn_free_after_native(block, native));
        gpu.vendor->stream_destroy(native);
        check_withheld(pool, block, sizes[i]);
        check_drains_once_done(pool);
    }
}

TEST(the_default_stream_orders_frees_too)
{
    tarn_pool *pool = open_on_fake("");
    if (gpu.vendor->has_exclusive_streams)
        test_skip("the driver has no default stream");
    test_stream stream = {};
    tarn_stream *again;
    REQUIRE_OK(tarn_stream_attach(gpu.device, nullptr, &stream.handle));
    REQUIRE_OK(tarn_stream_attach(gpu.device, nullptr, &again));
    CHECK(again == stream.handle);
    CHECK_OK(tarn_stream_detach(again));
    REQUIRE_OK(tarn_stream_attach(gpu.device, (void *)1, &again)); /* its other name */
    CHECK(again == stream.handle);
    CHECK_OK(tarn_stream_detach(again));
    check_withheld(pool, use_and_free_on(pool, MIB, stream).ptr, MIB);
    CHECK_OK(tarn_stream_detach(stream.handle));
    check_drains_once_done(pool);
}

TEST(short_lived_streams_strand_no_memory)
{
    gpu_require();
    tarn_pool *pool = pool_open("%s", gpu.name);
    for (int round = 0; round < 1000; round++) {
        test_stream stream = gpu_stream_open();
        void *block = NOT_NULL(tarn_alloc_async(pool, 64 * MIB, stream.handle));
        gpu.vendor->fill_async(block, 1, 4 * KIB, stream.native);
        CHECK_OK(tarn_free_async(block, stream.handle));
        CHECK_OK(tarn_stream_detach(stream.handle));
        gpu.vendor->stream_synchronize(stream.native);
        gpu.vendor->stream_destroy(stream.native);
    }
    CHECK_LE(stats_of(pool).peak_reserved_bytes, 256 * MIB);
}

TEST(finished_frees_are_used_before_the_pool_grows)
{
    tarn_pool *pool = open_on_fake("");
    test_stream streams[] = {gpu_stream(), gpu_stream()};
    for (size_t round = 0; round < 100; round++)
        gpu.fake->complete(use_and_free_on(pool, (64 + round) * MIB, streams[round % 2]).work);
    CHECK_LE(stats_of(pool).peak_reserved_bytes, 512 * MIB);
}

TEST(under_a_limit_a_stream_waits_for_another_and_the_cpu_does_not)
{
    tarn_pool *pool = open_on_fake("limit=64M");
    test_stream first = gpu_stream();
    test_stream second = gpu_stream();
    busy_block block = use_and_free_on(pool, 48 * MIB, first);
    use_and_free_on(pool, 48 * MIB, second);
    CHECK(gpu.fake->is_ordered_before(block.work, second.native));
    CHECK(!gpu.fake->is_done(block.work));
}

TEST(under_a_limit_a_plain_allocation_waits_for_pending_frees)
{
    gpu_require_fake();
    test_stream stream = gpu_stream();
    for (size_t i = 0; i < 2; i++) {
        tarn_pool *pool = pool_open("%s,limit=64M,pool=%s", gpu.name, i ? "proxy" : "disjoint");
        busy_block block = use_and_free_on(pool, 48 * MIB, stream);
        NOT_NULL(tarn_alloc(pool, 48 * MIB));
        CHECK(gpu.fake->is_done(block.work));
    }
}

TEST(a_full_device_is_served_from_a_siblings_pending_frees)
{
    gpu_require_fake();
    gpu.fake->set_capacity(0, 64 * MIB);
    test_stream stream = gpu_stream();
    use_and_free_on(pool_open("%s", gpu.name), 48 * MIB, stream);
    NOT_NULL(tarn_alloc(pool_open("%s", gpu.name), 48 * MIB));
}

TEST(destroying_a_pool_waits_for_its_stream_frees)
{
    tarn_pool *pool = open_on_fake("");
    test_stream staying = gpu_stream();
    test_stream leaving = gpu_stream_open();
    busy_block blocks[] = {use_and_free_on(pool, sizes[0], staying),
                           use_and_free_on(pool, sizes[1], leaving)};
    gpu_stream_close(leaving);
    CHECK_OK(pool_destroy(pool));
    CHECK(gpu.fake->is_done(blocks[0].work) && gpu.fake->is_done(blocks[1].work));
    CHECK_EQ(gpu.fake->read().device_bytes[0], 0);
}

TEST(a_failing_event_never_frees_a_busy_block)
{
    static const fake_call calls[] = {FAKE_CALL_EVENT_CREATE, FAKE_CALL_RECORD, FAKE_CALL_POLL};
    tarn_pool *pool = open_on_fake("");
    test_stream stream = gpu_stream();
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        gpu.fake->fail(calls[i], 0, 1000, FAKE_HARDWARE_FAULT);
        busy_block block = use_on(pool, MIB, stream);
        if (tarn_free_after_native(block.ptr, stream.native) != TARN_OK)
            CHECK_OK(tarn_free_async(block.ptr, stream.handle));
        tarn_pool_trim(pool, 0);
        gpu.fake->fail(calls[i], 0, 0, FAKE_OK);
        CHECK_OK(tarn_stream_flush(stream.handle));
        check_withheld(pool, block.ptr, MIB);
        check_drains_once_done(pool);
    }
}

typedef struct shared_streams {
    tarn_pool *pool;
    test_stream streams[2];
} shared_streams;

static void share_streams(void *context, unsigned index)
{
    shared_streams *shared = context;
    for (size_t round = 0; round < ROUNDS(3000) && !test_has_failed(); round++) {
        test_stream stream =
            round % 7 ? shared->streams[(index + round / 16) % 2] : gpu_stream_open();
        busy_block block = use_on(shared->pool, sizes[round / 3 % 2], stream);
        if (round % 5 == 0)
            CHECK_OK(tarn_mark_used(block.ptr, shared->streams[0].handle));
        CHECK_OK(tarn_free_async(block.ptr, stream.handle));
        if (round % 7 == 0)
            gpu_stream_close(stream);
        if (round % 7 == 0 || round % 4 == 0)
            gpu.fake->complete(block.work);
        if (round % 50 == index)
            CHECK_OK(tarn_pool_trim(shared->pool, 0));
    }
}

TEST(an_event_that_a_brief_capture_took_holds_up_no_later_one)
{
    tarn_pool *pool = open_on_fake("");
    if (gpu.vendor->has_exclusive_streams)
        test_skip("the driver has no captures");
    busy_block block = use_and_free_on(pool, 3 * MIB, gpu_stream());
    gpu.fake->capture_next_event();
    check_withheld(pool, block.ptr, 3 * MIB);
    check_drains_once_done(pool);
}

TEST(a_free_on_a_stream_returns_no_idle_memory_to_the_driver)
{
    tarn_pool *pool = open_on_fake("growth=regions,decay=never");
    test_stream stream = gpu_stream();
    void *blocks[100]; /* more than the pool lets pass between two looks at the clock */
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        blocks[i] = use_on(pool, 2 * MIB, stream).ptr;
    leave_idle(pool, 64 * MIB);
    REQUIRE_OK(tarn_setting_set(pool, "decay", "0"));

    uint64_t frees = gpu_calls(FAKE_CALL_FREE);
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        CHECK_OK(tarn_free_async(blocks[i], stream.handle));
    CHECK_EQ(gpu_calls(FAKE_CALL_FREE), frees);
    check_drains_once_done(pool);
}

TEST(threads_may_share_streams)
{
    shared_streams shared = {.pool = open_on_fake("limit=128M")};
    shared.streams[0] = gpu_stream();
    shared.streams[1] = gpu_stream();
    threads_run(4, share_streams, &shared);
    CHECK_OK(tarn_stream_flush(shared.streams[0].handle));
    check_drains_once_done(shared.pool);
}
