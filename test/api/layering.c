/* What another allocator's interface needs, to be layered on Tarn. */
#include "support/pools.h"
#include "support/workers.h"

#include <sys/mman.h>

TEST(a_block_above_largest_pooled_is_never_kept)
{
    tarn_pool *pool = pool_open("host,check=off,largest_pooled=1000");
    void *block = NOT_NULL(tarn_alloc(pool, 1001));

    CHECK_EQ(stats_of(pool).reserved_bytes, 1001);
    CHECK_OK(tarn_free(block));
    CHECK_EQ(stats_of(pool).reserved_bytes, 0);
    CHECK_OK(tarn_free(NOT_NULL(tarn_alloc(pool, 900))));
    CHECK_LE(900, stats_of(pool).reserved_bytes);
}

TEST(the_alignment_setting_holds_for_every_size)
{
    tarn_pool *pool = pool_open("host,alignment=1K");

    for (size_t size = 1; size < MIB; size *= 3)
        CHECK_EQ((uintptr_t)NOT_NULL(tarn_alloc(pool, size)) % KIB, 0);
    CHECK_STATUS(tarn_pool_open("host,alignment=24", &pool), TARN_ERROR_INVALID_ARGUMENT);
}

TEST(regions_come_in_the_size_that_is_set)
{
    tarn_pool *pool = pool_open("host,check=off,growth=regions,region_size=3M");

    NOT_NULL(tarn_alloc(pool, 1));
    CHECK_EQ(stats_of(pool).reserved_bytes, 3 * MIB);
    NOT_NULL(tarn_alloc(pool, 4 * MIB));
    CHECK_EQ(stats_of(pool).reserved_bytes, 9 * MIB);
}

TEST(pools_share_an_idle_limit)
{
    tarn_pool_options options = {.settings = "check=off"};
    tarn_provider *provider = tarn_pool_provider(pool_open("host"));

    REQUIRE_OK(tarn_budget_create(SIZE_MAX, &options.budget));
    REQUIRE_OK(tarn_budget_limit_idle(options.budget, 20 * MIB));
    for (int i = 0; i < 4; i++) {
        tarn_pool *pool = nullptr;

        REQUIRE_OK(tarn_pool_create(provider, &options, &pool));
        pool_keep(pool);
        CHECK_OK(tarn_free(NOT_NULL(tarn_alloc(pool, 8 * MIB))));
    }
    CHECK_LE(16 * MIB, tarn_budget_used(options.budget));
    CHECK_LE(tarn_budget_used(options.budget), 20 * MIB);
    CHECK_STATUS(tarn_budget_limit_idle(options.budget, 0), TARN_ERROR_BUSY);
    CHECK_OK(tarn_budget_destroy(options.budget));
}

struct harvest {
    tarn_pool *pool;
    void *blocks[12 * KIB];
};

static void allocate_all(void *context, unsigned)
{
    struct harvest *harvest = context;

    for (size_t i = 0; i < COUNT_OF(harvest->blocks); i++)
        harvest->blocks[i] = NOT_NULL(tarn_alloc(harvest->pool, KIB));
}

TEST(slabs_that_another_thread_empties_count_as_idle)
{
    struct harvest *harvest = test_scratch(sizeof *harvest);
    tarn_pool_options options = {};

    REQUIRE_OK(tarn_budget_create(GIB, &options.budget));
    REQUIRE_OK(tarn_budget_limit_idle(options.budget, MIB));
    REQUIRE_OK(tarn_pool_create(tarn_pool_provider(pool_open("host")), &options, &harvest->pool));
    pool_keep(harvest->pool);
    CHECK_OK(tarn_free(tarn_alloc(harvest->pool, KIB))); /* takes a shard before the other thread */
    threads_run(1, allocate_all, harvest);
    for (size_t i = 0; i < COUNT_OF(harvest->blocks); i++)
        CHECK_OK(tarn_free(harvest->blocks[i]));
    CHECK_LE(tarn_budget_used(options.budget), 4 * MIB);
    CHECK_OK(tarn_budget_destroy(options.budget));
}

TEST(a_free_from_the_wrong_pool_is_refused)
{
    tarn_pool *pool = pool_open("host");
    void *block = NOT_NULL(tarn_alloc(pool, 64));

    CHECK_STATUS(tarn_free_from(pool_open("host"), block), TARN_ERROR_INVALID_ARGUMENT);
    CHECK_STATUS(tarn_free_from(pool, &block), TARN_ERROR_UNKNOWN_POINTER);
    CHECK_OK(tarn_free_from(pool, block));
    CHECK_OK(tarn_free_from(pool, nullptr));
}

TEST(a_realloc_in_the_wrong_pool_is_refused_and_keeps_the_block)
{
    void *block = NOT_NULL(tarn_alloc(pool_open("host,name=one"), 100));

    CHECK_FAILS(tarn_realloc(pool_open("host,name=other"), block, 200),
                TARN_ERROR_INVALID_ARGUMENT);
    CHECK_ERROR_SAYS("of pool 'one', not of pool 'other'");
    CHECK_OK(tarn_free(block));
}

TEST(a_fixed_provider_takes_back_any_run_of_its_grants)
{
    static alignas(4096) char buffer[16 * KIB];
    const tarn_provider_ops *ops = nullptr;
    tarn_provider *provider = nullptr;
    void *state = nullptr;
    void *grant = nullptr;

    REQUIRE_OK(tarn_provider_create_fixed(buffer, sizeof buffer, nullptr, &provider));
    REQUIRE_OK(tarn_provider_get_ops(provider, &ops, &state));
    REQUIRE_OK(ops->alloc(state, 8 * KIB, 1, &grant));
    REQUIRE_OK(ops->alloc(state, 8 * KIB, 1, &grant));
    CHECK_OK(ops->free(state, buffer + 4 * KIB, 8 * KIB));
    CHECK_STATUS(ops->free(state, buffer, 8 * KIB), TARN_ERROR_INVALID_ARGUMENT);
    CHECK_OK(ops->free(state, buffer, 4 * KIB));
    CHECK_OK(ops->free(state, buffer + 12 * KIB, 4 * KIB));
    CHECK_OK(ops->alloc(state, sizeof buffer, 1, &grant));
    CHECK_OK(tarn_provider_destroy(provider));
}

TEST(pages_are_placed_on_a_listed_node)
{
    tarn_numa_node node;
    size_t count = 0;

    if (tarn_numa_nodes("all", &node, 1, &count) == TARN_ERROR_NO_DRIVER)
        test_skip("there is no hwloc");
    REQUIRE(count > 0);

    char *pages = mmap(nullptr, MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK_OK(tarn_numa_place(pages, MIB, TARN_NUMA_BIND, &node.id, 1));
    CHECK_STATUS(tarn_numa_place(pages, MIB, TARN_NUMA_BIND, nullptr, 0),
                 TARN_ERROR_INVALID_ARGUMENT);
    CHECK_STATUS(tarn_numa_place(pages + 1, 1, TARN_NUMA_BIND, &node.id, 1),
                 TARN_ERROR_INVALID_ARGUMENT);
    CHECK_STATUS(tarn_numa_nodes("nearest", nullptr, 0, &count), TARN_ERROR_INVALID_ARGUMENT);
    munmap(pages, MIB);
}

TEST(an_address_leads_to_the_tag_of_its_pool)
{
    tarn_pool *pool = pool_open("host,growth=regions");

    REQUIRE_OK(tarn_pool_set_tag(pool, pool));
    CHECK(tarn_tag_of(NOT_NULL(tarn_alloc(pool, 1))) == pool);
    CHECK(!tarn_tag_of((void *)&pool));
}

TEST(pool_types_are_known_by_name)
{
    CHECK(tarn_pool_type_exists("exact"));
    CHECK(!tarn_pool_type_exists("hoard"));
}

TEST(a_block_keeps_its_contents_as_it_is_resized_across_largest_pooled)
{
    tarn_pool *pool = pool_open("host,check=off,largest_pooled=1M");
    char *first = NOT_NULL(tarn_alloc(pool, 400 * KIB));

    first[0] = 'k';
    REQUIRE(tarn_realloc(pool, first, 800 * KIB) == first);

    char *unpooled = NOT_NULL(tarn_realloc(pool, first, 8 * MIB));
    size_t reserved = stats_of(pool).reserved_bytes;
    CHECK_EQ(*(char *)NOT_NULL(tarn_realloc(pool, unpooled, 300 * KIB)), 'k');
    CHECK_EQ(stats_of(pool).reserved_bytes, reserved - 8 * MIB);
}
