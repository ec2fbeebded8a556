/* A user's pool, written on the public table with only the operations that are required. */
#include "support/gpu.h"
#include "support/pools.h"

#include <stdio.h>
#include <string.h>

constexpr size_t BLOCK_BYTES = 2 * MIB;

/* Each block is a region of its own. */
typedef struct slot {
    tarn_region region;
    struct simple_pool *owner;
    bool is_live;
} slot;

typedef struct simple_pool {
    tarn_pool *handle;
    slot slots[16];
    unsigned frees;
    unsigned destroys;
    tarn_status create_status;
    tarn_status free_status;
    bool is_silent; /* fails without calling tarn_fail */
} simple_pool;

static tarn_status fail_as(const simple_pool *simple, tarn_status status)
{
    return simple->is_silent ? status : tarn_fail(status, "the simple pool says no");
}

static tarn_status simple_create(tarn_pool *pool, void *argument, void **state)
{
    simple_pool *simple = *state = argument;

    simple->handle = pool;
    if (simple->create_status == TARN_OK)
        return TARN_OK;
    CHECK_OK(tarn_region_acquire(pool, BLOCK_BYTES, 1, &simple->slots[0].region));
    return fail_as(simple, simple->create_status);
}

static void simple_destroy(void *state)
{
    ((simple_pool *)state)->destroys++;
}

static void *simple_alloc(void *state, size_t size, size_t alignment)
{
    simple_pool *simple = state;

    for (size_t i = 0; size <= BLOCK_BYTES && i < COUNT_OF(simple->slots); i++) {
        slot *next = &simple->slots[i];

        if (next->is_live)
            continue;
        if (tarn_region_acquire(simple->handle, BLOCK_BYTES, alignment, &next->region) != TARN_OK)
            return nullptr;
        next->owner = simple;
        next->is_live = true;
        return (void *)next->region.base;
    }
    fail_as(simple, TARN_ERROR_OUT_OF_MEMORY);
    return nullptr;
}

static size_t simple_usable_size(tarn_region *region, const void *ptr)
{
    return (uintptr_t)ptr == region->base ? BLOCK_BYTES : 0;
}

static tarn_status simple_free(tarn_region *region, void *ptr)
{
    slot *freed = (slot *)region;

    if (simple_usable_size(region, ptr) == 0)
        return tarn_refuse_free(ptr);
    if (freed->owner->free_status != TARN_OK)
        return fail_as(freed->owner, freed->owner->free_status);
    freed->is_live = false;
    freed->owner->frees++;
    return tarn_region_release(region);
}

static const tarn_pool_ops simple_ops = {
    .version = TARN_POOL_OPS_VERSION,
    .name = "simple",
    .create = simple_create,
    .destroy = simple_destroy,
    .alloc = simple_alloc,
    .free = simple_free,
    .usable_size = simple_usable_size,
};

static simple_pool *simple_on(tarn_provider *provider)
{
    simple_pool *simple = test_scratch(sizeof *simple);

    pool_create(provider, (tarn_pool_options){.ops = &simple_ops, .ops_argument = simple});
    return simple;
}

static tarn_provider *provider_of(size_t capacity)
{
    return fake_provider_handle(
        fake_provider_create((fake_provider_options){.capacity = capacity}));
}

static tarn_status try_create(const tarn_pool_ops *ops, simple_pool *simple)
{
    tarn_pool_options options = {.ops = ops, .ops_argument = simple};
    tarn_pool *pool = nullptr;
    tarn_status status = tarn_pool_create(provider_of(GIB), &options, &pool);

    CHECK_OK(tarn_pool_destroy(pool));
    return status;
}

static void fill_every_slot(simple_pool *simple)
{
    for (size_t i = 0; i < COUNT_OF(simple->slots); i++)
        NOT_NULL(tarn_alloc(simple->handle, 1));
}

TEST(a_table_that_lacks_something_is_refused)
{
    tarn_pool_ops tables[9];
    simple_pool simple = {};

    for (size_t i = 0; i < COUNT_OF(tables); i++)
        tables[i] = simple_ops;
    tables[0].version = 0;
    tables[1].version = TARN_POOL_OPS_VERSION + 1;
    tables[2].name = nullptr;
    tables[3].create = nullptr;
    tables[4].destroy = nullptr;
    tables[5].alloc = nullptr;
    tables[6].free = nullptr;
    tables[7].usable_size = nullptr;
    tables[8].lane_destroy = simple_destroy;
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        CHECK_STATUS(try_create(&tables[i], &simple),
                     i < 2 ? TARN_ERROR_UNSUPPORTED : TARN_ERROR_INVALID_ARGUMENT);
        CHECK_ERROR_SAYS("pool table");
    }
    CHECK(simple.handle == nullptr);
}

TEST(a_registered_type_goes_by_its_name_which_no_other_can_take)
{
    static tarn_pool_ops impostor;
    simple_pool *simple = test_scratch(sizeof *simple);

    impostor = simple_ops;
    CHECK_OK(tarn_pool_register(&simple_ops));
    CHECK_OK(tarn_pool_register(&simple_ops));
    CHECK_STATUS(tarn_pool_register(&impostor), TARN_ERROR_INVALID_ARGUMENT);
    CHECK_STATUS(tarn_pool_register(nullptr), TARN_ERROR_INVALID_ARGUMENT);
    impostor.name = "incomplete";
    impostor.free = nullptr;
    CHECK_STATUS(tarn_pool_register(&impostor), TARN_ERROR_INVALID_ARGUMENT);
    CHECK_ERROR_SAYS("a pool table needs");

    tarn_pool_options options = {.settings = "pool=simple", .ops_argument = simple};
    tarn_pool *pool = pool_create(provider_of(GIB), options);
    CHECK(pool == simple->handle);
}

ISOLATED_TEST(a_full_registry_refuses_a_type_and_keeps_the_others)
{
    static tarn_pool_ops types[100];
    static char names[COUNT_OF(types)][16];
    tarn_status status = TARN_OK;

    for (size_t i = 0; i < COUNT_OF(types) && status == TARN_OK; i++) {
        (void)snprintf(names[i], sizeof names[i], "type%zu", i);
        types[i] = simple_ops;
        types[i].name = names[i];
        status = tarn_pool_register(&types[i]);
    }
    CHECK_EQ(status, TARN_ERROR_UNSUPPORTED);
    CHECK_ERROR_SAYS("only 64 pool types");

    simple_pool *simple = test_scratch(sizeof *simple);
    tarn_pool_options options = {.settings = "pool=type60", .ops_argument = simple};
    tarn_pool *pool = pool_create(provider_of(GIB), options);
    CHECK(pool == simple->handle);
}

TEST(a_released_range_gives_back_its_pieces_and_its_addresses)
{
    fake_provider *fake = fake_provider_create((fake_provider_options){.reserves = true});
    tarn_pool *pool = simple_on(fake_provider_handle(fake))->handle;
    tarn_region range = {};

    REQUIRE_OK(tarn_region_reserve(pool, 8 * FAKE_PROVIDER_GRANULE, &range));
    uintptr_t base = range.base;
    CHECK_OK(tarn_region_back(&range, base + FAKE_PROVIDER_GRANULE, 2 * FAKE_PROVIDER_GRANULE));

    fake_provider_fail(fake, PROVIDER_UNRESERVE, 0, 1, TARN_ERROR_PROVIDER);
    CHECK_STATUS(tarn_region_release(&range), TARN_ERROR_PROVIDER);
    CHECK(tarn_pool_of((void *)base) == pool);

    CHECK_OK(tarn_region_release(&range));
    CHECK(tarn_pool_of((void *)base) == nullptr);
    CHECK_EQ(fake_provider_read(fake).reservations, 0);
    CHECK_EQ(fake_provider_read(fake).used_bytes, 0);
    CHECK_EQ(stats_of(pool).reserved_bytes, 0);
}

TEST(jemalloc_without_its_library_names_the_remedy)
{
    tarn_pool *pool = nullptr;

    CHECK_STATUS(tarn_pool_open("host,pool=jemalloc", &pool), TARN_ERROR_UNSUPPORTED);
    CHECK_ERROR_SAYS("libtarn_jemalloc.so");
}

/* The fake provider fails the test if the region is still out. */
TEST(a_failed_create_gives_its_cause_and_loses_no_region)
{
    simple_pool simple = {.create_status = TARN_ERROR_UNSUPPORTED};

    CHECK_STATUS(try_create(&simple_ops, &simple), TARN_ERROR_UNSUPPORTED);
    CHECK_ERROR_SAYS("says no");
    CHECK_EQ(simple.destroys, 0);
}

TEST(every_call_works_without_the_optional_operations)
{
    simple_pool *simple = simple_on(provider_of(GIB));
    tarn_pool *pool = simple->handle;
    char *block = NOT_NULL(tarn_calloc(pool, 10, 10));
    tarn_block_info info;

    CHECK(tarn_pool_of(block + 57) == pool);
    CHECK_EQ(block_of(block).size, BLOCK_BYTES);
    CHECK_STATUS(tarn_query_block(block + 1, 1, &info), TARN_ERROR_INVALID_ARGUMENT);
    CHECK_STATUS(tarn_free(block + 1), TARN_ERROR_INVALID_ARGUMENT);
    memcpy(block, "kept", 5);
    CHECK_CONTAINS(NOT_NULL(tarn_realloc(pool, block, 50)), "kept");
    CHECK_EQ((uintptr_t)NOT_NULL(tarn_alloc_aligned(pool, 1, MIB)) % MIB, 0);
    CHECK_OK(tarn_pool_trim(pool, 0));
    CHECK_EQ(stats_of(pool).reserved_bytes, 2 * BLOCK_BYTES);

    CHECK_OK(pool_destroy(pool));
    CHECK_EQ(simple->destroys, 1);
    CHECK_EQ(simple->frees, 1);
}

TEST(a_limit_binds_a_pool_that_knows_nothing_of_it)
{
    simple_pool *simple = test_scratch(sizeof *simple);
    tarn_pool_options options = {.ops = &simple_ops, .ops_argument = simple, .limit = 3 * MIB};
    tarn_pool *pool = pool_create(provider_of(GIB), options);

    NOT_NULL(tarn_alloc(pool, 1));
    CHECK_FAILS(tarn_alloc(pool, 1), TARN_ERROR_OUT_OF_MEMORY);
    CHECK_ERROR_SAYS("limit 3 MiB");
}

TEST(a_siblings_idle_memory_is_reclaimed_for_it)
{
    tarn_provider *provider = provider_of(8 * MIB);
    tarn_pool *sibling = pool_create(provider, (tarn_pool_options){});

    leave_idle(sibling, 8 * MIB);
    NOT_NULL(tarn_alloc(simple_on(provider)->handle, 1));
    CHECK_EQ(stats_of(sibling).reserved_bytes, 0);
}

static void check_waits_for_a_fence(bool is_silent)
{
    test_fence *fence = test_scratch(sizeof *fence);
    simple_pool *simple = simple_on(provider_of(GIB));

    simple->is_silent = is_silent;
    fill_every_slot(simple);
    REQUIRE_OK(free_behind((void *)simple->slots[3].region.base, fence));
    CHECK_EQ(stats_of(simple->handle).pending_bytes, BLOCK_BYTES);
    CHECK_STATUS(tarn_free((void *)simple->slots[3].region.base), TARN_ERROR_INVALID_ARGUMENT);
    CHECK_FAILS(tarn_alloc(simple->handle, 1), TARN_ERROR_OUT_OF_MEMORY);
    CHECK_ERROR_SAYS("out of memory in pool");
    CHECK_EQ(simple->frees, 0);

    fence->done = true;
    CHECK_STATUS(tarn_free(&simple), TARN_ERROR_UNKNOWN_POINTER);
    CHECK(tarn_alloc(simple->handle, 1) != nullptr);
    CHECK_EQ(simple->frees, 1);
}

TEST(a_full_pool_gets_a_block_back_once_its_fence_is_done)
{
    check_waits_for_a_fence(false);
}

TEST(returning_null_in_silence_counts_as_out_of_memory)
{
    check_waits_for_a_fence(true);
}

TEST(a_silent_failure_never_shows_an_earlier_error)
{
    simple_pool refusing = {.create_status = TARN_ERROR_UNSUPPORTED, .is_silent = true};
    simple_pool *simple = simple_on(provider_of(GIB));
    void *block = NOT_NULL(tarn_alloc(simple->handle, 1));

    tarn_fail(TARN_ERROR_BUSY, "stale");
    CHECK_STATUS(try_create(&simple_ops, &refusing), TARN_ERROR_UNSUPPORTED);
    CHECK_STATUS(tarn_last_status(), TARN_ERROR_UNSUPPORTED);

    simple->is_silent = true;
    tarn_fail(TARN_ERROR_OUT_OF_MEMORY, "stale");
    CHECK_FAILS(tarn_alloc(simple->handle, GIB), TARN_ERROR_OUT_OF_MEMORY);
    CHECK(strstr(tarn_last_error(), "stale") == nullptr);

    simple->free_status = TARN_ERROR_PROVIDER;
    tarn_fail(TARN_ERROR_BUSY, "stale");
    CHECK_STATUS(tarn_free(block), TARN_ERROR_PROVIDER);
    CHECK_STATUS(tarn_last_status(), TARN_ERROR_PROVIDER);
}

static simple_pool *simple_on_gpu(void)
{
    gpu_require_fake();
    return simple_on(tarn_pool_provider(pool_open("%s", gpu.name)));
}

TEST(a_stream_free_reaches_the_pool_after_the_work)
{
    simple_pool *simple = simple_on_gpu();
    test_stream stream = gpu_stream();
    void *block = NOT_NULL(tarn_alloc_async(simple->handle, 1, stream.handle));

    gpu.fake->launch(stream.native, block, BLOCK_BYTES);
    CHECK_OK(tarn_free_async(block, stream.handle));
    CHECK_STATUS(tarn_free_async(block, stream.handle), TARN_ERROR_INVALID_ARGUMENT);
    CHECK_OK(tarn_pool_trim(simple->handle, 0));
    CHECK_EQ(simple->frees, 0);

    gpu.fake->complete_all();
    check_drains(simple->handle);
    CHECK_EQ(simple->frees, 1);
}

TEST(a_mark_holds_back_a_plain_free)
{
    simple_pool *simple = simple_on_gpu();
    test_stream stream = gpu_stream();
    void *block = NOT_NULL(tarn_alloc(simple->handle, 1));

    gpu.fake->launch(stream.native, block, BLOCK_BYTES);
    CHECK_OK(tarn_mark_used(block, stream.handle));
    CHECK_OK(tarn_free(block));
    CHECK_OK(tarn_pool_trim(simple->handle, 0));
    CHECK_EQ(simple->frees, 0);

    gpu.fake->complete_all();
    check_drains(simple->handle);
    CHECK_EQ(simple->frees, 1);
}

TEST(without_find_block_the_region_bounds_an_interior_pointer)
{
    simple_pool *simple = simple_on(tarn_pool_provider(pool_open("host")));
    char *block = NOT_NULL(tarn_alloc(simple->handle, BLOCK_BYTES));

    CHECK_OK(tarn_fill(block + 1, 7, BLOCK_BYTES - 1));
    CHECK_OK(tarn_copy(block, block + BLOCK_BYTES - 1, 1));
    CHECK_EQ(*block, 7);
    CHECK_STATUS(tarn_fill(block + 1, 7, BLOCK_BYTES), TARN_ERROR_INVALID_ARGUMENT);
    REQUIRE_OK(tarn_wrap(block + 1, 1, nullptr));
    CHECK_OK(tarn_unwrap(block + 1));
}
