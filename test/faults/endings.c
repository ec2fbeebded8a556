/* A driver that shuts down, and a process that is killed, with Tarn's work in full flow. */
#include "support/gpu.h"
#include "support/host.h"
#include "support/workers.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { BY_THREAD, BY_EXIT_HANDLER, BY_DESTRUCTOR, ENDING_COUNT };

static struct leftover {
    tarn_pool *pool;
    tarn_tuner *tuner;
    tarn_pick pick;
    test_stream stream;
    void *plain, *marked, *queued, *unattached;
} leftovers[ENDING_COUNT];

static void leave_work(struct leftover *left)
{
    REQUIRE_OK(tarn_pool_open(gpu.name, &left->pool));
    left->stream = gpu_stream_open();
    REQUIRE_OK(tarn_tuner_create(&left->pool, 1, nullptr, &left->tuner));
    REQUIRE_OK(tarn_tuner_pick(left->tuner, 1, left->stream.handle, &left->pick));
    left->plain = NOT_NULL(tarn_alloc(left->pool, 64));
    left->marked = NOT_NULL(tarn_alloc(left->pool, 3 * MIB));
    left->unattached = NOT_NULL(tarn_alloc(left->pool, 64));
    left->queued = NOT_NULL(tarn_alloc_async(left->pool, MIB, left->stream.handle));
    REQUIRE_OK(tarn_mark_used(left->marked, left->stream.handle));

    void *pending = NOT_NULL(tarn_alloc_async(left->pool, MIB, left->stream.handle));
    gpu.fake->launch(left->stream.native, pending, MIB);
    REQUIRE_OK(tarn_free_async(pending, left->stream.handle));
}

static void clean_up(void *argument)
{
    struct leftover *left = argument;

    CHECK_OK(tarn_free(left->plain));
    CHECK_OK(tarn_free(left->marked));
    CHECK_OK(tarn_free_async(left->queued, left->stream.handle));
    CHECK_OK(tarn_free_after_native(left->unattached, left->stream.native));
    CHECK_OK(tarn_tuner_destroy(left->tuner));
    CHECK_OK(tarn_stream_detach(left->stream.handle));
    CHECK_OK(tarn_pool_trim(left->pool, 0));
    CHECK_OK(tarn_pool_destroy(left->pool));
    if (test_has_failed())
        _exit(EXIT_FAILURE);
}

static void clean_up_in_exit_handler(void)
{
    clean_up(&leftovers[BY_EXIT_HANDLER]);
}

[[gnu::destructor]] static void clean_up_in_destructor(void)
{
    if (leftovers[BY_DESTRUCTOR].pool)
        clean_up(&leftovers[BY_DESTRUCTOR]);
}

static void shut_down_and_end(void *key, unsigned)
{
    leave_work(&leftovers[BY_THREAD]);
    pthread_setspecific(*(pthread_key_t *)key, &leftovers[BY_THREAD]);
    gpu.fake->shut_down();
}

ISOLATED_TEST(every_free_succeeds_at_every_ending_after_the_driver_has_shut_down)
{
    pthread_key_t key;

    gpu_require_fake();
    gpu_waive_audit();
    leave_work(&leftovers[BY_EXIT_HANDLER]);
    leave_work(&leftovers[BY_DESTRUCTOR]);
    REQUIRE(atexit(clean_up_in_exit_handler) == 0);
    REQUIRE(pthread_key_create(&key, clean_up) == 0);
    threads_run(1, shut_down_and_end, &key);
    CHECK_FAILS(tarn_alloc(leftovers[BY_DESTRUCTOR].pool, GIB), TARN_ERROR_NO_DRIVER);
}

/* Lies in memory that both processes share. */
typedef struct mailbox {
    tarn_ipc_handle handle;
    atomic_bool is_busy;
} mailbox;

/* Runs `step` for ever in a child, and gives its id once the first has ended. */
static pid_t start_peer(void (*step)(mailbox *box), mailbox *box)
{
    box->is_busy = false;

    pid_t child = fork();
    REQUIRE(child >= 0);
    if (child == 0) {
        alarm(60);
        for (; !test_has_failed(); box->is_busy = true)
            step(box);
        _exit(EXIT_FAILURE);
    }
    flag_wait(&box->is_busy);
    return child;
}

static void reap_killed(pid_t child)
{
    int status = 0;

    REQUIRE(waitpid(child, &status, 0) == child);
    CHECK(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
}

static mailbox *mailbox_create(void)
{
    mailbox *box =
        mmap(nullptr, sizeof *box, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

    REQUIRE(box != MAP_FAILED);
    return box;
}

static void import_once(mailbox *box)
{
    void *ptr = nullptr;

    if (CHECK_OK(tarn_ipc_open(&box->handle, sizeof box->handle, nullptr, &ptr)))
        *(char *)ptr = 1;
    CHECK_OK(tarn_ipc_close(ptr));
    CHECK_OK(tarn_ipc_purge(nullptr));
}

TEST(an_exporter_outlives_importers_that_are_killed_at_any_point)
{
    tarn_pool *pool = pool_open("host,mapping=shared");
    mailbox *box = mailbox_create();

    for (int round = 0; round < ROUNDS(20); round++) {
        char *block = NOT_NULL(tarn_calloc(pool, 1, MIB));

        REQUIRE_OK(tarn_ipc_export(block, &box->handle));

        pid_t importer = start_peer(import_once, box);
        kill(importer, SIGKILL);
        reap_killed(importer);
        CHECK_EQ(*block, 1);
        CHECK_OK(tarn_free(block));
        check_drains(pool);
    }
}

/* The first block stays, and the later ones keep the exporter's records changing. */
static void export_once(mailbox *box)
{
    static tarn_pool *pool;
    tarn_ipc_handle passing;

    if (!pool) {
        CHECK_OK(tarn_pool_open("host,mapping=shared,pool=proxy", &pool));
        CHECK_OK(tarn_ipc_export(tarn_alloc(pool, MIB), &box->handle));
    }

    void *block = tarn_alloc(pool, MIB);
    CHECK_OK(tarn_ipc_export(block, &passing));
    CHECK_OK(tarn_free(block));
}

TEST(an_importer_outlives_exporters_that_are_killed_at_any_point)
{
    mailbox *box = mailbox_create();
    size_t descriptors = count_descriptors();

    for (int round = 0; round < ROUNDS(20); round++) {
        pid_t exporter = start_peer(export_once, box);
        tarn_status status = TARN_OK;
        void *ptr = nullptr;

        import_once(box);
        kill(exporter, SIGKILL);
        while ((status = tarn_ipc_open(&box->handle, sizeof box->handle, nullptr, &ptr)) ==
               TARN_OK) {
            CHECK_EQ(*(char *)ptr, 1);
            CHECK_OK(tarn_ipc_close(ptr));
            CHECK_OK(tarn_ipc_purge(nullptr));
        }
        CHECK_STATUS(status, TARN_ERROR_STALE_HANDLE);
        reap_killed(exporter);
    }
    CHECK_OK(tarn_ipc_purge(nullptr));
    CHECK_EQ(count_descriptors(), descriptors);
}
