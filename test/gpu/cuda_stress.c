/* Real kernels on real streams. Each block is stamped with a value of its own, and a kernel that
 * first dawdles then checks every word, so a block that is reused too early is caught. */
#include "support/cuda_driver.h"
#include "support/pools.h"
#include "support/random.h"
#include "support/workers.h"

#include <stdio.h>

enum { WORKERS = 4, ROUNDS_EACH = 400, GRID = 8, THREADS = 256, DAWDLE_CYCLES = 400000 };

/* visit(words, count, value, cycles, tally) stamps the words if `tally` is null. Otherwise it spins
 * for `cycles`, adds the words that differ to tally[0], and adds one to tally[1]. */
static const char kernel_text[] =
    ".version 6.3\n"
    ".target sm_50\n"
    ".address_size 64\n"
    ".visible .entry visit(.param .u64 p_words, .param .u32 p_count, .param .u32 p_value,\n"
    "                      .param .u64 p_cycles, .param .u64 p_tally)\n"
    "{\n"
    "    .reg .pred %stamping, %p;\n"
    "    .reg .u32 %count, %value, %index, %stride, %a, %b, %wrong;\n"
    "    .reg .u64 %words, %tally, %until, %now, %at;\n"
    "    ld.param.u64 %words, [p_words];\n"
    "    ld.param.u32 %count, [p_count];\n"
    "    ld.param.u32 %value, [p_value];\n"
    "    ld.param.u64 %until, [p_cycles];\n"
    "    ld.param.u64 %tally, [p_tally];\n"
    "    setp.eq.u64 %stamping, %tally, 0;\n"
    "    mov.u32 %a, %ctaid.x;\n"
    "    mov.u32 %b, %ntid.x;\n"
    "    mov.u32 %index, %tid.x;\n"
    "    mad.lo.u32 %index, %a, %b, %index;\n"
    "    mov.u32 %a, %nctaid.x;\n"
    "    mul.lo.u32 %stride, %a, %b;\n"
    "    setp.eq.and.u32 %p, %index, 0, !%stamping;\n"
    "    @%p red.add.u32 [%tally+4], 1;\n"
    "    mov.u32 %wrong, 0;\n"
    "    mov.u64 %now, %clock64;\n"
    "    add.u64 %until, %until, %now;\n"
    "DAWDLE:\n"
    "    mov.u64 %now, %clock64;\n"
    "    setp.lt.u64 %p, %now, %until;\n"
    "    @%p bra DAWDLE;\n"
    "NEXT:\n"
    "    setp.ge.u32 %p, %index, %count;\n"
    "    @%p bra DONE;\n"
    "    mad.wide.u32 %at, %index, 4, %words;\n"
    "    add.u32 %index, %index, %stride;\n"
    "    @%stamping st.volatile.u32 [%at], %value;\n"
    "    @%stamping bra NEXT;\n"
    "    ld.volatile.u32 %a, [%at];\n"
    "    setp.ne.u32 %p, %a, %value;\n"
    "    @%p add.u32 %wrong, %wrong, 1;\n"
    "    bra NEXT;\n"
    "DONE:\n"
    "    setp.ne.u32 %p, %wrong, 0;\n"
    "    @%p red.add.u32 [%tally], %wrong;\n"
    "    ret;\n"
    "}\n";

typedef struct tally {
    uint32_t wrong_words;
    uint32_t checked_blocks;
} tally;

typedef struct worker {
    test_stream streams[2];
    CUevent stamped;
} worker;

static struct {
    tarn_pool *pool;
    bool ordered; /* false frees plainly, with the work still queued */
    CUmodule module;
    CUfunction visit;
    CUdeviceptr tally;
    atomic_uint last_value;
    atomic_uint checks_launched;
    worker workers[WORKERS];
} run;

static void visit(void *block, size_t size, uint32_t value, bool checking, CUstream stream)
{
    uint32_t count = (uint32_t)(size / sizeof value);
    uint64_t cycles = checking ? DAWDLE_CYCLES : 0;
    CUdeviceptr counters = checking ? run.tally : 0;
    void *arguments[] = {&block, &count, &value, &cycles, &counters};
    IN_CONTEXT(cuLaunchKernel(run.visit, GRID, 1, 1, THREADS, 1, 1, 0, stream, arguments, nullptr));
    run.checks_launched += checking;
}

static size_t random_block_size(uint64_t *random)
{
    static const size_t sizes[] = {512, 24 * KIB, 300 * KIB, 3 * MIB};
    return sizes[random_below(random, COUNT_OF(sizes))];
}

enum way { SAME_STREAM, NATIVE_HANDLE, MARKED, MARKED_AND_PLAIN, WAY_COUNT };

static void use_one_block(const worker *self, enum way way, size_t size, size_t home_index)
{
    test_stream home = self->streams[home_index];
    test_stream reader = way >= MARKED ? self->streams[!home_index] : home;
    uint32_t value = ++run.last_value;
    void *block = NOT_NULL(tarn_alloc_async(run.pool, size, home.handle));
    visit(block, size, value, false, home.native);
    if (way >= MARKED) {
        IN_CONTEXT(cuEventRecord(self->stamped, home.native));
        IN_CONTEXT(cuStreamWaitEvent(reader.native, self->stamped, 0));
    }
    visit(block, size, value, true, reader.native);

    if (run.ordered && way >= MARKED)
        CHECK_OK(tarn_mark_used(block, reader.handle));
    if (!run.ordered || way == MARKED_AND_PLAIN)
        CHECK_OK(tarn_free(block));
    else if (way == NATIVE_HANDLE)
        CHECK_OK(tarn_free_after_native(block, home.native));
    else
        CHECK_OK(tarn_free_async(block, home.handle));
}

static void work(void *, unsigned index)
{
    uint64_t random = test_seed() + index;
    for (unsigned round = 0; round < ROUNDS_EACH && !test_has_failed(); round++) {
        enum way way = (enum way)random_below(&random, WAY_COUNT);
        use_one_block(&run.workers[index], way, random_block_size(&random), round / 8 % 2);
        /* Lets the GPU nearly catch up, so that some frees finish while others are pending. */
        if (round % 8 == 0)
            sleep_ms(1);
        /* Without the ordering, a trim would unmap memory under a kernel and kill the context. */
        if (run.ordered && round % 64 == 8 * index) {
            leave_idle(run.pool, 5 * MIB);
            CHECK_OK(tarn_pool_trim(run.pool, 0));
        }
    }
}

static void wait_for_workers(void)
{
    for (size_t i = 0; i < 2 * (size_t)WORKERS; i++)
        gpu.vendor->stream_synchronize(run.workers[i / 2].streams[i % 2].native);
}

static void tear_down(void *)
{
    wait_for_workers();
    for (size_t i = 0; i < WORKERS; i++)
        IN_CONTEXT(cuEventDestroy(run.workers[i].stamped));
    IN_CONTEXT(cuMemFree(run.tally));
    IN_CONTEXT(cuModuleUnload(run.module));
}

static void set_up(const char *settings, bool ordered)
{
    gpu_require();
    if (!cuda.cuLaunchKernel)
        test_skip("needs a real GPU");
    run.pool = pool_open("%s,decay=never,%s", gpu.name, settings);
    run.ordered = ordered;
    run.checks_launched = 0;
    IN_CONTEXT(cuModuleLoadData(&run.module, kernel_text));
    REQUIRE(!test_has_failed());
    IN_CONTEXT(cuModuleGetFunction(&run.visit, run.module, "visit"));
    IN_CONTEXT(cuMemAlloc(&run.tally, sizeof(tally)));
    gpu.vendor->copy((void *)run.tally, &(tally){}, sizeof(tally));
    for (size_t i = 0; i < WORKERS; i++) {
        run.workers[i].streams[0] = gpu_stream();
        run.workers[i].streams[1] = gpu_stream();
        IN_CONTEXT(cuEventCreate(&run.workers[i].stamped, CU_EVENT_DISABLE_TIMING));
    }
    test_defer(tear_down, nullptr);
}

static uint32_t count_wrong_words(void)
{
    tally found = {};
    wait_for_workers();
    gpu.vendor->copy(&found, (void *)run.tally, sizeof found);
    CHECK_EQ(found.checked_blocks, run.checks_launched);
    printf("  %u blocks checked, %u words wrong, %zu MiB reserved at the peak\n",
           found.checked_blocks, found.wrong_words, stats_of(run.pool).peak_reserved_bytes / MIB);
    return found.wrong_words;
}

static uint32_t stress(const char *settings, bool ordered)
{
    set_up(settings, ordered);
    threads_run(WORKERS, work, nullptr);
    return count_wrong_words();
}

TEST(ordered_frees_keep_every_block_intact)
{
    CHECK_EQ(stress("growth=range", true), 0);
}

TEST(ordered_frees_keep_every_block_intact_under_a_limit)
{
    CHECK_EQ(stress("growth=range,limit=64M", true), 0);
}

TEST(ordered_frees_keep_every_block_intact_with_regions)
{
    CHECK_EQ(stress("growth=regions", true), 0);
}

TEST(plain_frees_of_busy_blocks_are_caught)
{
    CHECK(stress("growth=range", false) > 0);
}

static void capture_and_replay(const char *settings)
{
    enum { CAPTURED_BLOCKS = 40, REPLAYS = 10 };
    set_up(settings, true);
    worker capturer = {.streams[0] = gpu_stream()};
    CUstream stream = capturer.streams[0].native;
    uint64_t random = test_seed();
    uint64_t id = 0;

    gpu.vendor->capture_begin(stream);
    CHECK_OK(tarn_stream_capture_id(capturer.streams[0].handle, &id));
    thread_group others = threads_start(WORKERS, work, nullptr);
    for (unsigned i = 0; i < CAPTURED_BLOCKS; i++) {
        use_one_block(&capturer, SAME_STREAM, random_block_size(&random), 0);
        sleep_ms(1);
    }
    threads_join(others);
    CUgraph graph = cuda_capture_end(stream);
    REQUIRE(!test_has_failed());

    CUgraphExec executable = nullptr;
    IN_CONTEXT(cuGraphInstantiateWithFlags(&executable, graph, 0));
    others = threads_start(WORKERS, work, nullptr);
    for (unsigned i = 0; i < REPLAYS; i++)
        IN_CONTEXT(cuGraphLaunch(executable, stream));
    threads_join(others);
    gpu.vendor->stream_synchronize(stream);
    run.checks_launched += (REPLAYS - 1) * CAPTURED_BLOCKS;
    CHECK_EQ(count_wrong_words(), 0);

    IN_CONTEXT(cuGraphExecDestroy(executable));
    IN_CONTEXT(cuGraphDestroy(graph));
    CHECK_OK(tarn_capture_release(gpu.device, id));
}

TEST(a_graph_captured_among_busy_threads_replays_intact)
{
    capture_and_replay("growth=range");
}

TEST(a_graph_captured_among_busy_threads_replays_intact_with_regions)
{
    capture_and_replay("growth=regions");
}
