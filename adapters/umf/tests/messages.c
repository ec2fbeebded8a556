/* The log, and what is said of bad settings. */
#include "support.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define DEADLOCK_SECONDS 20

ISOLATED_TEST(a_default_that_a_pool_refuses_is_reported_once)
{
    static const char expected[] =
        "libumf: cannot set the default 'disjoint.params.capacity' to '4M'\n";
    char said[256] = "";
    int capture = memfd_create("stderr", MFD_CLOEXEC);
    int original = dup(STDERR_FILENO);

    setenv("UMF_CONF", "umf.pool.default.disjoint.params.capacity=4M", 1);
    dup2(capture, STDERR_FILENO);
    for (int i = 0; i < 2; i++)
        sycl_pool(os_provider(UMF_MEM_MAP_PRIVATE), MIB, NULL);
    dup2(original, STDERR_FILENO);
    CHECK_EQ(pread(capture, said, sizeof said - 1, 0), sizeof expected - 1);
    CHECK_CONTAINS(said, expected);
    close(capture);
    close(original);
}

/* This is also run on a malloc that logs every call. */
ISOLATED_TEST(the_log_can_move_to_another_file)
{
    char path[] = "/dev/null";
    char found[sizeof path] = "";

    alarm(DEADLOCK_SECONDS);
    setenv("UMF_LOG", "level:debug;output:file,/dev/zero", 1);
    MUST(umfCtlSet("umf.logger.output", path, sizeof path));
    MUST(umfCtlGet("umf.logger.output", found, sizeof found));
    CHECK_CONTAINS(found, path);
}

static umf_result_t read_level(void)
{
    int level = 0;

    return umfCtlGet("umf.logger.level", &level, sizeof level);
}

static void *use_logger(void *is_over)
{
    while (!atomic_load((atomic_bool *)is_over))
        read_level();
    return NULL;
}

TEST(a_child_can_use_the_logger_that_another_thread_held)
{
    atomic_bool is_over = false;
    pthread_t thread;
    int status = 0;

    MUST(read_level());
    REQUIRE(pthread_create(&thread, NULL, use_logger, &is_over) == 0);
    for (int i = 0; i < 40 && status == 0; i++) {
        pid_t child = fork();

        if (child == 0) {
            alarm(DEADLOCK_SECONDS);
            _exit(read_level());
        }
        CHECK(waitpid(child, &status, 0) == child && status == 0);
    }
    is_over = true;
    pthread_join(thread, NULL);
}
