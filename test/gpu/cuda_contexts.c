/* CUDA's contexts, devices and error codes. */
#include "support/cuda_driver.h"
#include "support/pools.h"

#include <dlfcn.h>

static CUcontext current_context(void)
{
    CUcontext context = nullptr;
    CHECK_CUDA(cuCtxGetCurrent(&context));
    return context;
}

static void destroy_context(void *context)
{
    CHECK_CUDA(cuCtxDestroy(context));
}

/* A context of the test's own, which is not current. */
static CUcontext own_context(void)
{
    CUcontext context;
    REQUIRE(cuda.create_context(&context, 0, 0) == CUDA_SUCCESS);
    CHECK_CUDA(cuCtxPopCurrent(&context));
    test_defer(destroy_context, context);
    return context;
}

static void use_every_path(const char *settings, CUcontext expected)
{
    test_stream stream = gpu_stream_open();
    tarn_pool *pool = pool_open("%s,limit=16M,%s", gpu.name, settings);
    void *block = NOT_NULL(tarn_realloc(pool, NOT_NULL(tarn_calloc(pool, 1, 100)), MIB));
    CHECK(current_context() == expected);
    CHECK_OK(tarn_free_after_native(block, stream.native));
    CHECK_OK(tarn_free_async(NOT_NULL(tarn_alloc_async(pool, MIB, stream.handle)), stream.handle));
    CHECK_FAILS(tarn_alloc(pool, 17 * MIB), TARN_ERROR_OUT_OF_MEMORY);
    CHECK_OK(tarn_pool_trim(pool, 0));
    CHECK(current_context() == expected);
    gpu_stream_close(stream);
    CHECK_OK(pool_destroy(pool));
    CHECK(current_context() == expected);
}

TEST(the_callers_context_and_capture_mode_are_left_as_they_were)
{
    static const char *const settings[] = {"growth=range", "growth=regions", "pool=proxy",
                                           "kind=pinned", "kind=shared"};
    gpu_require();
    CUcontext context = own_context();
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        use_every_path(settings[i], nullptr);
        CHECK_CUDA(cuCtxPushCurrent(context));
        use_every_path(settings[i], context);
        CHECK_CUDA(cuCtxPopCurrent(&context));
        CHECK(current_context() == nullptr);
    }
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
    CHECK_CUDA(cuThreadExchangeStreamCaptureMode(&mode));
    CHECK_EQ(mode, CU_STREAM_CAPTURE_MODE_GLOBAL);
}

TEST(a_driver_error_keeps_its_code_and_the_callers_context)
{
    gpu_require_fake();
    tarn_pool *pool = pool_open("%s,growth=regions", gpu.name);
    gpu.fake->fail(FAKE_CALL_ALLOC, 0, 1, FAKE_HARDWARE_FAULT);
    CHECK_FAILS(tarn_alloc(pool, MIB), TARN_ERROR_PROVIDER);
    CHECK_ERROR_SAYS("CUDA_ERROR_ECC_UNCORRECTABLE");
    CHECK_ERROR_SAYS("214");
    CHECK(current_context() == nullptr);
}

TEST(a_runtimes_own_context_can_be_adopted)
{
    gpu_require();
    CUcontext context = own_context();
    tarn_device *device;
    tarn_provider *provider;
    CHECK_STATUS(tarn_device_adopt(TARN_BACKEND_CUDA, nullptr, nullptr, &device),
                 TARN_ERROR_INVALID_ARGUMENT);
    REQUIRE_OK(tarn_device_adopt(TARN_BACKEND_CUDA, context, nullptr, &device));
    REQUIRE_OK(tarn_provider_create(device, nullptr, &provider));
    tarn_pool *pool = pool_create(provider, (tarn_pool_options){});
    CHECK_OK(tarn_provider_destroy(provider));
    CHECK_OK(tarn_device_close(device));

    CHECK(region_of(NOT_NULL(tarn_calloc(pool, 1, MIB))).native_context == context);
    CHECK(region_of(NOT_NULL(tarn_alloc(pool_open("%s", gpu.name), 1))).native_context ==
          cuda.primary);
}

static CUstream stream_in(CUcontext context)
{
    CUstream stream = nullptr;
    CHECK_CUDA(cuCtxPushCurrent(context));
    CHECK_CUDA(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    CHECK_CUDA(cuCtxPopCurrent(&context));
    return stream;
}

TEST(closing_an_adopted_device_ends_its_frees_in_other_devices_pools)
{
    gpu_require();
    tarn_pool *pool = pool_open("%s,kind=pinned", gpu.name);
    CUcontext context = own_context();
    CUstream native = stream_in(context);
    tarn_device *device;
    tarn_stream *stream;
    REQUIRE_OK(tarn_device_adopt(TARN_BACKEND_CUDA, context, nullptr, &device));
    REQUIRE_OK(tarn_stream_attach(device, native, &stream));
    CHECK_OK(tarn_free_async(NOT_NULL(tarn_alloc(pool, MIB)), stream));
    CHECK_OK(tarn_stream_detach(stream));
    CHECK_CUDA(cuStreamSynchronize(native));
    CHECK_CUDA(cuStreamDestroy(native));
    CHECK_EQ(stats_of(pool).pending_bytes, MIB);
    CHECK_OK(tarn_device_close(device));
    CHECK_EQ(stats_of(pool).pending_bytes, 0);
}

TEST(a_stream_of_another_context_cannot_be_attached)
{
    gpu_require();
    gpu_waive_audit(); /* the fake counts the event that shows it */
    CUstream native = stream_in(own_context());
    tarn_stream *stream;
    CHECK_STATUS(tarn_stream_attach(gpu.device, native, &stream), TARN_ERROR_PROVIDER);
    CHECK_ERROR_SAYS("context of cuda:");
    CHECK_CUDA(cuStreamDestroy(native));
}

TEST(each_device_gets_its_own_memory)
{
    gpu_require_fake();
    for (int ordinal = FAKE_GPU_DEVICES - 1; ordinal >= 0; ordinal--) {
        tarn_pool *pool =
            pool_open("cuda:%d,growth=%s", ordinal, ordinal % 2 ? "range" : "regions");
        CHECK_EQ(gpu.fake->read().device_bytes[ordinal], 0);
        CHECK_EQ(region_of(NOT_NULL(tarn_calloc(pool, 1, MIB))).device_ordinal, ordinal);
        CHECK_EQ(gpu.fake->read().device_bytes[ordinal], stats_of(pool).reserved_bytes);
    }
}

TEST(a_device_that_does_not_exist_is_refused)
{
    gpu_require();
    tarn_pool *pool;
    CHECK_STATUS(tarn_pool_open("cuda:999", &pool), TARN_ERROR_INVALID_ARGUMENT);
    CHECK_ERROR_SAYS("999");
}

ISOLATED_TEST(a_driver_that_finds_no_device_counts_as_no_driver)
{
    void *library = dlopen("libcuda.so.1", RTLD_NOW);
    const fake_gpu_control *fake = library ? dlsym(library, FAKE_GPU_CONTROL_SYMBOL) : nullptr;
    if (!fake)
        test_skip("needs the fake driver");
    fake->set_device_count(0);
    tarn_pool *pool;
    CHECK_STATUS(tarn_pool_open("cuda:0", &pool), TARN_ERROR_NO_DRIVER);
    CHECK_ERROR_SAYS("CUDA_ERROR_NO_DEVICE");
    leave_idle(pool_open("host"), 64);
}

/* The capture tests are worth something only if the fake ruins what a real driver does, so this
 * runs on both. */
ISOLATED_TEST(the_driver_ruins_a_capture_unless_the_thread_is_relaxed)
{
    gpu_require();
    gpu_waive_audit();
    CUstream stream = gpu_stream().native;
    CUstream unrelated = gpu_stream().native;
    CUevent event;
    CHECK_CUDA(cuCtxPushCurrent(cuda.primary));
    CHECK_CUDA(cuEventCreate(&event, CU_EVENT_DISABLE_TIMING));
    CHECK_CUDA(cuEventRecord(event, unrelated));
    CHECK_CUDA(cuStreamSynchronize(unrelated));

    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    gpu.vendor->capture_begin(stream);
    CHECK_CUDA(cuThreadExchangeStreamCaptureMode(&mode));
    CHECK_CUDA(cuEventQuery(event));
    CHECK_CUDA(cuThreadExchangeStreamCaptureMode(&mode));
    gpu.vendor->capture_end(stream);

    CUgraph graph;
    gpu.vendor->capture_begin(stream);
    CHECK_EQ(cuda.cuEventQuery(event), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    CHECK_EQ(cuda.cuStreamEndCapture(stream, &graph), CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
    CHECK_CUDA(cuEventDestroy(event));
    CHECK_CUDA(cuCtxPopCurrent(&(CUcontext){nullptr}));
}
