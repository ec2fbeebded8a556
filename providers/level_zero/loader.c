#include "providers/level_zero/loader.h"

#include "base/library.h"

struct level_zero_functions ze;

/* These came with versions 1.6 and 1.10 of the API, so the headers and the loader may lack them. */
enum { INIT_DRIVER_TYPE_DESC = 0x00020021, INIT_DRIVER_TYPE_GPU = 1 };

struct driver_types {
    uint32_t stype;
    const void *next;
    uint32_t flags;
};

static ze_result_t (*describe_last_error)(ze_driver_handle_t driver, const char **text);
static ze_result_t (*init_drivers)(uint32_t *count, ze_driver_handle_t *drivers,
                                   struct driver_types *types);

#define SYMBOL(function) {#function, &ze.function, false},

static const struct symbol symbols[] = {
    FUNCTIONS(SYMBOL){"zeDriverGetLastErrorDescription", &describe_last_error, true},
    {"zeInitDrivers", &init_drivers, true},
    {"zeMemPutIpcHandle", &ze.zeMemPutIpcHandle, true},
    {"zePhysicalMemGetProperties", &ze.zePhysicalMemGetProperties, true},
};

static struct library library = {
    .sonames = (const char *const[]){"libze_loader.so.1", nullptr},
    .symbols = symbols,
    .symbol_count = COUNT_OF(symbols),
};

#define RESULT(name, status) {"ZE_RESULT_ERROR_" #name, ZE_RESULT_ERROR_##name, TARN_ERROR_##status}

/* The API has no call that names a result. */
static const struct known_result {
    const char *name;
    ze_result_t result;
    tarn_status status;
} known_results[] = {
    {"ZE_RESULT_NOT_READY", ZE_RESULT_NOT_READY, TARN_ERROR_BUSY},
    RESULT(OUT_OF_HOST_MEMORY, OUT_OF_MEMORY),
    RESULT(OUT_OF_DEVICE_MEMORY, OUT_OF_MEMORY),
    RESULT(UNSUPPORTED_SIZE, OUT_OF_MEMORY), /* Intel's answer to more than the device has */
    RESULT(UNINITIALIZED, NO_DRIVER),        /* also once the loader has been torn down */
    RESULT(UNSUPPORTED_FEATURE, UNSUPPORTED),
    RESULT(UNSUPPORTED_VERSION, UNSUPPORTED),
    RESULT(UNSUPPORTED_ALIGNMENT, UNSUPPORTED),
    RESULT(UNSUPPORTED_ENUMERATION, UNSUPPORTED),
    RESULT(DEVICE_LOST, PROVIDER),
    RESULT(DEVICE_REQUIRES_RESET, PROVIDER),
    RESULT(DEVICE_IN_LOW_POWER_STATE, PROVIDER),
    RESULT(INSUFFICIENT_PERMISSIONS, PROVIDER),
    RESULT(NOT_AVAILABLE, PROVIDER),
    RESULT(DEPENDENCY_UNAVAILABLE, PROVIDER),
    RESULT(HANDLE_OBJECT_IN_USE, PROVIDER),
    RESULT(INVALID_ARGUMENT, PROVIDER),
    RESULT(INVALID_NULL_HANDLE, PROVIDER),
    RESULT(INVALID_NULL_POINTER, PROVIDER),
    RESULT(INVALID_SIZE, PROVIDER),
    RESULT(INVALID_ENUMERATION, PROVIDER),
    RESULT(INVALID_SYNCHRONIZATION_OBJECT, PROVIDER),
    RESULT(OVERLAPPING_REGIONS, PROVIDER),
    RESULT(UNKNOWN, PROVIDER),
};

tarn_status ze_check(ze_driver_handle_t driver, const char *function, ze_result_t result)
{
    struct known_result known = {"Level Zero error", result, TARN_ERROR_PROVIDER};
    const char *text = nullptr;

    if (LIKELY(result == ZE_RESULT_SUCCESS))
        return TARN_OK;
    self.driver_code = (int)result;
    for (size_t i = 0; i < COUNT_OF(known_results); i++)
        if (known_results[i].result == result)
            known = known_results[i];
    if (!driver || !describe_last_error || known.status == TARN_ERROR_NO_DRIVER ||
        describe_last_error(driver, &text) != ZE_RESULT_SUCCESS || !text)
        text = "";
    return tarn_fail(known.status, "%s failed: %s (0x%x)%s%s", function, known.name,
                     (unsigned)result, *text ? ": " : "", text);
}

/* zeInit is deprecated, but it is all that an older loader or driver has. */
static tarn_status start_drivers(uint32_t *count, ze_driver_handle_t *drivers)
{
    struct driver_types types = {.stype = INIT_DRIVER_TYPE_DESC, .flags = INIT_DRIVER_TYPE_GPU};

    *count = 0;
    if (init_drivers && init_drivers(count, nullptr, &types) == ZE_RESULT_SUCCESS && *count > 0) {
        *count = (uint32_t)min_size(*count, MOST_DRIVERS);
        return ze_check(nullptr, "zeInitDrivers", init_drivers(count, drivers, &types));
    }
    /* The loader heeds the first caller's flags only, so asking for GPUs could hide other devices
     * from the program. */
    TRY(DRIVER_CALL(nullptr, zeInit, 0));
    *count = 0;
    TRY(DRIVER_CALL(nullptr, zeDriverGet, count, nullptr));
    *count = (uint32_t)min_size(*count, MOST_DRIVERS);
    return DRIVER_CALL(nullptr, zeDriverGet, count, drivers);
}

static tarn_status add_gpus(struct gpu_list *list, ze_driver_handle_t driver)
{
    ze_device_handle_t devices[MOST_DEVICES];
    uint32_t count = MOST_DEVICES;

    TRY(DRIVER_CALL(driver, zeDeviceGet, driver, &count, devices));
    for (uint32_t i = 0; i < count && list->count < MOST_DEVICES; i++) {
        ze_device_properties_t properties = {.stype = ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES};

        TRY(DRIVER_CALL(driver, zeDeviceGetProperties, devices[i], &properties));
        if (properties.type == ZE_DEVICE_TYPE_GPU)
            list->gpus[list->count++] = (struct listed_gpu){driver, devices[i]};
    }
    return TARN_OK;
}

tarn_status ze_list_gpus(struct gpu_list *list)
{
    ze_driver_handle_t drivers[MOST_DRIVERS];
    uint32_t count = 0;

    list->count = 0;
    TRY(library_load(&library));
    if (start_drivers(&count, drivers) != TARN_OK)
        return tarn_fail(TARN_ERROR_NO_DRIVER, "no usable Level Zero driver: %s",
                         tarn_last_error());
    for (uint32_t i = 0; i < count; i++)
        TRY(add_gpus(list, drivers[i]));
    return TARN_OK;
}
