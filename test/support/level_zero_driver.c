/* The tests' vendor table for Level Zero. Its lists belong to the context of the test's device. */
#include "level_zero_driver.h"

#include <dlfcn.h>
#include <stdlib.h>

enum { MAX_HANDLES = 64 };

level_zero_loader level_zero;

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
            properties.type == ZE_DEVICE_TYPE_GPU)
            return count;
    }
    return 0;
}

static void *load(int ordinal)
{
    void *loader = dlopen("libze_loader.so.1", RTLD_NOW);
    if (!loader)
        return NULL;
#define X(name) *(void **)&level_zero.name = dlsym(loader, #name);
    LEVEL_ZERO_FUNCTIONS(X)
#undef X
    level_zero.describes_errors = dlsym(loader, "zeDriverGetLastErrorDescription") != NULL;
    if ((uint32_t)ordinal >= count_gpus())
        return NULL;

    const char *path = getenv("ZE_ENABLE_ALT_DRIVERS");
    void *driver = path ? dlopen(path, RTLD_NOW | RTLD_NOLOAD) : NULL;
    level_zero.fake = driver ? dlsym(driver, FAKE_LEVEL_ZERO_SYMBOL) : NULL;
    return driver ? driver : loader;
}

static tarn_device_info info_of(const tarn_device *device)
{
    tarn_device_info info;
    REQUIRE_OK(tarn_device_get_info(device, &info));
    return info;
}

ze_command_list_handle_t level_zero_list(const tarn_device *device)
{
    tarn_device_info info = info_of(device);
    ze_command_queue_group_properties_t groups[MAX_HANDLES] = {0};
    uint32_t count = MAX_HANDLES;
    for (size_t i = 0; i < MAX_HANDLES; i++)
        groups[i].stype = ZE_STRUCTURE_TYPE_COMMAND_QUEUE_GROUP_PROPERTIES;
    CHECK_ZE(zeDeviceGetCommandQueueGroupProperties(info.native_device, &count, groups));

    ze_command_queue_desc_t queue = {.stype = ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC,
                                     .mode = ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS};
    while (queue.ordinal + 1 < count &&
           !(groups[queue.ordinal].flags & ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE))
        queue.ordinal++;
    ze_command_list_handle_t list = NULL;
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
    ze_event_pool_handle_t pool = NULL;
    ze_event_handle_t event = NULL;
    CHECK_ZE(zeEventPoolCreate(info_of(gpu.device).native_context, &one_event, 0, NULL, &pool));
    CHECK_ZE(zeEventCreate(pool, &for_host, &event));
    CHECK_ZE(zeCommandListAppendBarrier(stream, event, 0, NULL));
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
    CHECK_ZE(zeCommandListAppendMemoryFill(stream, base, &pattern, 1, size, NULL, 0, NULL));
}

/* Any thread may call this, so each copy has a list of its own. */
static void copy(void *to, const void *from, size_t size)
{
    void *stream = stream_create();
    CHECK_ZE(zeCommandListAppendMemoryCopy(stream, to, from, size, NULL, 0, NULL));
    stream_synchronize(stream);
    CHECK_ZE(zeCommandListDestroy(stream));
}

static void skip_capture(void *stream)
{
    (void)stream;
    test_skip("Level Zero has no graph capture");
}

const gpu_vendor level_zero_vendor = {
    .load = load,
    .stream_create = stream_create,
    .stream_destroy = stream_destroy,
    .stream_synchronize = stream_synchronize,
    .fill_async = fill_async,
    .copy = copy,
    .capture_begin = skip_capture,
    .capture_end = skip_capture,
    .has_exclusive_streams = true,
    .has_no_current_context = true,
    .fault_name = "ZE_RESULT_ERROR_DEVICE_LOST",
};
