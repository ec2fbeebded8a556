/* The log, and what is said of bad settings. */
#include "support.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

constexpr int DEADLOCK_SECONDS = 20;

/* Starts the library, and gives what it said on standard error. */
static const char *complaints_at_start(void)
{
    char *said = test_scratch(KIB);
    int capture = memfd_create("stderr", MFD_CLOEXEC);
    int original = test_divert(STDERR_FILENO, capture);

    CHECK_EQ(umfInit(), UMF_RESULT_SUCCESS);
    test_restore(STDERR_FILENO, original);
    CHECK(pread(capture, said, KIB - 1, 0) >= 0);
    close(capture);
    return said;
}

static int logger_level(const char *path)
{
    int level = -1;

    MUST(umfCtlGet(path, &level, sizeof level));
    return level;
}

ISOLATED_TEST(bad_entries_of_the_environment_are_reported_and_skipped)
{
    setenv("UMF_LOG", "level:loud;pid:maybe;flush:info", 1);
    setenv("UMF_CONF", "umf.nothing=1;umf.logger.pid;umf.logger.level=-1;umf.logger.level=2", 1);
    setenv("UMF_CONF_FILE", "/dev/null/absent", 1);
    CHECK_TEXT(complaints_at_start(), "libumf: UMF_LOG: cannot set level to 'loud'\n"
                                      "libumf: UMF_LOG: cannot set pid to 'maybe'\n"
                                      "libumf: UMF_CONF: cannot set 'umf.nothing'\n"
                                      "libumf: UMF_CONF: cannot set 'umf.logger.pid'\n"
                                      "libumf: UMF_CONF: cannot set 'umf.logger.level'\n"
                                      "libumf: UMF_CONF_FILE: cannot open '/dev/null/absent'\n");
    CHECK_EQ(logger_level("umf.logger.flush_level"), 1);
    CHECK_EQ(logger_level("umf.logger.level"), 2);
}

ISOLATED_TEST(a_file_of_settings_has_comments_and_the_last_word)
{
    setenv("UMF_CONF", "umf.logger.level=1", 1);
    setenv("UMF_CONF_FILE",
           temporary_file("umf.logger.level = 2; # umf.logger.level=4;\n"
                          "\tumf.logger.flush_level=\n0;\n"),
           1);
    CHECK_TEXT(complaints_at_start(), "");
    CHECK_EQ(logger_level("umf.logger.level"), 2);
    CHECK_EQ(logger_level("umf.logger.flush_level"), 0);
}

ISOLATED_TEST(the_log_has_the_lines_of_its_level_with_the_time_and_the_process)
{
    char *path = temporary_file("");
    char text[4 * KIB] = "";
    char expected[128];
    struct tm stamp;
    int level = 2;

    (void)snprintf(expected, sizeof expected,
                   "level:info;flush:info;timestamp:yes;pid:yes;output:file,%s", path);
    setenv("UMF_LOG", expected, 1);
    sycl_pool(os_provider(UMF_MEM_MAP_PRIVATE), MIB, nullptr);
    MUST(umfCtlSet("umf.logger.level", &level, sizeof level));
    make_pool(umfProxyPoolOps(), os_provider(UMF_MEM_MAP_PRIVATE), nullptr);

    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    CHECK(pread(descriptor, text, sizeof text - 1, 0) > 0);
    close(descriptor);
    (void)snprintf(expected, sizeof expected, " PID:%d TID:%d info UMF] created pool 'disjoint",
                   (int)getpid(), (int)gettid());
    CHECK_CONTAINS(text, expected);
    CHECK(strptime(text, "[%Y-%m-%dT%H:%M:%S PID:", &stamp));
    CHECK(!strstr(text, "proxy"));
}

ISOLATED_TEST(a_refused_setting_leaves_the_logger_as_it_was)
{
    char path[] = "/dev/null/absent";
    int level = 5;

    CHECK_INVALID(umfCtlSet("umf.logger.level", &level, sizeof level));
    CHECK_INVALID(umfCtlSet("umf.logger.output", path, sizeof path));
    CHECK_RESULT(umfCtlSet("umf.logger.colour", &level, sizeof level), INVALID_CTL_PATH);
    CHECK_EQ(logger_level("umf.logger.level"), 3);
    MUST(umfCtlGet("umf.logger.output", path, sizeof path));
    CHECK_TEXT(path, "disabled");
}

ISOLATED_TEST(a_default_that_a_pool_refuses_is_reported_once)
{
    static const char expected[] =
        "libumf: cannot set the default 'disjoint.params.capacity' to '4M'\n";
    char said[256] = "";
    int capture = memfd_create("stderr", MFD_CLOEXEC);
    int original = test_divert(STDERR_FILENO, capture);

    setenv("UMF_CONF", "umf.pool.default.disjoint.params.capacity=4M", 1);
    for (int i = 0; i < 2; i++)
        sycl_pool(os_provider(UMF_MEM_MAP_PRIVATE), MIB, nullptr);
    test_restore(STDERR_FILENO, original);
    CHECK_EQ(pread(capture, said, sizeof said - 1, 0), sizeof expected - 1);
    CHECK_CONTAINS(said, expected);
    close(capture);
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
    return nullptr;
}

TEST(a_child_can_use_the_logger_that_another_thread_held)
{
    atomic_bool is_over = false;
    pthread_t thread;
    int status = 0;

    MUST(read_level());
    REQUIRE(pthread_create(&thread, nullptr, use_logger, &is_over) == 0);
    for (int i = 0; i < 40 && status == 0; i++) {
        pid_t child = fork();

        if (child == 0) {
            alarm(DEADLOCK_SECONDS);
            _exit(read_level());
        }
        CHECK(waitpid(child, &status, 0) == child && status == 0);
    }
    is_over = true;
    pthread_join(thread, nullptr);
}
