#include "providers/gpu.h"

#include <dlfcn.h>

umf_result_t gpu_create(struct gpu *initial, tarn_backend backend, void *native_device,
                        const char *settings, size_t size, void **state)
{
    static const tarn_memory_kind kinds[] = {[UMF_MEMORY_TYPE_HOST] = TARN_KIND_PINNED,
                                             [UMF_MEMORY_TYPE_DEVICE] = TARN_KIND_DEVICE,
                                             [UMF_MEMORY_TYPE_SHARED] = TARN_KIND_SHARED};
    tarn_device *device = nullptr;

    NEED(state && initial->context);
    NEED(initial->type >= UMF_MEMORY_TYPE_HOST && initial->type <= UMF_MEMORY_TYPE_SHARED);
    TRY(result_of(tarn_device_adopt(backend, initial->context, native_device, &device)));
    TRY(result_of(
        builtin_open(device, kinds[initial->type], settings, &initial->builtin.provider)));
    initial->builtin.is_shared = true;
    TRY(builtin_create(&initial->builtin, size, state));

    struct gpu *gpu = *state;
    gpu->type = initial->type;
    gpu->context = initial->context;
    gpu->device = initial->device;
    gpu->ordinal = initial->ordinal;
    return SUCCESS;
}

/* The handle is kept, so that the function stays. */
void *gpu_driver_function(const char *library, const char *name)
{
    void *handle = dlopen(library, RTLD_NOW | RTLD_NOLOAD);

    return handle ? dlsym(handle, name) : nullptr;
}

umf_result_t gpu_alloc(void *state, size_t size, size_t alignment, void **ptr)
{
    struct builtin *builtin = state;

    if (alignment > 0 && !is_power_of_two(alignment))
        return UMF_RESULT_ERROR_INVALID_ALIGNMENT;
    tarn_take_driver_code();

    tarn_status status = builtin_alloc(builtin, size, alignment, ptr);
    if (status != TARN_OK)
        return builtin->explain(status);
    if (alignment == 0 || (uintptr_t)*ptr % alignment == 0)
        return SUCCESS;
    builtin_free(builtin, *ptr, size);
    *ptr = nullptr;
    return UMF_RESULT_ERROR_INVALID_ALIGNMENT;
}

umf_result_t gpu_free(void *state, void *ptr, size_t size)
{
    struct builtin *builtin = state;
    tarn_status status = builtin_free(builtin, ptr, size);

    return status == TARN_OK ? SUCCESS : builtin->explain(status);
}

/* Where a property is kept, with its size; or NULL. */
static const void *find_property(const struct gpu *gpu, umf_memory_property_id_t id, size_t *size)
{
    bool is_ordinal = id == UMF_MEMORY_PROPERTY_DEVICE && gpu->ordinal >= 0;

    *size = is_ordinal || id == UMF_MEMORY_PROPERTY_POINTER_TYPE ? sizeof(int) : sizeof(void *);
    switch (id) {
    case UMF_MEMORY_PROPERTY_POINTER_TYPE:
        return &gpu->type;
    case UMF_MEMORY_PROPERTY_CONTEXT:
        return (const void *)&gpu->context;
    case UMF_MEMORY_PROPERTY_DEVICE:
        return is_ordinal ? (const void *)&gpu->ordinal : (const void *)&gpu->device;
    default:
        return nullptr;
    }
}

umf_result_t gpu_property(void *state, const void *, umf_memory_property_id_t id, void *value)
{
    size_t size = 0;
    const void *field = find_property(state, id, &size);

    NEED(field);
    memcpy(value, field, size);
    return SUCCESS;
}

umf_result_t gpu_property_size(void *state, umf_memory_property_id_t id, size_t *size)
{
    return find_property(state, id, size) ? SUCCESS : INVALID;
}
