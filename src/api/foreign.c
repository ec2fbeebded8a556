#include "api/foreign.h"

#include "base/error.h"
#include "base/names.h"
#include "device/device.h"
#include "registry.h"

static bool ask_driver(tarn_backend backend, const struct driver *driver, const void *ptr,
                       struct foreign_memory *memory)
{
    *memory = (struct foreign_memory){};
    if (!driver->has_private_contexts)
        return driver->identify(nullptr, ptr, memory);
    for (tarn_device *device = nullptr; (device = device_visit_next(backend, device));) {
        if (driver->identify(device, ptr, memory)) {
            device_leave(device);
            return true;
        }
    }
    return false;
}

/* HIP is asked before CUDA, on which it may be a layer. */
bool foreign_identify(const void *ptr, tarn_pointer_info *info, struct foreign_memory *memory)
{
    for (tarn_backend backend = BACKEND_COUNT - 1; backend > TARN_BACKEND_HOST; backend--) {
        const struct driver *driver = nullptr;

        if (registry_driver(backend, &driver) != TARN_OK ||
            !ask_driver(backend, driver, ptr, memory))
            continue;

        bool has_bounds = (uintptr_t)ptr - (uintptr_t)memory->base < memory->size;
        *info = (tarn_pointer_info){
            .native_context = memory->native_context,
            .region_base = has_bounds ? memory->base : nullptr,
            .region_size = has_bounds ? memory->size : 0,
            .backend = backend,
            .device_ordinal = memory->ordinal,
            .kind = memory->kind,
            .cpu_accessible = memory->kind != TARN_KIND_DEVICE,
        };
        return true;
    }
    return false;
}

static bool is_home(const tarn_device_info *device, const struct foreign_memory *memory)
{
    return device->ordinal == memory->ordinal &&
           (!memory->native_context || device->native_context == memory->native_context) &&
           (!memory->native_device || device->native_device == memory->native_device);
}

tarn_status foreign_device(tarn_backend backend, const struct foreign_memory *memory,
                           tarn_device **device)
{
    for (tarn_device *known = nullptr; (known = device_visit_next(backend, known));) {
        if (is_home(&known->info, memory)) {
            tarn_status status = device_share(known, device);

            device_leave(known);
            return status;
        }
    }
    if (memory->native_context)
        return tarn_device_adopt(backend, memory->native_context, memory->native_device, device);
    return device_open(
        (struct device_name){.backend = backend, .ordinal = memory->ordinal, .sub_device = -1},
        device);
}

tarn_status tarn_query_driver(const void *ptr, tarn_pointer_info *info)
{
    struct foreign_memory memory;

    REQUIRE(info);
    if (ptr && foreign_identify(ptr, info, &memory))
        return TARN_OK;
    return tarn_fail(TARN_ERROR_UNKNOWN_POINTER, "no loaded GPU driver claims %p", ptr);
}
