/* The FIXED provider: Tarn's own. */
#include "providers/pages.h"

#include <sys/mman.h>

struct fixed_params {
    char name[NAME_BYTES];
    void *base;
    size_t size;
};

static umf_result_t fixed_initialize(const void *given, void **state)
{
    const struct fixed_params *params = given;
    struct builtin builtin = {};

    NEED(params && state);
    TRY(pages_describe(&builtin, params->name, READ_AND_WRITE, UMF_MEM_MAP_PRIVATE));
    TRY(result_of(
        tarn_provider_create_fixed(params->base, params->size, nullptr, &builtin.provider)));
    return builtin_create(&builtin, sizeof builtin, state);
}

static umf_result_t fixed_alloc(void *state, size_t size, size_t alignment, void **ptr)
{
    if (alignment > 0 && !is_power_of_two(alignment))
        return UMF_RESULT_ERROR_INVALID_ALIGNMENT;
    if (builtin_alloc(state, size, alignment, ptr) == TARN_OK)
        return SUCCESS;
    return size > 0 ? NO_MEMORY : INVALID;
}

static umf_result_t fixed_free(void *state, void *ptr, size_t size)
{
    return result_of(builtin_free(state, ptr, size));
}

/* A grant may share its first and last page with others. */
static umf_result_t fixed_purge(void *state, void *ptr, size_t size)
{
    size_t page_size = ((struct builtin *)state)->page_size;
    uintptr_t start = align_up((uintptr_t)ptr, page_size);
    uintptr_t end = max_size(align_down((uintptr_t)ptr + size, page_size), start);

    return pages_purge((void *)start, end - start, MADV_DONTNEED,
                       UMF_FIXED_RESULT_ERROR_PURGE_FORCE_FAILED);
}

static umf_result_t fixed_name(void *state, const char **name)
{
    return builtin_name(state, "FIXED", name);
}

const umf_memory_provider_ops_t *umfFixedMemoryProviderOps(void)
{
    static const umf_memory_provider_ops_t ops = {
        PAGES_OPS,          .initialize = fixed_initialize, .alloc = fixed_alloc,
        .free = fixed_free, .get_name = fixed_name,         .ext_purge_force = fixed_purge,
    };

    return &ops;
}

umf_result_t umfFixedMemoryProviderParamsSetMemory(umf_fixed_memory_provider_params_handle_t params,
                                                   void *base, size_t size)
{
    NEED(params && base && size > 0);
    params->base = base;
    params->size = size;
    return SUCCESS;
}

umf_result_t umfFixedMemoryProviderParamsCreate(void *base, size_t size,
                                                umf_fixed_memory_provider_params_handle_t *params)
{
    NEED(base && size > 0);
    return NEW_OBJECT(params, (struct fixed_params){"FIXED", base, size});
}

umf_result_t umfFixedMemoryProviderParamsDestroy(umf_fixed_memory_provider_params_handle_t params)
{
    free(params);
    return SUCCESS;
}

umf_result_t umfFixedMemoryProviderParamsSetName(umf_fixed_memory_provider_params_handle_t params,
                                                 const char *name)
{
    return SET_NAME(name);
}
