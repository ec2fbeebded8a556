/* One pool, many threads. */
#include "subject.h"

#include "support/random.h"
#include "support/workers.h"

enum { SLOTS = 128 };

/* Threads swap new blocks into random slots and free what was there, so most frees cross threads.
 */
typedef struct exchange {
    _Atomic(void *) slots[SLOTS];
    size_t rounds;
    bool any_size;
} exchange;

static void swap_blocks(void *context, unsigned index)
{
    static const size_t small_sizes[] = {0, 1, 4096};
    exchange *shared = context;
    uint64_t random = test_seed() + index;
    bool touch = !subject.provider.no_cpu_access;

    for (size_t round = 0; round < shared->rounds && !test_has_failed(); round++) {
        size_t size = shared->any_size ? random_size(&random, 20) : small_sizes[round % 3];
        uintptr_t *block = NOT_NULL(tarn_alloc(subject.pool, size));
        if (touch)
            *block = (uintptr_t)block;
        CHECK(tarn_pool_of(block) == subject.pool);

        block = atomic_exchange(&shared->slots[random_below(&random, SLOTS)], block);
        if (block && touch)
            CHECK_EQ(*block, block);
        if (block)
            CHECK(block_of(block).base == block);
        CHECK_OK(tarn_free(block));

        if (round % 64 == 0)
            CHECK_LE(stats_of(subject.pool).live_bytes, SIZE_MAX / 2);
        if (shared->any_size && index == 0 && round % 32 == 0)
            CHECK_OK(tarn_pool_trim(subject.pool, 0));
    }
}

static void run_exchange(unsigned threads, size_t rounds, bool any_size)
{
    exchange shared = {.rounds = subject_rounds(rounds), .any_size = any_size};
    threads_run(threads, swap_blocks, &shared);

    size_t live_bytes = 0;
    for (size_t i = 0; i < SLOTS; i++)
        live_bytes += tarn_usable_size(shared.slots[i]);
    CHECK_EQ(stats_of(subject.pool).live_bytes, live_bytes);
    for (size_t i = 0; i < SLOTS; i++)
        CHECK_OK(tarn_free(shared.slots[i]));
    check_drains(subject.pool);
}

TEST(totals_are_exact_after_cross_thread_frees)
{
    subject_open("");
    run_exchange(16, 10000, false);
}

TEST(trim_is_safe_beside_allocating_threads)
{
    subject_open("");
    run_exchange(4, 10000, true);
}

TEST(threads_work_without_caches)
{
    subject_open("thread_cache=0");
    run_exchange(4, 5000, true);
}

TEST(trim_reaches_the_caches_of_idle_threads)
{
    tarn_pool *pool = subject_open("");
    park_thread_with_cache(pool, 256, 50);
    park_thread_with_cache(pool, 100 * KIB, 10);
    park_thread_with_cache(pool, 512 * KIB, 4);
    check_drains(pool);
}

TEST(a_thread_may_outlive_the_pool_that_it_cached)
{
    tarn_pool *pool = subject_open("");
    park_thread_with_cache(pool, 256, 50);
    CHECK_OK(pool_destroy(pool));
}
