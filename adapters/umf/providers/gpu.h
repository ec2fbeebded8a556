/* What the CUDA and Level Zero providers share. Both get plain allocations from the driver. */
#ifndef TARN_UMF_PROVIDERS_GPU_H
#define TARN_UMF_PROVIDERS_GPU_H

#include "providers/sharing.h"

/* The first member of both providers' state. */
struct gpu {
    struct builtin builtin;
    umf_usm_memory_type_t type;
    void *context;
    void *device; /* Level Zero's, which host memory may lack */
    int ordinal;  /* CUDA's */
};

/* Adopts the context with `native_device`, and makes a state of `size` bytes from `initial`. */
umf_result_t gpu_create(struct gpu *initial, tarn_backend backend, void *native_device,
                        const char *settings, size_t size, void **state);

/* A function of a driver that the program has loaded, or NULL. */
void *gpu_driver_function(const char *library, const char *name);

umf_result_t gpu_alloc(void *state, size_t size, size_t alignment, void **ptr);
umf_result_t gpu_free(void *state, void *ptr, size_t size);
umf_result_t gpu_property(void *state, const void *ptr, umf_memory_property_id_t id, void *value);
umf_result_t gpu_property_size(void *state, umf_memory_property_id_t id, size_t *size);

#define GPU_OPS                                                                                \
    BUILTIN_OPS, SHARING_OPS, .free = gpu_free, .ext_get_allocation_properties = gpu_property, \
        .ext_get_allocation_properties_size = gpu_property_size

#endif
