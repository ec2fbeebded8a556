/* The definition of every workload: its sizes, live blocks and threads. */
#include "plan.h"

#include "support.h"
#include "workloads/workloads.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>

constexpr int MANY_THREADS = 16;
constexpr int LIVE_PER_THREAD = 1024;

static const char *const workload_names[] = {
    "block",  "small",  "medium", "large", "cross",   "hit",    "miss",    "lookup", "scale",
    "repeat", "replay", "fit",    "sweep", "threads", "shapes", "sources", "pools",  "calls"};

static bool named(const options *chosen, const char *workload)
{
    return text_list_has(&chosen->workloads, workload);
}

static bool runs_everything(const options *chosen)
{
    return chosen->workloads.count == 0 && chosen->traces.count == 0 && !chosen->fit;
}

static bool wanted(const options *chosen, const char *workload)
{
    return runs_everything(chosen) || named(chosen, workload);
}

static bool wants_replay(const options *chosen)
{
    return !chosen->fit &&
           (wanted(chosen, "replay") || (chosen->traces.count > 0 && !named(chosen, "fit")));
}

static bool wants_fit(const options *chosen)
{
    return chosen->fit || wanted(chosen, "fit");
}

plan plan_prepare(const options *chosen)
{
    plan schedule = {.chosen = chosen};

    for (size_t i = 0; i < chosen->workloads.count; i++) {
        const char *name = chosen->workloads.items[i];
        bool known = false;

        for (size_t j = 0; j < COUNT_OF(workload_names); j++)
            known |= strcmp(name, workload_names[j]) == 0;
        if (!known)
            fail("there is no workload '%s'; --help lists them, and --trace takes a file", name);
    }
    if (wants_replay(chosen) || wants_fit(chosen))
        schedule.traces = trace_set_load(&chosen->traces);
    return schedule;
}

/* The title is the subject and its detail, then the threads and the stream. */
static void add_row(plan *schedule, row work, const char *subject, const char *detail)
{
    row *rows = reallocarray(schedule->rows, schedule->row_count + 1, sizeof *rows);

    if (!rows)
        fail("out of memory");
    work.threads = work.threads ? work.threads : 1;
    work.on_stream |= schedule->chosen->on_stream && work.work != WORK_LOOKUP &&
                      work.work != WORK_REPEAT && work.work != WORK_CALL &&
                      work.work != WORK_POOLS && work.source == FROM_ALLOC && !work.wrapped;

    const char *stream = work.on_stream ? ", on a stream" : "";
    work.title = work.threads > 1
                     ? new_text("%s%s, %u threads%s", subject, detail, work.threads, stream)
                     : new_text("%s%s%s", subject, detail, stream);
    rows[schedule->row_count++] = work;
    schedule->rows = rows;
}

static unsigned core_count(void)
{
    cpu_set_t usable;

    return sched_getaffinity(0, sizeof usable, &usable) == 0 ? (unsigned)CPU_COUNT(&usable)
                                                             : MANY_THREADS;
}

/* More threads than cores would time the scheduler. */
static unsigned many_threads(void)
{
    return core_count() < MANY_THREADS ? core_count() : MANY_THREADS;
}

static row small_blocks(const char *workload, const target *memory, unsigned threads)
{
    bool on_host = memory->backend == TARN_BACKEND_HOST;

    return (row){.workload = workload,
                 .threads = threads,
                 .min_size = on_host ? 8 : 256,
                 .max_size = on_host ? 4 * KIB : 64 * KIB,
                 .live_count = threads > 1 ? LIVE_PER_THREAD : 4096};
}

/* Threads share the live blocks between them, so that the memory needed does not grow. */
static row shared_churn(const char *workload, size_t min_size, size_t max_size, size_t live_count,
                        unsigned threads)
{
    return (row){.workload = workload,
                 .threads = threads,
                 .min_size = min_size,
                 .max_size = max_size,
                 .live_count = threads > 1 ? (live_count + threads - 1) / threads : live_count};
}

static void add_churn(plan *schedule, const target *memory)
{
    const options *chosen = schedule->chosen;
    unsigned threads = chosen->threads;

    if (wanted(chosen, "block")) {
        row block = shared_churn("block", 4 * KIB, 4 * KIB, 1, threads);

        add_row(schedule, block, "one 4 KiB block", "");
        block.on_stream = true;
        if (memory->backend != TARN_BACKEND_HOST && !chosen->on_stream)
            add_row(schedule, block, "one 4 KiB block", "");
    }
    if (wanted(chosen, "small")) {
        add_row(schedule, small_blocks("small", memory, threads), "small churn", "");
        if (!threads && many_threads() > 1)
            add_row(schedule, small_blocks("small", memory, many_threads()), "small churn", "");
    }
    if (wanted(chosen, "medium"))
        add_row(schedule, shared_churn("medium", 64 * KIB, MIB, 1024, threads), "medium churn", "");
    if (wanted(chosen, "large"))
        add_row(schedule, shared_churn("large", MIB, 256 * MIB, 128, threads), "large churn", "");
    if (wanted(chosen, "cross")) {
        row cross = small_blocks("cross", memory, threads > 2 ? threads : 2);

        cross.order = ORDER_RING;
        add_row(schedule, cross, "cross-thread free", "");
    }
}

static void add_lookup(plan *schedule, const target *memory, bool miss, unsigned threads)
{
    row work = small_blocks(miss ? "miss" : "hit", memory, threads);
    const char *subject = miss ? "lookup miss" : "lookup hit";

    work.work = WORK_LOOKUP;
    work.live_count = 10000;
    work.miss = miss;
    add_row(schedule, work, subject, ", tarn_pool_of");
    work.full_query = true;
    add_row(schedule, work, subject, ", tarn_query");
}

static void add_lookups(plan *schedule, const target *memory)
{
    const options *chosen = schedule->chosen;

    if (wanted(chosen, "hit") || named(chosen, "lookup")) {
        add_lookup(schedule, memory, false, chosen->threads);
        if (!chosen->threads && many_threads() > 1)
            add_lookup(schedule, memory, false, many_threads());
    }
    if (wanted(chosen, "miss") || named(chosen, "lookup"))
        add_lookup(schedule, memory, true, chosen->threads);
}

static void add_scale_pair(plan *schedule, row work, const char *subject)
{
    work.workload = "scale";
    work.tarn_only = true;
    work.live_count /= 10;
    add_row(schedule, work, subject, work.wrapped ? "10,000 regions" : "100,000 blocks");
    work.live_count *= 10;
    work.tenfold = true;
    add_row(schedule, work, subject, work.wrapped ? "100,000 regions" : "1,000,000 blocks");
}

static void add_scale(plan *schedule)
{
    row blocks = {.min_size = 256, .max_size = KIB, .live_count = 1000000};
    row regions = {.min_size = 64 * KIB,
                   .max_size = 64 * KIB,
                   .live_count = 100000,
                   .wrapped = true,
                   .full_query = true};

    add_scale_pair(schedule, blocks, "churn of ");
    add_scale_pair(schedule, regions, "unwrap and wrap among ");
    blocks.work = regions.work = WORK_LOOKUP;
    add_scale_pair(schedule, blocks, "tarn_pool_of among ");
    add_scale_pair(schedule, regions, "tarn_query among ");
}

static void add_repeats(plan *schedule, const target *memory)
{
    row work = {.workload = "repeat", .work = WORK_REPEAT, .tarn_only = true};

    work.repeated = REPEAT_IPC_OPEN;
    add_row(schedule, work, "reopen and close an IPC handle", "");
    work.repeated = REPEAT_AFFINITY;
    add_row(schedule, work, "repeat an affinity query", "");
    work.repeated = REPEAT_PEER;
    if (memory->backend != TARN_BACKEND_HOST)
        add_row(schedule, work, "repeat a peer query", "");
}

static void add_threads(plan *schedule, const target *memory)
{
    unsigned threads = schedule->chosen->threads;
    row handover = small_blocks("threads", memory, threads > 2 ? threads / 2 * 2 : 2);

    handover.order = ORDER_HANDOVER;
    add_row(schedule, handover, "producer and consumer", "");
    handover.threads = many_threads() / 2 * 2;
    if (!threads && handover.threads > 2)
        add_row(schedule, handover, "producer and consumer", "");
    add_row(schedule, small_blocks("threads", memory, 4 * core_count()), "small churn",
            ", four to a core");
}

static void add_shapes(plan *schedule, const target *memory)
{
    row small = small_blocks("shapes", memory, 1);
    row medium = shared_churn("shapes", 64 * KIB, MIB, 1024, 1);

    small.live_count *= 10;
    add_row(schedule, small, "small churn", " of 40,960 blocks");
    small.order = medium.order = ORDER_BURST;
    add_row(schedule, small, "small bursts", " of 40,960 blocks");
    add_row(schedule, medium, "medium bursts", " of 1,024 blocks");
    medium.order = ORDER_RANDOM;
    medium.live_count *= 10;
    add_row(schedule, medium, "medium churn", " of 10,240 blocks");
}

static void add_source(plan *schedule, row work, block_source source, const char *detail)
{
    work.source = source;
    work.tarn_only = source == FROM_RESOURCE || source == FROM_CONTAINER;
    add_row(schedule, work, work.max_size > 64 * KIB ? "medium churn" : "small churn", detail);
}

static void add_sources(plan *schedule, const target *memory)
{
    row small = small_blocks("sources", memory, 1);
    row medium = shared_churn("sources", 64 * KIB, MIB, 64, 1);

    small.alignment = memory->backend == TARN_BACKEND_HOST ? 64 : 4 * KIB;
    medium.alignment = 64 * KIB;
    add_source(schedule, small, FROM_ALIGNED, ", aligned");
    add_source(schedule, medium, FROM_ALIGNED, ", aligned");
    add_source(schedule, small, FROM_CALLOC, ", calloc");
    add_source(schedule, medium, FROM_CALLOC, ", calloc");
    add_source(schedule, small, FROM_REALLOC, ", realloc");
    add_source(schedule, medium, FROM_REALLOC, ", realloc");
    add_source(schedule, small, FROM_RESOURCE, ", tarn::memory_resource");
    add_source(schedule, small, FROM_CONTAINER, ", tarn::allocator");
}

static void add_pools(plan *schedule)
{
    row work = {.workload = "pools", .work = WORK_POOLS, .max_size = KIB};

    work.pool_count = 2;
    add_row(schedule, work, "2 pools in turn", "");
    work.pool_count = 1000;
    add_row(schedule, work, "1,000 pools in turn", "");
    work.pool_count = 0;
    add_row(schedule, work, "a new pool", " for one 1 KiB block");
    work.max_size = 16 * MIB;
    add_row(schedule, work, "a new pool", " for one 16 MiB block");
}

static void add_calls(plan *schedule, const target *memory)
{
    bool has_default_stream =
        memory->backend == TARN_BACKEND_CUDA || memory->backend == TARN_BACKEND_HIP;
    row work = {.workload = "calls", .work = WORK_CALL, .tarn_only = true};

    for (; named_calls[work.call_index].title; work.call_index++) {
        work.on_stream = named_calls[work.call_index].needs_stream;
        if (has_default_stream || !work.on_stream)
            add_row(schedule, work, named_calls[work.call_index].title, "");
    }
}

static bool swept(const plan *schedule, const char *workload)
{
    return named(schedule->chosen, "sweep") || named(schedule->chosen, workload);
}

static void add_sweep(plan *schedule, const target *memory)
{
    if (swept(schedule, "threads"))
        add_threads(schedule, memory);
    if (swept(schedule, "shapes"))
        add_shapes(schedule, memory);
    if (swept(schedule, "sources"))
        add_sources(schedule, memory);
    if (swept(schedule, "pools"))
        add_pools(schedule);
    if (swept(schedule, "calls"))
        add_calls(schedule, memory);
}

static size_t fitting_limit(size_t peak_live_bytes)
{
    size_t slack = peak_live_bytes / 50 + 128 * MIB;

    return peak_live_bytes > SIZE_MAX - slack ? SIZE_MAX : peak_live_bytes + slack;
}

static void add_replays(plan *schedule, bool fit)
{
    const trace_set *traces = &schedule->traces;
    const row base = {.workload = fit ? "fit" : "replay", .work = WORK_REPLAY, .tarn_only = fit};
    const char *subject = fit ? "fit " : "replay ";

    for (const named_trace *each = traces->items; each < traces->items + traces->count; each++) {
        row work = base;

        work.recording = &each->recording;
        work.limit = fit ? fitting_limit(each->recording.peak_live_bytes) : 0;
        add_row(schedule, work, subject, each->name);
    }
    if (traces->count > 1) {
        row mean = base;

        mean.work = WORK_MEAN_OF_TRACES;
        mean.trace_count = traces->count;
        add_row(schedule, mean, subject, "(geometric mean)");
    }
}

void plan_rows(plan *schedule, const target *memory)
{
    add_churn(schedule, memory);
    add_lookups(schedule, memory);
    if (wanted(schedule->chosen, "scale"))
        add_scale(schedule);
    if (wanted(schedule->chosen, "repeat"))
        add_repeats(schedule, memory);
    add_sweep(schedule, memory);
    if (wants_replay(schedule->chosen))
        add_replays(schedule, false);
    if (wants_fit(schedule->chosen))
        add_replays(schedule, true);
}

void plan_destroy(plan *schedule)
{
    for (size_t i = 0; i < schedule->row_count; i++)
        free(schedule->rows[i].title);
    free(schedule->rows);
    trace_set_destroy(&schedule->traces);
}
