/* Pools on a user's provider: one that fails, aligns poorly, stalls or calls back into Tarn. */
#include "support/pools.h"
#include "support/workers.h"

#include <limits.h>

static const char *const pool_shapes[] = {"growth=range", "growth=regions", "pool=proxy"};

static fake_provider *inaccessible_fake(void)
{
    return fake_provider_create((fake_provider_options){.inaccessible = true, .reserves = true});
}

TEST(a_bad_table_is_refused)
{
    tarn_provider *provider;
    tarn_provider_ops ops = {.version = TARN_PROVIDER_OPS_VERSION, .name = "empty"};
    CHECK_STATUS(tarn_provider_create_custom(&ops, nullptr, nullptr, &provider),
                 TARN_ERROR_INVALID_ARGUMENT);
    ops.version = TARN_PROVIDER_OPS_VERSION + 1;
    CHECK(tarn_provider_create_custom(&ops, nullptr, nullptr, &provider) != TARN_OK);
    CHECK_ERROR_SAYS("version");

    tarn_pool *pool;
    tarn_pool_ops pool_ops = {.version = TARN_POOL_OPS_VERSION, .name = "empty"};
    CHECK_STATUS(tarn_pool_create(fake_provider_handle(inaccessible_fake()),
                                  &(tarn_pool_options){.ops = &pool_ops}, &pool),
                 TARN_ERROR_INVALID_ARGUMENT);
}

static void check_refused(tarn_provider_ops ops, tarn_provider_info info, const char *cause)
{
    tarn_provider *provider = nullptr;

    CHECK_STATUS(tarn_provider_create_custom(&ops, nullptr, &info, &provider),
                 TARN_ERROR_INVALID_ARGUMENT);
    CHECK_ERROR_SAYS(cause);
}

TEST(a_table_that_contradicts_itself_or_its_info_is_refused)
{
    const tarn_provider_ops *whole = nullptr;
    void *state = nullptr;

    REQUIRE_OK(tarn_provider_get_ops(fake_provider_handle(inaccessible_fake()), &whole, &state));

    tarn_provider_ops ops = *whole;
    check_refused(ops, (tarn_provider_info){.granule = 3 * MIB}, "granule");
    check_refused(ops, (tarn_provider_info){.granule = 2 * GIB}, "granule");
    check_refused(ops, (tarn_provider_info){.block_alignment = 48}, "block alignment");
    ops.unback = nullptr;
    check_refused(ops, (tarn_provider_info){}, "all of reserve");
}

TEST(growth_in_a_range_needs_a_provider_that_reserves)
{
    tarn_provider *provider = fake_provider_handle(fake_provider_create((fake_provider_options){}));
    tarn_pool *pool;
    CHECK_STATUS(
        tarn_pool_create(provider, &(tarn_pool_options){.settings = "growth=range"}, &pool),
        TARN_ERROR_UNSUPPORTED);
}

TEST(a_provider_outlives_its_handle_until_its_last_pool_ends)
{
    fake_provider *fake = inaccessible_fake();
    tarn_pool *first = pool_on_fake(fake, nullptr);
    tarn_pool *second = pool_on_fake(fake, nullptr);
    fake_provider_drop_handle(fake);
    CHECK_OK(pool_destroy(first));
    NOT_NULL(tarn_alloc(second, MIB));
    CHECK(!fake_provider_read(fake).destroyed);
    CHECK_OK(pool_destroy(second));
    CHECK(fake_provider_read(fake).destroyed);
}

TEST(statistics_match_what_the_provider_saw)
{
    for (size_t i = 0; i < COUNT_OF(pool_shapes); i++) {
        fake_provider *fake = inaccessible_fake();
        tarn_pool *pool = pool_on_fake(fake, pool_shapes[i]);
        for (size_t size = 1; size < GIB; size *= 7) {
            NOT_NULL(tarn_alloc(pool, size));
            leave_idle(pool, 3 * size);
            CHECK_OK(tarn_pool_trim(pool, size));
            CHECK_EQ(stats_of(pool).reserved_bytes, fake_provider_read(fake).used_bytes);
            CHECK_EQ(stats_of(pool).provider_calls, fake_provider_read(fake).memory_calls);
        }
        CHECK_EQ(stats_of(pool).peak_reserved_bytes, fake_provider_read(fake).peak_bytes);
    }
}

TEST(a_proxy_makes_one_provider_call_for_each_call)
{
    fake_provider *fake = inaccessible_fake();
    leave_many_idle(pool_on_fake(fake, "pool=proxy"), 100, 10);
    CHECK_EQ(fake_provider_read(fake).memory_calls, 20);
    CHECK_EQ(fake_provider_read(fake).used_bytes, 0);
}

TEST(separate_grants_never_merge)
{
    tarn_pool *pool = pool_on_fake(inaccessible_fake(), "growth=regions");
    leave_many_idle(pool, 64 * MIB, 4);
    char *block = NOT_NULL(tarn_alloc(pool, 200 * MIB));
    CHECK_EQ(region_of(block).region_id, region_of(block + 200 * MIB - 1).region_id);
}

TEST(host_memory_that_the_cpu_cannot_touch_goes_through_the_provider)
{
    fake_provider *fake = inaccessible_fake();
    tarn_pool *pool = pool_on_fake(fake, nullptr);
    void *block = NOT_NULL(tarn_calloc(pool, 10, 10));
    CHECK_EQ(region_of(block).kind, TARN_KIND_HOST);
    CHECK(!region_of(block).cpu_accessible);
    CHECK_EQ(fake_provider_read(fake).data_calls, 1);
    block = NOT_NULL(tarn_realloc(pool, block, MIB));
    CHECK_EQ(fake_provider_read(fake).data_calls, 2);

    NOT_NULL(tarn_alloc(pool, MIB));
    size_t live_bytes = stats_of(pool).live_bytes;
    fake_provider_fail(fake, PROVIDER_FILL | PROVIDER_COPY, 0, 2, TARN_ERROR_PROVIDER);
    CHECK_FAILS(tarn_calloc(pool, 10, 10), TARN_ERROR_PROVIDER);
    CHECK_FAILS(tarn_realloc(pool, block, 8 * MIB), TARN_ERROR_PROVIDER);
    CHECK_ERROR_SAYS(FAKE_PROVIDER_FAILURE);
    CHECK_EQ(stats_of(pool).live_bytes, live_bytes);
}

TEST(calloc_and_realloc_fail_cleanly_with_no_way_to_the_memory)
{
    fake_provider_options options = {.inaccessible = true, .no_fill_and_copy = true};
    tarn_pool *pool = pool_on_fake(fake_provider_create(options), nullptr);
    void *block = NOT_NULL(tarn_alloc(pool, 100));
    CHECK_FAILS(tarn_calloc(pool, 10, 10), TARN_ERROR_UNSUPPORTED);
    CHECK_FAILS(tarn_realloc(pool, block, MIB), TARN_ERROR_UNSUPPORTED);
    CHECK_OK(tarn_free(block));
    check_drains(pool);
}

TEST(large_alignments_hold_on_a_poorly_aligned_provider)
{
    fake_provider *fake = fake_provider_create((fake_provider_options){.poorly_aligned = true});
    static const size_t alignments[] = {16, 512, 4 * KIB, 128 * KIB, 2 * MIB};
    for (size_t shape = 1; shape < COUNT_OF(pool_shapes); shape++) {
        tarn_pool *pool = pool_on_fake(fake, pool_shapes[shape]);
        for (size_t i = 0; i < 2 * COUNT_OF(alignments); i++) {
            size_t size = i % 2 ? 3 * MIB : 100;
            void *block = NOT_NULL(tarn_alloc_aligned(pool, size, alignments[i / 2]));
            CHECK_EQ((uintptr_t)block % alignments[i / 2], 0);
            CHECK(fake_provider_is_backed(fake, block, tarn_usable_size(block)));
        }
    }
}

/* Returns whether the provider got as far as the failure. */
static bool allocate_across_a_failure(const char *shape, unsigned skip, tarn_status status)
{
    static const size_t sizes[] = {64, 100 * MIB, 200 * KIB, 300 * MIB};
    fake_provider *fake = inaccessible_fake();
    tarn_pool *pool = pool_on_fake(fake, shape);
    fake_provider_fail(fake, PROVIDER_GETS, skip, UINT_MAX, status);

    size_t live_bytes = 0;
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        void *block = tarn_alloc(pool, sizes[i]);
        if (!block) {
            CHECK_STATUS(tarn_last_status(), status);
            CHECK_ERROR_SAYS(FAKE_PROVIDER_FAILURE);
            CHECK_EQ(stats_of(pool).live_bytes, live_bytes);
            CHECK_EQ(stats_of(pool).reserved_bytes, fake_provider_read(fake).used_bytes);
            fake_provider_fail(fake, 0, 0, 0, TARN_OK);
            block = NOT_NULL(tarn_alloc(pool, sizes[i]));
        }
        CHECK(fake_provider_is_backed(fake, block, sizes[i]));
        live_bytes += tarn_usable_size(block);
    }
    CHECK_OK(pool_destroy(pool));
    return fake_provider_read(fake).injected_failures > 0;
}

TEST(a_failure_at_any_provider_call_loses_nothing)
{
    test_needs_real_kernel();
    for (size_t i = 0; i < COUNT_OF(pool_shapes); i++) {
        unsigned skip = 0;
        while (allocate_across_a_failure(pool_shapes[i], skip, TARN_ERROR_PROVIDER))
            allocate_across_a_failure(pool_shapes[i], skip++, TARN_ERROR_OUT_OF_MEMORY);
        CHECK(skip > 0);
    }
}

TEST(memory_that_the_provider_would_not_take_back_is_not_lost)
{
    for (size_t i = 0; i < 2; i++) {
        fake_provider *fake = inaccessible_fake();
        tarn_pool *pool = pool_on_fake(fake, pool_shapes[i]);
        leave_idle(pool, 100 * MIB);
        fake_provider_fail(fake, PROVIDER_RETURNS, 0, UINT_MAX, TARN_ERROR_PROVIDER);
        CHECK_STATUS(tarn_pool_trim(pool, 0), TARN_ERROR_PROVIDER);
        CHECK_ERROR_SAYS(FAKE_PROVIDER_FAILURE);
        CHECK_EQ(stats_of(pool).reserved_bytes, fake_provider_read(fake).used_bytes);

        fake_provider_fail(fake, 0, 0, 0, TARN_OK);
        leave_idle(pool, 100 * MIB);
        check_drains(pool);
    }
}

TEST(a_proxy_block_stays_live_when_its_free_fails)
{
    fake_provider *fake = inaccessible_fake();
    tarn_pool *pool = pool_on_fake(fake, "pool=proxy");
    void *block = NOT_NULL(tarn_alloc(pool, MIB));
    fake_provider_fail(fake, PROVIDER_FREE, 0, 1, TARN_ERROR_PROVIDER);
    CHECK_STATUS(tarn_free(block), TARN_ERROR_PROVIDER);
    CHECK_EQ(stats_of(pool).live_bytes, MIB);
    CHECK_OK(tarn_free(block));
}

TEST(destroy_reports_memory_that_the_provider_kept)
{
    /* From a destroy, BUSY would say that the pool is still there. */
    static const tarn_status causes[] = {TARN_ERROR_PROVIDER, TARN_ERROR_BUSY};
    for (size_t i = 0; i < COUNT_OF(causes); i++) {
        fake_provider *fake = inaccessible_fake();
        tarn_pool *pool = pool_on_fake(fake, "growth=regions");
        void *block = NOT_NULL(tarn_alloc(pool, MIB));
        fake_provider_allow_leaks(fake);
        fake_provider_fail(fake, PROVIDER_FREE, 0, 1, causes[i]);
        CHECK_STATUS(pool_destroy(pool), TARN_ERROR_PROVIDER);
        CHECK_ERROR_SAYS(FAKE_PROVIDER_FAILURE);
        CHECK(tarn_pool_of(block) == nullptr);
    }
}

static tarn_status reserve_askew(void *state, size_t, size_t alignment, void **base)
{
    ++*(int *)state;
    *base = (void *)(alignment + 4 * KIB);
    return TARN_OK;
}

static tarn_status unreserve_askew(void *state, void *, size_t)
{
    --*(int *)state;
    return TARN_OK;
}

TEST(a_misaligned_reservation_is_returned_and_refused)
{
    static tarn_provider_ops ops;
    static int reservations;
    tarn_provider *provider = nullptr;
    void *state = nullptr;
    const tarn_provider_ops *usual = nullptr;
    REQUIRE_OK(tarn_provider_get_ops(tarn_pool_provider(pool_open("host")), &usual, &state));
    ops = (tarn_provider_ops){.version = TARN_PROVIDER_OPS_VERSION,
                              .name = "askew",
                              .alloc = usual->alloc,
                              .free = usual->free,
                              .reserve = reserve_askew,
                              .unreserve = unreserve_askew,
                              .back = usual->back,
                              .unback = usual->unback};
    REQUIRE_OK(tarn_provider_create_custom(&ops, &reservations,
                                           &(tarn_provider_info){.granule = 4 * KIB}, &provider));
    tarn_pool *pool = pool_create(provider, (tarn_pool_options){});
    CHECK_OK(tarn_provider_destroy(provider));
    CHECK_FAILS(tarn_alloc(pool, 64), TARN_ERROR_PROVIDER);
    CHECK_ERROR_SAYS("not aligned to 64 KiB");
    CHECK_EQ(reservations, 0);
}

/* Holds the first provider call of a kind until the test lets it go. */
typedef struct stall {
    tarn_pool *pool;
    unsigned calls;
    void *base;
    size_t size;
    atomic_flag taken;
    atomic_bool reached;
    atomic_bool resumed;
} stall;

static void stall_once(provider_call call, void *base, size_t size, void *context)
{
    stall *gate = context;
    if (!(call & gate->calls) || atomic_flag_test_and_set(&gate->taken))
        return;
    gate->base = base;
    gate->size = size;
    gate->reached = true;
    flag_wait(&gate->resumed);
}

static void use_and_trim(void *context, unsigned)
{
    stall *gate = context;
    leave_idle(gate->pool, 64);
    CHECK_OK(tarn_pool_trim(gate->pool, 0));
}

/* Allocates and looks up while another thread is stalled in the provider. Returns whether the block
 * lay in the memory of that call. */
static bool work_beside_a_stall(const char *shape, unsigned calls)
{
    stall *gate = test_scratch(sizeof *gate);
    fake_provider *fake = inaccessible_fake();
    gate->pool = pool_on_fake(fake, shape);
    gate->calls = calls;
    fake_provider_hook(fake, stall_once, gate);
    thread_group stalled = threads_start(1, use_and_trim, gate);
    flag_wait(&gate->reached);

    void *block = tarn_alloc(gate->pool, 1024);
    CHECK(tarn_pool_of(block) == gate->pool);
    gate->resumed = true;
    threads_join(stalled);

    CHECK(tarn_pool_of(block) == gate->pool);
    CHECK(fake_provider_is_backed(fake, block, 1024));
    CHECK_OK(tarn_free(block));
    check_drains(gate->pool);
    return spans_overlap(block, 1024, gate->base, gate->size);
}

TEST(an_address_may_come_back_before_its_release_returns)
{
    CHECK(work_beside_a_stall("growth=regions", PROVIDER_FREE));
    CHECK(work_beside_a_stall("pool=proxy", PROVIDER_FREE));
}

TEST(a_stalled_provider_call_holds_up_no_other_thread)
{
    CHECK(!work_beside_a_stall("growth=range", PROVIDER_UNBACK));
    CHECK(!work_beside_a_stall("growth=range", PROVIDER_BACK));
    CHECK(!work_beside_a_stall("growth=regions", PROVIDER_ALLOC));
}

typedef struct reentry {
    tarn_pool *pool;
    bool inside;
    unsigned count;
} reentry;

static void reenter(provider_call call, void *base, size_t size, void *context)
{
    reentry *state = context;
    if (call == PROVIDER_FREE)
        CHECK(tarn_pool_of(base) == nullptr && tarn_pool_of((char *)base + size - 1) == nullptr);
    if (state->inside)
        return;
    state->inside = true;
    state->count++;
    leave_idle(state->pool, 64);
    leave_idle(state->pool, MIB);
    CHECK_OK(tarn_pool_trim(state->pool, SIZE_MAX));
    stats_of(state->pool);

    tarn_pool *other;
    if (CHECK_OK(tarn_pool_open("host", &other)))
        CHECK_OK(tarn_pool_destroy(other));
    state->inside = false;
}

TEST(a_provider_may_call_the_pool_that_called_it)
{
    for (size_t i = 0; i < COUNT_OF(pool_shapes); i++) {
        fake_provider *fake = inaccessible_fake();
        reentry state = {.pool = pool_on_fake(fake, pool_shapes[i])};
        fake_provider_hook(fake, reenter, &state);
        void *block = tarn_calloc(state.pool, 1, 64);
        CHECK_OK(tarn_free(tarn_realloc(state.pool, block, 3 * MIB)));
        CHECK_OK(tarn_pool_trim(state.pool, 0));
        fake_provider_hook(fake, nullptr, nullptr);
        CHECK_LE(4, state.count);
        check_drains(state.pool);
    }
}
