/* Lookups, wrapped memory and nested pools. */
#include "support/pools.h"
#include "support/workers.h"

#include <sched.h>
#include <signal.h>
#include <time.h>

static bool is_unknown(const void *ptr)
{
    tarn_pointer_info info;
    return tarn_query(ptr, &info) == TARN_ERROR_UNKNOWN_POINTER && !tarn_pool_of(ptr);
}

TEST(a_miss_says_unknown)
{
    char *block = NOT_NULL(tarn_alloc(pool_open("host"), 64));
    int on_stack = 0;
    CHECK(is_unknown(nullptr));
    CHECK(is_unknown(&on_stack));
    CHECK(is_unknown(test_scratch(64)));
    CHECK(is_unknown((void *)UINTPTR_MAX));
    for (unsigned bit = 47; bit < 64; bit++)
        CHECK(is_unknown((void *)((uintptr_t)block | (uintptr_t)1 << bit)));
}

TEST(touching_regions_stay_distinct)
{
    tarn_pool *pool = pool_on_fake(fake_provider_create((fake_provider_options){}), "pool=proxy");
    char *low = NOT_NULL(tarn_alloc(pool, 2 * MIB));
    char *high = NOT_NULL(tarn_alloc(pool, 2 * MIB));
    REQUIRE(high == low + 2 * MIB);

    CHECK(region_of(high - 1).region_base == low);
    CHECK(region_of(high).region_base == high);
    CHECK_EQ(region_of(high - 1).region_size, 2 * MIB);
    CHECK(region_of(low).region_id != region_of(high).region_id);
    CHECK_STATUS(tarn_query_block(high - 8, 16, &(tarn_block_info){}), TARN_ERROR_INVALID_ARGUMENT);
}

TEST(a_reused_address_gets_new_ids)
{
    tarn_pool *pool = pool_on_fake(fake_provider_create((fake_provider_options){}), "pool=proxy");
    void *block = NOT_NULL(tarn_alloc(pool, MIB));
    uint64_t region_id = region_of(block).region_id;
    uint64_t backing_id = block_of(block).backing_id;
    CHECK_OK(tarn_free(block));
    CHECK(is_unknown(block));

    REQUIRE(tarn_alloc(pool, MIB) == block);
    CHECK(region_of(block).region_id != region_id);
    CHECK(block_of(block).backing_id != backing_id);
}

TEST(a_wrapped_range_is_exact_to_the_byte)
{
    char *buffer = test_scratch(4096);
    REQUIRE_OK(tarn_wrap(buffer + 3, 10, nullptr));
    REQUIRE_OK(tarn_wrap(buffer + 13, 1, nullptr));
    tarn_pointer_info info = region_of(buffer + 12);
    CHECK(info.region_base == buffer + 3 && info.region_size == 10);
    CHECK(!info.pool && !info.provider && info.cpu_accessible);
    CHECK_EQ(info.kind, TARN_KIND_HOST);
    CHECK_EQ(block_of(buffer + 5).size, 10);
    CHECK(region_of(buffer + 13).region_base == buffer + 13);
    CHECK(is_unknown(buffer + 2) && is_unknown(buffer + 14));
    CHECK(tarn_free(buffer + 3) != TARN_OK);

    CHECK(tarn_unwrap(buffer + 4) != TARN_OK);
    CHECK_OK(tarn_unwrap(buffer + 3));
    CHECK(tarn_unwrap(buffer + 3) != TARN_OK);
    CHECK(is_unknown(buffer + 3));
    CHECK_OK(tarn_unwrap(buffer + 13));
}

TEST(a_bad_wrap_is_refused)
{
    char *buffer = test_scratch(4096);
    REQUIRE_OK(tarn_wrap(buffer + 100, 100, nullptr));
    CHECK_STATUS(tarn_wrap(buffer + 50, 51, nullptr), TARN_ERROR_INVALID_ARGUMENT);
    CHECK_STATUS(tarn_wrap(buffer + 199, 50, nullptr), TARN_ERROR_INVALID_ARGUMENT);
    CHECK_ERROR_SAYS("overlap");
    CHECK_STATUS(tarn_wrap(buffer, 0, nullptr), TARN_ERROR_INVALID_ARGUMENT);
    CHECK_STATUS(tarn_wrap(nullptr, 8, nullptr), TARN_ERROR_INVALID_ARGUMENT);
    CHECK(tarn_wrap(buffer + 300, SIZE_MAX, nullptr) != TARN_OK);
    CHECK(is_unknown(buffer + 50) && is_unknown(buffer + 200) && is_unknown(buffer + 300));
    CHECK_OK(tarn_unwrap(buffer + 100));
}

static void count_deletion(void *base, size_t size, void *context)
{
    CHECK(is_unknown(base));
    CHECK_EQ(size, 64);
    ++*(int *)context;
}

TEST(an_owned_range_is_deleted_once_it_is_untracked)
{
    int deletions = 0;
    void *buffer = test_scratch(64);
    tarn_wrap_options options = {
        .no_cpu_access = true, .deleter = count_deletion, .deleter_context = &deletions};
    REQUIRE_OK(tarn_wrap(buffer, 64, &options));
    CHECK(!region_of(buffer).cpu_accessible);
    CHECK_EQ(deletions, 0);
    CHECK_OK(tarn_unwrap(buffer));
    CHECK_EQ(deletions, 1);
}

TEST(a_wrap_inside_a_block_wins_until_it_is_removed)
{
    tarn_pool *pool =
        pool_on_fake(fake_provider_create((fake_provider_options){.inaccessible = true}), nullptr);
    char *block = NOT_NULL(tarn_alloc(pool, MIB));
    CHECK(tarn_unwrap(block) != TARN_OK);
    REQUIRE_OK(tarn_wrap(block + 10, 20, nullptr));
    CHECK(region_of(block + 10).region_base == block + 10);
    CHECK(!region_of(block + 10).cpu_accessible);
    CHECK(tarn_pool_of(block + 9) == pool && tarn_pool_of(block + 30) == pool);
    CHECK_OK(tarn_unwrap(block + 10));
    CHECK(tarn_pool_of(block + 10) == pool);
}

TEST(a_wrap_that_leaves_its_block_is_refused)
{
    tarn_pool *pool = pool_open("host");
    char *block = NOT_NULL(tarn_alloc(pool, KIB));
    CHECK_STATUS(tarn_wrap(block + 512, KIB, nullptr), TARN_ERROR_INVALID_ARGUMENT);
    CHECK_ERROR_SAYS("leave their block");
    CHECK_STATUS(tarn_wrap(leave_idle(pool, MIB), 64, nullptr), TARN_ERROR_INVALID_ARGUMENT);
    CHECK_ERROR_SAYS("no live block");
}

TEST(the_innermost_pool_answers_and_pins_its_parent)
{
    tarn_pool *outer = pool_open("host");
    void *buffer = NOT_NULL(tarn_alloc_aligned(outer, 64 * MIB, 2 * MIB));
    tarn_provider *provider;
    REQUIRE_OK(tarn_provider_create_fixed(buffer, 64 * MIB, nullptr, &provider));
    tarn_pool *inner = pool_create(provider, (tarn_pool_options){});
    CHECK_OK(tarn_provider_destroy(provider));

    REQUIRE(tarn_alloc(inner, 64 * MIB) == buffer);
    CHECK(tarn_pool_of(buffer) == inner);
    CHECK_FAILS(tarn_alloc(inner, MIB), TARN_ERROR_OUT_OF_MEMORY);
    CHECK_STATUS(pool_destroy(outer), TARN_ERROR_BUSY);
    CHECK_OK(tarn_free(buffer));
    CHECK_EQ(stats_of(inner).live_bytes, 0);
    CHECK_EQ(stats_of(outer).live_bytes, 64 * MIB);

    CHECK_OK(pool_destroy(inner));
    CHECK(tarn_pool_of(buffer) == outer);
    CHECK_OK(tarn_free(buffer));
    check_drains(outer);
}

TEST(a_fixed_provider_keeps_within_an_unaligned_buffer)
{
    const size_t size = MIB + 77;
    char *buffer = (char *)test_scratch(size + 5) + 5;
    tarn_pool *pool = pool_create(fixed_provider(buffer, size), (tarn_pool_options){});
    size_t total = 0;
    for (char *block; (block = tarn_alloc(pool, 1024)); total += 1024)
        REQUIRE(block >= buffer && block + 1024 <= buffer + size);
    CHECK_STATUS(tarn_last_status(), TARN_ERROR_OUT_OF_MEMORY);
    CHECK_LE(size * 3 / 4, total);
}

enum { WRITERS = 20, READERS = 4 };

typedef struct churn {
    tarn_pool *pool;
    char *steady;
    _Atomic(char *) latest;
    atomic_uint writers_done;
} churn;

static void churn_or_look_up(void *context, unsigned index)
{
    churn *shared = context;
    for (size_t round = 0; index < WRITERS && round < ROUNDS(2000); round++) {
        char *block = tarn_alloc(shared->pool, 4 * KIB);
        atomic_store_explicit(&shared->latest, block, memory_order_relaxed);
        CHECK(block && tarn_pool_of(block + 4095) == shared->pool);
        CHECK_OK(tarn_free(block));
    }
    if (index < WRITERS)
        shared->writers_done++;

    while (index >= WRITERS &&
           atomic_load_explicit(&shared->writers_done, memory_order_relaxed) < WRITERS) {
        char *block = atomic_load_explicit(&shared->latest, memory_order_relaxed);
        tarn_pointer_info info;
        if (tarn_query(block + 1, &info) == TARN_OK)
            CHECK(info.pool == shared->pool &&
                  spans_overlap(block + 1, 1, info.region_base, info.region_size));
        CHECK(region_of(shared->steady + 9).region_base == shared->steady);
        sched_yield();
    }
}

TEST(lookups_are_safe_while_regions_come_and_go)
{
    fake_provider *fake = fake_provider_create((fake_provider_options){.inaccessible = true});
    churn shared = {.pool = pool_on_fake(fake, "pool=proxy")};
    shared.latest = shared.steady = NOT_NULL(tarn_alloc(shared.pool, 4 * KIB));
    threads_run(WRITERS + READERS, churn_or_look_up, &shared);
}

static _Atomic(char *) watched;
static atomic_uint answers;
static atomic_uint wrong_answers;

static void look_up_in_handler(int)
{
    tarn_pointer_info info;
    wrong_answers += !tarn_pool_of(watched) || tarn_query(watched, &info) != TARN_OK;
    answers++;
}

/* A lookup that took a writer's lock would deadlock once a signal landed inside that lock. */
TEST(lookups_take_no_lock)
{
    char *buffer = test_scratch(4096);
    watched = NOT_NULL(tarn_alloc(pool_open("host"), 64));
    sigaction(SIGUSR1,
              &(struct sigaction){.sa_handler = look_up_in_handler, .sa_flags = SA_RESTART},
              nullptr);
    timer_t timer;
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGUSR1};
    struct itimerspec period = {.it_interval.tv_nsec = 200000, .it_value.tv_nsec = 200000};
    REQUIRE(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
    timer_settime(timer, 0, &period, nullptr);

    while (answers < 500 && CHECK_OK(tarn_wrap(buffer, 4096, nullptr)))
        CHECK_OK(tarn_unwrap(buffer));
    timer_delete(timer);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = SIG_IGN}, nullptr);
    CHECK_EQ(wrong_answers, 0);
}
