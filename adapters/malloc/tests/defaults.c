/* The heap under its default settings: misuse, and how much memory it holds. */
#include "support/harness.h"
#include "support/random.h"

#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* Keeps the compiler and the analyser from objecting to the misuse. */
static void (*volatile free_unseen)(void *) = free;
static void *(*volatile realloc_unseen)(void *, size_t) = realloc;

static void realloc_refused(void *ptr)
{
    CHECK(!realloc_unseen(ptr, 10));
    CHECK_EQ(errno, EINVAL);
}

static void check_reported(void (*call)(void *), void *ptr, const char *words)
{
    char text[1024] = "";
    int file = memfd_create("stderr", 0);
    int original = test_divert(STDERR_FILENO, file);

    call(ptr);
    test_restore(STDERR_FILENO, original);
    CHECK(pread(file, text, sizeof text - 1, 0) > 0);
    CHECK_CONTAINS(text, words);
    close(file);
}

TEST(a_bad_free_is_reported_and_ignored)
{
    static alignas(16) char global[32];
    alignas(16) char local[32] = "";

    for (size_t size = 64; size <= MIB; size *= 128) {
        char *block = NOT_NULL(malloc(size));

        check_reported(free_unseen, block + 16, "interior");
        free_unseen(block);
        check_reported(free_unseen, block, "double free");
        check_reported(realloc_refused, block, "double free");

        void *one = malloc(size);
        void *other = malloc(size);
        CHECK(one != other);
        free(one);
        free(other);
    }
    check_reported(free_unseen, local + 16, "malloc did not return it");
    check_reported(free_unseen, global + 16, "malloc did not return it");
    check_reported(realloc_refused, global, "malloc did not return it");
}

TEST(free_leaves_other_pools_and_wrapped_blocks_alone)
{
    tarn_pool *pool = nullptr;

    REQUIRE_OK(tarn_pool_open("host,name=own", &pool));
    CHECK_OK(tarn_free(tarn_alloc(pool, 64)));

    void *block = tarn_alloc(pool, 64);
    check_reported(free_unseen, block, "pool 'own'");
    CHECK_OK(tarn_free(block));
    CHECK_OK(tarn_pool_destroy(pool));

    block = NOT_NULL(calloc(1, MIB));
    CHECK_OK(tarn_wrap(block, MIB, nullptr));
    check_reported(free_unseen, block, "wrapped");
    CHECK_OK(tarn_unwrap(block));
    CHECK_EQ(malloc_usable_size(block), MIB);
    free(block);
}

static size_t resident_bytes(uintptr_t base, size_t size)
{
    size_t page = (size_t)getpagesize();
    unsigned char *states = test_scratch(size / page);
    size_t bytes = 0;

    REQUIRE(mincore((void *)(base / page * page), size / page * page, states) == 0);
    for (size_t i = 0; i < size / page; i++)
        bytes += (states[i] & 1) * page;
    return bytes;
}

/* The slack in these checks allows for transparent huge pages. */
TEST(calloc_leaves_new_pages_untouched_and_free_returns_them)
{
    test_needs_real_pages();
    for (int round = 0; round < 2; round++) {
        char *block = NOT_NULL(calloc(48, MIB));
        volatile uintptr_t base = (uintptr_t)block;
        void *after = malloc(MIB);

        CHECK_LE(resident_bytes(base, 48 * MIB), 8 * MIB);
        free(memset(block, 1, 48 * MIB));
        CHECK_LE(resident_bytes(base, 48 * MIB), 8 * MIB);
        free(after);
    }
}

TEST(calloc_is_zero_whatever_came_before)
{
    char *blocks[16] = {};
    uint64_t state = test_seed();

    for (int round = 0; round < 1500; round++) {
        char **block = &blocks[random_below(&state, COUNT_OF(blocks))];
        size_t size = 1 + random_below(&state, 32 * KIB << random_below(&state, 6));

        if (round % 3 == 0) {
            *block = NOT_NULL(realloc(*block, size));
        } else {
            free(*block);
            *block = NOT_NULL(calloc(size, 1));
            REQUIRE(**block == 0 && memcmp(*block, *block + 1, size - 1) == 0);
        }
        memset(*block, -1, malloc_usable_size(*block));
        if (round % 50 == 0)
            malloc_trim(0);
    }
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        free(blocks[i]);
}

TEST(a_buffer_that_comes_and_goes_stays_backed)
{
    tarn_stats before = {};
    tarn_stats after = {};

    for (int round = 0; round < 20; round++) {
        void *block = malloc(8 * MIB);

        CHECK_OK(tarn_pool_stats(tarn_pool_of(block), round == 2 ? &before : &after));
        free(block);
    }
    CHECK_EQ(after.provider_calls, before.provider_calls);
    CHECK_EQ(malloc_trim(0), 1);
}

TEST(idle_slabs_make_way_for_large_blocks)
{
    void **blocks = test_scratch(32 * KIB * sizeof *blocks);
    tarn_stats stats;

    for (size_t i = 0; i < 32 * KIB; i++)
        blocks[i] = malloc(KIB);
    for (size_t i = 0; i < 32 * KIB; i++)
        free(blocks[i]);

    void *large = malloc(32 * MIB);
    CHECK_OK(tarn_pool_stats(tarn_pool_of(large), &stats));
    CHECK_LE(stats.reserved_bytes, 40 * MIB);
    free(large);
}

TEST(a_plug_in_gets_bad_alloc_from_a_run_time_that_it_brought)
{
    char path[4096];

    CHECK(!dlopen("libstdc++.so.6", RTLD_LAZY | RTLD_NOLOAD));
    test_path(path, sizeof path, "../lib/test/malloc-plugin.so");

    void *plugin = NOT_NULL(dlopen(path, RTLD_NOW | RTLD_LOCAL));
    CHECK(((bool (*)(void))NOT_NULL(dlsym(plugin, "catches_bad_alloc")))());
}
