/* tarn-bench-placement: does the tuner agree with a direct measurement on a real NVIDIA GPU?
 *
 * A kernel reads a pinned buffer, either in place or from a copy in device memory. The tuner times
 * both ways by events. The direct measurement uses the host's clock and waits for the stream. */
#include "support.h"

#include <cuda.h>
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
#include <tarn/tarn.h>

/* cuda.h maps each name to its current version, as in cuMemcpyAsync_v2. */
#define SPELL(name) #name
#define CUDA(name, ...) require_cuda(#name, ((typeof(&(name)))find(SPELL(name)))(__VA_ARGS__))

constexpr size_t BUFFER_BYTES = 64 * MIB;
constexpr int FILL_BYTE = 0x5a;

enum { ROW_BYTES = 512, THREAD_BYTES = 16, BLOCK_THREADS = 256, DIRECT_RUNS = 7, TUNED_RUNS = 12 };
enum way { IN_PLACE, COPIED, WAY_COUNT };

/* Two ways whose direct times differ by less are a tie, and either pick is right. */
static const double tie_ratio = 1.1;
static const char *const way_names[] = {"in place", "copied"};

typedef struct workload {
    const char *name;
    uint32_t stride; /* from one row that is read to the next */
    unsigned passes;
} workload;

static const workload workloads[] = {
    {"1/16 read once", 16 * ROW_BYTES, 1},
    {"1/16 read 256 times", 16 * ROW_BYTES, 256},
    {"all read once", ROW_BYTES, 1},
    {"all read 16 times", ROW_BYTES, 16},
};

/* scan(buffer, stride, flag): each warp reads one row, and sets the flag if it is not FILL_BYTE. */
static const char kernel_text[] =
    ".version 6.3\n"
    ".target sm_50\n"
    ".address_size 64\n"
    ".visible .entry scan(.param .u64 p_buffer, .param .u32 p_stride, .param .u64 p_flag)\n"
    "{\n"
    "    .reg .pred %wrong;\n"
    "    .reg .u32 %stride, %index, %row, %column, %a, %b, %c, %d;\n"
    "    .reg .u64 %at, %flag;\n"
    "    ld.param.u64 %at, [p_buffer];\n"
    "    ld.param.u32 %stride, [p_stride];\n"
    "    ld.param.u64 %flag, [p_flag];\n"
    "    mov.u32 %a, %ctaid.x;\n"
    "    mov.u32 %b, %ntid.x;\n"
    "    mov.u32 %index, %tid.x;\n"
    "    mad.lo.u32 %index, %a, %b, %index;\n"
    "    shr.u32 %row, %index, 5;\n"
    "    and.b32 %column, %index, 31;\n"
    "    mad.wide.u32 %at, %row, %stride, %at;\n"
    "    mad.wide.u32 %at, %column, 16, %at;\n"
    "    ld.volatile.global.v4.u32 {%a, %b, %c, %d}, [%at];\n"
    "    setp.ne.u32 %wrong, %a, 0x5a5a5a5a;\n"
    "    setp.ne.or.u32 %wrong, %b, %a, %wrong;\n"
    "    setp.ne.or.u32 %wrong, %c, %a, %wrong;\n"
    "    setp.ne.or.u32 %wrong, %d, %a, %wrong;\n"
    "    @%wrong st.global.u32 [%flag], 1;\n"
    "    ret;\n"
    "}\n";

static struct {
    void *driver;
    CUfunction scan;
    CUstream native;
    tarn_stream *stream;
    tarn_pool *pools[WAY_COUNT];
    void *buffer;
    uint32_t *has_misread;
} gpu;

static void *find(const char *name)
{
    void *function = dlsym(gpu.driver, name);

    if (!function)
        fail("the CUDA driver has no %s", name);
    return function;
}

static void require_cuda(const char *call, CUresult result)
{
    if (result != CUDA_SUCCESS)
        fail("%s failed with CUDA error %d", call, (int)result);
}

static void require(bool has_succeeded)
{
    if (!has_succeeded)
        fail("%s", tarn_last_error());
}

static void start_gpu(void)
{
    tarn_device_info info;
    CUmodule module = nullptr;

    require(tarn_pool_open("cuda:0,kind=pinned", &gpu.pools[IN_PLACE]) == TARN_OK &&
            tarn_pool_open("cuda:0", &gpu.pools[COPIED]) == TARN_OK);
    tarn_device *device = tarn_pool_device(gpu.pools[COPIED]);
    require(tarn_device_get_info(device, &info) == TARN_OK);

    gpu.driver = dlopen("libcuda.so.1", RTLD_NOW);
    if (!gpu.driver)
        fail("%s", dlerror());
    CUDA(cuCtxPushCurrent, info.native_context);
    CUDA(cuModuleLoadData, &module, kernel_text);
    CUDA(cuModuleGetFunction, &gpu.scan, module, "scan");
    CUDA(cuStreamCreate, &gpu.native, CU_STREAM_NON_BLOCKING);
    require(tarn_stream_attach(device, gpu.native, &gpu.stream) == TARN_OK);

    gpu.buffer = tarn_alloc(gpu.pools[IN_PLACE], BUFFER_BYTES);
    gpu.has_misread = tarn_calloc(gpu.pools[IN_PLACE], 1, sizeof *gpu.has_misread);
    require(gpu.buffer && gpu.has_misread);
    memset(gpu.buffer, FILL_BYTE, BUFFER_BYTES);
    printf("%s, a pinned buffer of %zu MiB, times in ms\n", info.name, BUFFER_BYTES / MIB);
}

static void queue_work(const workload *work, enum way way)
{
    unsigned blocks = BUFFER_BYTES / work->stride * (ROW_BYTES / THREAD_BYTES) / BLOCK_THREADS;
    uint32_t stride = work->stride;
    void *source = gpu.buffer;

    if (way == COPIED) {
        source = tarn_alloc_async(gpu.pools[COPIED], BUFFER_BYTES, gpu.stream);
        require(source);
        CUDA(cuMemcpyAsync, (CUdeviceptr)source, (CUdeviceptr)gpu.buffer, BUFFER_BYTES, gpu.native);
    }
    void *arguments[] = {&source, &stride, &gpu.has_misread};
    for (unsigned pass = 0; pass < work->passes; pass++)
        CUDA(cuLaunchKernel, gpu.scan, blocks, 1, 1, BLOCK_THREADS, 1, 1, 0, gpu.native, arguments,
             nullptr);
    if (way == COPIED)
        require(tarn_free_async(source, gpu.stream) == TARN_OK);
}

static double measure_directly(const workload *work, enum way way)
{
    double milliseconds[DIRECT_RUNS];

    for (size_t run = 0; run < DIRECT_RUNS; run++) {
        int64_t start = now_ns();

        queue_work(work, way);
        CUDA(cuStreamSynchronize, gpu.native);
        milliseconds[run] = (double)(now_ns() - start) / 1e6;
    }
    return quantile(milliseconds, DIRECT_RUNS, 0.5);
}

/* Runs ahead of the GPU as a program would, and waits only before the last pick. */
static enum way tune(tarn_tuner *tuner, uint64_t key)
{
    tarn_pick pick;

    for (size_t run = 1; run <= TUNED_RUNS; run++) {
        if (run == TUNED_RUNS)
            CUDA(cuStreamSynchronize, gpu.native);
        require(tarn_tuner_pick(tuner, key, gpu.stream, &pick) == TARN_OK);
        if (pick.wants_time)
            fail("the tuner could not use the device's events: %s", tarn_last_error());
        queue_work(&workloads[key], (enum way)pick.candidate);
        require(tarn_tuner_finish(&pick, 0) == TARN_OK);
    }
    CUDA(cuStreamSynchronize, gpu.native);
    return (enum way)pick.candidate;
}

/* Prints a row, and returns whether the direct measurement bears the pick out. */
static bool check_pick(tarn_tuner *tuner, uint64_t key, enum way picked)
{
    double direct[WAY_COUNT];
    bool is_timed = true;

    printf("%-20s", workloads[key].name);
    for (enum way way = IN_PLACE; way < WAY_COUNT; way++) {
        tarn_candidate_info info;

        require(tarn_tuner_query(tuner, key, way, &info) == TARN_OK);
        is_timed &= info.nanoseconds != 0;
        direct[way] = measure_directly(&workloads[key], way);
        printf(" %15.3f %8.3f", (double)info.nanoseconds / 1e6, direct[way]);
    }

    double ratio = direct[picked] / direct[!picked];
    bool agrees = is_timed && ratio < tie_ratio;
    const char *verdict = ratio * tie_ratio < 1 ? "agrees" : "a tie";
    printf("  %-8s  %s\n", way_names[picked], agrees ? verdict : "DISAGREES");
    return agrees;
}

int main(void)
{
    enum way picked[COUNT_OF(workloads)];
    tarn_tuner *tuner = nullptr;
    bool agrees = true;

    start_gpu();
    require(tarn_tuner_create(gpu.pools, WAY_COUNT, nullptr, &tuner) == TARN_OK);
    printf("%-20s %15s %8s %15s %8s  picked\n", "work", "in place: tuner", "direct",
           "copied: tuner", "direct");
    for (size_t key = 0; key < COUNT_OF(workloads); key++) {
        picked[key] = tune(tuner, key);
        agrees &= check_pick(tuner, key, picked[key]);
    }
    if (*gpu.has_misread)
        fail("a kernel read bytes that were not in the buffer");
    printf("Reading once and reading many times get %s.\n",
           picked[0] != picked[1] ? "different picks" : "THE SAME PICK");
    return agrees && picked[0] != picked[1] ? 0 : EXIT_TARN_FAILED;
}
