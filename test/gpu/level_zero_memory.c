/* Level Zero's devices, contexts, residency, size limits, free policies and error codes. */
#include "support/level_zero_driver.h"
#include "support/pools.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

static const char *const plain_settings[] = {"growth=regions", "kind=pinned", "kind=shared",
                                             "kind=shared_read_only"};

static tarn_device_info info_of(const tarn_device *device)
{
    tarn_device_info info;
    REQUIRE_OK(tarn_device_get_info(device, &info));
    return info;
}

static void close_device(void *device)
{
    CHECK_OK(tarn_device_close(device));
}

static tarn_device *open_device(const char *name)
{
    tarn_device *device;
    REQUIRE_OK(tarn_device_open(name, &device));
    test_defer(close_device, device);
    return device;
}

TEST(memory_is_resident_unless_told_otherwise)
{
    gpu_require_fake();
    for (size_t i = 0; i < 2 * (COUNT_OF(plain_settings) + 1); i++) {
        tarn_pool *pool = pool_open("%s,resident=%s,%s", gpu.name, i % 2 ? "on" : "off",
                                    i < 2 ? "growth=auto" : plain_settings[i / 2 - 1]);
        NOT_NULL(tarn_alloc(pool, 100 * MIB));
        CHECK_EQ(level_zero.fake->resident_bytes, i % 2 ? stats_of(pool).reserved_bytes : 0);
        CHECK_OK(pool_destroy(pool));
    }
}

TEST(memory_that_cannot_be_made_resident_goes_back)
{
    gpu_require_fake();
    tarn_pool *pool = pool_open("%s,growth=regions", gpu.name);
    gpu.fake->fail(FAKE_CALL_SET_ACCESS, 0, UINT_MAX, FAKE_OUT_OF_MEMORY);
    CHECK_FAILS(tarn_alloc(pool, MIB), TARN_ERROR_OUT_OF_MEMORY);
    CHECK_ERROR_SAYS("zeContextMakeMemoryResident failed: ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY");
    CHECK_ERROR_SAYS("free on the device unknown");
    CHECK_EQ(gpu.fake->read().device_bytes[0], 0);
}

TEST(only_a_size_above_the_limit_asks_for_relaxed_limits)
{
    gpu_require_fake();
    for (size_t i = 0; i < COUNT_OF(plain_settings); i++) {
        tarn_pool *pool = pool_open("%s,pool=proxy,%s", gpu.name, plain_settings[i]);
        uint64_t relaxed = level_zero.fake->relaxed_allocations;
        leave_idle(pool, GIB);
        CHECK_EQ(level_zero.fake->relaxed_allocations, relaxed);
        leave_idle(pool, FAKE_LARGEST_PLAIN_SIZE + MIB);
        CHECK_LE(relaxed + 1, level_zero.fake->relaxed_allocations);
    }
}

TEST(an_alignment_that_the_driver_refuses_is_met_by_padding)
{
    gpu_require();
    tarn_pool *pool = pool_open("%s,pool=proxy", gpu.name);
    CHECK_EQ((uintptr_t)NOT_NULL(tarn_alloc_aligned(pool, MIB, 64 * MIB)) % (64 * MIB), 0);
}

/* Frees a block, of a pool that keeps none, while work still uses it. */
static fake_work free_under_work(const char *policy, void **block)
{
    gpu_require_fake();
    test_stream stream = gpu_stream();
    *block = NOT_NULL(tarn_alloc(pool_open("%s,pool=proxy,free_policy=%s", gpu.name, policy), MIB));
    fake_work work = gpu.fake->launch(stream.native, *block, MIB);
    CHECK_OK(tarn_free(*block));
    return work;
}

TEST(a_blocking_free_waits_for_the_device)
{
    void *block;
    fake_work work = free_under_work("blocking", &block);
    CHECK(gpu.fake->is_done(work) && !gpu.fake->is_mapped(block, MIB));
}

TEST(a_deferred_free_leaves_the_memory_to_the_device)
{
    void *block;
    fake_work work = free_under_work("deferred", &block);
    CHECK(!gpu.fake->is_done(work) && gpu.fake->is_mapped(block, MIB));
    gpu.fake->complete(work);
}

TEST(a_pool_with_a_free_policy_grows_by_regions)
{
    gpu_require_fake();
    fake_level_zero_state before = *level_zero.fake;
    tarn_pool *pool = pool_open("%s,free_policy=blocking", gpu.name);
    leave_idle(pool, 10 * MIB);
    check_drains(pool);
    CHECK_EQ(level_zero.fake->blocking_frees, before.blocking_frees + 1);
    CHECK_EQ(level_zero.fake->deferred_frees, before.deferred_frees);
    CHECK_STATUS(tarn_pool_open("level_zero,free_policy=blocking,growth=range", &pool),
                 TARN_ERROR_UNSUPPORTED);
}

ISOLATED_TEST(a_driver_without_extensions_is_asked_for_none)
{
    gpu_require_fake();
    level_zero.fake->lacks_extensions = true;
    CHECK(!info_of(open_device("level_zero:1")).pci.is_known);
    tarn_pool *pool = pool_open("level_zero:1,pool=proxy");
    leave_idle(pool, MIB);
    CHECK_FAILS(tarn_alloc(pool, FAKE_LARGEST_PLAIN_SIZE + MIB), TARN_ERROR_OUT_OF_MEMORY);
    CHECK_ERROR_SAYS("ZE_RESULT_ERROR_UNSUPPORTED_SIZE");
    CHECK_FAILS(tarn_alloc(pool_open("level_zero:1,free_policy=deferred"), MIB),
                TARN_ERROR_UNSUPPORTED);
    CHECK_ERROR_SAYS(ZE_MEMORY_FREE_POLICIES_EXT_NAME);
}

TEST(a_sub_device_has_its_own_handle_and_memory_in_a_shared_context)
{
    gpu_require_fake();
    tarn_device_info whole = info_of(open_device("level_zero:2"));
    tarn_device_info part = info_of(open_device("level_zero:2.1"));
    CHECK(whole.ordinal == 2 && whole.sub_device == -1 && part.ordinal == 2 &&
          part.sub_device == 1);
    CHECK_EQ(whole.total_bytes, FAKE_GPU_CAPACITY);
    CHECK_EQ(part.total_bytes, FAKE_GPU_CAPACITY / FAKE_SUB_DEVICES);
    CHECK_CONTAINS(part.name, "Fake GPU 2");
    CHECK(part.uuid[2] == 2 && memcmp(part.uuid, whole.uuid, sizeof part.uuid) != 0);
    CHECK(part.pci.is_known && part.pci.domain == 0 && part.pci.bus == FAKE_FIRST_PCI_BUS + 2);
    CHECK(part.native_device != whole.native_device);
    CHECK(part.native_context == info_of(gpu.device).native_context);

    for (size_t i = 0; i < 2; i++) {
        NOT_NULL(tarn_calloc(pool_open("level_zero:2.1,growth=%s", i ? "range" : "regions"), 1, 1));
        CHECK(level_zero.fake->last_device == part.native_device);
    }
    CHECK_LE(1, gpu.fake->read().device_bytes[2]);

    tarn_device *absent;
    CHECK_STATUS(tarn_device_open("level_zero:2.2", &absent), TARN_ERROR_INVALID_ARGUMENT);
    CHECK_ERROR_SAYS("level_zero:2 has 2 sub-devices");
}

static void destroy_context(void *context)
{
    CHECK_ZE(zeContextDestroy(context));
}

static ze_context_handle_t own_context(void)
{
    ze_context_desc_t description = {.stype = ZE_STRUCTURE_TYPE_CONTEXT_DESC};
    ze_context_handle_t context = nullptr;
    REQUIRE(CHECK_ZE(zeContextCreate(level_zero.driver, &description, &context)));
    test_defer(destroy_context, context);
    return context;
}

static void use_adopted(ze_context_handle_t context, const tarn_device *opened)
{
    tarn_device_info wanted = info_of(opened);
    tarn_device *device;
    tarn_provider *provider;
    REQUIRE_OK(tarn_device_adopt(TARN_BACKEND_LEVEL_ZERO, context, wanted.native_device, &device));
    test_defer(close_device, device);
    CHECK_EQ(info_of(device).ordinal, wanted.ordinal);
    CHECK_EQ(info_of(device).sub_device, wanted.sub_device);

    REQUIRE_OK(tarn_provider_create(device, nullptr, &provider));
    tarn_pool *pool = pool_create(provider, (tarn_pool_options){});
    CHECK_OK(tarn_provider_destroy(provider));
    void *block = NOT_NULL(tarn_calloc(pool, 1, MIB));
    CHECK(region_of(block).native_context == context);
    if (gpu.fake)
        CHECK(level_zero.fake->last_context == context &&
              level_zero.fake->last_device == wanted.native_device);

    ze_command_list_handle_t list = level_zero_list(device);
    CHECK_OK(tarn_free_after_native(block, list));
    CHECK_OK(pool_destroy(pool));
    CHECK_ZE(zeCommandListDestroy(list));
}

TEST(a_runtimes_context_is_used_and_left_alive)
{
    gpu_require();
    ze_context_handle_t context = own_context();
    use_adopted(context, gpu.device);
    if (gpu.fake)
        use_adopted(context, open_device("level_zero:3.1"));
}

TEST(adoption_needs_a_context_and_a_listed_device)
{
    gpu_require();
    tarn_device_info info = info_of(gpu.device);
    tarn_device *device;
    CHECK_STATUS(tarn_device_adopt(info.backend, info.native_context, nullptr, &device),
                 TARN_ERROR_INVALID_ARGUMENT);
    CHECK_STATUS(tarn_device_adopt(info.backend, nullptr, info.native_device, &device),
                 TARN_ERROR_INVALID_ARGUMENT);
    CHECK_STATUS(tarn_device_adopt(info.backend, info.native_context, &info, &device),
                 TARN_ERROR_INVALID_ARGUMENT);
    CHECK_ERROR_SAYS("no GPU that Level Zero lists");
}

TEST(a_failure_has_the_drivers_code_and_any_description)
{
    gpu_require_fake();
    tarn_pool *pool = pool_open("%s,pool=proxy", gpu.name);
    gpu.fake->fail(FAKE_CALL_ALLOC, 0, 1, FAKE_HARDWARE_FAULT);
    CHECK_FAILS(tarn_alloc(pool, MIB), TARN_ERROR_PROVIDER);
    CHECK_ERROR_SAYS("zeMemAllocDevice failed: ZE_RESULT_ERROR_DEVICE_LOST (0x70000001)");
    if (level_zero.describes_errors)
        CHECK_ERROR_SAYS("a pretended hardware fault");
}

ISOLATED_TEST(a_loader_with_no_driver_says_so)
{
    char path[PATH_MAX];
    test_path(path, sizeof path, "absent-driver.so");
    setenv("ZE_ENABLE_ALT_DRIVERS", path, 1);
    if (!dlopen("libze_loader.so.1", RTLD_NOW))
        test_skip("no Level Zero loader");

    tarn_pool *pool;
    int count;
    CHECK_STATUS(tarn_device_count(TARN_BACKEND_LEVEL_ZERO, &count), TARN_ERROR_NO_DRIVER);
    CHECK_STATUS(tarn_pool_open("level_zero:0", &pool), TARN_ERROR_NO_DRIVER);
    CHECK_ERROR_SAYS("no usable Level Zero driver: zeInit failed: ZE_RESULT_ERROR_UNINITIALIZED");
    leave_idle(pool_open("host"), MIB);
}

TEST(nothing_is_queued_that_could_not_be_waited_for)
{
    gpu_require_fake();
    tarn_pool *pool = pool_open("%s", gpu.name);
    uint64_t fills = gpu_calls(FAKE_CALL_FILL);
    gpu.fake->fail(FAKE_CALL_EVENT_CREATE, 0, 1, FAKE_OUT_OF_MEMORY);
    CHECK_FAILS(tarn_calloc(pool, 1, 4 * MIB), TARN_ERROR_OUT_OF_MEMORY);
    CHECK_EQ(gpu_calls(FAKE_CALL_FILL), fills);
    check_drains(pool);
    CHECK_OK(tarn_free(NOT_NULL(tarn_calloc(pool, 1, 4 * MIB))));
}
