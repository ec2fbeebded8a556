/* The types that UMF 1.1 added. */
#ifndef TARN_UMF_ABI_PROPERTIES_H
#define TARN_UMF_ABI_PROPERTIES_H

typedef struct properties *umf_memory_properties_handle_t;

typedef enum {
    UMF_MEMORY_PROPERTY_INVALID = -1,
    UMF_MEMORY_PROPERTY_PROVIDER_HANDLE = 0,
    UMF_MEMORY_PROPERTY_POOL_HANDLE = 1,
    UMF_MEMORY_PROPERTY_BASE_ADDRESS = 10,
    UMF_MEMORY_PROPERTY_BASE_SIZE = 11,
    UMF_MEMORY_PROPERTY_BUFFER_ID = 12,
    UMF_MEMORY_PROPERTY_POINTER_TYPE = 20,
    UMF_MEMORY_PROPERTY_CONTEXT = 21,
    UMF_MEMORY_PROPERTY_DEVICE = 22,
    UMF_MEMORY_PROPERTY_MAX_RESERVED = 0x1000, /* providers' own properties start above */
} umf_memory_property_id_t;

#endif
