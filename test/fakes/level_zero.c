/* The fake Level Zero driver's codes, devices and contexts. */
#include "level_zero.h"

#include <stdio.h>
#include <string.h>

// NOLINTBEGIN(misc-unused-parameters,readability-inconsistent-declaration-parameter-name)

enum { MAX_CONTEXTS = 16 };

fake_level_zero_state fake_level_zero;

static void *the_driver[4]; /* zeroed, since a newer loader may look for tables in it */
static level_zero_device devices[FAKE_GPU_DEVICES][1 + FAKE_SUB_DEVICES];
static struct context {
    fake_context *on[FAKE_GPU_DEVICES];
} contexts[MAX_CONTEXTS];
static thread_local const char *last_error;

ze_result_t translate(fake_result result)
{
    static const ze_result_t codes[FAKE_RESULT_COUNT] = {
        [FAKE_INVALID] = ZE_RESULT_ERROR_INVALID_ARGUMENT,
        [FAKE_OUT_OF_MEMORY] = ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY,
        [FAKE_NOT_READY] = ZE_RESULT_NOT_READY,
        [FAKE_NOT_STARTED] = ZE_RESULT_ERROR_UNINITIALIZED,
        [FAKE_SHUT_DOWN] = ZE_RESULT_ERROR_UNINITIALIZED,
        [FAKE_NO_DEVICE] = ZE_RESULT_ERROR_UNINITIALIZED,
        [FAKE_BAD_DEVICE] = ZE_RESULT_ERROR_INVALID_ARGUMENT,
        [FAKE_BAD_CONTEXT] = ZE_RESULT_ERROR_INVALID_ARGUMENT,
        [FAKE_BAD_HANDLE] = ZE_RESULT_ERROR_INVALID_ARGUMENT,
        [FAKE_HARDWARE_FAULT] = ZE_RESULT_ERROR_DEVICE_LOST,
    };
    last_error = result == FAKE_HARDWARE_FAULT ? "a pretended hardware fault" : "";
    return result == FAKE_OK || codes[result] ? codes[result] : ZE_RESULT_ERROR_UNKNOWN;
}

fake_result check_type(const void *structure, ze_structure_type_t type)
{
    if (((const ze_base_desc_t *)structure)->stype == type)
        return FAKE_OK;
    return fake_violation(FAKE_INVALID, "a structure has the wrong stype");
}

/* A count of 0 asks how many there are. Returns how many to write. */
static uint32_t settle_count(uint32_t *count, uint32_t available, const void *array)
{
    bool is_query = *count == 0 || !array;
    if (*count == 0 || *count > available)
        *count = available;
    return is_query ? 0 : *count;
}

static fake_result start(void)
{
    for (int i = 0; !machine.started && i < FAKE_GPU_DEVICES; i++)
        for (int part = 0; part <= FAKE_SUB_DEVICES; part++)
            devices[i][part] = (level_zero_device){i, part - 1};
    return fake_start();
}

static ze_result_t init(ze_init_flags_t flags)
{
    return DRIVER(START, start());
}

static ze_result_t get_drivers(uint32_t *count, ze_driver_handle_t *drivers)
{
    if (settle_count(count, 1, drivers))
        *drivers = (ze_driver_handle_t)the_driver;
    return ZE_RESULT_SUCCESS;
}

static ze_result_t init_drivers(uint32_t *count, ze_driver_handle_t *drivers, void *types)
{
    ze_result_t result = init(0);
    return result == ZE_RESULT_SUCCESS ? get_drivers(count, drivers) : result;
}

TABLE(Global, global)
{
    table->pfnInit = init;
    SET_LATER_ENTRY(1, 10, init_drivers);
    return ZE_RESULT_SUCCESS;
}

static ze_result_t get_api_version(ze_driver_handle_t driver, ze_api_version_t *version)
{
    *version = ZE_API_VERSION_1_4;
    return ZE_RESULT_SUCCESS;
}

static ze_result_t get_driver_properties(ze_driver_handle_t driver,
                                         ze_driver_properties_t *properties)
{
    properties->uuid = (ze_driver_uuid_t){{1}};
    properties->driverVersion = 1;
    return ZE_RESULT_SUCCESS;
}

static ze_result_t get_extensions(ze_driver_handle_t driver, uint32_t *count,
                                  ze_driver_extension_properties_t *extensions)
{
    static const ze_driver_extension_properties_t all[] = {
        {ZE_PCI_PROPERTIES_EXT_NAME, ZE_MAKE_VERSION(1, 0)},
        {ZE_RELAXED_ALLOCATION_LIMITS_EXP_NAME, ZE_MAKE_VERSION(1, 0)},
        {ZE_MEMORY_FREE_POLICIES_EXT_NAME, ZE_MAKE_VERSION(1, 0)},
    };
    uint32_t available = fake_level_zero.lacks_extensions ? 0 : sizeof all / sizeof *all;
    for (uint32_t i = settle_count(count, available, extensions); i-- > 0;)
        extensions[i] = all[i];
    return ZE_RESULT_SUCCESS;
}

static ze_result_t describe_last_error(ze_driver_handle_t driver, const char **text)
{
    *text = last_error ? last_error : "";
    return ZE_RESULT_SUCCESS;
}

static ze_result_t get_ipc_properties(ze_driver_handle_t driver, ze_driver_ipc_properties_t *ipc)
{
    ipc->flags = ZE_IPC_PROPERTY_FLAG_MEMORY;
    return ZE_RESULT_SUCCESS;
}

TABLE(Driver, driver)
{
    table->pfnGetIpcProperties = get_ipc_properties;
    table->pfnGet = get_drivers;
    table->pfnGetApiVersion = get_api_version;
    table->pfnGetProperties = get_driver_properties;
    table->pfnGetExtensionProperties = get_extensions;
    SET_LATER_ENTRY(6, 6, describe_last_error);
    return ZE_RESULT_SUCCESS;
}

static fake_result list_devices(uint32_t *count, ze_device_handle_t *handles)
{
    for (uint32_t i = settle_count(count, (uint32_t)machine.device_count, handles); i-- > 0;)
        handles[i] = (ze_device_handle_t)&devices[i][0];
    return FAKE_OK;
}

static ze_result_t get_devices(ze_driver_handle_t driver, uint32_t *count,
                               ze_device_handle_t *handles)
{
    return DRIVER(INFO, list_devices(count, handles));
}

static ze_result_t get_sub_devices(ze_device_handle_t handle, uint32_t *count,
                                   ze_device_handle_t *handles)
{
    level_zero_device *device = (level_zero_device *)handle;
    uint32_t available = device->sub_device < 0 ? FAKE_SUB_DEVICES : 0;
    for (uint32_t i = settle_count(count, available, handles); i-- > 0;)
        handles[i] = (ze_device_handle_t)(device + 1 + i);
    return ZE_RESULT_SUCCESS;
}

static ze_result_t get_properties(ze_device_handle_t handle, ze_device_properties_t *properties)
{
    const level_zero_device *device = (level_zero_device *)handle;
    bool is_part = device->sub_device >= 0;
    *properties = (ze_device_properties_t){
        .stype = properties->stype,
        .pNext = properties->pNext,
        .type = ZE_DEVICE_TYPE_GPU,
        .vendorId = 0x8086,
        .flags = is_part ? ZE_DEVICE_PROPERTY_FLAG_SUBDEVICE : 0,
        .subdeviceId = is_part ? (uint32_t)device->sub_device : 0,
        .timerResolution = properties->stype == ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES_1_2
                               ? TICKS_PER_SECOND
                               : 1000000000 / TICKS_PER_SECOND,
        .kernelTimestampValidBits = 32,
        .maxMemAllocSize = FAKE_LARGEST_PLAIN_SIZE,
        .uuid = {{0x86, 0x80, (uint8_t)fake_physical(device->ordinal),
                  [15] = (uint8_t)(device->sub_device + 1)}},
    };
    snprintf(properties->name, sizeof properties->name, "Fake GPU %d",
             fake_physical(device->ordinal));
    return DRIVER(INFO, fake_check_device(device->ordinal));
}

static fake_result list_memories(const level_zero_device *device, uint32_t *count,
                                 ze_device_memory_properties_t *memories)
{
    uint32_t available = device->sub_device < 0 ? FAKE_SUB_DEVICES : 1;
    for (uint32_t i = settle_count(count, available, memories); i-- > 0;)
        memories[i].totalSize = machine.capacity[device->ordinal] / FAKE_SUB_DEVICES;
    return FAKE_OK;
}

static ze_result_t get_memories(ze_device_handle_t device, uint32_t *count,
                                ze_device_memory_properties_t *memories)
{
    return DRIVER(INFO, list_memories((level_zero_device *)device, count, memories));
}

static ze_result_t get_access(ze_device_handle_t device,
                              ze_device_memory_access_properties_t *access)
{
    access->hostAllocCapabilities = ZE_MEMORY_ACCESS_CAP_FLAG_RW;
    access->deviceAllocCapabilities = ZE_MEMORY_ACCESS_CAP_FLAG_RW;
    access->sharedSingleDeviceAllocCapabilities = ZE_MEMORY_ACCESS_CAP_FLAG_RW;
    access->sharedCrossDeviceAllocCapabilities = 0;
    access->sharedSystemAllocCapabilities = 0;
    return ZE_RESULT_SUCCESS;
}

/* The first group only copies, so that taking it blindly shows. */
static ze_result_t get_groups(ze_device_handle_t device, uint32_t *count,
                              ze_command_queue_group_properties_t *groups)
{
    for (uint32_t i = settle_count(count, FAKE_COMPUTE_GROUP + 1, groups); i-- > 0;) {
        groups[i].flags = ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COPY;
        if (i == FAKE_COMPUTE_GROUP)
            groups[i].flags |= ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE;
        groups[i].maxMemoryFillPatternSize = i == FAKE_COMPUTE_GROUP;
        groups[i].numQueues = 1;
    }
    return ZE_RESULT_SUCCESS;
}

static ze_result_t get_pci(ze_device_handle_t device, ze_pci_ext_properties_t *pci)
{
    if (fake_level_zero.lacks_extensions)
        return ZE_RESULT_ERROR_UNSUPPORTED_FEATURE;
    pci->address = (ze_pci_address_ext_t){.bus = FAKE_FIRST_PCI_BUS +
                                                 (uint32_t)fake_physical(ordinal_of(device))};
    return ZE_RESULT_SUCCESS;
}

/* A device is its own peer, and so are its parts. */
static ze_result_t can_access_peer(ze_device_handle_t device, ze_device_handle_t owner,
                                   ze_bool_t *can)
{
    return DRIVER(INFO, GIVE(can, ordinal_of(device) == ordinal_of(owner) ||
                                      fake_are_peers(ordinal_of(device), ordinal_of(owner))));
}

static ze_result_t get_p2p(ze_device_handle_t device, ze_device_handle_t owner,
                           ze_device_p2p_properties_t *p2p)
{
    bool is_same = ordinal_of(device) == ordinal_of(owner);
    p2p->flags = 0;
    if (is_same || fake_are_peers(ordinal_of(device), ordinal_of(owner)))
        p2p->flags |= ZE_DEVICE_P2P_PROPERTY_FLAG_ACCESS;
    if (is_same || fake_have_atomics(ordinal_of(device), ordinal_of(owner)))
        p2p->flags |= ZE_DEVICE_P2P_PROPERTY_FLAG_ATOMICS;
    return DRIVER(INFO, check_type(p2p, ZE_STRUCTURE_TYPE_DEVICE_P2P_PROPERTIES));
}

TABLE(Device, device)
{
    table->pfnCanAccessPeer = can_access_peer;
    table->pfnGetP2PProperties = get_p2p;
    table->pfnGet = get_devices;
    table->pfnGetSubDevices = get_sub_devices;
    table->pfnGetProperties = get_properties;
    table->pfnGetMemoryProperties = get_memories;
    table->pfnGetMemoryAccessProperties = get_access;
    table->pfnGetCommandQueueGroupProperties = get_groups;
    table->pfnPciGetPropertiesExt = get_pci;
    return ZE_RESULT_SUCCESS;
}

fake_context *context_on(ze_context_handle_t context, int ordinal)
{
    return ((struct context *)context)->on[ordinal];
}

static fake_result open_context(const ze_context_desc_t *description, ze_context_handle_t *handle)
{
    FAKE_TRY(check_type(description, ZE_STRUCTURE_TYPE_CONTEXT_DESC));
    for (struct context *context = contexts; context < contexts + MAX_CONTEXTS; context++) {
        if (context->on[0])
            continue;
        for (int i = 0; i < machine.device_count; i++)
            FAKE_TRY(fake_context_retain_primary(i, &context->on[i]));
        *handle = (ze_context_handle_t)context;
        return FAKE_OK;
    }
    return FAKE_OUT_OF_MEMORY;
}

static fake_result close_context(struct context *context)
{
    FAKE_TRY(fake_check_context(context->on[0]));
    finish_deferred_frees();
    for (int i = 0; i < FAKE_GPU_DEVICES && context->on[i]; i++)
        FAKE_TRY(fake_context_release(context->on[i]));
    *context = (struct context){};
    return FAKE_OK;
}

static ze_result_t create_context(ze_driver_handle_t driver, const ze_context_desc_t *description,
                                  ze_context_handle_t *context)
{
    return DRIVER(CONTEXT, open_context(description, context));
}

static ze_result_t destroy_context(ze_context_handle_t context)
{
    return DRIVER(CONTEXT, close_context((struct context *)context));
}

TABLE(Context, context)
{
    table->pfnCreate = create_context;
    table->pfnDestroy = destroy_context;
    table->pfnMakeMemoryResident = make_resident;
    table->pfnEvictMemory = evict;
    return ZE_RESULT_SUCCESS;
}

// NOLINTEND(misc-unused-parameters,readability-inconsistent-declaration-parameter-name)
