/* Stories that need a GPU. */
#include "sweep.h"

#include <stdio.h>

static test_stream attach(void)
{
    test_stream stream = {.native = gpu.vendor->stream_create()};

    STEP(tarn_stream_attach(gpu.device, stream.native, &stream.handle));
    return stream;
}

static void detach(test_stream stream)
{
    STEP(tarn_stream_detach(stream.handle));
    gpu.vendor->stream_destroy(stream.native);
}

/* The fake reports memory that is unmapped under its work, and this finds any that is reused. */
static void check_not_reused(tarn_pool *pool, void *busy, size_t size, fake_work work)
{
    void *block = nullptr;

    STEP_TO(block, tarn_alloc(pool, size));
    CHECK(!spans_overlap(block, size, busy, size) || gpu.fake->is_done(work));
    STEP(tarn_free(block));
}

static void finish(tarn_pool *pool, test_stream stream)
{
    detach(stream);
    gpu.fake->complete_all();
    check_drains(pool);
}

static void free_on_a_stream(tarn_pool *pool)
{
    static const size_t sizes[] = {100, 3 * MIB};
    test_stream stream = attach();
    void *block = nullptr;

    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        STEP_TO(block, tarn_alloc_async(pool, sizes[i], stream.handle));
        fake_work work = gpu.fake->launch(stream.native, block, sizes[i]);
        STEP(tarn_free_async(block, stream.handle));
        check_not_reused(pool, block, sizes[i], work);
    }
    finish(pool, stream);
}

ISOLATED_TEST(stream_frees_survive)
{
    sweep_on_gpu(free_on_a_stream);
}

static void mark_and_free(tarn_pool *pool)
{
    test_stream stream = attach();
    void *marked = NOT_NULL(tarn_alloc(pool, 100));
    void *block = NOT_NULL(tarn_alloc(pool, 100));
    fake_work work = gpu.fake->launch(stream.native, marked, 100);

    STEP(tarn_mark_used(marked, stream.handle));
    STEP(tarn_free(marked));
    STEP(tarn_stream_flush(stream.handle));
    check_not_reused(pool, marked, 100, work);

    work = gpu.fake->launch(stream.native, block, 100);
    STEP(tarn_free_after_native(block, stream.native));
    check_not_reused(pool, block, 100, work);
    finish(pool, stream);
}

ISOLATED_TEST(marks_and_frees_on_native_streams_survive)
{
    sweep_on_gpu(mark_and_free);
}

static void wait_under_a_limit(tarn_pool *pool)
{
    test_stream streams[] = {attach(), attach()};
    void *block = nullptr;

    REQUIRE_OK(tarn_setting_set(pool, "limit", "8M"));
    for (size_t i = 0; i < COUNT_OF(streams); i++) {
        STEP_TO(block, tarn_alloc_async(pool, 6 * MIB, streams[i].handle));
        gpu.fake->launch(streams[i].native, block, 6 * MIB);
        STEP(tarn_free_async(block, streams[i].handle));
        STEP(tarn_stream_flush(streams[i].handle));
    }
    STEP_TO(block, tarn_alloc(pool, 6 * MIB));
    STEP(tarn_free(block));
    detach(streams[0]);
    detach(streams[1]);
}

ISOLATED_TEST(waiting_for_another_streams_block_survives)
{
    sweep_on_gpu(wait_under_a_limit);
}

static void *captured_stream;

static void capture_a_graph(tarn_pool *pool)
{
    test_stream stream = {.native = captured_stream};
    void *older = NOT_NULL(tarn_alloc(pool, 100));
    void *block = nullptr;
    uint64_t id = 0;

    gpu.vendor->capture_begin(stream.native);
    STEP(tarn_stream_attach(gpu.device, stream.native, &stream.handle));
    STEP(tarn_stream_capture_id(stream.handle, &id));
    STEP(tarn_mark_used(older, stream.handle));
    STEP_TO(block, tarn_alloc_async(pool, 3 * MIB, stream.handle));
    STEP(tarn_free_async(block, stream.handle));
    STEP(tarn_free_after_native(older, stream.native));
    gpu.vendor->capture_end(stream.native);
    CHECK_OK(tarn_pool_trim(pool, 0));
    CHECK(gpu.fake->is_mapped(block, 3 * MIB));
    STEP(tarn_capture_release(gpu.device, id));
    STEP(tarn_stream_detach(stream.handle));
    check_drains(pool);
}

ISOLATED_TEST(a_capture_survives)
{
    gpu_load();
    if (gpu.vendor->has_exclusive_streams)
        test_skip("the driver has no graphs");
    captured_stream = gpu.vendor->stream_create();
    sweep(capture_a_graph);
}

static void copy_on_a_stream(tarn_pool *pool)
{
    test_stream stream = attach();
    char *block = NOT_NULL(tarn_alloc(pool, 100));
    char seen[100] = {};

    STEP(tarn_fill_async(block, 5, sizeof seen, stream.handle));
    STEP(tarn_copy_async(seen, block, sizeof seen, stream.handle));
    gpu.vendor->stream_synchronize(stream.native);
    CHECK_EQ(seen[sizeof seen - 1], 5);
    STEP(tarn_free(block));
    detach(stream);
}

ISOLATED_TEST(stream_copies_survive)
{
    sweep_on_gpu(copy_on_a_stream);
}

static void share_with_a_peer(tarn_pool *pool)
{
    char spec[32];
    tarn_pool *other = nullptr;
    tarn_peer_info info;
    void *later = nullptr;
    char seen = 0;

    snprintf(spec, sizeof spec, "%s:1", tarn_backend_name(gpu_info_of(gpu.device).backend));
    REQUIRE_OK(tarn_pool_open(spec, &other));

    tarn_device *peer = tarn_pool_device(other);
    void *far = NOT_NULL(tarn_alloc(other, 100));
    void *earlier = NOT_NULL(tarn_alloc(pool, 100));
    bool is_device_memory = region_of(earlier).kind == TARN_KIND_DEVICE;

    REQUIRE_OK(tarn_fill(earlier, 9, 100));
    STEP(tarn_copy(far, earlier, 100));
    STEP(tarn_peer_query(peer, gpu.device, &info));
    STEP(tarn_peer_enable(peer, gpu.device));
    STEP_TO(later, tarn_alloc(pool, 3 * MIB));
    CHECK(!is_device_memory || gpu.fake->can_reach(1, earlier, 100));
    CHECK(!is_device_memory || gpu.fake->can_reach(1, later, 3 * MIB));
    STEP(tarn_copy(later, far, 100));
    REQUIRE_OK(tarn_copy(&seen, later, 1));
    CHECK_EQ(seen, 9);
    STEP(tarn_peer_disable(peer, gpu.device));
    STEP(tarn_free(earlier));
    STEP(tarn_free(later));
    CHECK_OK(tarn_pool_destroy(other));
}

ISOLATED_TEST(peer_access_and_copies_between_devices_survive)
{
    sweep_first_uses_too();
    sweep_on_gpu(share_with_a_peer);
}
