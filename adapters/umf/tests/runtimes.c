/* Intel's Unified Runtime, as shipped, on the drop-in and the fake Level Zero driver. The
 * environment preloads the drop-in and picks the adapter. Nothing here calls UMF itself. */
#include "support/level_zero_driver.h"
#include "support/workers.h"

#include <stdlib.h>
#include <string.h>
#include <ur_api.h>

#define CHECK_UR(call) CHECK_EQ(call, UR_RESULT_SUCCESS)
#define REQUIRE_UR(call) (CHECK_UR(call) ? (void)0 : test_stop())

/* Above what the runtime lets any of its pools keep. */
constexpr size_t UNPOOLED_SIZE = 8 * MIB;

static const ur_usm_type_t types[] = {UR_USM_TYPE_HOST, UR_USM_TYPE_DEVICE, UR_USM_TYPE_SHARED};
static const tarn_memory_kind kinds[] = {[UR_USM_TYPE_HOST] = TARN_KIND_PINNED,
                                         [UR_USM_TYPE_DEVICE] = TARN_KIND_DEVICE,
                                         [UR_USM_TYPE_SHARED] = TARN_KIND_SHARED};

static ur_adapter_handle_t adapter;
static ur_device_handle_t device;
static ur_context_handle_t context;
static ur_usm_pool_handle_t pools[2]; /* NULL, for the context's own, and a created one */
static fake_gpu_state at_start;

static void unload(void)
{
    urAdapterRelease(adapter);
    urLoaderTearDown();
}

/* An adapter cannot be started twice in one process. */
static void load_once(void)
{
    if (device)
        return;
    gpu_load();
    REQUIRE(gpu.fake);
    ur_platform_handle_t platform = nullptr;
    REQUIRE_UR(urLoaderInit(0, nullptr));
    REQUIRE_UR(urAdapterGet(1, &adapter, nullptr));
    REQUIRE_UR(urPlatformGet(NOT_NULL(adapter), 1, &platform, nullptr));
    REQUIRE_UR(urDeviceGet(NOT_NULL(platform), UR_DEVICE_TYPE_GPU, 1, &device, nullptr));
    REQUIRE(device && atexit(unload) == 0);
}

static void close_and_audit(void *)
{
    unsetenv("TARN_CONF");
    gpu.fake->set_capacity(0, FAKE_GPU_CAPACITY);
    if (pools[1])
        CHECK_UR(urUSMPoolRelease(pools[1]));
    pools[1] = nullptr;
    CHECK_UR(urContextRelease(context));

    fake_gpu_state state = gpu.fake->read();
    CHECK_EQ(state.violations, at_start.violations);
    CHECK_EQ(state.objects, at_start.objects);
    CHECK_EQ(state.context_references, at_start.context_references);
    CHECK_EQ(state.device_bytes[0], at_start.device_bytes[0]);
    CHECK_EQ(state.pinned_bytes, at_start.pinned_bytes);
}

/* The test fails unless the driver has everything back once the context is released. */
static void open_context(void)
{
    load_once();
    at_start = gpu.fake->read();
    REQUIRE_UR(urContextCreate(1, &device, nullptr, &context));
    test_defer(close_and_audit, nullptr);
    ur_usm_pool_desc_t description = {.stype = UR_STRUCTURE_TYPE_USM_POOL_DESC};
    REQUIRE_UR(urUSMPoolCreate(context, &description, &pools[1]));
}

static ur_result_t try_allocate(ur_usm_pool_handle_t pool, ur_usm_type_t type, size_t size,
                                uint32_t alignment, void **block)
{
    ur_usm_desc_t description = {.stype = UR_STRUCTURE_TYPE_USM_DESC, .align = alignment};
    if (type == UR_USM_TYPE_HOST)
        return urUSMHostAlloc(context, &description, pool, size, block);
    if (type == UR_USM_TYPE_DEVICE)
        return urUSMDeviceAlloc(context, device, &description, pool, size, block);
    return urUSMSharedAlloc(context, device, &description, pool, size, block);
}

static char *allocate(ur_usm_pool_handle_t pool, ur_usm_type_t type, size_t size)
{
    void *block = nullptr;
    REQUIRE_UR(try_allocate(pool, type, size, 0, &block));
    return NOT_NULL(block);
}

static void release(void *block)
{
    CHECK_UR(urUSMFree(context, block));
}

static void on_every_pool(void (*body)(ur_usm_pool_handle_t, ur_usm_type_t))
{
    open_context();
    for (size_t pool = 0; pool < COUNT_OF(pools); pool++)
        for (size_t type = 0; type < COUNT_OF(types); type++)
            body(pools[pool], types[type]);
}

#define ASK(ptr, property, answer)                                            \
    CHECK_UR(urUSMGetMemAllocInfo(context, ptr, UR_USM_ALLOC_INFO_##property, \
                                  sizeof(typeof(answer)), &(answer), nullptr))

static void check_runtime_knows(char *block, size_t size, ur_usm_pool_handle_t pool,
                                ur_usm_type_t type)
{
    ur_usm_type_t found_type = UR_USM_TYPE_UNKNOWN;
    ur_usm_pool_handle_t found_pool = nullptr;
    ur_device_handle_t found_device = nullptr;
    char *base = nullptr;
    size_t extent = 0;
    if (ASK(block + size - 1, TYPE, found_type))
        CHECK_EQ(found_type, type);
    if (ASK(block, BASE_PTR, base) && ASK(block, SIZE, extent))
        CHECK(base <= block && block + size <= base + extent);
    if (type != UR_USM_TYPE_HOST && ASK(block, DEVICE, found_device))
        CHECK(found_device == device);
    if (pool && ASK(block, POOL, found_pool))
        CHECK(found_pool == pool);
}

static void check_tarn_knows(char *block, size_t size, ur_usm_type_t type)
{
    tarn_pointer_info info;
    REQUIRE_OK(tarn_query(block + size - 1, &info));
    CHECK(info.pool);
    CHECK_LE(size, tarn_usable_size(block));

    /* The first adapter brings a provider of its own, which does not say what its memory is. */
    if (strstr(NOT_NULL(getenv("UR_ADAPTERS_FORCE_LOAD")), "level_zero_v2")) {
        CHECK_EQ(info.backend, TARN_BACKEND_LEVEL_ZERO);
        CHECK_EQ(info.kind, kinds[type]);
    }
}

static void allocate_query_and_free(ur_usm_pool_handle_t pool, ur_usm_type_t type)
{
    static const size_t sizes[] = {1, 300, 4 * KIB, 100 * KIB, MIB + 1, 3 * MIB, UNPOOLED_SIZE};
    char *blocks[COUNT_OF(sizes)];
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        blocks[i] = allocate(pool, type, sizes[i]);
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        CHECK(gpu.fake->can_reach(0, blocks[i], sizes[i]));
        CHECK_EQ((uintptr_t)blocks[i] % (type == UR_USM_TYPE_HOST ? 256 : 512), 0);
        check_runtime_knows(blocks[i], sizes[i], pool, type);
        check_tarn_knows(blocks[i], sizes[i], type);
        release(blocks[i]);
        CHECK_EQ(tarn_usable_size(blocks[i]), 0);
    }
}

TEST(tarn_serves_every_kind_of_memory_from_every_pool)
{
    on_every_pool(allocate_query_and_free);
}

/* The fake driver aligns to a page at most. */
static void allocate_aligned(ur_usm_pool_handle_t pool, ur_usm_type_t type)
{
    char *first = allocate(pool, type, 1); /* takes the address that is aligned by luck */
    for (uint32_t alignment = 8; alignment <= 4 * KIB; alignment *= 2) {
        void *block = nullptr;
        REQUIRE_UR(try_allocate(pool, type, 100, alignment, &block));
        CHECK_EQ((uintptr_t)block % alignment, 0);
        release(block);
    }
    release(first);
}

TEST(blocks_have_the_alignment_that_was_asked_for)
{
    on_every_pool(allocate_aligned);
}

/* The runtime counts on the driver's free to wait for work, so no pool may skip it. */
static void count_driver_calls(ur_usm_pool_handle_t pool, ur_usm_type_t type)
{
    enum { PAIRS = 10 };
    static const size_t sizes[] = {256, MIB, UNPOOLED_SIZE};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        release(allocate(pool, type, sizes[i]));
        uint64_t allocations = gpu_calls(FAKE_CALL_ALLOC);
        uint64_t frees = gpu_calls(FAKE_CALL_FREE);
        for (int pair = 0; pair < PAIRS; pair++)
            release(allocate(pool, type, sizes[i]));
        uint64_t expected = type == UR_USM_TYPE_SHARED || sizes[i] == UNPOOLED_SIZE ? PAIRS : 0;
        CHECK_EQ(gpu_calls(FAKE_CALL_ALLOC) - allocations, expected);
        CHECK_EQ(gpu_calls(FAKE_CALL_FREE) - frees, expected);
    }
}

TEST(only_what_the_runtime_left_unpooled_reaches_the_driver)
{
    on_every_pool(count_driver_calls);
}

TEST(a_full_device_is_reported_as_such)
{
    open_context();
    gpu.fake->set_capacity(0, UNPOOLED_SIZE);
    void *block = nullptr;
    CHECK_EQ(try_allocate(nullptr, UR_USM_TYPE_DEVICE, 2 * UNPOOLED_SIZE, 0, &block),
             UR_RESULT_ERROR_OUT_OF_DEVICE_MEMORY);
    release(allocate(nullptr, UR_USM_TYPE_DEVICE, MIB));
}

static size_t ask_pool(ur_usm_pool_info_t property)
{
    size_t bytes = SIZE_MAX;
    CHECK_UR(urUSMPoolGetInfoExp(pools[1], property, &bytes, nullptr));
    return bytes;
}

TEST(a_pool_tells_the_runtime_what_it_has_reserved)
{
    open_context();
    char *block = allocate(pools[1], UR_USM_TYPE_DEVICE, UNPOOLED_SIZE);
    CHECK_EQ(ask_pool(UR_USM_POOL_INFO_RESERVED_CURRENT_EXP), UNPOOLED_SIZE);
    release(block);
    CHECK_EQ(ask_pool(UR_USM_POOL_INFO_RESERVED_CURRENT_EXP), 0);
    CHECK_EQ(ask_pool(UR_USM_POOL_INFO_RESERVED_HIGH_EXP), UNPOOLED_SIZE);
}

static void churn(void *, unsigned index)
{
    for (unsigned round = 0; round < ROUNDS(400); round++) {
        size_t size = (size_t)256 << (round + index) % 12;
        char *block = allocate(pools[round % 2], types[round % 3], size);
        CHECK_LE(size, tarn_usable_size(block));
        release(block);
    }
}

TEST(threads_that_have_ended_leave_nothing_behind)
{
    open_context();
    threads_run(4, churn, nullptr);
}

static void exceed_limit(ur_usm_pool_handle_t pool, ur_usm_type_t type)
{
    char *first = allocate(pool, type, UNPOOLED_SIZE);
    void *second = nullptr;
    CHECK(try_allocate(pool, type, UNPOOLED_SIZE, 0, &second) != UR_RESULT_SUCCESS);
    CHECK_ERROR_SAYS("limit");
    release(first);
    release(allocate(pool, type, UNPOOLED_SIZE));
}

TEST(tarn_conf_limits_every_pool)
{
    REQUIRE(setenv("TARN_CONF", "limit=12M", 1) == 0);
    on_every_pool(exceed_limit);
}
