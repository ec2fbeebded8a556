/* The disjoint pool's own invariants, checked after each step of a random workload, on memory that
 * cannot be touched. */
#include "pools/disjoint/disjoint.h"
#include "base/meta.h"
#include "pool/pool.h"
#include "pools/disjoint/side.h"

#include "support/pools.h"
#include "support/random.h"
#include "support/workers.h"

constexpr int SLOTS = 96;

struct workload {
    tarn_pool *pool;
    void *blocks[SLOTS];
    uint64_t random;
};

static void take_step(struct workload *work)
{
    void **block = &work->blocks[random_below(&work->random, SLOTS)];
    size_t size = random_size(&work->random, 23);
    size_t choice = random_below(&work->random, 40);

    if (choice == 0) {
        REQUIRE_OK(tarn_pool_trim(work->pool, random_size(&work->random, 27)));
    } else if (!*block) {
        *block = choice < 8 ? tarn_alloc_aligned(work->pool, size,
                                                 (size_t)1 << random_below(&work->random, 23))
                            : tarn_alloc(work->pool, size);
        REQUIRE(*block || tarn_last_status() == TARN_ERROR_OUT_OF_MEMORY);
    } else if (choice < 10) {
        void *resized = tarn_realloc(nullptr, *block, size);

        *block = resized ? resized : *block;
    } else {
        REQUIRE_OK(tarn_free(*block));
        *block = nullptr;
    }
}

static void run(tarn_pool *pool)
{
    struct workload work = {.pool = pool, .random = test_seed()};

    for (int step = 0; step < ROUNDS(2000); step++) {
        size_t live_bytes = 0;

        take_step(&work);

        const char *problem = disjoint_verify(pool);
        REQUIRE(CHECK_CONTAINS("", problem ? problem : ""));
        for (size_t i = 0; i < SLOTS; i++)
            live_bytes += work.blocks[i] ? tarn_usable_size(work.blocks[i]) : 0;
        REQUIRE(CHECK_EQ(stats_of(pool).live_bytes, live_bytes));
    }
    for (size_t i = 0; i < SLOTS; i++)
        CHECK_OK(tarn_free(work.blocks[i]));
    check_drains(pool);
}

static void run_on_fake(const char *settings)
{
    run(pool_on_fake(
        fake_provider_create((fake_provider_options){.inaccessible = true, .reserves = true}),
        settings));
}

TEST(a_range_keeps_its_invariants)
{
    run_on_fake("");
}

TEST(a_range_keeps_its_invariants_under_a_limit)
{
    run_on_fake("limit=24M");
}

TEST(regions_keep_their_invariants)
{
    run_on_fake("growth=regions");
}

TEST(regions_keep_their_invariants_under_a_limit)
{
    run_on_fake("growth=regions,limit=24M");
}

TEST(host_memory_keeps_its_invariants_without_caches_or_slabs)
{
    run(pool_open("host,thread_cache=0,limit=24M"));
    run(pool_open("host,slab_limit=0"));
}

TEST(requests_that_keep_growing_strand_few_regions)
{
    tarn_pool *pool = pool_open("host,growth=regions");

    for (size_t size = 64 * MIB; size <= 160 * MIB; size += 2 * MIB)
        leave_idle(pool, size);
    CHECK_LE(stats_of(pool).peak_reserved_bytes, 3 * (160 * MIB));
}

static size_t metadata_of(size_t count, size_t size)
{
    size_t before = meta_live_bytes();
    tarn_pool *pool = pool_open("host");
    size_t empty = meta_live_bytes() - before;

    NOT_NULL(tarn_alloc(pool, size)); /* makes the range, whose tables cost only what is touched */
    size_t started = meta_live_bytes();
    for (size_t i = 1; i < count; i++)
        NOT_NULL(tarn_alloc(pool, size));

    size_t bytes = meta_live_bytes() - started + count * size / (64 * KIB) * sizeof(void *);
    CHECK_LE(empty, 64 * KIB);
    REQUIRE_OK(pool_destroy(pool));
    return bytes;
}

TEST(metadata_is_small_and_all_returned)
{
    metadata_of(1, 256); /* the tracker keeps a stock of nodes */

    size_t before = meta_live_bytes();
    CHECK_LE(metadata_of(100000, 256), 100000 * 256 / 50);
    CHECK_LE(meta_live_bytes(), before + KIB); /* and of records */
}

TEST(a_lasting_middle_block_pins_no_large_hole)
{
    tarn_pool *pool = pool_open("host");
    void *passing = NOT_NULL(tarn_alloc(pool, 100 * MIB));

    NOT_NULL(tarn_alloc(pool, 512 * KIB));
    CHECK_OK(tarn_free(passing));
    NOT_NULL(tarn_alloc(pool, 150 * MIB));
    CHECK_LE(stats_of(pool).peak_reserved_bytes, 160 * MIB);
}

static void churn_middle_blocks(void *context, unsigned index)
{
    void **blocks = ((struct workload *)context)->blocks + (size_t)index * SLOTS / 4;
    uint64_t random = test_seed() + index;

    for (int step = 0; step < ROUNDS(20000); step++) {
        void **block = &blocks[random_below(&random, SLOTS / 4)];

        CHECK_OK(tarn_free(*block));
        *block = NOT_NULL(
            tarn_alloc(((struct workload *)context)->pool, 300 * KIB + random_size(&random, 22)));
    }
}

TEST(crowded_threads_get_heaps_of_their_own)
{
    struct workload work = {.pool = pool_open("host")};
    struct disjoint *state = work.pool->state;

    /* Real waiting depends on the machine, so the count is forged. */
    STORE(state->large.lock.waits, 1000, relaxed);
    sides_watch_queues(state, 1);
    threads_run(4, churn_middle_blocks, &work);
    CHECK(next_heap(state, &state->large)->number >= FIRST_THREAD_HEAP);
    CHECK(!disjoint_verify(work.pool));
    CHECK_LE(stats_of(work.pool).live_bytes, stats_of(work.pool).peak_live_bytes);
    for (size_t i = 0; i < SLOTS; i++)
        CHECK_OK(tarn_free(work.blocks[i]));
    check_drains(work.pool);
}

TEST(heaps_count_their_backed_bytes_as_holes_go_and_come_back)
{
    run(pool_open("host,idle_limit=1M"));
}

static bool comes_from_a_slab(tarn_pool *pool, size_t size)
{
    void *block = NOT_NULL(tarn_alloc(pool, size));
    bool is_rounded = tarn_usable_size(block) > size;

    CHECK_OK(tarn_free(block));
    return is_rounded;
}

TEST(a_lean_pool_fits_exactly_until_it_is_large)
{
    tarn_pool *pool = pool_open("host,idle_limit=1M,slab_limit=32K");
    void *early = NOT_NULL(tarn_alloc(pool, 9 * KIB));

    CHECK(comes_from_a_slab(pool, 3 * KIB + 16));
    CHECK(!comes_from_a_slab(pool, 9 * KIB));
    leave_idle(pool, 20 * MIB);
    CHECK(comes_from_a_slab(pool, 9 * KIB));
    CHECK(!comes_from_a_slab(pool, 33 * KIB));
    CHECK_OK(tarn_free(early));
    check_drains(pool);

    CHECK(comes_from_a_slab(pool_open("host"), 9 * KIB));
}

TEST(a_lean_pool_fits_exactly_until_it_is_busy)
{
    tarn_pool *pool = pool_open("host,idle_limit=1M");
    size_t exact_fits = 0;

    while (exact_fits < 100000 && !comes_from_a_slab(pool, 9 * KIB))
        exact_fits++;
    CHECK_LE(65536, exact_fits);
    CHECK_LE(exact_fits, 66000);
}
