/* A program for a memory checker to watch: checked CASE SPEC. It exits with 0 unless the checker
 * objects, or with 3 if Tarn misbehaves. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <tarn/tarn.h>

constexpr int SIZE = 100;
constexpr size_t MIB = (size_t)1 << 20;
#define EXPECT(condition) ((condition) ? (void)0 : give_up(#condition))

static tarn_pool *pool;

[[noreturn]] static void give_up(const char *condition)
{
    (void)fprintf(stderr, "not so: %s (%s)\n", condition, tarn_last_error());
    _Exit(3);
}

static void touch(void *block, size_t offset)
{
    ((volatile char *)block)[offset] = 1;
}

static void *filled(tarn_pool *from, size_t size)
{
    void *block = tarn_alloc(from, size);

    EXPECT(block);
    return memset(block, 1, size);
}

static void overrun(void)
{
    touch(filled(pool, SIZE), SIZE);
}

static void overrun_of_a_full_class(void)
{
    void *block = filled(pool, 4096);

    filled(pool, 4096);
    touch(block, 4096);
}

static void overrun_after_shrinking(void)
{
    touch(tarn_realloc(pool, filled(pool, SIZE), SIZE - 1), SIZE - 1);
}

static void use_after_free(void)
{
    void *block = filled(pool, SIZE);

    EXPECT(tarn_free(block) == TARN_OK);
    for (int i = 0; i < 100; i++)
        filled(pool, SIZE);
    touch(block, 0);
}

static void correct_use(void)
{
    tarn_stats stats;
    tarn_census census;
    char *block = tarn_calloc(pool, 1, SIZE);

    EXPECT(block && block[SIZE - 1] == 0);
    touch(block, tarn_usable_size(block) - 1);
    block = tarn_realloc(pool, block, MIB);
    EXPECT(block && block[SIZE - 2] == 0);
    touch(block, MIB - 1);
    EXPECT(tarn_pool_census(pool, &census) == TARN_OK && census.live_blocks == 1);
    EXPECT(census.sizes[20] == 1); /* neither the zone after it nor the freed block counts */
    EXPECT(tarn_free(block + 16) != TARN_OK);
    EXPECT(tarn_free(block) == TARN_OK);
    EXPECT(tarn_free(block) != TARN_OK);

    /* More than is held back, so that blocks come round again. */
    for (size_t i = 0; i < 80; i++)
        EXPECT(tarn_free(filled(pool, MIB + i)) == TARN_OK);
    EXPECT(tarn_pool_trim(pool, 0) == TARN_OK && tarn_pool_stats(pool, &stats) == TARN_OK);
    EXPECT(stats.live_bytes == 0 && stats.reserved_bytes == 0);
    EXPECT(stats.peak_live_bytes < 2 * MIB);
}

static void filling_a_limit(void)
{
    tarn_pool *limited = nullptr;

    EXPECT(tarn_pool_open("host,limit=8M", &limited) == TARN_OK);
    for (int i = 0; i < 3; i++)
        EXPECT(tarn_free(filled(limited, 8 * MIB)) == TARN_OK);
}

/* Leaves a live block and a freed one in a pool on the buffer, and then uses all of the buffer. */
static void lend(void *buffer, size_t size)
{
    tarn_provider *provider = nullptr;
    tarn_pool *inner = nullptr;

    EXPECT(tarn_provider_create_fixed(buffer, size, nullptr, &provider) == TARN_OK);
    EXPECT(tarn_pool_create(provider, nullptr, &inner) == TARN_OK);
    tarn_provider_destroy(provider);
    filled(inner, SIZE);
    EXPECT(tarn_free(filled(inner, SIZE)) == TARN_OK);
    EXPECT(tarn_pool_destroy(inner) == TARN_OK);
    memset(buffer, 2, size);

    /* This one is still there when the checker searches for leaks. */
    EXPECT(tarn_provider_create_fixed(buffer, size, nullptr, &provider) == TARN_OK);
    EXPECT(tarn_pool_create(provider, nullptr, &inner) == TARN_OK);
    filled(inner, SIZE);
}

static void lent_memory(void)
{
    lend(mmap(nullptr, 4 * MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
         4 * MIB);
    lend(filled(pool, 4 * MIB), 4 * MIB);
}

/* Several, since a stray copy of one address may stay on the stack. */
static void pointers_in_a_block(void)
{
    void *volatile *block = filled(pool, 8 * sizeof(void *));

    for (int i = 0; i < 8; i++)
        block[i] = malloc(SIZE);
}

static void pointers_in_a_freed_block(void)
{
    void *volatile *block = filled(pool, 8 * sizeof(void *));

    for (int i = 0; i < 8; i++)
        block[i] = malloc(SIZE);
    EXPECT(tarn_free((void *)block) == TARN_OK);
}

/* With ASan only. */
[[gnu::weak]] void *first_poisoned(void *, size_t) __asm__("__asan_region_is_poisoned");

static void nothing_is_poisoned(void)
{
    void *block = tarn_alloc(pool, SIZE);

    EXPECT(block && first_poisoned && !first_poisoned(block, 512));
    EXPECT(tarn_free(block) == TARN_OK && !first_poisoned(block, 512));
}

#define CASE(name) {#name, name}

static const struct {
    const char *name;
    void (*run)(void);
} cases[] = {
    CASE(overrun),
    CASE(overrun_of_a_full_class),
    CASE(overrun_after_shrinking),
    CASE(use_after_free),
    CASE(correct_use),
    CASE(filling_a_limit),
    CASE(lent_memory),
    CASE(pointers_in_a_block),
    CASE(pointers_in_a_freed_block),
    CASE(nothing_is_poisoned),
};

int main(int argc, char **argv)
{
    EXPECT(argc == 3 && tarn_pool_open(argv[2], &pool) == TARN_OK);
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        if (strcmp(cases[i].name, argv[1]) == 0) {
            cases[i].run();
            return 0;
        }
    }
    give_up("the case exists");
}
