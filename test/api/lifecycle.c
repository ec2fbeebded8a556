/* Threads that end, processes that fork or exit, and libraries that come and go. */
#include "support/gpu.h"
#include "support/pools.h"
#include "support/random.h"
#include "support/workers.h"

#include <dirent.h>
#include <dlfcn.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static size_t count_threads(void)
{
    DIR *tasks = NOT_NULL(opendir("/proc/self/task"));
    size_t count = 0;
    while (readdir(tasks))
        count++;
    closedir(tasks);
    return count;
}

ISOLATED_TEST(host_pools_start_no_thread_and_load_no_driver)
{
    size_t threads = count_threads();
    tarn_pool *pool = pool_open("host,decay=1ms");
    leave_many_idle(pool, MIB, 10);
    check_drains(pool);
    CHECK_EQ(count_threads(), threads);
    CHECK(dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD) == nullptr);
}

TEST(failures_print_nothing)
{
    tarn_pool *pool = pool_open("host,limit=4M");
    void *freed = leave_idle(pool, 64);
    int sink = memfd_create("output", 0);
    int saved[] = {test_divert(STDOUT_FILENO, sink), test_divert(STDERR_FILENO, sink)};
    tarn_pool *other;
    bool all_failed = tarn_free(freed) && tarn_free(&sink) && !tarn_alloc(pool, GIB) &&
                      tarn_pool_open("host,what", &other);
    test_restore(STDOUT_FILENO, saved[0]);
    test_restore(STDERR_FILENO, saved[1]);

    CHECK(all_failed);
    CHECK_EQ(lseek(sink, 0, SEEK_END), 0);
    close(sink);
}

ISOLATED_TEST(a_missing_driver_is_a_clean_error)
{
    if (dlopen("libcuda.so.1", RTLD_NOW))
        test_skip("a driver is installed");
    tarn_pool *pool;
    int count;
    CHECK_STATUS(tarn_pool_open("cuda:0", &pool), TARN_ERROR_NO_DRIVER);
    CHECK_ERROR_SAYS("cuda");
    CHECK_STATUS(tarn_device_count(TARN_BACKEND_CUDA, &count), TARN_ERROR_NO_DRIVER);
    leave_idle(pool_open("host"), 64);
}

static void fill_cache(void *pool, unsigned index)
{
    leave_many_idle(pool, 1024 + index, 100);
}

TEST(a_thread_returns_its_cache_when_it_ends)
{
    tarn_pool *pool = pool_open("host");
    threads_run(4, fill_cache, pool);
    CHECK_EQ(stats_of(pool).cached_bytes, 0);
    for (size_t round = 0; round < ROUNDS(500); round++)
        threads_run(2, fill_cache, pool);
    CHECK_LE(stats_of(pool).peak_reserved_bytes, 8 * MIB);
    check_drains(pool);
}

static pthread_key_t late_key;

/* Runs in two rounds of destructors, so one of them comes after Tarn's own. */
static void free_at_thread_exit(void *block)
{
    tarn_pool *pool = tarn_pool_of(block);
    bool first_round = tarn_usable_size(block) == 64;
    CHECK_OK(tarn_free(block));
    CHECK(tarn_free(&first_round) != TARN_OK && *tarn_last_error());
    if (first_round)
        pthread_setspecific(late_key, tarn_alloc(pool, 128));
}

static void leave_block_to_destructor(void *pool, unsigned)
{
    pthread_setspecific(late_key, NOT_NULL(tarn_alloc(pool, 64)));
}

TEST(thread_exit_destructors_may_allocate_and_free)
{
    tarn_pool *pool = pool_open("host");
    REQUIRE(pthread_key_create(&late_key, free_at_thread_exit) == 0);
    threads_run(4, leave_block_to_destructor, pool);
    pthread_key_delete(late_key);
    check_drains(pool);
}

static void open_use_and_destroy(void *, unsigned index)
{
    for (size_t round = 0; round < ROUNDS(300); round++) {
        tarn_pool *pool;
        REQUIRE_OK(tarn_pool_open(index % 2 ? "host" : "host,growth=regions", &pool));
        CHECK(tarn_pool_of(leave_idle(pool, 64)) == pool);
        CHECK_EQ(stats_of(pool).live_bytes, 0);
        CHECK_OK(tarn_pool_destroy(pool));
    }
}

TEST(a_new_pool_inherits_no_cache_from_a_dead_one)
{
    threads_run(4, open_use_and_destroy, nullptr);
}

typedef struct handover {
    tarn_pool *pool;
    pthread_barrier_t barrier;
} handover;

enum { HANDOVERS = 50 };

/* Each pool is destroyed while this thread has its blocks cached, and the last as it exits. */
static void cache_each_pool(void *context, unsigned index)
{
    handover *shared = context;
    for (int round = 0; round < HANDOVERS; round++) {
        pthread_barrier_wait(&shared->barrier);
        fill_cache(shared->pool, index);
        CHECK(tarn_pool_of(leave_idle(shared->pool, 1024)) == shared->pool);
        pthread_barrier_wait(&shared->barrier);
    }
}

TEST(a_pool_may_be_destroyed_while_other_threads_have_it_cached)
{
    handover shared;
    REQUIRE(pthread_barrier_init(&shared.barrier, nullptr, 4) == 0);
    thread_group threads = threads_start(3, cache_each_pool, &shared);
    for (int round = 0; round < HANDOVERS; round++) {
        REQUIRE_OK(tarn_pool_open(round % 2 ? "host" : "host,growth=regions", &shared.pool));
        pthread_barrier_wait(&shared.barrier);
        pthread_barrier_wait(&shared.barrier);
        CHECK(round == HANDOVERS - 1 || stats_of(shared.pool).cached_bytes > 0);
        CHECK_OK(tarn_pool_destroy(shared.pool));
    }
    threads_join(threads);
    pthread_barrier_destroy(&shared.barrier);
}

TEST(one_thread_keeps_many_pools_apart)
{
    tarn_pool *pools[200];
    for (size_t i = 0; i < COUNT_OF(pools); i++)
        REQUIRE_OK(tarn_pool_open("host,limit=8M", &pools[i]));
    for (size_t i = 0; i < 3 * COUNT_OF(pools); i++)
        CHECK(tarn_pool_of(leave_idle(pools[i % COUNT_OF(pools)], 64)) ==
              pools[i % COUNT_OF(pools)]);
    for (size_t i = 0; i < COUNT_OF(pools); i++)
        CHECK_OK(tarn_pool_destroy(pools[i]));
}

typedef struct busy_pool {
    tarn_pool *pool;
    atomic_bool has_worked;
    atomic_bool stop;
} busy_pool;

static void allocate_until_stopped(void *context, unsigned index)
{
    busy_pool *busy = context;
    uint64_t random = test_seed() + index;
    for (size_t round = 0; !busy->stop; round++) {
        leave_idle(busy->pool, random_size(&random, 24));
        if (round % 64 == 0)
            CHECK_OK(tarn_pool_trim(busy->pool, 0));
        busy->has_worked = true;
    }
}

/* It makes no checks, since the harness's state is the parent's. */
static bool child_can_work(tarn_pool *pool, int *inherited)
{
    bool works = *inherited == 42 && tarn_free(inherited) == TARN_OK;
    for (size_t size = 8; size < 64 * MIB; size *= 4) {
        char *block = tarn_alloc(pool, size);
        if (!block)
            return false;
        block[0] = block[size - 1] = 1;
        works = works && tarn_free(block) == TARN_OK;
    }
    tarn_pool *own;
    return works && tarn_pool_trim(pool, 0) == TARN_OK && tarn_pool_open("host", &own) == TARN_OK &&
           tarn_pool_destroy(pool) == TARN_OK;
}

static void fork_beside(unsigned thread_count, thread_body body, size_t forks)
{
    enum { CHILD_PATIENCE_SECONDS = 20 };
    busy_pool busy = {.pool = pool_open("host")};
    int *inherited = NOT_NULL(tarn_alloc(busy.pool, sizeof *inherited));
    *inherited = 42;
#ifdef TEST_EMULATED /* under qemu-user each of these forks takes seconds */
    forks = 2;
#endif
    thread_group threads = threads_start(thread_count, body, &busy);
    for (size_t round = 0; round < forks && !test_has_failed(); round++) {
        for (busy.has_worked = false; !busy.has_worked && !test_has_failed();)
            sleep_ms(1);
        pid_t child = fork();
        if (child == 0) {
            alarm(CHILD_PATIENCE_SECONDS);
            _exit(child_can_work(busy.pool, inherited) ? EXIT_SUCCESS : EXIT_FAILURE);
        }
        int status = -1;
        waitpid(child, &status, 0);
        CHECK_EQ(status, 0);
    }
    busy.stop = true;
    threads_join(threads);
    CHECK_OK(tarn_free(inherited));
    check_drains(busy.pool);
}

TEST(a_child_can_use_a_pool_that_was_busy_at_the_fork)
{
    fork_beside(3, allocate_until_stopped, ROUNDS(100));
}

/* A lock becomes one thread's own after a streak, and each time the streak is four times longer. */
static void earn_the_heaps_lock(void *context, unsigned index)
{
    busy_pool *busy = context;
    for (size_t round = index + 1; !busy->stop; round++) {
        leave_idle(busy->pool, MIB);
        if (round % 10000 == 0)
            busy->has_worked = true;
    }
}

TEST(a_child_can_use_a_pool_whose_lock_another_thread_owned)
{
    for (int pool = 0; pool < ROUNDS(12); pool++)
        fork_beside(1, earn_the_heaps_lock, 2);
}

static void use_streams_until_stopped(void *context, unsigned index)
{
    busy_pool *busy = context;
    while (!busy->stop) {
        test_stream stream = gpu_stream_open();
        tarn_pool *pool;
        REQUIRE_OK(tarn_pool_open(gpu.name, &pool));
        for (size_t size = 64 + index; size < MIB; size *= 4) {
            void *block = NOT_NULL(tarn_alloc_async(pool, size, stream.handle));
            CHECK_OK(tarn_mark_used(block, stream.handle));
            CHECK_OK(tarn_free_async(block, stream.handle));
            leave_idle(busy->pool, size);
        }
        gpu_stream_close(stream);
        CHECK_OK(tarn_pool_destroy(pool));
        busy->has_worked = true;
    }
}

TEST(a_child_can_use_a_host_pool_while_streams_were_busy_at_the_fork)
{
    gpu_require_fake();
    fork_beside(3, use_streams_until_stopped, ROUNDS(60));
}

static void *freed_at_exit;

static void free_during_exit(void)
{
    tarn_pool *pool = tarn_pool_of(freed_at_exit);
    if (tarn_free(freed_at_exit) != TARN_OK || !tarn_alloc(pool, MIB) ||
        tarn_pool_destroy(pool) != TARN_OK)
        _exit(EXIT_FAILURE);
}

ISOLATED_TEST(exit_handlers_may_use_a_pool)
{
    REQUIRE(atexit(free_during_exit) == 0);
    tarn_pool *pool;
    REQUIRE_OK(tarn_pool_open("host", &pool));
    freed_at_exit = NOT_NULL(tarn_alloc(pool, 64));
}
