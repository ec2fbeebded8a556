/* The setting `record`, read back with the benchmark's reader. A process has one trace, so each
 * test has a process. */
#include "support/gpu.h"
#include "support/host.h"
#include "support/workers.h"
#include "trace.h"

#include <glob.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

constexpr int THREADS = 4;
constexpr int TURNS = 1000;

static char folder[] = "/tmp/tarn-recording-XXXXXX";

static void remove_folder(void *)
{
    glob_t files;

    glob("*", 0, nullptr, &files);
    for (size_t i = 0; i < files.gl_pathc; i++)
        unlink(files.gl_pathv[i]);
    globfree(&files);
    CHECK_EQ(rmdir(folder), 0);
}

/* Moves to an empty folder first. */
static void set_conf(const char *settings)
{
    REQUIRE(mkdtemp(folder) && chdir(folder) == 0);
    test_defer(remove_folder, nullptr);
    setenv("TARN_CONF", settings, 1);
}

static void destroy_trace(void *recording)
{
    trace_destroy(recording);
}

/* Given a process, the name is the part before its id. */
static const trace *read_trace(const char *name, pid_t process)
{
    trace *recording = test_scratch(sizeof *recording);
    trace_error error = {};
    char path[PATH_MAX];

    (void)snprintf(path, sizeof path, "%s", name);
    if (process)
        (void)snprintf(path, sizeof path, "%s.%d.trace", name, process);
    if (!trace_read(path, recording, &error))
        printf("%s:%zu: %s\n", path, error.line, error.cause);
    REQUIRE(recording->event_count > 0);
    test_defer(destroy_trace, recording);
    return recording;
}

/* A free is given as the negative of its block's size. */
static void check_events(const trace *recording, const long *sizes, size_t count)
{
    REQUIRE(CHECK_EQ(recording->recorded_count, count));
    for (size_t i = 0; i < count; i++) {
        CHECK_EQ(recording->events[i].size, labs(sizes[i]));
        CHECK_EQ(recording->events[i].is_free, sizes[i] < 0);
    }
}

#define CHECK_EVENTS(recording, ...) \
    check_events(recording, (long[]){__VA_ARGS__}, COUNT_OF(((long[]){__VA_ARGS__})))

ISOLATED_TEST(each_call_is_recorded_as_it_was_made)
{
    set_conf("record=run.trace,check=off");

    tarn_pool *pool = pool_open("host");
    test_fence fence = {};
    void *block = NOT_NULL(tarn_alloc(pool, 100));
    CHECK(tarn_realloc(pool, block, 90) == block);
    block = NOT_NULL(tarn_realloc(pool, block, 5000));
    CHECK_OK(tarn_free(block));
    CHECK(tarn_free(block) != TARN_OK);
    CHECK(!tarn_alloc(pool, SIZE_MAX));
    CHECK_OK(free_behind(NOT_NULL(tarn_calloc(pool, 1000, 1000)), &fence));
    NOT_NULL(tarn_alloc_aligned(pool, 7, 4096));
    fence.done = true;
    CHECK_OK(pool_destroy(pool));

    const trace *recording = read_trace("run.trace", 0);
    CHECK_EVENTS(recording, 100, -100, 90, 5000, -90, -5000, 1000000, -1000000, 7, -7);
    CHECK_EQ(recording->details[0].alignment, 0);
    CHECK_EQ(recording->details[8].alignment, 4096);
    CHECK_EQ(recording->version, 1);
}

ISOLATED_TEST(pools_keep_their_specs_and_names)
{
    const char *name = "<b> 100%41 #\n\xff"
                       "a 9 9";

    set_conf("host.record=run.trace");

    tarn_pool *first = pool_open("host,pool=proxy");
    leave_idle(first, 1);
    leave_idle(pool_create(tarn_pool_provider(first), (tarn_pool_options){.name = name}), 2);

    const trace *recording = read_trace("run.trace", 0);
    CHECK_EVENTS(recording, 1, -1, 2, -2);
    REQUIRE(recording->pool_count == 2);
    CHECK(strcmp(recording->pools[0].spec, "host,kind=host,pool=proxy") == 0);
    CHECK(strcmp(recording->pools[1].name, name) == 0);
    CHECK_EQ(recording->details[3].pool, 1);
}

ISOLATED_TEST(a_spec_has_the_settings_that_were_in_force)
{
    set_conf("record=run.trace,slab_limit=32 kb");
    leave_idle(pool_open("host,limit=1G,slab_limit=1K,mapping=shared"), 1);
    leave_idle(pool_open("host,pool=proxy"), 1);

    const trace *recording = read_trace("run.trace", 0);
    REQUIRE(recording->pool_count == 2);
    CHECK_CONTAINS(recording->pools[0].spec,
                   "pool=disjoint,limit=1G,slab_limit=32K,mapping=shared");
    CHECK(!strstr(recording->pools[1].spec, "slab_limit"));
}

ISOLATED_TEST(times_and_requests_that_ran_out_of_memory_are_recorded)
{
    set_conf("record=run.trace");

    tarn_pool *pool = pool_open("host,limit=8M");
    leave_idle(pool, 1);
    usleep(50 * 1000);
    CHECK_FAILS(tarn_alloc(pool, GIB), TARN_ERROR_OUT_OF_MEMORY);
    leave_idle(pool, 2);

    const trace *recording = read_trace("run.trace", 0);
    CHECK_EVENTS(recording, 1, -1, 2, -2);
    CHECK_EQ(recording->refusal_count, 1);
    CHECK_EQ(recording->last_refused_bytes, GIB);
    CHECK(recording->peak_ms > 0);
}

ISOLATED_TEST(a_program_may_take_over_the_descriptor_of_its_trace)
{
    struct stat traced, file;
    int taken = -1;

    set_conf("record=run.trace");

    tarn_pool *pool = pool_open("host");
    leave_idle(pool, 1);
    REQUIRE(stat("run.trace", &traced) == 0);
    for (int each = 0; each < 1024; each++)
        if (fstat(each, &file) == 0 && file.st_ino == traced.st_ino && file.st_dev == traced.st_dev)
            taken = each;

    FILE *own = NOT_NULL(fopen("own", "w"));
    REQUIRE(dup2(fileno(own), taken) >= 0);
    leave_idle(pool, 2);
    CHECK(fstat(taken, &file) == 0 && file.st_size == 0);
    CHECK_EVENTS(read_trace("run.trace", 0), 1, -1, 2, -2);
    (void)fclose(own);
}

ISOLATED_TEST(recording_can_be_turned_off)
{
    set_conf("record=off");
    leave_idle(pool_open("host,record=run.trace"), 1);
    CHECK(access("off", F_OK) != 0 && access("run.trace", F_OK) != 0);
}

static void *_Atomic passed_on;

static void swap_blocks(void *pool, unsigned index)
{
    for (int turn = 0; turn < TURNS; turn++)
        CHECK_OK(tarn_free(atomic_exchange(&passed_on, NOT_NULL(tarn_alloc(pool, 60 + index)))));
}

ISOLATED_TEST(threads_that_free_each_others_blocks_leave_a_valid_order)
{
    set_conf("record=.");
    threads_run(THREADS, swap_blocks, pool_open("host"));

    const trace *recording = read_trace("test-recording", getpid());
    CHECK_EQ(recording->recorded_count, 2 * THREADS * TURNS - 1);
    CHECK_EQ(recording->thread_count, THREADS);
    CHECK_LE(recording->slot_count, THREADS + 1);
}

ISOLATED_TEST(streams_are_recorded_with_and_without_lanes)
{
    set_conf("record=run.trace");
    gpu_require();

    test_stream one = gpu_stream();
    test_stream other = gpu_stream();
    const uint32_t streams[] = {1, 1, 1, 2, 1, 0, 0, 2};
    for (int i = 0; i < 2; i++) {
        tarn_pool *pool = pool_open("%s,pool=%s", gpu.name, i ? "proxy" : "disjoint");

        CHECK_OK(tarn_free_async(NOT_NULL(tarn_alloc_async(pool, 1, one.handle)), one.handle));
        CHECK_OK(tarn_free_async(NOT_NULL(tarn_alloc_async(pool, 2, one.handle)), other.handle));

        void *marked = NOT_NULL(tarn_alloc_async(pool, 3, one.handle));
        CHECK_OK(tarn_mark_used(marked, other.handle));
        CHECK_OK(tarn_free(marked));
        CHECK_OK(tarn_free_after_native(NOT_NULL(tarn_alloc(pool, 4)), other.native));
    }

    const trace *recording = read_trace("run.trace", 0);
    CHECK_EVENTS(recording, 1, -1, 2, -2, 3, -3, 4, -4, 1, -1, 2, -2, 3, -3, 4, -4);
    for (size_t i = 0; i < recording->recorded_count; i++)
        CHECK_EQ(recording->details[i].stream, streams[i % COUNT_OF(streams)]);
}

ISOLATED_TEST(a_killed_child_keeps_a_private_file_of_its_own)
{
    struct stat file;
    int status = 0;

    set_conf("record=run.trace");

    tarn_pool *pool = pool_open("host");
    void *inherited = NOT_NULL(tarn_alloc(pool, 1));
    pid_t child = fork();
    if (child == 0) {
        tarn_free(inherited);
        tarn_free(tarn_alloc(pool, 2));
        tarn_alloc(pool, 3);
        (void)raise(SIGKILL);
    }
    REQUIRE(waitpid(child, &status, 0) == child && WIFSIGNALED(status));
    CHECK_OK(tarn_free(inherited));

    const trace *parents = read_trace("run.trace", 0);
    const trace *childs = read_trace("run", child);
    CHECK_EVENTS(parents, 1, -1);
    CHECK_EVENTS(childs, 2, -2, 3);
    CHECK_CONTAINS(childs->pools[0].spec, "host");
    REQUIRE(stat("run.trace", &file) == 0);
    CHECK_EQ(file.st_mode & (S_IRWXG | S_IRWXO), 0);
}

ISOLATED_TEST(a_file_or_link_that_exists_is_left_alone)
{
    char link[64];
    struct stat file;

    set_conf("record=run.trace");
    (void)fclose(NOT_NULL(fopen("run.trace", "w")));
    (void)snprintf(link, sizeof link, "run.%d.trace", getpid());
    REQUIRE(symlink("elsewhere", link) == 0);
    leave_idle(pool_open("host"), 1);

    (void)snprintf(link, sizeof link, "run.%d.2.trace", getpid());
    CHECK_EVENTS(read_trace(link, 0), 1, -1);
    CHECK(stat("run.trace", &file) == 0 && file.st_size == 0);
    CHECK(stat("elsewhere", &file) != 0);
}

ISOLATED_TEST(a_path_that_cannot_serve_is_refused)
{
    set_conf("");
    check_spec_refused("host,record=missing/run", TARN_ERROR_INVALID_ARGUMENT, "No such file");
    check_spec_refused("host,record=missing/", TARN_ERROR_INVALID_ARGUMENT, "No such file");
    pool_open("host,record=one");
    check_spec_refused("host,record=two", TARN_ERROR_INVALID_ARGUMENT, "a process has one trace");
}

ISOLATED_TEST(a_file_that_cannot_grow_stops_the_recording_and_nothing_else)
{
    struct rlimit usual;
    char message[256] = "";
    int ends[2];

    set_conf("record=run.trace");
    REQUIRE(getrlimit(RLIMIT_FSIZE, &usual) == 0 && pipe(ends) == 0);

    tarn_pool *pool = pool_open("host");
    int errors = test_divert(STDERR_FILENO, ends[1]);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){1000, usual.rlim_max});
    leave_many_idle(pool, 100, 500);
    setrlimit(RLIMIT_FSIZE, &usual);
    test_restore(STDERR_FILENO, errors);
    close(ends[1]);

    CHECK(read(ends[0], message, sizeof message - 1) > 0);
    CHECK_CONTAINS(message, "recording has stopped: File too large");
    CHECK(strchr(message, '\n') == strrchr(message, '\n'));
    CHECK_LE(read_trace("run.trace", 0)->recorded_count, 100);
    check_drains(pool);
}

/* Every release must read this file, so it is never edited. */
TEST(a_trace_of_version_1_opens)
{
    char path[PATH_MAX];

    test_path(path, sizeof path, "../lib/test/version-1.trace");

    const trace *recording = read_trace(path, 0);
    CHECK_EVENTS(recording, 4096, 100, 2097152, -4096, -100, 0);
    CHECK_EQ(recording->thread_count, 2);
    CHECK_EQ(recording->stream_count, 2);
    CHECK_EQ(recording->details[1].alignment, 64);
    REQUIRE(recording->pool_count == 2);
    CHECK(strcmp(recording->pools[1].name, "staging #2") == 0);
}
