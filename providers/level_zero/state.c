#include "providers/level_zero/state.h"

#include "base/meta.h"
#include "base/os.h"

#include <stdio.h>
#include <string.h>

enum { MOST_MEMORIES = 16, MOST_GROUPS = 16 };

/* Memory is valid only in its own context, so a driver's opened devices share one. */
static pthread_mutex_t contexts_lock = PTHREAD_MUTEX_INITIALIZER;
static struct shared_context {
    ze_driver_handle_t driver;
    ze_context_handle_t handle;
    size_t users;
} contexts[MOST_DRIVERS];

static struct shared_context *context_of(ze_driver_handle_t driver)
{
    struct shared_context *context = contexts;

    while (context->driver && context->driver != driver && context < &contexts[MOST_DRIVERS - 1])
        context++;
    context->driver = driver;
    return context;
}

static tarn_status retain_context(tarn_device *device)
{
    ze_context_desc_t description = {.stype = ZE_STRUCTURE_TYPE_CONTEXT_DESC};
    tarn_status status = TARN_OK;

    pthread_mutex_lock(&contexts_lock);
    struct shared_context *context = context_of(state_of(device)->driver);
    if (context->users == 0)
        status = CALL(zeContextCreate, context->driver, &description, &context->handle);
    if (status == TARN_OK) {
        context->users++;
        device->info.native_context = context->handle;
    }
    pthread_mutex_unlock(&contexts_lock);
    return status;
}

static void release_context(const tarn_device *device)
{
    pthread_mutex_lock(&contexts_lock);
    if (--context_of(state_of(device)->driver)->users == 0)
        ze.zeContextDestroy(CONTEXT);
    pthread_mutex_unlock(&contexts_lock);
}

struct sub_devices {
    uint32_t count;
    ze_device_handle_t handles[MOST_DEVICES];
};

static tarn_status list_sub_devices(struct listed_gpu gpu, struct sub_devices *subs)
{
    subs->count = 0;
    TRY(DRIVER_CALL(gpu.driver, zeDeviceGetSubDevices, gpu.device, &subs->count, nullptr));
    subs->count = (uint32_t)min_size(subs->count, MOST_DEVICES);
    return DRIVER_CALL(gpu.driver, zeDeviceGetSubDevices, gpu.device, &subs->count, subs->handles);
}

static tarn_status find_by_number(tarn_device_info *info, const struct gpu_list *list)
{
    struct sub_devices subs;

    info->native_device = list->gpus[info->ordinal].device;
    if (info->sub_device < 0)
        return TARN_OK;
    TRY(list_sub_devices(list->gpus[info->ordinal], &subs));
    if ((uint32_t)info->sub_device >= subs.count)
        return tarn_fail(TARN_ERROR_INVALID_ARGUMENT,
                         "there is no device level_zero:%d.%d: level_zero:%d has %u sub-devices",
                         info->ordinal, info->sub_device, info->ordinal, subs.count);
    info->native_device = subs.handles[info->sub_device];
    return TARN_OK;
}

static tarn_status find_by_handle(tarn_device_info *info, const struct gpu_list *list)
{
    struct sub_devices subs;

    if (!info->native_context || !info->native_device)
        return tarn_fail(TARN_ERROR_INVALID_ARGUMENT,
                         "adopting on Level Zero needs a ze_context_handle_t and a "
                         "ze_device_handle_t");
    for (info->ordinal = 0; info->ordinal < list->count; info->ordinal++) {
        if (list->gpus[info->ordinal].device == info->native_device)
            return TARN_OK;
        TRY(list_sub_devices(list->gpus[info->ordinal], &subs));
        for (uint32_t i = 0; i < subs.count; i++) {
            if (subs.handles[i] == info->native_device) {
                info->sub_device = (int)i;
                return TARN_OK;
            }
        }
    }
    return tarn_fail(TARN_ERROR_INVALID_ARGUMENT, "%p is no GPU that Level Zero lists",
                     info->native_device);
}

tarn_status ze_locate(tarn_device_info *info)
{
    struct gpu_list list;

    TRY(ze_list_gpus(&list));
    return find_by_handle(info, &list);
}

static void read_pci_address(tarn_device *device)
{
    ze_pci_ext_properties_t pci = {.stype = ZE_STRUCTURE_TYPE_PCI_EXT_PROPERTIES};

    if (ze.zeDevicePciGetPropertiesExt(HANDLE, &pci) == ZE_RESULT_SUCCESS)
        device->info.pci =
            (tarn_pci_address){pci.address.domain, (uint8_t)pci.address.bus,
                               (uint8_t)pci.address.device, (uint8_t)pci.address.function, true};
}

static tarn_status read_extensions(const tarn_device *device)
{
    struct level_zero_state *state = state_of(device);
    uint32_t count = 0;

    TRY(CALL(zeDriverGetExtensionProperties, state->driver, &count, nullptr));
    if (count == 0)
        return TARN_OK;

    size_t bytes = count * sizeof(ze_driver_extension_properties_t);
    ze_driver_extension_properties_t *extensions = meta_alloc(bytes);
    if (!extensions)
        return TARN_ERROR_OUT_OF_MEMORY;

    tarn_status status = CALL(zeDriverGetExtensionProperties, state->driver, &count, extensions);
    for (uint32_t i = 0; status == TARN_OK && i < count; i++) {
        const char *name = extensions[i].name;

        state->has_relaxed_limits |= strcmp(name, ZE_RELAXED_ALLOCATION_LIMITS_EXP_NAME) == 0;
        state->has_free_policies |= strcmp(name, ZE_MEMORY_FREE_POLICIES_EXT_NAME) == 0;
    }
    meta_free(extensions, bytes);
    return status;
}

static tarn_status read_memory(tarn_device *device)
{
    ze_device_memory_access_properties_t access = {
        .stype = ZE_STRUCTURE_TYPE_DEVICE_MEMORY_ACCESS_PROPERTIES};
    ze_device_memory_properties_t memories[MOST_MEMORIES];
    uint32_t count = MOST_MEMORIES;

    for (size_t i = 0; i < MOST_MEMORIES; i++)
        memories[i] =
            (ze_device_memory_properties_t){.stype = ZE_STRUCTURE_TYPE_DEVICE_MEMORY_PROPERTIES};
    TRY(CALL(zeDeviceGetMemoryProperties, HANDLE, &count, memories));
    for (uint32_t i = 0; i < count; i++)
        device->info.total_bytes += memories[i].totalSize;
    TRY(CALL(zeDeviceGetMemoryAccessProperties, HANDLE, &access));
    device->features.has_shared_memory =
        (access.sharedSingleDeviceAllocCapabilities & ZE_MEMORY_ACCESS_CAP_FLAG_RW) != 0;
    device->features.shares_across_devices =
        (access.sharedCrossDeviceAllocCapabilities & ZE_MEMORY_ACCESS_CAP_FLAG_RW) != 0;
    return TARN_OK;
}

/* A group that only copies may not fill with every pattern. */
static tarn_status find_compute_group(const tarn_device *device)
{
    ze_command_queue_group_properties_t groups[MOST_GROUPS];
    uint32_t count = MOST_GROUPS;

    for (size_t i = 0; i < MOST_GROUPS; i++)
        groups[i] = (ze_command_queue_group_properties_t){
            .stype = ZE_STRUCTURE_TYPE_COMMAND_QUEUE_GROUP_PROPERTIES};
    TRY(CALL(zeDeviceGetCommandQueueGroupProperties, HANDLE, &count, groups));
    while (count-- > 0)
        if (groups[count].flags & ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE)
            state_of(device)->compute_group = count;
    return TARN_OK;
}

/* The page size rises with the size asked about: on Intel's driver from 64 KiB to 2 MiB. That of a
 * large piece suits the smaller ones too. A driver with no virtual memory fails the call. */
static size_t query_granule(const tarn_device *device)
{
    size_t page = 0;

    if (ze.zeVirtualMemQueryPageSize(CONTEXT, HANDLE, GIB, &page) != ZE_RESULT_SUCCESS ||
        !is_power_of_two(page) || page > GIB)
        return 0;
    return max_size(page, HUGE_PAGE);
}

static void read_sharing(tarn_device *device)
{
    ze_driver_ipc_properties_t ipc = {.stype = ZE_STRUCTURE_TYPE_DRIVER_IPC_PROPERTIES};

    device->features.exports_grants =
        ze.zeDriverGetIpcProperties(state_of(device)->driver, &ipc) == ZE_RESULT_SUCCESS &&
        (ipc.flags & ZE_IPC_PROPERTY_FLAG_MEMORY);
    device->features.exports_pieces = device->features.exports_grants &&
                                      device->features.granule > 0 && ze.zePhysicalMemGetProperties;
}

static void read_clock(tarn_device *device, const ze_device_properties_t *properties)
{
    uint32_t bits = properties->kernelTimestampValidBits;

    state_of(device)->ticks_per_second = properties->timerResolution;
    state_of(device)->tick_mask = bits < 64 ? ((uint64_t)1 << bits) - 1 : UINT64_MAX;
    device->features.has_timers = properties->timerResolution > 0 && bits > 0;
}

static tarn_status describe(tarn_device *device)
{
    /* This type gives the timer's frequency. The plain one rounds a tick to whole nanoseconds. */
    ze_device_properties_t properties = {.stype = ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES_1_2};
    tarn_device_info *info = &device->info;

    TRY(CALL(zeDeviceGetProperties, HANDLE, &properties));
    (void)snprintf(info->name, sizeof info->name, "%.*s", (int)sizeof info->name - 1,
                   properties.name);
    memcpy(info->uuid, properties.uuid.id, sizeof info->uuid);
    state_of(device)->largest_plain_size = properties.maxMemAllocSize;
    device->features.has_exclusive_streams = true;
    device->features.heeds_whole_sort = true;
    read_pci_address(device);
    read_clock(device, &properties);
    TRY(read_extensions(device));
    TRY(read_memory(device));
    TRY(find_compute_group(device));
    if (!device->is_adopted)
        TRY(retain_context(device));
    device->features.granule = query_granule(device);
    read_sharing(device);
    return TARN_OK;
}

tarn_status ze_open(tarn_device *device)
{
    struct gpu_list list;

    TRY(ze_list_gpus(&list));
    TRY((device->is_adopted ? find_by_handle : find_by_number)(&device->info, &list));

    struct level_zero_state *state = META_NEW(struct level_zero_state);
    if (!state)
        return TARN_ERROR_OUT_OF_MEMORY;
    *state = (struct level_zero_state){.driver = list.gpus[device->info.ordinal].driver,
                                       .work_lock = PTHREAD_MUTEX_INITIALIZER,
                                       .signal_lock = PTHREAD_MUTEX_INITIALIZER};
    device->driver_state = state;

    tarn_status status = describe(device);
    if (status != TARN_OK)
        META_DELETE(state);
    return status;
}

void ze_close(tarn_device *device)
{
    if (!device->is_adopted)
        release_context(device);
    pthread_mutex_destroy(&state_of(device)->work_lock);
    pthread_mutex_destroy(&state_of(device)->signal_lock);
    META_DELETE(state_of(device));
}
