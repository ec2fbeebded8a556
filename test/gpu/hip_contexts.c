/* HIP's current device, last error and versions, and its habits during a capture. */
#include "support/hip_driver.h"
#include "support/pools.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const char *const every_sort[] = {"growth=auto", "growth=regions", "pool=proxy",
                                         "kind=pinned", "kind=shared_read_only"};

static int current_device(void)
{
    int device = -1;
    CHECK_HIP(hipGetDevice(&device));
    return device;
}

static int last_device(void)
{
    int count = 0;
    CHECK_HIP(hipGetDeviceCount(&count));
    return count - 1;
}

static void use_every_path(const char *settings, test_stream stream)
{
    tarn_pool *pool = pool_open("%s,%s", gpu.name, settings);
    void *block = NOT_NULL(tarn_realloc(pool, NOT_NULL(tarn_calloc(pool, 1, 100)), MIB));
    if (gpu.fake)
        gpu.fake->launch(stream.native, block, MIB);
    CHECK_OK(tarn_free_after_native(block, stream.native));
    CHECK_OK(tarn_free_async(NOT_NULL(tarn_alloc_async(pool, MIB, stream.handle)), stream.handle));
    CHECK_OK(tarn_pool_trim(pool, 0));
    CHECK_OK(pool_destroy(pool));
}

TEST(the_callers_device_and_capture_mode_are_left_as_they_were)
{
    gpu_require();
    test_stream stream = gpu_stream();
    CHECK_HIP(hipSetDevice(last_device()));
    for (size_t i = 0; i < COUNT_OF(every_sort); i++) {
        use_every_path(every_sort[i], stream);
        CHECK_EQ(current_device(), last_device());
    }
    CHECK_HIP(hipSetDevice(0));
    hipStreamCaptureMode mode = hipStreamCaptureModeGlobal;
    CHECK_HIP(hipThreadExchangeStreamCaptureMode(&mode));
    CHECK_EQ(mode, hipStreamCaptureModeGlobal);
}

TEST(a_runtime_error_keeps_its_code_and_the_callers_device)
{
    gpu_require_fake();
    tarn_pool *pool = pool_open("hip:2,growth=regions");
    gpu.fake->fail(FAKE_CALL_ALLOC, 0, 1, FAKE_HARDWARE_FAULT);
    CHECK_FAILS(tarn_alloc(pool, MIB), TARN_ERROR_PROVIDER);
    CHECK_ERROR_SAYS("hipMalloc failed: hipErrorECCNotCorrectable (214)");
    CHECK_HIP(hipGetLastError());
    CHECK_EQ(current_device(), 0);
}

static void run_out_of_memory(void)
{
    tarn_device_info info;
    REQUIRE_OK(tarn_device_get_info(gpu.device, &info));
    tarn_pool *pool = pool_open("%s,pool=proxy", gpu.name);
    NOT_NULL(tarn_alloc(pool, GIB));
    CHECK_FAILS(tarn_alloc(pool, info.total_bytes - MIB), TARN_ERROR_OUT_OF_MEMORY);
}

TEST(the_application_inherits_no_error)
{
    gpu_require();
    run_out_of_memory();
    CHECK_HIP(hipGetLastError());

    void *gone = gpu.vendor->stream_create();
    tarn_pool *pool = pool_open("%s", gpu.name);
    CHECK_OK(tarn_free_after_native(NOT_NULL(tarn_alloc(pool, MIB)), gone));
    gpu.vendor->stream_synchronize(gone);
    gpu.vendor->stream_destroy(gone);
    check_drains(pool);
    CHECK_HIP(hipGetLastError());
}

TEST(the_applications_own_error_outlasts_calls_to_tarn)
{
    gpu_require();
    if (hip.major < 7)
        test_skip("before ROCm 7, every call overwrites the last error");
    test_stream stream = gpu_stream();
    CHECK_EQ(hip.hipSetDevice(999), hipErrorInvalidDevice);
    for (size_t i = 0; i < COUNT_OF(every_sort); i++)
        use_every_path(every_sort[i], stream);
    CHECK_EQ(hip.hipGetLastError(), hipErrorInvalidDevice);

    CHECK_EQ(hip.hipSetDevice(999), hipErrorInvalidDevice);
    run_out_of_memory();
    CHECK(hip.hipGetLastError() != hipSuccess);
}

TEST(a_device_is_adopted_by_its_number_and_has_the_runtimes_identity)
{
    gpu_require();
    int last = last_device();
    tarn_device *device;
    CHECK_STATUS(tarn_device_adopt(TARN_BACKEND_HIP, &last, nullptr, &device),
                 TARN_ERROR_INVALID_ARGUMENT);
    CHECK_STATUS(
        tarn_device_adopt(TARN_BACKEND_HIP, nullptr, (void *)((uintptr_t)last + 1), &device),
        TARN_ERROR_INVALID_ARGUMENT);
    REQUIRE_OK(tarn_device_adopt(TARN_BACKEND_HIP, nullptr, (void *)(uintptr_t)last, &device));

    tarn_device_info info;
    tarn_provider *provider;
    REQUIRE_OK(tarn_device_get_info(device, &info));
    REQUIRE_OK(tarn_provider_create(device, nullptr, &provider));
    tarn_pool *pool = pool_create(provider, (tarn_pool_options){});
    CHECK_OK(tarn_provider_destroy(provider));
    CHECK_OK(tarn_device_close(device));
    CHECK_EQ(region_of(NOT_NULL(tarn_calloc(pool, 1, MIB))).device_ordinal, last);

    hipUUID uuid;
    char theirs[32];
    char ours[32];
    CHECK_HIP(hipDeviceGetUuid(&uuid, last));
    CHECK_HIP(hipDeviceGetPCIBusId(theirs, sizeof theirs, last));
    snprintf(ours, sizeof ours, "%04x:%02x:%02x.%x", info.pci.domain, info.pci.bus, info.pci.device,
             info.pci.function);
    CHECK(info.pci.is_known && strcasecmp(ours, theirs) == 0);
    CHECK(memcmp(info.uuid, uuid.bytes, sizeof info.uuid) == 0);
}

TEST(each_device_gets_its_own_memory)
{
    gpu_require_fake();
    for (int ordinal = 0; ordinal < FAKE_GPU_DEVICES; ordinal++) {
        tarn_pool *pool = pool_open("hip:%d,%s", ordinal, every_sort[ordinal % 3]);
        NOT_NULL(tarn_calloc(pool, 1, MIB));
        CHECK_EQ(gpu.fake->read().device_bytes[ordinal], stats_of(pool).reserved_bytes);
    }
    CHECK_STATUS(tarn_pool_open("hip:999", &(tarn_pool *){nullptr}), TARN_ERROR_INVALID_ARGUMENT);
}

static bool grows_a_range(const char *device)
{
    uint64_t ranges = gpu_calls(FAKE_CALL_RESERVE);
    leave_idle(pool_open("%s", device), MIB);
    return gpu_calls(FAKE_CALL_RESERVE) > ranges;
}

/* The setting is read when a device is opened, so each value gets a device of its own. */
ISOLATED_TEST(virtual_memory_needs_rocm_6_and_the_users_word)
{
    gpu_require_fake();
    tarn_pool *pool;
    setenv("TARN_CONF", "hip_virtual_memory=perhaps", true);
    CHECK_STATUS(tarn_pool_open("hip:1", &pool), TARN_ERROR_INVALID_ARGUMENT);
    CHECK_ERROR_SAYS("hip_virtual_memory: 'perhaps'");
    unsetenv("TARN_CONF");
    CHECK(!grows_a_range("hip:1"));
    CHECK_STATUS(tarn_pool_open("hip:1,growth=range", &pool), TARN_ERROR_UNSUPPORTED);
    setenv("TARN_CONF", "hip_virtual_memory=0", true);
    CHECK(!grows_a_range("hip:2"));
    setenv("TARN_CONF", "hip_virtual_memory=1", true);
    CHECK_EQ(grows_a_range("hip:3"), hip.major >= 6);
}

TEST(a_free_from_before_a_capture_is_not_asked_about_until_it_ends)
{
    gpu_require_fake();
    test_stream stream = gpu_stream();
    test_stream other = gpu_stream();
    tarn_pool *pool = pool_open("%s,limit=64M", gpu.name);
    void *block = NOT_NULL(tarn_alloc(pool, 48 * MIB));
    gpu.fake->launch(stream.native, block, 48 * MIB);
    CHECK_OK(tarn_free_after_native(block, stream.native));
    gpu.vendor->stream_synchronize(stream.native);

    gpu.vendor->capture_begin(stream.native);
    CHECK_OK(tarn_pool_trim(pool, 0));
    CHECK_FAILS(tarn_alloc(pool, 48 * MIB), TARN_ERROR_OUT_OF_MEMORY);
    CHECK_FAILS(tarn_alloc_async(pool, 48 * MIB, other.handle), TARN_ERROR_OUT_OF_MEMORY);
    gpu.vendor->capture_end(stream.native);
    NOT_NULL(tarn_alloc(pool, 48 * MIB));
}

TEST(zeroing_finishes_while_a_stream_captures)
{
    gpu_require();
    test_stream stream = gpu_stream();
    tarn_pool *pool = pool_open("%s,kind=shared", gpu.name);
    char *dirty = memset(NOT_NULL(tarn_alloc(pool, MIB)), 1, MIB);
    CHECK_OK(tarn_free(dirty));

    gpu.vendor->capture_begin(stream.native);
    char *block = NOT_NULL(tarn_calloc(pool, 1, MIB));
    CHECK(block == dirty && block[0] == 0 && block[MIB - 1] == 0);
    NOT_NULL(tarn_calloc(pool_open("%s", gpu.name), 1, MIB));
    gpu.vendor->capture_end(stream.native);
}

/* On a machine with no AMD GPU, this runs on AMD's own runtime too. */
ISOLATED_TEST(a_runtime_that_finds_no_device_counts_as_no_driver)
{
    void *library = hip_library();
    if (!library)
        test_skip("no HIP runtime");
    const fake_gpu_control *fake = dlsym(library, FAKE_GPU_CONTROL_SYMBOL);
    if (fake)
        fake->set_device_count(0);
    else if (hip.hipGetDeviceCount(&(int){0}) == hipSuccess)
        test_skip("there is a device");
    CHECK_STATUS(tarn_pool_open("hip:0", &(tarn_pool *){nullptr}), TARN_ERROR_NO_DRIVER);
    CHECK_ERROR_SAYS("no usable HIP runtime: hipGetDeviceCount failed");
    leave_idle(pool_open("host"), 64);
}

TEST(pinned_memory_refuses_to_be_interleaved)
{
    char spec[64];
    tarn_pool *pool = nullptr;
    gpu_require();
    snprintf(spec, sizeof spec, "%s,kind=pinned,numa=interleave", gpu.name);
    CHECK_STATUS(tarn_pool_open(spec, &pool), TARN_ERROR_UNSUPPORTED);
    CHECK_ERROR_SAYS("numa=interleave");
}
