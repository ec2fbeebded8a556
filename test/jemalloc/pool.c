/* What the jemalloc pool must do beyond the conformance suite. */
#include "support/host.h"
#include "support/random.h"
#include "support/workers.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static const tarn_pool_options jemalloc = {.type = "jemalloc"};

static tarn_pool *pool_inside(void *buffer, size_t size)
{
    return pool_create(fixed_provider(buffer, size), jemalloc);
}

TEST(each_pool_gives_blocks_of_its_own_provider)
{
    char *buffers[] = {test_scratch(4 * MIB), test_scratch(4 * MIB)};
    tarn_pool *pools[] = {pool_inside(buffers[0], 4 * MIB), pool_inside(buffers[1], 4 * MIB)};

    for (size_t round = 0; round < ROUNDS(100000) && !test_has_failed(); round++) {
        void *plain = NOT_NULL(malloc(8 * KIB));
        CHECK(tarn_pool_of(plain) == nullptr);
        free(plain);
        for (size_t i = 0; i < COUNT_OF(pools); i++)
            CHECK(spans_overlap(leave_idle(pools[i], 8 * KIB), 1, buffers[i], 4 * MIB - 8 * KIB));
    }
}

TEST(jemalloc_is_not_the_programs_malloc)
{
    static const char *const names[] = {"mallocx", "mallctl", "private_malloc", "private_mallocx"};
    Dl_info owner;

    leave_idle(pool_open("host,pool=jemalloc"), 100);
    REQUIRE(dladdr(dlsym(RTLD_DEFAULT, "malloc"), &owner) != 0);
    CHECK(strstr(owner.dli_fname, "tarn_jemalloc") == nullptr);
    for (size_t i = 0; i < COUNT_OF(names); i++)
        CHECK(dlsym(RTLD_DEFAULT, names[i]) == nullptr);
}

/* Runs with a MALLOC_CONF that asks jemalloc to fill and guard every block. */
TEST(every_pool_type_leaves_inaccessible_memory_alone)
{
    static const char *const types[] = {"pool=jemalloc", "pool=disjoint", "pool=proxy"};

    for (size_t i = 0; i < 2 * COUNT_OF(types); i++) {
        fake_provider *fake = fake_provider_create((fake_provider_options){
            .inaccessible = true, .reserves = i % 2, .no_fill_and_copy = true});
        tarn_pool *pool = pool_on_fake(fake, types[i / 2]);

        for (size_t size = 1; size < 32 * MIB; size *= 3)
            leave_many_idle(pool, size, 5);
        CHECK_FAILS(tarn_calloc(pool, 1, 100), TARN_ERROR_UNSUPPORTED);
        check_drains(pool);
    }
}

TEST(a_pool_can_be_built_on_a_block_of_another_but_not_three_deep)
{
    tarn_pool *outer = pool_open("host,pool=jemalloc");
    char *buffer = NOT_NULL(tarn_alloc(outer, 8 * MIB));
    tarn_provider *provider = nullptr;

    REQUIRE_OK(tarn_provider_create_fixed(buffer, 8 * MIB, nullptr, &provider));
    tarn_pool *inner = pool_create(provider, jemalloc);
    CHECK_OK(tarn_provider_destroy(provider));
    leave_many_idle(inner, 100, 1000);
    check_drains(inner);

    char *whole = NOT_NULL(tarn_alloc(inner, 8 * MIB));
    CHECK(whole == buffer);
    CHECK(tarn_pool_of(whole) == inner);
    REQUIRE_OK(tarn_provider_create_fixed(whole, 8 * MIB, nullptr, &provider));
    tarn_pool *innermost = pool_create(provider, jemalloc);
    CHECK_OK(tarn_provider_destroy(provider));
    CHECK_FAILS(tarn_alloc(innermost, 100), TARN_ERROR_UNSUPPORTED);
    CHECK_ERROR_SAYS("two deep");
    CHECK_OK(pool_destroy(innermost));

    CHECK_OK(pool_destroy(inner));
    CHECK(tarn_pool_of(buffer) == outer);
    CHECK_OK(tarn_free(buffer));
    check_drains(outer);
}

TEST(a_trim_returns_the_granules_around_a_live_block)
{
    tarn_pool *pool = pool_on_fake(fake_provider_create((fake_provider_options){.reserves = true}),
                                   "pool=jemalloc");
    void *blocks[9];

    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        blocks[i] = NOT_NULL(tarn_alloc(pool, 8 * MIB));
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        if (i != 4)
            CHECK_OK(tarn_free(blocks[i]));
    CHECK_OK(tarn_pool_trim(pool, 0));
    CHECK_EQ(stats_of(pool).reserved_bytes, 8 * MIB);
}

TEST(idle_memory_goes_to_a_sibling_that_needs_it)
{
    for (int reserves = 0; reserves < 2; reserves++) {
        fake_provider *fake = fake_provider_create(
            (fake_provider_options){.capacity = 64 * MIB, .reserves = reserves});
        tarn_pool *idle = pool_on_fake(fake, "pool=jemalloc");

        park_thread_with_cache(idle, 8 * KIB, 4000);
        leave_idle(pool_on_fake(fake, ""), 64 * MIB);
        CHECK_EQ(stats_of(idle).reserved_bytes, 0);
        leave_idle(idle, 64 * MIB);
    }
}

TEST(a_failing_provider_is_reported_and_costs_nothing)
{
    for (int reserves = 0; reserves < 2; reserves++) {
        fake_provider *fake = fake_provider_create((fake_provider_options){.reserves = reserves});
        tarn_pool *pool = pool_on_fake(fake, "pool=jemalloc");

        fake_provider_fail(fake, PROVIDER_ALLOC | PROVIDER_BACK, 0, 1, TARN_ERROR_PROVIDER);
        CHECK_FAILS(tarn_alloc(pool, 100), TARN_ERROR_PROVIDER);
        CHECK_ERROR_SAYS(FAKE_PROVIDER_FAILURE);
        leave_idle(pool, 100);
        fake_provider_fail(fake, PROVIDER_RETURNS, 0, 1, TARN_ERROR_PROVIDER);
        CHECK_STATUS(tarn_pool_trim(pool, 0), TARN_ERROR_PROVIDER);
        leave_idle(pool, MIB);
        CHECK_EQ(stats_of(pool).reserved_bytes, 2 * MIB);
        check_drains(pool);
    }
}

typedef struct reentry {
    tarn_pool *pool;
    unsigned calls;
} reentry;

static void use_pool_once(provider_call call, void *, size_t, void *context)
{
    reentry *state = context;

    if (call & (PROVIDER_ALLOC | PROVIDER_BACK) && state->calls++ == 0) {
        leave_idle(state->pool, 3 * MIB);
        CHECK_OK(tarn_pool_trim(state->pool, 0));
    }
}

TEST(a_provider_may_use_the_pool_that_calls_it)
{
    for (int reserves = 0; reserves < 2; reserves++) {
        fake_provider *fake = fake_provider_create((fake_provider_options){.reserves = reserves});
        reentry *state = test_scratch(sizeof *state);

        state->pool = pool_on_fake(fake, "pool=jemalloc");
        fake_provider_hook(fake, use_pool_once, state);
        leave_idle(state->pool, 100);
        CHECK_LE(2, state->calls);
        check_drains(state->pool);
    }
}

static void fill_cache(void *pool, unsigned index)
{
    leave_many_idle(pool, 64 + index, 200);
    CHECK(stats_of(pool).cached_bytes > 0);
}

TEST(a_thread_that_exits_gives_its_cache_back)
{
    tarn_pool *pool = pool_open("host,pool=jemalloc");

    threads_run(8, fill_cache, pool);
    CHECK_EQ(stats_of(pool).cached_bytes, 0);
    check_drains(pool);
}

static pthread_key_t late_key;

static void allocate_while_exiting(void *pool)
{
    void *blocks[20];

    for (size_t i = 0; i < COUNT_OF(blocks); i++) {
        size_t size = (size_t)3 << i;

        blocks[i] = memset(NOT_NULL(tarn_alloc(pool, size)), 1, size);
        CHECK(tarn_pool_of(blocks[i]) == pool);
        CHECK_LE(size, tarn_usable_size(blocks[i]));
    }
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        CHECK_OK(tarn_free(blocks[i]));
}

static void leave_a_destructor(void *pool, unsigned index)
{
    leave_idle(pool, 64 + index);
    CHECK_EQ(pthread_setspecific(late_key, pool), 0);
}

/* The key is newer than jemalloc's, so its destructor runs later. */
TEST(a_threads_exit_destructor_may_allocate)
{
    tarn_pool *pool = pool_open("host,pool=jemalloc");

    REQUIRE(pthread_key_create(&late_key, allocate_while_exiting) == 0);
    threads_run(4, leave_a_destructor, pool);
    pthread_key_delete(late_key);
    check_drains(pool);
}

TEST(a_hole_that_grows_is_found_by_a_request_that_it_was_too_small_for)
{
    tarn_pool *pool = pool_open("host,pool=jemalloc");
    char *blocks[8];

    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        blocks[i] = NOT_NULL(tarn_alloc(pool, 6 * MIB));
    for (size_t i = 1; i < 4; i++) {
        CHECK_OK(tarn_free(blocks[i]));
        CHECK(tarn_alloc(pool, 20 * MIB) > (void *)blocks[7]);
    }
    CHECK_OK(tarn_free(blocks[4]));
    CHECK_OK(tarn_pool_trim(pool, 0));
    CHECK(tarn_alloc(pool, 20 * MIB) == blocks[1]);
}

TEST(a_forked_child_gets_no_block_of_shared_memory)
{
    check_stays_with_parent(pool_open("host,pool=jemalloc,mapping=shared"));
    check_stays_with_parent(pool_open("host,pool=jemalloc,file=."));
}

typedef struct churn {
    tarn_pool *pool;
    atomic_bool stop;
} churn;

static void churn_until_stopped(void *context, unsigned index)
{
    churn *shared = context;
    uint64_t random = index + 1;

    while (!shared->stop) {
        tarn_pool *brief = nullptr;

        leave_many_idle(shared->pool, random_size(&random, 17), 40);
        CHECK_OK(tarn_pool_trim(shared->pool, 0));
        REQUIRE_OK(tarn_pool_open("host,pool=jemalloc", &brief));
        leave_idle(brief, 100);
        CHECK_OK(tarn_pool_destroy(brief));
    }
}

static bool works_in_child(tarn_pool *pool, void *inherited)
{
    alarm(60);
    for (size_t size = 1; size < 4 * MIB; size *= 2) {
        void *block = tarn_alloc(pool, size);

        if (!block || tarn_free(memset(block, 1, size)) != TARN_OK)
            return false;
    }
    return tarn_free(inherited) == TARN_OK && tarn_pool_trim(pool, 0) == TARN_OK &&
           tarn_pool_destroy(pool) == TARN_OK;
}

TEST(a_child_forked_beside_busy_threads_can_use_the_pool)
{
    churn shared = {.pool = pool_open("host,pool=jemalloc")};
    void *inherited = NOT_NULL(tarn_alloc(shared.pool, 100));
    thread_group threads = threads_start(2, churn_until_stopped, &shared);

    for (size_t round = 0; round < ROUNDS(100) && !test_has_failed(); round++) {
        int status = -1;
        pid_t child = fork();

        if (child == 0)
            _exit(works_in_child(shared.pool, inherited) ? 0 : 1);
        CHECK_EQ(waitpid(child, &status, 0), child);
        CHECK_EQ(status, 0);
    }
    shared.stop = true;
    threads_join(threads);
}

ISOLATED_TEST(running_out_of_arenas_is_an_error_that_passes)
{
#ifdef TEST_SANITIZED
    test_skip("thousands of pools take too long under a sanitizer");
#endif
    enum { TOO_MANY = 5000 };
    tarn_pool **pools = test_scratch(TOO_MANY * sizeof(tarn_pool *));
    size_t count = 0;

    while (count < TOO_MANY && tarn_pool_open("host,pool=jemalloc", &pools[count]) == TARN_OK)
        count++;
    REQUIRE(count > 4000 && count < TOO_MANY);
    CHECK_STATUS(tarn_last_status(), TARN_ERROR_OUT_OF_MEMORY);
    CHECK_ERROR_SAYS("arena");
    leave_idle(pools[count - 1], 100);

    CHECK_OK(tarn_pool_destroy(pools[count - 1]));
    REQUIRE_OK(tarn_pool_open("host,pool=jemalloc", &pools[count - 1]));
    leave_idle(pools[count - 1], 100);
    while (count > 0)
        CHECK_OK(tarn_pool_destroy(pools[--count]));
}

TEST(growth_and_thread_cache_are_honoured_and_the_rest_refused)
{
    fake_provider *fake = fake_provider_create((fake_provider_options){.reserves = true});
    tarn_pool *pool = pool_on_fake(fake, "pool=jemalloc,growth=regions,thread_cache=0");
    leave_many_idle(pool, 64, 100);
    CHECK_EQ(fake_provider_read(fake).reservations, 0);
    CHECK_EQ(stats_of(pool).cached_bytes, 0);
    CHECK_STATUS(tarn_pool_open("host,pool=jemalloc,decay=1s", &pool), TARN_ERROR_UNSUPPORTED);
    CHECK_STATUS(tarn_pool_open("host,pool=jemalloc,slab_limit=1K", &pool), TARN_ERROR_UNSUPPORTED);
}
