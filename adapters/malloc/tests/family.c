/* What a program may expect of malloc, whatever TARN_CONF says. */
#include "early.h"
#include "support/harness.h"

#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static const size_t sizes[] = {1, 24, 1000, 5000, 40 * KIB, 300 * KIB, 6 * MIB + 5, 9 * MIB};
static volatile size_t too_large = SIZE_MAX - 7;

static bool is_filled(const char *block, char byte, size_t size)
{
    return block[0] == byte && memcmp(block, block + 1, size - 1) == 0;
}

static char *filled(char byte, size_t size)
{
    return memset(NOT_NULL(malloc(size)), byte, size);
}

TEST(blocks_come_from_the_pool_named_malloc)
{
    char *block = filled(1, MIB);

    CHECK_CONTAINS(tarn_pool_name(NOT_NULL(tarn_pool_of(block))), "malloc");
    free(block);
}

TEST(realloc_keeps_the_bytes_both_ways)
{
    char *block = filled(7, sizes[0]);

    for (size_t i = 1; i < COUNT_OF(sizes); i++) {
        void *obstacle = malloc(sizes[i - 1]);

        block = NOT_NULL(realloc(block, sizes[i]));
        CHECK(is_filled(block, 7, sizes[i - 1]));
        CHECK_LE(sizes[i], malloc_usable_size(block));
        memset(block, 7, malloc_usable_size(block));
        free(obstacle);
    }
    for (size_t i = COUNT_OF(sizes); i-- > 0;) {
        block = NOT_NULL(reallocarray(block, sizes[i], 1));
        CHECK(is_filled(block, 7, sizes[i]));
    }
    free(block);
}

TEST(calloc_zeroes_reused_memory)
{
    for (size_t i = 0; i < 3 * COUNT_OF(sizes); i++) {
        size_t size = sizes[i % COUNT_OF(sizes)];

        free(filled(-1, size));

        char *block = NOT_NULL(calloc(size, 2));
        CHECK(is_filled(block, 0, 2 * size));
        free(memset(block, -1, 2 * size));
    }
}

static void check_aligned(void *block, size_t alignment)
{
    CHECK_EQ((uintptr_t)NOT_NULL(block) % alignment, 0);
    free(block);
}

TEST(alignments_are_kept)
{
    void *block = nullptr;

    for (size_t alignment = 8; alignment <= 4 * MIB; alignment *= 2) {
        CHECK_EQ(posix_memalign(&block, alignment, 100), 0);
        check_aligned(block, alignment);
        check_aligned(aligned_alloc(alignment, alignment), alignment);
        check_aligned(memalign(alignment - 1, 3), alignment);
    }
    check_aligned(valloc(1), (size_t)getpagesize());
    block = pvalloc(1);
    CHECK_LE(getpagesize(), malloc_usable_size(block));
    check_aligned(block, (size_t)getpagesize());
}

static void check_refused(void *block, int code)
{
    CHECK(!block);
    CHECK_EQ(errno, code);
    free(block);
    errno = 0;
}

TEST(failures_set_errno_and_change_nothing)
{
    char *block = filled(3, 100);
    void *untouched = block;

    check_refused(malloc(too_large), ENOMEM);
    check_refused(calloc(too_large, 16), ENOMEM);
    check_refused(pvalloc(too_large), ENOMEM);
    check_refused(aligned_alloc(too_large, 1), EINVAL);
    check_refused(memalign(too_large, 1), EINVAL);
    CHECK_EQ(posix_memalign(&untouched, 24, 1), EINVAL);
    CHECK_EQ(posix_memalign(&untouched, 64, too_large), ENOMEM);
    CHECK(untouched == block);
    CHECK_EQ(errno, 0);

    void *grown = reallocarray(block, too_large, 2);
    if (!grown) {
        CHECK(is_filled(block, 3, 100));
        free(block);
    }
    check_refused(grown, ENOMEM);
}

TEST(errno_and_the_last_error_stay_the_programs)
{
    tarn_fail(TARN_ERROR_BUSY, "the program's own failure");
    free(malloc(too_large));
    errno = EDOM;
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        free(filled(1, sizes[i]));
    CHECK_EQ(errno, EDOM);
    CHECK_EQ(tarn_last_status(), TARN_ERROR_BUSY);
    CHECK_ERROR_SAYS("the program's own failure");
}

TEST(blocks_of_glibc_can_be_resized_and_freed)
{
    char *early = NOT_NULL(early_take_block());
    void *(*glibc_malloc)(size_t) = (void *(*)(size_t))dlsym(RTLD_DEFAULT, "__libc_malloc");

    CHECK(!tarn_pool_of(early));
    CHECK_LE(sizeof EARLY_TEXT, malloc_usable_size(early));
    early = NOT_NULL(realloc(early, MIB));
    CHECK_CONTAINS(early, EARLY_TEXT);
    CHECK(tarn_pool_of(early));
    free(early);

    size_t mapped = mallinfo2().hblks;
    void *large = glibc_malloc(64 * MIB);
    CHECK_EQ(mallinfo2().hblks, mapped + 1);
    free(large);
    CHECK_EQ(mallinfo2().hblks, mapped);
}

static atomic_bool should_stop;
static void *_Atomic passed;

static void free_at_thread_exit(void *block)
{
    free(block);
    free(filled(1, 100));
}

static void *churn(void *key)
{
    pthread_setspecific(*(pthread_key_t *)key, malloc(50));
    for (size_t i = 0; !should_stop; i++)
        free(atomic_exchange(&passed, malloc(sizes[i % 6])));
    return nullptr;
}

/* Returns the child's exit code. `block` is full of ones, and the parent's must stay so. */
static int fork_and_scribble(char *block, size_t size, int generations)
{
    int status = -1;
    int calls = early_handler_calls();
    pid_t child = fork();

    if (child == 0) {
        bool is_right = early_handler_calls() == calls + 2 && is_filled(block, 1, size) &&
                        (generations == 1 || fork_and_scribble(block, size, generations - 1) == 0);

        free(memset(NOT_NULL(realloc(block, 2 * size)), 2, 2 * size));
        for (size_t i = 0; i < COUNT_OF(sizes); i++)
            free(filled(2, sizes[i]));
        _exit(!is_right);
    }
    memset(block, 3, size);
    waitpid(child, &status, 0);
    if (!is_filled(block, 3, size))
        status = -1;
    memset(block, 1, size);
    return status;
}

TEST(a_child_has_a_heap_of_its_own_while_threads_allocate)
{
    pthread_t threads[2];
    pthread_key_t key;
    char *block = filled(1, 100 * KIB);

    REQUIRE(pthread_key_create(&key, free_at_thread_exit) == 0);
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        REQUIRE(pthread_create(&threads[i], nullptr, churn, &key) == 0);
    for (int i = 0; i < 5; i++)
        CHECK_EQ(fork_and_scribble(block, 100 * KIB, 2), 0);
    should_stop = true;
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_join(threads[i], nullptr);
    free(passed);
    free(block);
}

static void *try_to_lock(void *file)
{
    return ftrylockfile(file) == 0 ? file : nullptr;
}

/* glibc resets the locks of files in a child before any handler runs. */
TEST(a_child_leaves_the_parents_files_locked)
{
    FILE *file = NOT_NULL(fopen("/dev/null", "w"));
    char *block = filled(1, 100);
    pthread_t thread;
    void *locked = nullptr;

    flockfile(file);
    CHECK_EQ(fork_and_scribble(block, 100, 1), 0);
    REQUIRE(pthread_create(&thread, nullptr, try_to_lock, file) == 0);
    pthread_join(thread, &locked);
    REQUIRE(!locked);
    funlockfile(file);
    fclose(file);
    free(block);
}

TEST(a_pool_can_be_built_on_a_block)
{
    char *block = NOT_NULL(aligned_alloc(2 * MIB, 16 * MIB));
    tarn_pool *outer = tarn_pool_of(block);
    tarn_provider *provider = nullptr;
    tarn_pool *inner = nullptr;

    REQUIRE_OK(tarn_provider_create_fixed(block, 16 * MIB, nullptr, &provider));
    REQUIRE_OK(tarn_pool_create(provider, nullptr, &inner));

    void *first = tarn_alloc(inner, MIB);
    CHECK(first == block);
    CHECK(tarn_pool_of(first) == inner);
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        free(filled(1, sizes[i]));
    CHECK_OK(tarn_free(first));
    CHECK_OK(tarn_pool_destroy(inner));
    CHECK_OK(tarn_provider_destroy(provider));
    CHECK(tarn_pool_of(block) == outer);
    CHECK_LE(16 * MIB, malloc_usable_size(block));
    free(block);
}
