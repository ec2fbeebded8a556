/* Runs the registered tests under CUnit. CUnit is not thread-safe, so failures reach it under a
 * lock, and passes are counted by each thread and added when the test ends. */
#include "harness.h"

#include <CUnit/CUnit.h>
#include <getopt.h>
#include <inttypes.h>
#include <libgen.h>
#include <limits.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    MAX_TESTS = 256,
    MAX_CLEANUPS = 256,
    MAX_ARGUMENTS = 16,
    MAX_PRINTED_FAILURES = 8,
    HANG_SECONDS = 120,
    EXIT_USAGE = 2,
    EXIT_SKIPPED = 77,
};

typedef struct test_case {
    const char *name;
    void (*body)(void);
    bool isolated;
} test_case;

static test_case tests[MAX_TESTS];
static size_t test_count;
static unsigned skipped_count;
static char program[PATH_MAX];
static char *spec_argument;
static char *seed_argument = "1";
static unsigned seconds_argument;
static unsigned threads_argument;
static bool is_child;

static struct {
    void (*function)(void *);
    void *argument;
} cleanups[MAX_CLEANUPS];
static size_t cleanup_count;
static const char *skip_reason;
static atomic_uint passes;
static atomic_uint failures;
static pthread_mutex_t report_lock = PTHREAD_MUTEX_INITIALIZER;
static thread_local unsigned thread_passes;
static thread_local jmp_buf *thread_exit_point;

void test_register(const char *name, void (*body)(void), bool isolated)
{
    if (test_count == MAX_TESTS)
        abort();
    tests[test_count++] = (test_case){name, body, isolated};
}

[[gnu::format(printf, 4, 5)]] static bool report(bool held, const char *file, int line,
                                                 const char *format, ...)
{
    if (held) {
        thread_passes++;
        return true;
    }
    if (atomic_fetch_add(&failures, 1) >= MAX_PRINTED_FAILURES)
        return false;

    char message[1024];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);

    pthread_mutex_lock(&report_lock);
    printf("  %s:%d: %s\n", file, line, message);
    if (CU_is_test_running())
        CU_assertImplementation(CU_FALSE, (unsigned)line, message, file, "", CU_FALSE);
    pthread_mutex_unlock(&report_lock);
    return false;
}

bool test_check(bool held, const char *text, const char *file, int line)
{
    return report(held, file, line, "not true: %s", text);
}

bool test_compare(uint64_t a, uint64_t b, bool or_less, const char *a_text, const char *b_text,
                  const char *file, int line)
{
    return report(or_less ? a <= b : a == b, file, line,
                  "not true: %s %s %s (%" PRIu64 " against %" PRIu64 ")", a_text,
                  or_less ? "<=" : "==", b_text, a, b);
}

bool test_status(tarn_status got, tarn_status wanted, const char *text, const char *file, int line)
{
    if (got == wanted)
        return report(true, file, line, "%s", text);
    return report(false, file, line, "%s gave \"%s\", not \"%s\" (%s)", text, tarn_status_name(got),
                  tarn_status_name(wanted), got == TARN_OK ? "no error" : tarn_last_error());
}

bool test_contains(const char *text, const char *part, const char *file, int line)
{
    return report(strstr(text, part) != nullptr, file, line, "\"%s\" lacks \"%s\"", text, part);
}

void *test_not_null(void *pointer, const char *text, const char *file, int line)
{
    report(pointer != nullptr, file, line, "%s is NULL (%s)", text,
           pointer ? "" : tarn_last_error());
    if (!pointer)
        test_stop();
    return pointer;
}

void test_stop(void)
{
    if (!thread_exit_point)
        abort();
    longjmp(*thread_exit_point, 1);
}

void test_skip(const char *reason)
{
    skip_reason = reason;
    test_stop();
}

void test_needs_real_kernel(void)
{
#ifdef TEST_EMULATED
    test_skip("an emulator stands between this process and the kernel");
#endif
}

void test_needs_real_pages(void)
{
    if (getenv("QEMU_PAGESIZE"))
        test_skip("the page size is imitated");
}

bool test_has_failed(void)
{
    return atomic_load_explicit(&failures, memory_order_relaxed) != 0;
}

void test_defer(void (*cleanup)(void *), void *argument)
{
    if (cleanup_count == MAX_CLEANUPS)
        abort();
    cleanups[cleanup_count].function = cleanup;
    cleanups[cleanup_count++].argument = argument;
}

void *test_scratch(size_t size)
{
    void *memory = calloc(1, size);
    if (!memory)
        abort();
    test_defer(free, memory);
    return memory;
}

const char *test_spec(const char *fallback)
{
    return spec_argument ? spec_argument : fallback;
}

uint64_t test_seed(void)
{
    return strtoull(seed_argument, nullptr, 0);
}

unsigned test_seconds(unsigned fallback)
{
    return seconds_argument ? seconds_argument : fallback;
}

unsigned test_threads(unsigned fallback)
{
    return threads_argument ? threads_argument : fallback;
}

void test_path(char *path, size_t size, const char *relative)
{
    int folder_length = (int)(strrchr(program, '/') - program);
    (void)snprintf(path, size, "%.*s/%s", folder_length, program, relative);
}

int test_divert(int stream, int target)
{
    int original = dup(stream);

    REQUIRE(original >= 0 && dup2(target, stream) == stream);
    return original;
}

void test_restore(int stream, int original)
{
    dup2(original, stream);
    close(original);
}

void test_run_guarded(void (*body)(void *), void *argument)
{
    jmp_buf exit_point;
    jmp_buf *outer = thread_exit_point;
    thread_exit_point = &exit_point;
    if (setjmp(exit_point) == 0)
        body(argument);
    thread_exit_point = outer;
    atomic_fetch_add_explicit(&passes, thread_passes, memory_order_relaxed);
    thread_passes = 0;
}

int test_spawn(pid_t *child, const posix_spawn_file_actions_t *actions, char *const *arguments)
{
    char *emulated[MAX_ARGUMENTS + 2] = {getenv("TARN_TEST_EMULATOR")};

    if (!emulated[0])
        return posix_spawn(child, arguments[0], actions, nullptr, arguments, environ);
    for (size_t i = 0; arguments[i]; i++) {
        if (i == MAX_ARGUMENTS)
            abort();
        emulated[i + 1] = arguments[i];
    }
    return posix_spawnp(child, emulated[0], actions, nullptr, emulated, environ);
}

static void run_in_child(const test_case *test)
{
    char *arguments[] = {program,  "--child",     "--seed", seed_argument, (char *)test->name,
                         "--spec", spec_argument, nullptr};
    if (!spec_argument)
        arguments[5] = nullptr;

    pid_t child;
    int status;
    REQUIRE(test_spawn(&child, nullptr, arguments) == 0);
    REQUIRE(waitpid(child, &status, 0) == child);
    if (WIFEXITED(status) && WEXITSTATUS(status) == EXIT_SKIPPED)
        test_skip("skipped in its own process");
    CHECK_EQ(status, 0);
}

static void run_body(void *argument)
{
    const test_case *test = argument;
    if (test->isolated && !is_child)
        run_in_child(test);
    else
        test->body();
}

static test_case *find_test(const char *name)
{
    for (size_t i = 0; i < test_count; i++)
        if (strcmp(tests[i].name, name) == 0)
            return &tests[i];
    return nullptr;
}

static void run_current_test(void)
{
    test_case *test = find_test(CU_get_current_test()->pName);
    skip_reason = nullptr;
    passes = 0;
    failures = 0;

    alarm(HANG_SECONDS + seconds_argument);
    test_run_guarded(run_body, test);
    while (cleanup_count > 0) {
        cleanup_count--;
        test_run_guarded(cleanups[cleanup_count].function, cleanups[cleanup_count].argument);
    }
    if (!skip_reason && !passes && !failures)
        report(false, __FILE__, __LINE__, "the test checked nothing");
    CU_get_run_summary()->nAsserts += passes;

    if (failures) {
        printf("FAILED  %s (seed %s)\n", test->name, seed_argument);
    } else if (skip_reason) {
        skipped_count++;
        printf("skipped %s: %s\n", test->name, skip_reason);
    } else if (!is_child) {
        printf("passed  %s\n", test->name);
    }
}

static unsigned parse_count(const char *text)
{
    char *end = nullptr;
    long count = strtol(text, &end, 10);

    if (*end == '\0' && count > 0 && count <= INT_MAX)
        return (unsigned)count;
    (void)fprintf(stderr, "'%s' is not a count above zero\n", text);
    exit(EXIT_USAGE);
}

static void parse_options(int argc, char **argv)
{
    static const struct option options[] = {{"spec", required_argument, nullptr, 's'},
                                            {"seed", required_argument, nullptr, 'r'},
                                            {"seconds", required_argument, nullptr, 'd'},
                                            {"threads", required_argument, nullptr, 't'},
                                            {"list", no_argument, nullptr, 'l'},
                                            {"child", no_argument, nullptr, 'c'},
                                            {0}};
    for (int option; (option = getopt_long(argc, argv, "", options, nullptr)) != -1;) {
        if (option == 's') {
            spec_argument = optarg;
        } else if (option == 'r') {
            seed_argument = optarg;
        } else if (option == 'd') {
            seconds_argument = parse_count(optarg);
        } else if (option == 't') {
            threads_argument = parse_count(optarg);
        } else if (option == 'c') {
            is_child = true;
        } else if (option == 'l') {
            for (size_t i = 0; i < test_count; i++)
                puts(tests[i].name);
            exit(EXIT_SUCCESS);
        } else {
            (void)fprintf(stderr,
                          "usage: %s [--spec SPEC] [--seed N] [--seconds N] [--threads N] [--list] "
                          "[TEST]...\n",
                          argv[0]);
            exit(EXIT_USAGE);
        }
    }
}

/* Checked pools take none of the cached paths, which are what a sanitized suite is there to run. A
 * later check=auto in TARN_CONF still wins. */
static void leave_pools_unchecked(void)
{
#ifdef TEST_SANITIZED
    const char *given = getenv("TARN_CONF");
    char *settings = nullptr;

    if (asprintf(&settings, "check=off,%s", given ? given : "") < 0)
        exit(EXIT_FAILURE);
    setenv("TARN_CONF", settings, 1);
    free(settings);
#endif
}

int main(int argc, char **argv)
{
    (void)setvbuf(stdout, nullptr, _IOLBF, 0);
    parse_options(argc, argv);
    leave_pools_unchecked();
    if (!realpath("/proc/self/exe", program) || CU_initialize_registry() != CUE_SUCCESS)
        return EXIT_FAILURE;

    CU_pSuite suite = CU_add_suite(basename(argv[0]), nullptr, nullptr);
    for (int i = optind; i < argc; i++) {
        if (!find_test(argv[i])) {
            (void)fprintf(stderr, "no test is named %s: try --list\n", argv[i]);
            return EXIT_USAGE;
        }
        CU_add_test(suite, argv[i], run_current_test);
    }
    for (size_t i = 0; optind == argc && i < test_count; i++)
        CU_add_test(suite, tests[i].name, run_current_test);

    CU_run_all_tests();
    if (!is_child) {
        CU_print_run_results(stdout);
        printf("\nSkipped: %u of the tests that ran\n", skipped_count);
    }
    bool failed = CU_get_number_of_tests_failed() != 0;
    bool all_skipped = skipped_count == CU_get_number_of_tests_run();
    CU_cleanup_registry();
    if (failed)
        return EXIT_FAILURE;
    return all_skipped ? EXIT_SKIPPED : EXIT_SUCCESS;
}
