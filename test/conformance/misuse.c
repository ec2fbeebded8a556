/* Callers' mistakes are refused with a cause, and the pool stays sound. */
#include "subject.h"

#include "support/workers.h"

TEST(impossible_sizes_fail_and_change_nothing)
{
    static const size_t sizes[] = {SIZE_MAX,           SIZE_MAX - 7,     SIZE_MAX - 4095,
                                   SIZE_MAX - 2 * MIB, SIZE_MAX / 2 + 1, SIZE_MAX / 2,
                                   (size_t)1 << 56,    (size_t)1 << 48};
    tarn_pool *pool = subject_open("");
    void *block = NOT_NULL(tarn_alloc(pool, 100));
    subject_write(block, 100, 1);
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        CHECK_FAILS(tarn_alloc(pool, sizes[i]), TARN_ERROR_OUT_OF_MEMORY);
        CHECK_FAILS(tarn_alloc_aligned(pool, sizes[i], 2 * MIB), TARN_ERROR_OUT_OF_MEMORY);
        CHECK_FAILS(tarn_calloc(pool, 1, sizes[i]), TARN_ERROR_OUT_OF_MEMORY);
    }
    CHECK(tarn_calloc(pool, SIZE_MAX / 2 + 2, 2) == nullptr);
    CHECK(tarn_calloc(pool, (size_t)1 << 32, (size_t)1 << 32) == nullptr);
    CHECK(tarn_alloc_aligned(pool, 1, (size_t)1 << 63) == nullptr);

    CHECK_EQ(stats_of(pool).live_bytes, tarn_usable_size(block));
    CHECK(subject_holds(block, 100, 1));
    CHECK_OK(tarn_free(block));
    check_drains(pool);
}

TEST(an_alignment_must_be_a_power_of_two)
{
    static const size_t alignments[] = {3, 24, 4097, 3 * MIB, SIZE_MAX};
    tarn_pool *pool = subject_open("");
    for (size_t i = 0; i < COUNT_OF(alignments); i++) {
        CHECK_FAILS(tarn_alloc_aligned(pool, 64, alignments[i]), TARN_ERROR_INVALID_ARGUMENT);
        CHECK_ERROR_SAYS("alignment");
    }
    CHECK_EQ(stats_of(pool).reserved_bytes, 0);
}

/* Memory that has gone back to the provider is unknown; a proxy's goes back at once. */
static bool is_refusal(tarn_status status)
{
    return status == TARN_ERROR_INVALID_ARGUMENT ||
           (subject.is_proxy && status == TARN_ERROR_UNKNOWN_POINTER);
}

TEST(a_double_free_is_refused)
{
    tarn_pool *pool = subject_open("");
    for (size_t i = 0, size; (size = subject_size(i)); i++) {
        void *block = leave_idle(pool, size);
        CHECK(is_refusal(tarn_free(block)));
        CHECK(tarn_realloc(pool, block, 2 * size) == nullptr);
        leave_many_idle(pool, size, 3);
        CHECK_OK(tarn_pool_trim(pool, 0));
        CHECK(tarn_free(block) != TARN_OK);
    }
    check_drains(pool);
}

TEST(an_interior_free_is_refused)
{
    tarn_pool *pool = subject_open("");
    for (size_t i = 0; subject_size(i); i++) {
        char *block = NOT_NULL(tarn_alloc(pool, subject_size(i)));
        size_t size = tarn_usable_size(block);
        for (size_t offset = 1; offset < size; offset *= 2) {
            CHECK_STATUS(tarn_free(block + offset), TARN_ERROR_INVALID_ARGUMENT);
            CHECK_FAILS(tarn_realloc(pool, block + offset, 1), TARN_ERROR_INVALID_ARGUMENT);
            CHECK_EQ(tarn_usable_size(block + offset), 0);
        }
        CHECK_STATUS(tarn_free(block + size - 1), TARN_ERROR_INVALID_ARGUMENT);
        CHECK_ERROR_SAYS("interior");
        CHECK_OK(tarn_free(block));
    }
    check_drains(pool);
}

TEST(a_free_of_memory_never_handed_out_is_refused)
{
    tarn_pool *pool = subject_open("");
    for (size_t i = 0; subject_size(i); i++) {
        char *block = NOT_NULL(tarn_alloc(pool, subject_size(i)));
        size_t size = tarn_usable_size(block);
        tarn_pointer_info region = region_of(block);
        for (size_t slot = 1; slot < 300; slot++) {
            CHECK(tarn_free(block + slot * size) != TARN_OK);
            CHECK(tarn_free((void *)((uintptr_t)block - slot * size)) != TARN_OK ||
                  slot * size == (uintptr_t)block);
        }
        char *last = (char *)region.region_base + region.region_size - subject.alignment;
        CHECK(last == block || tarn_free(last) != TARN_OK);
        CHECK_OK(tarn_free(block));
    }
    check_drains(pool);
}

TEST(a_foreign_free_is_refused)
{
    tarn_pool *pool = subject_open("");
    leave_idle(pool, 64);
    int on_stack = 0;
    void *foreign[] = {&on_stack, test_scratch(64), (void *)1, (void *)UINTPTR_MAX};
    for (size_t i = 0; i < COUNT_OF(foreign); i++) {
        CHECK_STATUS(tarn_free(foreign[i]), TARN_ERROR_UNKNOWN_POINTER);
        CHECK_FAILS(tarn_realloc(pool, foreign[i], 8), TARN_ERROR_UNKNOWN_POINTER);
        CHECK_EQ(tarn_usable_size(foreign[i]), 0);
    }
    CHECK_OK(tarn_free(nullptr));
    check_drains(pool);
}

enum { RACERS = 4, RACED_BLOCKS = 64 };

typedef struct free_race {
    pthread_barrier_t barrier;
    size_t rounds;
    void *blocks[RACED_BLOCKS];
    atomic_uint wins[RACED_BLOCKS];
} free_race;

static void race_to_free(void *context, unsigned index)
{
    free_race *race = context;
    for (size_t round = 0; round < race->rounds; round++) {
        for (size_t i = 0; index == 0 && i < RACED_BLOCKS; i++)
            race->blocks[i] = tarn_alloc(subject.pool, i % 8 ? 64 : 300 * KIB);
        pthread_barrier_wait(&race->barrier);
        for (size_t i = 0; i < RACED_BLOCKS; i++)
            if (tarn_free(race->blocks[i]) == TARN_OK)
                atomic_fetch_add_explicit(&race->wins[i], 1, memory_order_relaxed);
        pthread_barrier_wait(&race->barrier);
        for (size_t i = 0; index == 0 && i < RACED_BLOCKS; i++)
            CHECK_EQ(atomic_exchange(&race->wins[i], 0), 1);
    }
}

TEST(of_racing_frees_exactly_one_wins)
{
    tarn_pool *pool = subject_open("");
    free_race race = {.rounds = subject_rounds(500)};
    pthread_barrier_init(&race.barrier, nullptr, RACERS);
    threads_run(RACERS, race_to_free, &race);
    pthread_barrier_destroy(&race.barrier);
    check_drains(pool);
}
