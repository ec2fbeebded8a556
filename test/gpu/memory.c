/* What a GPU pool asks of its driver, and what it does when the driver refuses. */
#include "support/gpu.h"
#include "support/host.h"
#include "support/random.h"
#include "support/workers.h"

#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

TEST(the_device_describes_itself)
{
    gpu_require();
    tarn_device_info info;
    int count;
    REQUIRE_OK(tarn_device_get_info(gpu.device, &info));
    REQUIRE_OK(tarn_device_count(info.backend, &count));
    CHECK(info.ordinal < count && info.name[0]);
    CHECK_LE(GIB, info.total_bytes);
    CHECK(tarn_pool_device(pool_open("%s", gpu.name)) == gpu.device);
    CHECK_EQ(region_of(NOT_NULL(tarn_alloc(pool_open("%s", gpu.name), 1))).kind, TARN_KIND_DEVICE);
}

TEST(small_driver_allocations_of_two_pools_stay_distinct)
{
    gpu_require();
    tarn_pool *pools[] = {pool_open("%s,pool=proxy", gpu.name),
                          pool_open("%s,pool=proxy", gpu.name)};
    char *blocks[16];
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        blocks[i] = NOT_NULL(tarn_alloc(pools[i % 2], 100));
    if (gpu.fake)
        CHECK_EQ(blocks[1] - blocks[0], 512);
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        CHECK(tarn_pool_of(blocks[i]) == pools[i % 2] &&
              tarn_pool_of(blocks[i] + 99) == pools[i % 2]);
}

TEST(more_than_the_device_has_is_out_of_memory)
{
    gpu_require();
    tarn_device_info info;
    REQUIRE_OK(tarn_device_get_info(gpu.device, &info));
    tarn_pool *pool = pool_open("%s", gpu.name);
    CHECK_FAILS(tarn_alloc(pool, info.total_bytes + GIB), TARN_ERROR_OUT_OF_MEMORY);
    CHECK_ERROR_SAYS("free");
    leave_idle(pool, MIB);
    check_drains(pool);
}

typedef struct lookups {
    char *addresses[1000];
    tarn_pool *owners[1000];
} lookups;

static void look_up(void *context, unsigned index)
{
    const lookups *known = context;
    size_t wrong = 0;
    for (size_t round = 0; round < ROUNDS(1000000); round++) {
        size_t i = (round * 7 + index) % COUNT_OF(known->addresses);
        tarn_pointer_info info;
        wrong += tarn_pool_of(known->addresses[i]) != known->owners[i];
        wrong +=
            (tarn_query(known->addresses[i], &info) == TARN_OK) != (known->owners[i] != nullptr);
    }
    CHECK_EQ(wrong, 0);
}

TEST(lookups_call_no_driver_even_when_they_miss)
{
    gpu_require_fake();
    tarn_pool *pool = pool_open("%s", gpu.name);
    lookups *known = test_scratch(sizeof *known);
    char on_stack = 0;
    for (size_t i = 0; i < COUNT_OF(known->addresses); i++) {
        known->addresses[i] = (char *)NOT_NULL(tarn_alloc(pool, 1 + i * i)) + i % 2 * i;
        known->owners[i] = i % 5 ? pool : nullptr;
        if (!known->owners[i])
            known->addresses[i] = i % 2 ? &on_stack : (char *)known;
    }
    uint64_t calls = gpu.fake->read().total_calls;
    threads_run(1, look_up, known);
    threads_run(16, look_up, known);
    CHECK_EQ(gpu.fake->read().total_calls, calls);
}

TEST(pinned_requests_are_not_rounded_to_powers_of_two)
{
    gpu_require();
    const size_t sizes[] = {129 * MIB + 512 * KIB, gpu.fake ? 4 * GIB + 1 : 256 * MIB + 1};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        tarn_pool *pool = pool_open("%s,kind=pinned", gpu.name);
        NOT_NULL(tarn_alloc(pool, sizes[i]));
        CHECK_LE(stats_of(pool).reserved_bytes, sizes[i] + 2 * MIB);
        if (gpu.fake)
            CHECK_EQ(gpu.fake->read().pinned_bytes, stats_of(pool).reserved_bytes);
        CHECK_OK(pool_destroy(pool));
    }
}

TEST(a_warm_pinned_pool_calls_no_driver)
{
    gpu_require();
    tarn_pool *pool = pool_open("%s,kind=pinned", gpu.name);
    uint64_t random = test_seed();
    uint64_t calls[2];
    for (size_t pass = 0; pass < 2; pass++) {
        for (size_t round = 0; round < 100000; round++)
            leave_idle(pool, random_size(&random, 20));
        calls[pass] = gpu.fake ? gpu.fake->read().total_calls : stats_of(pool).provider_calls;
    }
    CHECK_EQ(calls[1], calls[0]);
}

TEST(read_only_shared_memory_is_advised_as_such)
{
    gpu_require_fake();
    NOT_NULL(tarn_alloc(pool_open("%s,kind=shared", gpu.name), MIB));
    CHECK_EQ(gpu.fake->read().read_mostly_bytes, 0);
    tarn_pool *pool = pool_open("%s,kind=shared_read_only", gpu.name);
    NOT_NULL(tarn_alloc(pool, MIB));
    CHECK_EQ(gpu.fake->read().read_mostly_bytes, stats_of(pool).reserved_bytes);
}

TEST(a_device_pool_grows_one_exportable_range_unless_told_otherwise)
{
    gpu_require_fake();
    fake_gpu_state before = gpu.fake->read();
    tarn_pool *pool = pool_open("%s", gpu.name);
    uint64_t region = region_of(NOT_NULL(tarn_alloc(pool, GIB))).region_id;
    CHECK_EQ(region_of(NOT_NULL(tarn_alloc(pool, 3 * GIB))).region_id, region);
    CHECK_EQ(gpu_calls(FAKE_CALL_ALLOC), before.calls[FAKE_CALL_ALLOC]);
    CHECK_EQ(gpu.fake->read().unexportable_pieces, 0);

    uint64_t pieces = gpu_calls(FAKE_CALL_CREATE);
    NOT_NULL(tarn_alloc(pool_open("%s,growth=regions", gpu.name), GIB));
    CHECK_EQ(gpu_calls(FAKE_CALL_CREATE), pieces);
}

TEST(a_full_device_is_served_from_any_pools_idle_memory)
{
    gpu_require_fake();
    gpu.fake->set_capacity(0, GIB);
    tarn_pool *pools[] = {pool_open("%s", gpu.name), pool_open("%s,growth=regions", gpu.name),
                          pool_open("%s,pool=proxy", gpu.name)};
    for (size_t i = 0; i < 2 * COUNT_OF(pools); i++) {
        leave_idle(pools[i % COUNT_OF(pools)], GIB);
        park_thread_with_cache(pools[i % COUNT_OF(pools)], 4 * KIB, 100);
    }
    NOT_NULL(tarn_alloc(pools[1], 700 * MIB));
    CHECK_FAILS(tarn_alloc(pools[0], 400 * MIB), TARN_ERROR_OUT_OF_MEMORY);
    NOT_NULL(tarn_alloc(pools[0], 324 * MIB));
}

TEST(a_failed_driver_call_is_named_and_undone)
{
    static const struct {
        const char *settings;
        fake_call call;
    } cases[] = {{"growth=range", FAKE_CALL_RESERVE},
                 {"growth=range", FAKE_CALL_CREATE},
                 {"growth=range", FAKE_CALL_MAP},
                 {"growth=range", FAKE_CALL_SET_ACCESS},
                 {"growth=range", FAKE_CALL_FILL},
                 {"growth=range", FAKE_CALL_CONTEXT},
                 {"growth=regions", FAKE_CALL_ALLOC},
                 {"pool=proxy", FAKE_CALL_ALLOC},
                 {"kind=pinned", FAKE_CALL_ALLOC},
                 {"kind=shared", FAKE_CALL_ALLOC},
                 {"kind=shared_read_only", FAKE_CALL_ADVISE}};
    gpu_require_fake();
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        if (cases[i].call == FAKE_CALL_CONTEXT && gpu.vendor->has_no_current_context)
            continue;
        tarn_pool *pool = pool_open("%s,%s", gpu.name, cases[i].settings);
        gpu.fake->fail(cases[i].call, 0, UINT_MAX, FAKE_HARDWARE_FAULT);
        CHECK_FAILS(tarn_calloc(pool, 1, 3 * MIB), TARN_ERROR_PROVIDER);
        CHECK_ERROR_SAYS(gpu.vendor->fault_name ? gpu.vendor->fault_name
                                                : "a pretended hardware fault");
        gpu.fake->fail(cases[i].call, 0, 0, FAKE_OK);
        check_drains(pool);
        CHECK_EQ(gpu.fake->read().device_bytes[0], 0);
        CHECK_OK(tarn_free(NOT_NULL(tarn_calloc(pool, 1, 3 * MIB))));
        CHECK_OK(pool_destroy(pool));
    }
}

ISOLATED_TEST(a_device_without_virtual_memory_grows_by_regions)
{
    gpu_require_fake();
    CHECK_OK(tarn_device_close(gpu.device));
    gpu.fake->set_virtual_memory(false);
    REQUIRE_OK(tarn_device_open(gpu.name, &gpu.device));
    leave_idle(pool_open("%s", gpu.name), 100 * MIB);
    CHECK_EQ(gpu_calls(FAKE_CALL_RESERVE), 0);
}

static struct {
    tarn_pool *pools[3];
    void *blocks[3];
} left_for_exit;

static void free_after_shutdown(void)
{
    gpu.fake->shut_down();
    for (size_t i = 0; i < COUNT_OF(left_for_exit.pools); i++)
        if (tarn_free(left_for_exit.blocks[i]) != TARN_OK ||
            tarn_pool_destroy(left_for_exit.pools[i]) != TARN_OK)
            _exit(EXIT_FAILURE);
}

ISOLATED_TEST(frees_succeed_after_the_driver_has_shut_down)
{
    static const char *const settings[] = {"growth=range", "growth=regions", "pool=proxy"};
    gpu_require_fake();
    gpu_waive_audit();
    tarn_provider *provider;
    REQUIRE_OK(tarn_provider_create(gpu.device, nullptr, &provider));
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        REQUIRE_OK(tarn_pool_create(provider, &(tarn_pool_options){.settings = settings[i]},
                                    &left_for_exit.pools[i]));
        left_for_exit.blocks[i] = NOT_NULL(tarn_alloc(left_for_exit.pools[i], MIB));
    }
    CHECK_OK(tarn_provider_destroy(provider));
    REQUIRE(atexit(free_after_shutdown) == 0);
}

TEST(a_forked_child_gets_no_block_of_any_kind)
{
    static const char *const kinds[] = {"device", "pinned", "shared"};
    gpu_require_fake();
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        check_stays_with_parent(pool_open("%s,kind=%s", gpu.name, kinds[i]));
}

TEST(a_block_is_not_freed_while_its_fill_may_be_running)
{
    gpu_require_fake();
    tarn_pool *pool = pool_open("%s", gpu.name);
    gpu.fake->fail(FAKE_CALL_SYNCHRONIZE, 0, 1, FAKE_HARDWARE_FAULT);
    CHECK(!tarn_calloc(pool, 1, 4 * MIB));
    check_drains(pool);

    gpu.fake->fail(FAKE_CALL_SYNCHRONIZE, 0, 2, FAKE_HARDWARE_FAULT);
    CHECK(!tarn_calloc(pool, 1, 4 * MIB));
    CHECK_LE(4 * MIB, stats_of(pool).live_bytes);
    gpu.fake->complete_all();
}
