/* Finds the tests' GPU, and audits the fake after each test. */
#include "gpu.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

test_gpu gpu;
static fake_gpu_state at_start;
static bool audit_waived;

static const gpu_vendor *vendor_of([[maybe_unused]] const char *name)
{
#define IF_NAMED(vendor)                              \
    if (strncmp(name, #vendor, strlen(#vendor)) == 0) \
    return &vendor##_vendor
#ifdef TARN_HAS_CUDA
    IF_NAMED(cuda);
#endif
#ifdef TARN_HAS_HIP
    IF_NAMED(hip);
#endif
#ifdef TARN_HAS_LEVEL_ZERO
    IF_NAMED(level_zero);
#endif
    return nullptr;
}

static void finish(void *)
{
    CHECK_OK(tarn_device_close(gpu.device));
    if (!gpu.fake)
        return;

    gpu.fake->complete_all();
    fake_gpu_state state = gpu.fake->read();
    if (!audit_waived) {
        CHECK_EQ(state.violations, at_start.violations);
        CHECK_EQ(state.objects, at_start.objects);
        CHECK_EQ(state.context_references, at_start.context_references);
    }
    audit_waived = false;
    for (int call = 0; call < FAKE_CALL_COUNT; call++)
        gpu.fake->fail((fake_call)call, 0, 0, FAKE_OK);
    for (int device = 0; device < FAKE_GPU_DEVICES; device++)
        gpu.fake->set_capacity(device, FAKE_GPU_CAPACITY);
}

void gpu_load(void)
{
    const char *spec = test_spec("cuda:0");
    snprintf(gpu.name, sizeof gpu.name, "%.*s", (int)strcspn(spec, ","), spec);
    gpu.vendor = vendor_of(gpu.name);
    if (!gpu.vendor)
        test_skip("the tests were built without this vendor's headers");

    const char *colon = strchr(gpu.name, ':');
    void *library = gpu.vendor->load(colon ? (int)strtol(colon + 1, nullptr, 10) : 0);
    if (!library)
        test_skip("no such GPU");
    gpu.fake = dlsym(library, FAKE_GPU_CONTROL_SYMBOL);
}

tarn_device_info gpu_info_of(const tarn_device *device)
{
    tarn_device_info info;
    REQUIRE_OK(tarn_device_get_info(device, &info));
    return info;
}

void gpu_require(void)
{
    gpu_load();
    if (gpu.fake)
        at_start = gpu.fake->read();
    REQUIRE_OK(tarn_device_open(gpu.name, &gpu.device));
    test_defer(finish, nullptr);
}

void gpu_require_fake(void)
{
    gpu_require();
    if (!gpu.fake)
        test_skip("needs the fake driver");
}

static void *last_captured;

static void end_abandoned_capture(void *stream)
{
    last_captured = nullptr;
    if (gpu.vendor->is_capturing(stream))
        gpu.vendor->capture_end(stream);
}

void gpu_defer_capture_end(void *stream)
{
    if (stream != last_captured)
        test_defer(end_abandoned_capture, stream);
    last_captured = stream;
}

void gpu_waive_audit(void)
{
    audit_waived = true;
}

test_stream gpu_stream_open(void)
{
    test_stream stream = {.native = gpu.vendor->stream_create()};
    REQUIRE_OK(tarn_stream_attach(gpu.device, stream.native, &stream.handle));
    return stream;
}

void gpu_stream_close(test_stream stream)
{
    CHECK_OK(tarn_stream_detach(stream.handle));
    gpu.vendor->stream_destroy(stream.native);
}

static void close_stream(void *stream)
{
    gpu_stream_close(*(test_stream *)stream);
}

test_stream gpu_stream(void)
{
    test_stream *stream = test_scratch(sizeof *stream);
    *stream = gpu_stream_open();
    test_defer(close_stream, stream);
    return *stream;
}

uint64_t gpu_calls(fake_call call)
{
    return gpu.fake->read().calls[call];
}
