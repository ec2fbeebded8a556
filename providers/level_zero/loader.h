/* Calls into the Level Zero loader, and the devices that its drivers list. */
#ifndef TARN_LEVEL_ZERO_LOADER_H
#define TARN_LEVEL_ZERO_LOADER_H

#include "base/error.h"
#include "providers/gpu/calls.h"

#include <level_zero/ze_api.h>

/* The loader exports each whatever the driver has, and answers UNSUPPORTED_FEATURE for the rest. */
/* clang-format off */
#define FUNCTIONS(X)                                                                               \
    X(zeInit) X(zeDriverGet) X(zeDriverGetExtensionProperties)                                     \
    X(zeDeviceGet) X(zeDeviceGetSubDevices) X(zeDeviceGetProperties)                               \
    X(zeDeviceGetMemoryProperties) X(zeDeviceGetMemoryAccessProperties)                            \
    X(zeDeviceGetCommandQueueGroupProperties) X(zeDevicePciGetPropertiesExt)                       \
    X(zeContextCreate) X(zeContextDestroy) X(zeContextMakeMemoryResident)                          \
    X(zeMemAllocDevice) X(zeMemAllocHost) X(zeMemAllocShared) X(zeMemFree) X(zeMemFreeExt)         \
    X(zeVirtualMemQueryPageSize) X(zeVirtualMemReserve) X(zeVirtualMemFree)                        \
    X(zePhysicalMemCreate) X(zePhysicalMemDestroy) X(zeVirtualMemMap) X(zeVirtualMemUnmap)         \
    X(zeCommandListCreateImmediate) X(zeCommandListDestroy) X(zeCommandListAppendBarrier)          \
    X(zeCommandListAppendMemoryFill) X(zeCommandListAppendMemoryCopy)                              \
    X(zeCommandListAppendMemAdvise)                                                                \
    X(zeEventPoolCreate) X(zeEventPoolDestroy) X(zeEventCreate) X(zeEventDestroy)                  \
    X(zeEventQueryStatus) X(zeEventHostSynchronize) X(zeEventHostReset)                            \
    X(zeEventQueryKernelTimestamp) X(zeMemGetAllocProperties) X(zeMemGetAddressRange)              \
    X(zeDeviceCanAccessPeer) X(zeDeviceGetP2PProperties) X(zeContextEvictMemory)                   \
    X(zeDriverGetIpcProperties) X(zeMemGetIpcHandle) X(zeMemOpenIpcHandle) X(zeMemCloseIpcHandle)
/* clang-format on */

/* ze_physical_mem_properties_t, of version 1.15 of the API. */
enum { PIECE_PROPERTIES_TYPE = 0x00020040 };

struct ze_piece_properties {
    uint32_t stype;
    void *next;
    uint64_t id;
    uint64_t size;
};

extern struct level_zero_functions {
    FUNCTIONS(DECLARE)
    /* NULL in a loader older than versions 1.6 and 1.15 of the API. */
    ze_result_t (*zeMemPutIpcHandle)(ze_context_handle_t context, ze_ipc_mem_handle_t handle);
    ze_result_t (*zePhysicalMemGetProperties)(ze_context_handle_t context,
                                              ze_physical_mem_handle_t piece,
                                              struct ze_piece_properties *properties);
} ze;

/* `driver`, if not NULL, is asked to describe a failure. */
tarn_status ze_check(ze_driver_handle_t driver, const char *function, ze_result_t result);

#define DRIVER_CALL(driver, function, ...) ze_check(driver, #function, ze.function(__VA_ARGS__))

enum { MOST_DRIVERS = 8, MOST_DEVICES = 64 };

/* The GPUs of all drivers. A device's ordinal is its place here. */
struct gpu_list {
    int count;
    struct listed_gpu {
        ze_driver_handle_t driver;
        ze_device_handle_t device;
    } gpus[MOST_DEVICES];
};

/* Loads and starts the loader if need be. */
tarn_status ze_list_gpus(struct gpu_list *list);

#endif
