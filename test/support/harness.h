/* Declaring tests and checking results, over CUnit. The harness supplies main():
 *
 *     PROGRAM [--spec SPEC] [--seed N] [--seconds N] [--threads N] [--list] [TEST]...
 *
 * Checks may be made from any thread. One that passes touches nothing shared, so it hides no race.
 * A program whose tests were all skipped exits with 77. */
#ifndef TEST_HARNESS_H
#define TEST_HARNESS_H

#include <pthread.h>
#include <spawn.h>
#include <tarn/tarn.h>

/* Tests of internals may have these from the library. */
#ifndef KIB
#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define GIB ((size_t)1 << 30)
#endif
#ifndef COUNT_OF
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#endif

/* A number of repeats, cut down where an emulator or a sanitizer makes each one slow. */
#if defined(TEST_EMULATED) || defined(__SANITIZE_THREAD__)
#define ROUNDS(count) (((count) + 9) / 10)
#elif defined(TEST_SANITIZED)
#define ROUNDS(count) ((count) / 4)
#else
#define ROUNDS(count) (count)
#endif

#define DEFINE_TEST(name, isolated)                        \
    static void name(void);                                \
    [[gnu::constructor]] static void register_##name(void) \
    {                                                      \
        test_register(#name, name, isolated);              \
    }                                                      \
    static void name(void)

#define TEST(name) DEFINE_TEST(name, false)

/* Runs in a fresh process, which must then exit cleanly. */
#define ISOLATED_TEST(name) DEFINE_TEST(name, true)

/* A CHECK returns whether it held. A REQUIRE that fails ends the test, or the test's thread. */
#define CHECK(condition) test_check((condition), #condition, __FILE__, __LINE__)
#define CHECK_EQ(a, b) test_compare((uint64_t)(a), (uint64_t)(b), false, #a, #b, __FILE__, __LINE__)
#define CHECK_LE(a, b) test_compare((uint64_t)(a), (uint64_t)(b), true, #a, #b, __FILE__, __LINE__)
#define CHECK_STATUS(call, status) test_status((call), (status), #call, __FILE__, __LINE__)
#define CHECK_OK(call) CHECK_STATUS(call, TARN_OK)
#define CHECK_CONTAINS(text, part) test_contains((text), (part), __FILE__, __LINE__)
#define CHECK_ERROR_SAYS(part) CHECK_CONTAINS(tarn_last_error(), part)
/* For calls that return a block. */
#define CHECK_FAILS(call, status) \
    test_status((call) ? TARN_OK : tarn_last_status(), (status), #call, __FILE__, __LINE__)

#undef REQUIRE /* a test of internals includes the library's headers first */
#define REQUIRE(condition)           \
    ((condition) ? (void)CHECK(true) \
                 : (test_check(false, #condition, __FILE__, __LINE__), test_stop()))
#define REQUIRE_OK(call) (CHECK_OK(call) ? (void)0 : test_stop())
/* Requires a pointer that is not NULL, and gives it. */
#define NOT_NULL(call) test_not_null((call), #call, __FILE__, __LINE__)

[[noreturn]] void test_skip(const char *reason);
[[noreturn]] void test_stop(void);

/* Whether the running test has failed a check so far. */
bool test_has_failed(void);

/* Calls `cleanup` when the test ends in any way, latest first. Only from the test's own thread. */
void test_defer(void (*cleanup)(void *), void *argument);

/* Zeroed memory that is freed when the test ends. Only from the test's own thread. */
void *test_scratch(size_t size);

/* The --spec argument, or `fallback`. */
const char *test_spec(const char *fallback);

/* The --seed argument, or 1. */
uint64_t test_seed(void);

/* The --seconds and --threads arguments, or `fallback`. */
unsigned test_seconds(unsigned fallback);
unsigned test_threads(unsigned fallback);

/* Writes the path of a file that is given relative to this program's folder. */
void test_path(char *path, size_t size, const char *relative);

/* Sends a standard stream to `target`, until test_restore is given the result. */
int test_divert(int stream, int target);
void test_restore(int stream, int original);

/* Skips under qemu-user, which drops huge pages and cannot afford vast reservations. */
void test_needs_real_kernel(void);

/* Skips where qemu-user imitates larger pages: it then cuts a mapping short at the end of its file,
 * and mincore counts in the real ones. */
void test_needs_real_pages(void);

/* posix_spawn of arguments[0], through the program in TARN_TEST_EMULATOR if that is set. */
int test_spawn(pid_t *child, const posix_spawn_file_actions_t *actions, char *const *arguments);

/* Runs `body` so that a failed REQUIRE returns here. workers.h uses it. */
void test_run_guarded(void (*body)(void *), void *argument);

void test_register(const char *name, void (*body)(void), bool isolated);
bool test_check(bool held, const char *text, const char *file, int line);
bool test_compare(uint64_t a, uint64_t b, bool or_less, const char *a_text, const char *b_text,
                  const char *file, int line);
bool test_status(tarn_status got, tarn_status wanted, const char *text, const char *file, int line);
bool test_contains(const char *text, const char *part, const char *file, int line);
[[gnu::returns_nonnull]] void *test_not_null(void *pointer, const char *text, const char *file,
                                             int line);

#endif
