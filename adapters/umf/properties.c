/* Pointer properties. A handle is just the address, and Tarn's tracker has the answers. */
#include "pool.h"
#include "provider.h"

struct region {
    tarn_pointer_info info;
    struct pool *pool; /* NULL for an import */
    struct provider *provider;
};

static umf_result_t find_region(const void *ptr, struct region *region)
{
    NEED(tarn_query(ptr, &region->info) == TARN_OK);
    region->pool = region->info.pool ? pool_with_tag(tarn_pool_tag(region->info.pool)) : nullptr;

    const struct bridge *bridge = region->pool ? nullptr : bridge_of(region->info.provider);
    region->provider = region->pool ? region->pool->provider : bridge ? bridge->source : nullptr;
    NEED(region->provider);
    return SUCCESS;
}

umf_result_t umfGetMemoryPropertiesHandle(const void *ptr,
                                          umf_memory_properties_handle_t *properties)
{
    struct region region;

    NEED(properties);
    TRY(find_region(ptr, &region));
    *properties = (umf_memory_properties_handle_t)ptr;
    return SUCCESS;
}

/* Sets the size of a property that every region has, and `*word` to its value. */
static bool read_common(const struct region *region, umf_memory_property_id_t id, uint64_t *word,
                        size_t *size)
{
    *size = sizeof *word;
    switch (id) {
    case UMF_MEMORY_PROPERTY_PROVIDER_HANDLE:
        *word = (uintptr_t)region->provider;
        return true;
    case UMF_MEMORY_PROPERTY_POOL_HANDLE:
        *word = (uintptr_t)region->pool;
        return true;
    case UMF_MEMORY_PROPERTY_BASE_ADDRESS:
        *word = (uintptr_t)region->info.region_base;
        return true;
    case UMF_MEMORY_PROPERTY_BASE_SIZE:
        *word = region->info.region_size;
        return true;
    case UMF_MEMORY_PROPERTY_BUFFER_ID:
        *word = region->info.region_id;
        return true;
    default:
        return false;
    }
}

static umf_result_t size_of(const struct region *region, umf_memory_property_id_t id, size_t *size)
{
    const struct provider *provider = region->provider;
    uint64_t word = 0;

    NEED(id != UMF_MEMORY_PROPERTY_INVALID);
    if (read_common(region, id, &word, size))
        return SUCCESS;
    if (id == UMF_MEMORY_PROPERTY_POINTER_TYPE) {
        *size = sizeof(umf_usm_memory_type_t);
        return SUCCESS;
    }
    if (!provider || !provider->ops.ext_get_allocation_properties_size)
        return provider ? UNSUPPORTED : INVALID;
    return provider->ops.ext_get_allocation_properties_size(provider->state, id, size);
}

umf_result_t umfGetMemoryPropertySize(umf_memory_properties_handle_t properties,
                                      umf_memory_property_id_t id, size_t *size)
{
    struct region region = {};

    NEED(size);
    if (properties)
        TRY(find_region(properties, &region));
    return size_of(&region, id, size);
}

umf_result_t umfGetMemoryProperty(umf_memory_properties_handle_t properties,
                                  umf_memory_property_id_t id, void *value, size_t capacity)
{
    static const umf_usm_memory_type_t unknown = UMF_MEMORY_TYPE_UNKNOWN;
    struct region region;
    uint64_t word = 0;
    size_t size = 0;

    NEED(value && capacity > 0);
    TRY(find_region(properties, &region));
    TRY(size_of(&region, id, &size));
    NEED(size <= capacity);
    if (read_common(&region, id, &word, &size)) {
        memcpy(value, &word, size);
        return SUCCESS;
    }

    const struct provider *provider = region.provider;
    umf_result_t result = provider->ops.ext_get_allocation_properties
                              ? provider->ops.ext_get_allocation_properties(
                                    provider->state, region.info.region_base, id, value)
                              : UNSUPPORTED;
    if (result == SUCCESS || id != UMF_MEMORY_PROPERTY_POINTER_TYPE)
        return result;
    memcpy(value, &unknown, sizeof unknown);
    return SUCCESS;
}
