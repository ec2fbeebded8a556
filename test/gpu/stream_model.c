/* Random allocations, launches, marks, frees and completions on several streams. The fake driver
 * knows the true order of all work, and judges every block that is handed out again. */
#include "support/gpu.h"
#include "support/pools.h"
#include "support/random.h"

#include <stdio.h>

enum {
    STREAMS = 3,
    NO_STREAM = STREAMS,
    MAX_LIVE = 24,
    MAX_USES = 4,
    MAX_RETIRED = 96,
    STEPS = 20000
};

typedef struct block {
    void *ptr;
    size_t size;
    size_t home; /* the stream that it was allocated on, and so needs no mark for */
    fake_work uses[MAX_USES];
    size_t use_count;
    test_fence *fence;
} block;

typedef struct stream_model {
    tarn_pool *pool;
    size_t limit;
    uint64_t random;
    test_stream streams[STREAMS];
    block live[MAX_LIVE];
    size_t live_count;
    block retired[MAX_RETIRED]; /* freed, with work or a fence unfinished */
    size_t retired_count;
    test_fence fences[STEPS];
    size_t fence_count;
    size_t ordered_reuses;
} stream_model;

static size_t pick(stream_model *model, size_t bound)
{
    return random_below(&model->random, bound);
}

static bool is_safe_for(const stream_model *model, const block *old, size_t stream)
{
    for (size_t i = 0; i < old->use_count; i++) {
        if (stream == NO_STREAM
                ? !gpu.fake->is_done(old->uses[i])
                : !gpu.fake->is_ordered_before(old->uses[i], model->streams[stream].native))
            return false;
    }
    return !old->fence || old->fence->done;
}

static void step_allocate(stream_model *model)
{
    size_t stream = pick(model, STREAMS + 1);
    size_t size =
        pick(model, 2) ? random_size(&model->random, 22) : 512 * KIB >> (4 * pick(model, 3));
    void *ptr = stream == NO_STREAM
                    ? tarn_alloc(model->pool, size)
                    : tarn_alloc_async(model->pool, size, model->streams[stream].handle);
    if (!ptr) {
        CHECK(model->limit != SIZE_MAX);
        CHECK_STATUS(tarn_last_status(), TARN_ERROR_OUT_OF_MEMORY);
        return;
    }
    CHECK_LE(size, tarn_usable_size(ptr));
    size = tarn_usable_size(ptr);
    CHECK(gpu.fake->is_mapped(ptr, size));
    for (size_t i = 0; i < model->live_count; i++)
        CHECK(!spans_overlap(ptr, size, model->live[i].ptr, model->live[i].size));
    for (size_t i = 0; i < model->retired_count; i++) {
        if (spans_overlap(ptr, size, model->retired[i].ptr, model->retired[i].size)) {
            CHECK(is_safe_for(model, &model->retired[i], stream));
            model->ordered_reuses++;
        }
    }
    model->live[model->live_count++] = (block){.ptr = ptr, .size = size, .home = stream};
}

static void mark(stream_model *model, const block *used, size_t stream)
{
    CHECK_OK(
        tarn_mark_used((char *)used->ptr + pick(model, used->size), model->streams[stream].handle));
}

static void step_launch(stream_model *model)
{
    block *used = &model->live[pick(model, model->live_count)];
    size_t stream = used->home != NO_STREAM && pick(model, 4) ? used->home : pick(model, STREAMS);
    if (used->use_count == MAX_USES)
        return;
    if (stream != used->home)
        mark(model, used, stream);
    used->uses[used->use_count++] =
        gpu.fake->launch(model->streams[stream].native, used->ptr, used->size);
}

static void step_free(stream_model *model)
{
    block *slot = &model->live[pick(model, model->live_count)];
    block freed = *slot;
    *slot = model->live[--model->live_count];

    size_t way = pick(model, 10);
    size_t stream = freed.home != NO_STREAM && way < 6 ? freed.home : pick(model, STREAMS);
    if (freed.home != NO_STREAM && (stream != freed.home || way >= 8))
        mark(model, &freed, freed.home);
    if (way == 9) {
        freed.fence = &model->fences[model->fence_count++];
        CHECK_OK(free_behind(freed.ptr, freed.fence));
    } else if (way == 8) {
        CHECK_OK(tarn_free(freed.ptr));
    } else if (way == 7 || way == 0) {
        CHECK_OK(tarn_free_after_native(freed.ptr, model->streams[stream].native));
    } else {
        CHECK_OK(tarn_free_async(freed.ptr, model->streams[stream].handle));
    }
    model->retired[model->retired_count++] = freed;
}

/* Finishes part of what one freed block is waiting for. */
static void step_complete(stream_model *model)
{
    block *waiting = &model->retired[pick(model, model->retired_count)];
    if (waiting->fence && (waiting->use_count == 0 || pick(model, 2)))
        waiting->fence->done = true;
    else if (waiting->use_count > 0)
        gpu.fake->complete(waiting->uses[pick(model, waiting->use_count)]);
}

static void step_replace_stream(stream_model *model)
{
    size_t stream = pick(model, STREAMS);
    for (size_t i = 0; i < model->live_count; i++) {
        if (model->live[i].home == stream) {
            mark(model, &model->live[i], stream);
            model->live[i].home = NO_STREAM;
        }
    }
    gpu_stream_close(model->streams[stream]);
    model->streams[stream] = gpu_stream_open();
}

static void check_pool(stream_model *model)
{
    for (size_t i = model->retired_count; i-- > 0;) {
        block *old = &model->retired[i];
        if (is_safe_for(model, old, NO_STREAM))
            *old = model->retired[--model->retired_count];
        else
            CHECK(gpu.fake->is_mapped(old->ptr, old->size));
    }
    size_t live_bytes = 0;
    for (size_t i = 0; i < model->live_count; i++)
        live_bytes += model->live[i].size;

    tarn_stats stats = stats_of(model->pool);
    CHECK_EQ(stats.live_bytes, live_bytes);
    CHECK_LE(stats.live_bytes + stats.pending_bytes + stats.cached_bytes, stats.reserved_bytes);
    CHECK_EQ(stats.reserved_bytes, gpu.fake->read().device_bytes[0]);
    CHECK_LE(stats.peak_reserved_bytes, model->limit);
}

static void take_step(stream_model *model)
{
    size_t choice = pick(model, 100);
    if (model->retired_count == MAX_RETIRED || (choice < 6 && model->retired_count > 0))
        step_complete(model);
    else if (choice == 6)
        step_replace_stream(model);
    else if (choice == 7)
        CHECK_OK(tarn_pool_trim(model->pool, 0));
    else if (model->live_count == 0 || (choice < 38 && model->live_count < MAX_LIVE))
        step_allocate(model);
    else if (choice < 72)
        step_launch(model);
    else
        step_free(model);
}

/* Returns how often a block was rightly handed out with work still queued on it. */
static size_t run_model(const char *settings, size_t limit)
{
    gpu_require_fake();
    stream_model *model = test_scratch(sizeof *model);
    model->pool = pool_open("%s,%s", gpu.name, settings);
    model->limit = limit;
    model->random = test_seed();
    for (size_t i = 0; i < STREAMS; i++)
        model->streams[i] = gpu_stream_open();

    uint64_t forced_waits = gpu.fake->read().forced_waits;
    for (size_t step = 0; step < ROUNDS(STEPS) && !test_has_failed(); step++) {
        take_step(model);
        check_pool(model);
        if (test_has_failed())
            printf("  at step %zu\n", step);
    }
    if (limit == SIZE_MAX)
        CHECK_EQ(gpu.fake->read().forced_waits, forced_waits);

    gpu.fake->complete_all();
    for (size_t i = 0; i < model->fence_count; i++)
        model->fences[i].done = true;
    for (size_t i = 0; i < model->live_count; i++)
        CHECK_OK(tarn_free(model->live[i].ptr));
    for (size_t i = 0; i < STREAMS; i++)
        gpu_stream_close(model->streams[i]);
    check_drains(model->pool);
    for (size_t i = 0; i < model->fence_count; i++)
        CHECK_EQ(model->fences[i].releases, 1);
    return model->ordered_reuses;
}

TEST(random_stream_work_is_never_overtaken)
{
    CHECK(run_model("growth=range", SIZE_MAX) > 0);
}

TEST(random_stream_work_is_never_overtaken_under_a_limit)
{
    CHECK(run_model("growth=range,limit=16M", 16 * MIB) > 0);
}

TEST(random_stream_work_is_never_overtaken_with_regions)
{
    CHECK(run_model("growth=regions,limit=24M", 24 * MIB) > 0);
}

TEST(random_stream_work_is_never_overtaken_in_a_proxy)
{
    run_model("pool=proxy,limit=16M", 16 * MIB);
}
