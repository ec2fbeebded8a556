/* Graph capture: Tarn never ruins one, and a graph keeps its blocks until it is released. */
#include "support/gpu.h"
#include "support/pools.h"
#include "support/workers.h"

static const size_t sizes[] = {4 * KIB, 3 * MIB};

static uint64_t capture_id(test_stream stream)
{
    uint64_t id = UINT64_MAX;
    CHECK_OK(tarn_stream_capture_id(stream.handle, &id));
    return id;
}

static uint64_t begin(test_stream stream)
{
    gpu.vendor->capture_begin(stream.native);
    return capture_id(stream);
}

static void release_and_drain(tarn_pool *pool, test_stream stream, uint64_t id)
{
    CHECK_OK(tarn_capture_release(gpu.device, id));
    /* The trim records events behind the stream's frees, which a real GPU takes time to reach. */
    CHECK_OK(tarn_pool_trim(pool, 0));
    gpu.vendor->stream_synchronize(stream.native);
    check_drains(pool);
}

static void *use_and_free_on(tarn_pool *pool, size_t size, test_stream stream)
{
    void *block = NOT_NULL(tarn_alloc_async(pool, size, stream.handle));
    gpu.vendor->fill_async(block, 1, size, stream.native);
    CHECK_OK(tarn_free_async(block, stream.handle));
    return block;
}

TEST(each_capture_has_its_own_id)
{
    gpu_require();
    test_stream stream = gpu_stream();
    uint64_t ids[2];
    for (size_t i = 0; i < 2; i++) {
        CHECK_EQ(capture_id(stream), 0);
        ids[i] = begin(stream);
        CHECK_STATUS(tarn_stream_detach(stream.handle), TARN_ERROR_BUSY);
        gpu.vendor->capture_end(stream.native);
        CHECK_OK(tarn_capture_release(gpu.device, ids[i]));
    }
    CHECK(ids[0] && ids[1] && ids[0] != ids[1]);
}

TEST(a_graph_holds_the_blocks_that_were_freed_in_it)
{
    static const char *const settings[] = {"growth=auto", "growth=regions", "pool=proxy"};
    gpu_require();
    test_stream stream = gpu_stream();
    for (size_t i = 0; i < COUNT_OF(settings) * COUNT_OF(sizes); i++) {
        size_t size = sizes[i % 2];
        tarn_pool *pool = pool_open("%s,%s", gpu.name, settings[i / 2]);
        uint64_t id = begin(stream);
        void *held = use_and_free_on(pool, size, stream);
        gpu.vendor->capture_end(stream.native);

        CHECK_EQ(stats_of(pool).pending_bytes, size);
        CHECK(!spans_overlap(use_and_free_on(pool, size, stream), size, held, size));
        check_withheld(pool, held, size);
        release_and_drain(pool, stream, id);
    }
}

TEST(a_graph_holds_blocks_that_are_freed_after_it_ends)
{
    gpu_require();
    test_stream stream = gpu_stream();
    tarn_pool *pool = pool_open("%s", gpu.name);
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        void *marked = NOT_NULL(tarn_alloc(pool, sizes[i]));
        uint64_t id = begin(stream);
        void *made = NOT_NULL(tarn_alloc_async(pool, sizes[i], stream.handle));
        CHECK_OK(tarn_mark_used(marked, stream.handle));
        gpu.vendor->capture_end(stream.native);

        CHECK_OK(tarn_free(marked));
        CHECK_OK(tarn_free_async(made, stream.handle));
        check_withheld(pool, marked, sizes[i]);
        check_withheld(pool, made, sizes[i]);
        release_and_drain(pool, stream, id);
    }
}

TEST(a_live_block_outlasts_the_release_of_its_graph)
{
    gpu_require();
    test_stream stream = gpu_stream();
    tarn_pool *pool = pool_open("%s", gpu.name);
    uint64_t id = begin(stream);
    void *block = NOT_NULL(tarn_alloc_async(pool, MIB, stream.handle));
    gpu.vendor->capture_end(stream.native);
    CHECK_OK(tarn_capture_release(gpu.device, id));
    CHECK_EQ(stats_of(pool).live_bytes, MIB);
    CHECK_OK(tarn_free(block));
    check_drains(pool);
}

TEST(a_graph_reuses_its_own_blocks_but_not_another_graphs)
{
    gpu_require();
    test_stream stream = gpu_stream();
    tarn_pool *pool = pool_open("%s", gpu.name);
    uint64_t ids[2];
    void *blocks[2];
    for (size_t i = 0; i < 2; i++) {
        ids[i] = begin(stream);
        for (int round = 0; round < 50; round++)
            blocks[i] = use_and_free_on(pool, 16 * MIB, stream);
        gpu.vendor->capture_end(stream.native);
    }
    CHECK_LE(stats_of(pool).peak_reserved_bytes, 128 * MIB);
    CHECK(!spans_overlap(blocks[0], 16 * MIB, blocks[1], 16 * MIB));
    CHECK_OK(tarn_capture_release(gpu.device, ids[0]));
    check_withheld(pool, blocks[1], 16 * MIB);
    release_and_drain(pool, stream, ids[1]);
}

TEST(a_block_in_two_graphs_waits_for_both)
{
    gpu_require();
    test_stream stream = gpu_stream();
    tarn_pool *pool = pool_open("%s", gpu.name);
    void *block = NOT_NULL(tarn_alloc(pool, MIB));
    uint64_t ids[2];
    for (size_t i = 0; i < 2; i++) {
        ids[i] = begin(stream);
        CHECK_OK(tarn_mark_used(block, stream.handle));
        gpu.vendor->capture_end(stream.native);
    }
    CHECK_OK(tarn_free(block));
    CHECK_OK(tarn_capture_release(gpu.device, ids[1]));
    check_withheld(pool, block, MIB);
    release_and_drain(pool, stream, ids[0]);
}

TEST(frees_from_before_a_capture_still_wait_for_their_work)
{
    gpu_require_fake();
    test_stream stream = gpu_stream();
    tarn_pool *pool = pool_open("%s", gpu.name);
    void *block = NOT_NULL(tarn_alloc_async(pool, MIB, stream.handle));
    gpu.fake->launch(stream.native, block, MIB);
    CHECK_OK(tarn_free_async(block, stream.handle));

    uint64_t id = begin(stream);
    check_withheld(pool, block, MIB);
    /* The graph may be launched on any stream, so it cannot rely on this one's order. */
    CHECK(!spans_overlap(use_and_free_on(pool, MIB, stream), MIB, block, MIB));
    gpu.vendor->capture_end(stream.native);
    check_withheld(pool, block, MIB);
    release_and_drain(pool, stream, id);
}

TEST(an_allocation_in_a_capture_fails_rather_than_wait)
{
    gpu_require_fake();
    test_stream stream = gpu_stream();
    test_stream other = gpu_stream();
    tarn_pool *pool = pool_open("%s,limit=64M", gpu.name);
    void *block = NOT_NULL(tarn_alloc(pool, 48 * MIB));
    fake_work work = gpu.fake->launch(other.native, block, 48 * MIB);
    CHECK_OK(tarn_free_async(block, other.handle));

    uint64_t id = begin(stream);
    CHECK_FAILS(tarn_alloc_async(pool, 48 * MIB, stream.handle), TARN_ERROR_OUT_OF_MEMORY);
    CHECK(!gpu.fake->is_done(work));
    gpu.fake->complete(work);
    use_and_free_on(pool, 48 * MIB, stream);
    gpu.vendor->capture_end(stream.native);

    CHECK_FAILS(tarn_alloc(pool, 48 * MIB), TARN_ERROR_OUT_OF_MEMORY);
    release_and_drain(pool, stream, id);
}

static void make_every_kind_of_call(void *context, unsigned)
{
    tarn_pool *pool = context;
    test_stream own = gpu_stream_open();
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        use_and_free_on(pool, sizes[i], own);
        void *block = NOT_NULL(tarn_realloc(pool, NOT_NULL(tarn_calloc(pool, 1, 100)), sizes[i]));
        CHECK_OK(tarn_free_after_native(block, own.native));
        leave_idle(pool, sizes[i]);
        CHECK_OK(tarn_pool_trim(pool, 0));
    }
    gpu_stream_close(own);
}

static void call_during_a_capture(const char *settings)
{
    gpu_require();
    test_stream stream = gpu_stream();
    tarn_pool *pool = pool_open("%s,%s", gpu.name, settings);
    use_and_free_on(pool, MIB, stream);

    uint64_t id = begin(stream);
    use_and_free_on(pool, MIB, stream);
    threads_run(2, make_every_kind_of_call, pool);
    make_every_kind_of_call(pool, 0);
    CHECK_OK(tarn_free_after_native(NOT_NULL(tarn_alloc(pool, MIB)), stream.native));
    gpu.vendor->capture_end(stream.native);
    CHECK_OK(tarn_capture_release(gpu.device, id));
}

TEST(no_call_ruins_a_capture)
{
    call_during_a_capture("growth=auto");
}

TEST(no_call_ruins_a_capture_with_regions)
{
    call_during_a_capture("growth=regions");
}

TEST(no_call_ruins_a_capture_with_pinned_memory)
{
    call_during_a_capture("kind=pinned");
}
