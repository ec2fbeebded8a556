/* Peer access among the fake's devices, the same for every vendor. Device 0 owns the memory. */
#include "support/gpu.h"
#include "support/pools.h"
#include "support/workers.h"

#include <stdio.h>
#include <string.h>

enum { BLOCKS = 6 };

static const size_t block_size = 40 * MIB;
static const char *const layouts[] = {"", ",growth=regions", ",pool=proxy"};

static tarn_device *devices[FAKE_GPU_DEVICES];

static void close_device(void *device)
{
    CHECK_OK(tarn_device_close(device));
}

static const char *name_of(int ordinal)
{
    char *name = test_scratch(sizeof gpu.name);
    snprintf(name, sizeof gpu.name, "%.*s:%d", (int)strcspn(gpu.name, ":"), gpu.name, ordinal);
    return name;
}

static void open_devices(void)
{
    gpu_require_fake();
    for (int i = 0; i < FAKE_GPU_DEVICES; i++) {
        REQUIRE_OK(tarn_device_open(name_of(i), &devices[i]));
        test_defer(close_device, devices[i]);
    }
}

static tarn_peer_info link_of(const tarn_device *device, const tarn_device *owner)
{
    tarn_peer_info info;
    REQUIRE_OK(tarn_peer_query(device, owner, &info));
    return info;
}

static bool tarn_says_reachable(const tarn_device *device, const void *ptr)
{
    bool can_reach = false;
    REQUIRE_OK(tarn_can_reach(device, ptr, &can_reach));
    return can_reach;
}

/* Tarn and the driver must agree, at both ends of the block. */
static void check_reach(int device, const char *block, bool expected)
{
    CHECK_EQ(tarn_says_reachable(devices[device], block), expected);
    CHECK_EQ(gpu.fake->can_reach(device, block, expected ? block_size : 1), expected);
    CHECK_EQ(gpu.fake->can_reach(device, block + block_size - 1, 1), expected);
}

/* Blocks of device 0, in pools of every layout. */
static void allocate_blocks(char **blocks)
{
    tarn_pool *pools[COUNT_OF(layouts)];
    for (size_t i = 0; i < COUNT_OF(layouts); i++)
        pools[i] = pool_open("%s%s", name_of(0), layouts[i]);
    for (size_t i = 0; i < BLOCKS; i++)
        blocks[i] = NOT_NULL(tarn_alloc(pools[i % COUNT_OF(layouts)], block_size));
}

static void check_blocks(int device, char **blocks, bool expected)
{
    for (size_t i = 0; i < BLOCKS; i++)
        check_reach(device, blocks[i], expected);
}

TEST(a_query_tells_access_from_atomics_and_asks_the_driver_once)
{
    tarn_device *host = nullptr;
    open_devices();
    REQUIRE_OK(tarn_device_open("host", &host));
    test_defer(close_device, host);
    for (int round = 0; round < 2; round++) {
        uint64_t calls = gpu.fake->read().total_calls;
        CHECK(link_of(devices[1], devices[0]).has_atomics);
        CHECK(link_of(devices[2], devices[0]).can_access);
        CHECK(!link_of(devices[2], devices[0]).has_atomics);
        CHECK(!link_of(devices[2], devices[0]).is_enabled);
        CHECK(!link_of(devices[FAKE_GPU_LONE_DEVICE], devices[0]).can_access);
        CHECK(link_of(devices[0], devices[0]).is_enabled);
        CHECK(!link_of(host, devices[0]).can_access && !link_of(devices[0], host).can_access);
        CHECK(round == 0 || gpu.fake->read().total_calls == calls);
    }
    CHECK_STATUS(tarn_peer_enable(devices[FAKE_GPU_LONE_DEVICE], devices[0]),
                 TARN_ERROR_UNSUPPORTED);
    CHECK_ERROR_SAYS(name_of(FAKE_GPU_LONE_DEVICE));
}

TEST(only_a_device_with_a_peer_has_the_capability)
{
    open_devices();
    for (int i = 0; i < FAKE_GPU_DEVICES; i++) {
        tarn_capabilities has;
        REQUIRE_OK(tarn_device_get_capabilities(devices[i], &has));
        CHECK_EQ(has.peer_access, i != FAKE_GPU_LONE_DEVICE);
    }
}

TEST(no_other_device_gets_access_unasked)
{
    open_devices();
    for (size_t i = 0; i < COUNT_OF(layouts); i++) {
        char *block = NOT_NULL(tarn_alloc(pool_open("%s%s", name_of(0), layouts[i]), GIB));
        for (int device = 0; device < FAKE_GPU_DEVICES; device++)
            check_reach(device, block, device == 0);
    }
}

TEST(enabling_covers_live_cached_and_later_memory_in_one_direction)
{
    char *live[BLOCKS];
    char *later[BLOCKS];
    open_devices();
    allocate_blocks(live);
    tarn_pool *pool = tarn_pool_of(live[0]);
    char *cached = leave_idle(pool, block_size);
    char *other_way = NOT_NULL(tarn_alloc(pool_open("%s", name_of(1)), block_size));

    REQUIRE_OK(tarn_peer_enable(devices[1], devices[0]));
    CHECK(link_of(devices[1], devices[0]).is_enabled);
    CHECK(tarn_alloc(pool, block_size) == cached);
    allocate_blocks(later);
    check_blocks(1, live, true);
    check_reach(1, cached, true);
    check_blocks(1, later, true);
    check_blocks(2, live, false);
    check_reach(0, other_way, false);

    REQUIRE_OK(tarn_peer_disable(devices[1], devices[0]));
    check_blocks(1, live, false);
    check_blocks(1, later, false);
    check_blocks(0, live, true);
}

TEST(enabling_is_counted)
{
    char *blocks[BLOCKS];
    open_devices();
    allocate_blocks(blocks);
    REQUIRE_OK(tarn_peer_enable(devices[1], devices[0]));
    uint64_t calls = gpu.fake->read().total_calls;
    REQUIRE_OK(tarn_peer_enable(devices[1], devices[0]));
    CHECK_OK(tarn_peer_disable(devices[1], devices[0]));
    CHECK_EQ(gpu.fake->read().total_calls, calls);
    check_blocks(1, blocks, true);
    CHECK_OK(tarn_peer_disable(devices[1], devices[0]));
    check_blocks(1, blocks, false);
    CHECK_STATUS(tarn_peer_disable(devices[1], devices[0]), TARN_ERROR_INVALID_ARGUMENT);
}

/* Fails each such call in turn, until the change needs no more of them. */
static void change_despite_failures(fake_call call, bool enable, char **blocks)
{
    for (unsigned skip = 0;; skip++) {
        uint64_t failures = gpu.fake->read().injected_failures;
        gpu.fake->fail(call, skip, 1, FAKE_HARDWARE_FAULT);
        tarn_status status =
            (enable ? tarn_peer_enable : tarn_peer_disable)(devices[1], devices[0]);
        gpu.fake->fail(call, 0, 0, FAKE_OK);
        bool has_failed = gpu.fake->read().injected_failures > failures;
        CHECK_STATUS(status, has_failed ? TARN_ERROR_PROVIDER : TARN_OK);
        check_blocks(1, blocks, enable != has_failed);
        if (!has_failed)
            return;
    }
}

TEST(a_failure_midway_is_rolled_back)
{
    const fake_call calls[] = {FAKE_CALL_SET_ACCESS, FAKE_CALL_PEER};
    char *blocks[BLOCKS];
    open_devices();
    allocate_blocks(blocks);
    uint64_t failures = gpu.fake->read().injected_failures;
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        change_despite_failures(calls[i], true, blocks);
        change_despite_failures(calls[i], false, blocks);
    }
    CHECK_LE(failures + 2, gpu.fake->read().injected_failures);
}

TEST(memory_that_cannot_be_opened_to_a_peer_is_not_handed_out)
{
    tarn_capabilities has;
    open_devices();
    REQUIRE_OK(tarn_device_get_capabilities(devices[0], &has));
    if (!has.virtual_memory)
        test_skip("one switch covers all the memory");
    tarn_pool *pool = pool_open("%s", name_of(0));
    REQUIRE_OK(tarn_peer_enable(devices[1], devices[0]));
    gpu.fake->fail(FAKE_CALL_SET_ACCESS, 1, 1, FAKE_HARDWARE_FAULT);
    CHECK_FAILS(tarn_alloc(pool, block_size), TARN_ERROR_PROVIDER);
    CHECK_EQ(gpu.fake->read().device_bytes[0], 0);
    CHECK_OK(tarn_peer_disable(devices[1], devices[0]));
}

TEST(memory_that_the_driver_would_not_free_stays_covered)
{
    open_devices();
    tarn_pool *pool = pool_open("%s", name_of(0));
    char *block = leave_idle(pool, block_size);
    gpu.fake->fail(FAKE_CALL_UNMAP, 0, 1, FAKE_HARDWARE_FAULT);
    gpu.fake->fail(FAKE_CALL_FREE, 0, 1, FAKE_HARDWARE_FAULT);
    CHECK_STATUS(tarn_pool_trim(pool, 0), TARN_ERROR_PROVIDER);
    gpu.fake->fail(FAKE_CALL_UNMAP, 0, 0, FAKE_OK);
    gpu.fake->fail(FAKE_CALL_FREE, 0, 0, FAKE_OK);
    REQUIRE_OK(tarn_peer_enable(devices[1], devices[0]));
    REQUIRE(tarn_alloc(pool, block_size) == block);
    check_reach(1, block, true);
    CHECK_OK(tarn_peer_disable(devices[1], devices[0]));
}

TEST(access_that_the_runtime_enabled_stays_on)
{
    open_devices();
    if (!gpu.vendor->switch_peer)
        test_skip("the driver has no switch");
    char *block = NOT_NULL(tarn_alloc(pool_open("%s,growth=regions", name_of(1)), block_size));
    gpu.vendor->switch_peer(devices[1], true);
    REQUIRE_OK(tarn_peer_enable(devices[0], devices[1]));
    CHECK_OK(tarn_peer_disable(devices[0], devices[1]));
    CHECK(gpu.fake->can_reach(0, block, block_size));
    gpu.vendor->switch_peer(devices[1], false);
}

static void unwrap(void *base)
{
    CHECK_OK(tarn_unwrap(base));
}

TEST(reach_follows_the_kind_and_sees_through_a_wrap)
{
    static char plain[64];
    bool can_reach = false;
    open_devices();
    char *block = NOT_NULL(tarn_alloc(pool_open("%s", name_of(0)), block_size));
    CHECK(tarn_says_reachable(devices[2],
                              NOT_NULL(tarn_alloc(pool_open("%s,kind=pinned", name_of(0)), 64))));
    CHECK(!tarn_says_reachable(devices[0], NOT_NULL(tarn_alloc(pool_open("host"), 64))));
    CHECK_STATUS(tarn_can_reach(devices[0], plain, &can_reach), TARN_ERROR_UNKNOWN_POINTER);

    REQUIRE_OK(tarn_wrap(block, block_size, nullptr));
    test_defer(unwrap, block);
    REQUIRE_OK(tarn_wrap(plain, sizeof plain, &(tarn_wrap_options){.device = devices[0]}));
    test_defer(unwrap, plain);
    REQUIRE_OK(tarn_peer_enable(devices[1], devices[0]));
    check_reach(1, block, true);
    CHECK(!tarn_says_reachable(devices[1], plain));
    CHECK_OK(tarn_peer_disable(devices[1], devices[0]));
}

TEST(a_copy_between_devices_is_direct_only_with_access)
{
    const size_t size = 9 * MIB;
    unsigned char last = 0;
    open_devices();
    char *from = NOT_NULL(tarn_alloc(pool_open("%s", name_of(1)), size));
    char *to = NOT_NULL(tarn_alloc(pool_open("%s", name_of(0)), size));
    test_stream stream = gpu_stream();
    for (int is_enabled = 0; is_enabled <= 1; is_enabled++) {
        if (is_enabled)
            REQUIRE_OK(tarn_peer_enable(devices[0], devices[1]));
        CHECK_OK(tarn_fill(from + size - 1, 7 + is_enabled, 1));
        uint64_t copies = gpu_calls(FAKE_CALL_COPY);
        CHECK_OK(tarn_copy(to, from, size));
        CHECK_EQ(gpu_calls(FAKE_CALL_COPY) == copies + 1, is_enabled);
        CHECK_OK(tarn_copy(&last, to + size - 1, 1));
        CHECK_EQ(last, 7 + is_enabled);
        CHECK_STATUS(tarn_copy_async(to, from, size, stream.handle),
                     is_enabled ? TARN_OK : TARN_ERROR_UNSUPPORTED);
    }
    gpu.vendor->stream_synchronize(stream.native);
    CHECK_OK(tarn_peer_disable(devices[0], devices[1]));
}

struct race {
    tarn_pool *pools[COUNT_OF(layouts)];
    char *kept[COUNT_OF(layouts)][16];
    atomic_uint growing;
};

/* The last thread switches access until the others are half done, and leaves it on. */
static void grow_or_switch(void *context, unsigned index)
{
    struct race *race = context;
    if (index == COUNT_OF(layouts)) {
        CHECK_OK(tarn_peer_enable(devices[1], devices[0]));
        while (race->growing > 0) {
            CHECK_OK(tarn_peer_disable(devices[1], devices[0]));
            CHECK_OK(tarn_peer_enable(devices[1], devices[0]));
        }
        return;
    }
    for (size_t i = 0; i < COUNT_OF(race->kept[0]); i++) {
        race->growing -= i == COUNT_OF(race->kept[0]) / 2;
        race->kept[index][i] = tarn_alloc(race->pools[index], block_size);
        CHECK_OK(tarn_free(tarn_alloc(race->pools[index], block_size)));
        CHECK_OK(tarn_pool_trim(race->pools[index], 0));
    }
}

TEST(enabling_misses_nothing_while_pools_grow_and_shrink)
{
    struct race race = {.growing = COUNT_OF(layouts)};
    open_devices();
    for (size_t i = 0; i < COUNT_OF(layouts); i++)
        race.pools[i] = pool_open("%s%s", name_of(0), layouts[i]);
    threads_run(COUNT_OF(layouts) + 1, grow_or_switch, &race);
    for (size_t i = 0; i < COUNT_OF(layouts); i++)
        for (size_t j = 0; j < COUNT_OF(race.kept[0]); j++)
            check_reach(1, race.kept[i][j], true);
    CHECK_OK(tarn_peer_disable(devices[1], devices[0]));
}
