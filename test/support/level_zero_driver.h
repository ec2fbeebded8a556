/* Level Zero as the tests load it, for those that need more than gpu.h offers. */
#ifndef TEST_LEVEL_ZERO_DRIVER_H
#define TEST_LEVEL_ZERO_DRIVER_H

#include "fakes/level_zero_control.h"
#include "gpu.h"

#include <level_zero/ze_api.h>

// clang-format off
#define LEVEL_ZERO_FUNCTIONS(X)                                                                 \
    X(zeInit) X(zeDriverGet) X(zeDeviceGet) X(zeDeviceGetSubDevices) X(zeDeviceGetProperties)   \
    X(zeDeviceGetCommandQueueGroupProperties) X(zeContextCreate) X(zeContextDestroy)            \
    X(zeCommandListCreateImmediate) X(zeCommandListDestroy) X(zeCommandListAppendBarrier)       \
    X(zeCommandListAppendMemoryFill) X(zeCommandListAppendMemoryCopy)                           \
    X(zeEventPoolCreate) X(zeEventPoolDestroy) X(zeEventCreate) X(zeEventDestroy)               \
    X(zeEventHostSynchronize) X(zeMemAllocDevice) X(zeMemAllocHost) X(zeMemAllocShared) X(zeMemFree)
// clang-format on

typedef struct level_zero_loader {
#define X(name) typeof(name) *(name);
    LEVEL_ZERO_FUNCTIONS(X)
#undef X
    ze_driver_handle_t driver;   /* the first one with a GPU */
    fake_level_zero_state *fake; /* NULL on a real driver */
    bool describes_errors;
} level_zero_loader;

/* Valid after gpu_require. */
extern level_zero_loader level_zero;

#define CHECK_ZE(call) CHECK_EQ(level_zero.call, ZE_RESULT_SUCCESS)

/* An immediate command list in the device's context. */
ze_command_list_handle_t level_zero_list(const tarn_device *device);

#endif
