/* The tests' vendor table for Level Zero. Its lists belong to the context of the test's device. */
#include "level_zero_driver.h"

#include <dlfcn.h>
#include <stdlib.h>

enum { MAX_HANDLES = 64 };

level_zero_loader level_zero;

/* A runtime's own context on the first GPU, which lasts as long as its allocations. */
static ze_device_handle_t first_gpu;
static ze_context_handle_t own_context;
static size_t own_allocations;

/* Counts the GPUs of the first driver that has any. */
static uint32_t count_gpus(void)
{
    ze_driver_handle_t drivers[MAX_HANDLES];
    uint32_t driver_count = MAX_HANDLES;
    if (level_zero.zeInit(0) != ZE_RESULT_SUCCESS ||
        level_zero.zeDriverGet(&driver_count, drivers) != ZE_RESULT_SUCCESS)
        return 0;
    for (uint32_t i = 0; i < driver_count; i++) {
        ze_device_handle_t devices[MAX_HANDLES];
        ze_device_properties_t properties = {.stype = ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES};
        uint32_t count = MAX_HANDLES;
        level_zero.driver = drivers[i];
        if (CHECK_ZE(zeDeviceGet(drivers[i], &count, devices)) && count > 0 &&
            CHECK_ZE(zeDeviceGetProperties(devices[0], &properties)) &&
            properties.type == ZE_DEVICE_TYPE_GPU) {
            first_gpu = devices[0];
            return count;
        }
    }
    return 0;
}

static void *load(int ordinal)
{
    void *loader = dlopen("libze_loader.so.1", RTLD_NOW);
    if (!loader)
        return nullptr;
#define X(name) *(void **)&level_zero.name = dlsym(loader, #name);
    LEVEL_ZERO_FUNCTIONS(X)
#undef X
    level_zero.describes_errors = dlsym(loader, "zeDriverGetLastErrorDescription") != nullptr;
    if ((uint32_t)ordinal >= count_gpus())
        return nullptr;

    const char *path = getenv("ZE_ENABLE_ALT_DRIVERS");
    void *driver = path ? dlopen(path, RTLD_NOW | RTLD_NOLOAD) : nullptr;
    level_zero.fake = driver ? dlsym(driver, FAKE_LEVEL_ZERO_SYMBOL) : nullptr;
    return driver ? driver : loader;
}

ze_command_list_handle_t level_zero_list(const tarn_device *device)
{
    tarn_device_info info = gpu_info_of(device);
    ze_command_queue_group_properties_t groups[MAX_HANDLES] = {};
    uint32_t count = MAX_HANDLES;
    for (size_t i = 0; i < MAX_HANDLES; i++)
        groups[i].stype = ZE_STRUCTURE_TYPE_COMMAND_QUEUE_GROUP_PROPERTIES;
    CHECK_ZE(zeDeviceGetCommandQueueGroupProperties(info.native_device, &count, groups));

    ze_command_queue_desc_t queue = {.stype = ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC,
                                     .mode = ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS};
    while (queue.ordinal + 1 < count &&
           !(groups[queue.ordinal].flags & ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE))
        queue.ordinal++;
    ze_command_list_handle_t list = nullptr;
    CHECK_ZE(zeCommandListCreateImmediate(info.native_context, info.native_device, &queue, &list));
    return list;
}

static void *stream_create(void)
{
    return level_zero_list(gpu.device);
}

static void stream_synchronize(void *stream)
{
    ze_event_pool_desc_t one_event = {.stype = ZE_STRUCTURE_TYPE_EVENT_POOL_DESC,
                                      .flags = ZE_EVENT_POOL_FLAG_HOST_VISIBLE,
                                      .count = 1};
    ze_event_desc_t for_host = {.stype = ZE_STRUCTURE_TYPE_EVENT_DESC,
                                .signal = ZE_EVENT_SCOPE_FLAG_HOST};
    ze_event_pool_handle_t pool = nullptr;
    ze_event_handle_t event = nullptr;
    CHECK_ZE(
        zeEventPoolCreate(gpu_info_of(gpu.device).native_context, &one_event, 0, nullptr, &pool));
    CHECK_ZE(zeEventCreate(pool, &for_host, &event));
    CHECK_ZE(zeCommandListAppendBarrier(stream, event, 0, nullptr));
    CHECK_ZE(zeEventHostSynchronize(event, UINT64_MAX));
    CHECK_ZE(zeEventDestroy(event));
    CHECK_ZE(zeEventPoolDestroy(pool));
}

/* A real list must be idle first. The fake's work stays held. */
static void stream_destroy(void *stream)
{
    if (!gpu.fake)
        stream_synchronize(stream);
    CHECK_ZE(zeCommandListDestroy(stream));
}

static void fill_async(void *base, int byte, size_t size, void *stream)
{
    unsigned char pattern = (unsigned char)byte;
    CHECK_ZE(zeCommandListAppendMemoryFill(stream, base, &pattern, 1, size, nullptr, 0, nullptr));
}

/* Any thread may call this, so each copy has a list of its own. */
static void copy(void *to, const void *from, size_t size)
{
    void *stream = stream_create();
    CHECK_ZE(zeCommandListAppendMemoryCopy(stream, to, from, size, nullptr, 0, nullptr));
    stream_synchronize(stream);
    CHECK_ZE(zeCommandListDestroy(stream));
}

static void *allocate(tarn_memory_kind kind, size_t size)
{
    ze_context_desc_t context = {.stype = ZE_STRUCTURE_TYPE_CONTEXT_DESC};
    ze_device_mem_alloc_desc_t on_device = {.stype = ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC};
    ze_host_mem_alloc_desc_t on_host = {.stype = ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC};
    void *base = nullptr;
    if (own_allocations++ == 0)
        CHECK_ZE(zeContextCreate(level_zero.driver, &context, &own_context));
    if (kind == TARN_KIND_PINNED)
        CHECK_ZE(zeMemAllocHost(own_context, &on_host, size, 0, &base));
    else if (kind == TARN_KIND_SHARED)
        CHECK_ZE(zeMemAllocShared(own_context, &on_device, &on_host, size, 0, first_gpu, &base));
    else
        CHECK_ZE(zeMemAllocDevice(own_context, &on_device, size, 0, first_gpu, &base));
    return base;
}

static void release(tarn_memory_kind, void *base)
{
    CHECK_ZE(zeMemFree(own_context, base));
    if (--own_allocations == 0)
        CHECK_ZE(zeContextDestroy(own_context));
}

static tarn_device *adopt(void)
{
    tarn_device *device = nullptr;
    REQUIRE_OK(tarn_device_adopt(TARN_BACKEND_LEVEL_ZERO, own_context, first_gpu, &device));
    return device;
}

static void skip_capture(void *)
{
    test_skip("Level Zero has no graph capture");
}

const gpu_vendor level_zero_vendor = {
    .load = load,
    .stream_create = stream_create,
    .stream_destroy = stream_destroy,
    .stream_synchronize = stream_synchronize,
    .fill_async = fill_async,
    .copy = copy,
    .alloc = allocate,
    .free = release,
    .adopt = adopt,
    .capture_begin = skip_capture,
    .capture_end = skip_capture,
    .has_exclusive_streams = true,
    .has_no_current_context = true,
    .fault_name = "ZE_RESULT_ERROR_DEVICE_LOST",
};
