/* The GPU that --spec names (cuda:0 by default), driven as a runtime would drive it, whether its
 * driver is real or a fake. Tests leave no context current, so Tarn must bring its own. */
#ifndef TEST_GPU_H
#define TEST_GPU_H

#include "fakes/control.h"
#include "harness.h"

/* What the tests need of a vendor. Each call checks the driver's result itself. */
typedef struct gpu_vendor {
    /* Gives the driver's library, or NULL if it or the device is absent. */
    void *(*load)(int ordinal);
    void *(*stream_create)(void);
    void (*stream_destroy)(void *stream);
    void (*stream_synchronize)(void *stream);
    void (*fill_async)(void *base, int byte, size_t size, void *stream);
    void (*copy)(void *to, const void *from, size_t size);
    /* Memory that Tarn knows nothing of. If its context hides it, `adopt` opens that context. */
    void *(*alloc)(tarn_memory_kind kind, size_t size);
    void (*free)(tarn_memory_kind kind, void *base);
    tarn_device *(*adopt)(void);
    /* The tests' GPU's access to `owner`; NULL if the driver has no switch. */
    void (*switch_peer)(const tarn_device *owner, bool is_on);
    /* Captures in the mode that other threads' calls can ruin. The end checks that it survived. */
    void (*capture_begin)(void *stream);
    void (*capture_end)(void *stream);
    bool (*is_capturing)(void *stream);

    /* Where a driver differs from CUDA's. */
    bool has_exclusive_streams; /* not thread-safe, and there is no default one */
    bool has_no_current_context;
    const char *fault_name; /* of FAKE_HARDWARE_FAULT, if its description may be missing */
} gpu_vendor;

extern const gpu_vendor cuda_vendor;
extern const gpu_vendor hip_vendor;
extern const gpu_vendor level_zero_vendor;

typedef struct test_gpu {
    const gpu_vendor *vendor;
    const fake_gpu_control *fake; /* NULL on a real driver */
    tarn_device *device;
    char name[32]; /* such as "cuda:0" */
} test_gpu;

typedef struct test_stream {
    void *native;
    tarn_stream *handle;
} test_stream;

/* Valid after gpu_require. */
extern test_gpu gpu;

/* Skips the test if there is no such GPU. On a fake, the test then fails if it breaks a rule of the
 * driver or leaks one of its objects, and the fake's settings are restored when it ends. */
void gpu_require(void);
void gpu_require_fake(void);

/* The part of gpu_require that leaves Tarn untouched. */
void gpu_load(void);

tarn_device_info gpu_info_of(const tarn_device *device);

/* A test that stops in mid-capture would make all the later ones fail. */
void gpu_defer_capture_end(void *stream);

/* For a test that breaks a rule or leaves objects behind on purpose. */
void gpu_waive_audit(void);

/* An attached stream that lasts until the test ends. */
test_stream gpu_stream(void);

/* An attached stream for the test to close. */
test_stream gpu_stream_open(void);
void gpu_stream_close(test_stream stream);

/* How many such calls the fake has had. */
uint64_t gpu_calls(fake_call call);

#endif
