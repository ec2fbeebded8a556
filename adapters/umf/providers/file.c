/* The FILE and DEVDAX providers: Tarn's host provider with the setting `file`. */
#include "providers/pages.h"
#include "providers/sharing.h"

#include <limits.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

constexpr size_t DAX_PAGE = 2 * MIB;

struct file_params {
    char name[NAME_BYTES];
    unsigned protection;
    umf_memory_visibility_t visibility;
    bool is_device;
    size_t device_size;
    char path[PATH_MAX];
};

struct file {
    struct builtin builtin;
    bool is_device;
    bool only_imports;
};

static tarn_status open_file(const struct file_params *params, tarn_provider **provider)
{
    char settings[PATH_MAX + 128];
    char size[32] = "none";

    if (strchr(params->path, '"'))
        return tarn_fail(TARN_ERROR_INVALID_ARGUMENT, "a path cannot hold a double quote");
    if (params->is_device)
        (void)snprintf(size, sizeof size, "%zu", params->device_size);
    (void)snprintf(settings, sizeof settings, "file=\"%s\",file_mode=%s,file_size=%s", params->path,
                   params->visibility == UMF_MEM_MAP_SHARED ? "overwrite" : "private", size);
    return pages_open(settings, provider);
}

static umf_result_t file_initialize(const void *given, void **state)
{
    const struct file_params *params = given;
    struct builtin builtin = {};

    NEED(params && state);
    TRY(pages_describe(&builtin, params->name, params->protection, params->visibility));
    if (params->is_device) {
        NEED(params->device_size > 0 && access(params->path, F_OK) == 0);
        builtin.page_size = DAX_PAGE;
    }

    tarn_status status = open_file(params, &builtin.provider);
    NEED(status != TARN_ERROR_PROVIDER); /* UMF blames the path if it cannot be opened */

    /* Two providers would hand out the same bytes of a file, but an importer needs none. */
    bool only_imports = status == TARN_ERROR_BUSY;
    TRY(result_of(only_imports ? pages_open(nullptr, &builtin.provider) : status));
    TRY(builtin_create(&builtin, sizeof(struct file), state));

    struct file *file = *state;
    file->is_device = params->is_device;
    file->only_imports = only_imports;
    return SUCCESS;
}

static umf_result_t file_alloc(void *state, size_t size, size_t alignment, void **ptr)
{
    struct file *file = state;

    if (alignment > 0 && !is_power_of_two(alignment))
        return UMF_RESULT_ERROR_INVALID_ALIGNMENT;

    tarn_status status =
        file->only_imports
            ? tarn_fail(TARN_ERROR_BUSY, "another provider allocates from this one's file")
            : pages_alloc(state, size, max_size(alignment, file->builtin.page_size), ptr);
    if (status != TARN_ERROR_PROVIDER && status != TARN_ERROR_BUSY)
        return result_of(status);
    return builtin_fail(file->is_device ? UMF_DEVDAX_RESULT_ERROR_ALLOC_FAILED
                                        : UMF_FILE_RESULT_ERROR_ALLOC_FAILED);
}

static umf_result_t file_free(void *state, void *ptr, size_t size)
{
    return builtin_free(state, ptr, size) == TARN_OK ? SUCCESS : INVALID;
}

static umf_result_t file_purge(void *state, void *ptr, size_t size)
{
    return pages_purge(ptr, size, MADV_DONTNEED,
                       ((struct file *)state)->is_device
                           ? UMF_DEVDAX_RESULT_ERROR_PURGE_FORCE_FAILED
                           : UMF_FILE_RESULT_ERROR_PURGE_FORCE_FAILED);
}

static umf_result_t file_name(void *state, const char **name)
{
    return builtin_name(state, "FILE", name);
}

static umf_result_t device_name(void *state, const char **name)
{
    return builtin_name(state, "DEVDAX", name);
}

#define FILE_OPS                                                                                   \
    PAGES_OPS, SHARING_OPS, .initialize = file_initialize, .alloc = file_alloc, .free = file_free, \
        .ext_purge_force = file_purge

const umf_memory_provider_ops_t *umfFileMemoryProviderOps(void)
{
    static const umf_memory_provider_ops_t ops = {FILE_OPS, .get_name = file_name};

    return &ops;
}

const umf_memory_provider_ops_t *umfDevDaxMemoryProviderOps(void)
{
    static const umf_memory_provider_ops_t ops = {FILE_OPS, .get_name = device_name};

    return &ops;
}

umf_result_t umfFileMemoryProviderParamsSetPath(umf_file_memory_provider_params_handle_t params,
                                                const char *path)
{
    NEED(params && path && path[0] && strlen(path) < sizeof params->path);
    memcpy(params->path, path, strlen(path) + 1);
    return SUCCESS;
}

umf_result_t umfFileMemoryProviderParamsCreate(const char *path,
                                               umf_file_memory_provider_params_handle_t *params)
{
    struct file_params made = {"FILE", READ_AND_WRITE, UMF_MEM_MAP_PRIVATE, false, 0, ""};

    TRY(umfFileMemoryProviderParamsSetPath(&made, path));
    return NEW_OBJECT(params, made);
}

umf_result_t umfFileMemoryProviderParamsDestroy(umf_file_memory_provider_params_handle_t params)
{
    free(params);
    return SUCCESS;
}

umf_result_t umfFileMemoryProviderParamsSetName(umf_file_memory_provider_params_handle_t params,
                                                const char *name)
{
    return SET_NAME(name);
}

umf_result_t
umfFileMemoryProviderParamsSetProtection(umf_file_memory_provider_params_handle_t params,
                                         unsigned protection)
{
    NEED(protection > 0 && protection < 2 * UMF_PROTECTION_EXEC);
    return SET_PARAM(protection, protection);
}

umf_result_t
umfFileMemoryProviderParamsSetVisibility(umf_file_memory_provider_params_handle_t params,
                                         umf_memory_visibility_t visibility)
{
    return SET_PARAM(visibility, visibility);
}

umf_result_t
umfDevDaxMemoryProviderParamsSetDeviceDax(umf_devdax_memory_provider_params_handle_t params,
                                          const char *path, size_t size)
{
    TRY(umfFileMemoryProviderParamsSetPath(params, path));
    return SET_PARAM(device_size, size);
}

umf_result_t umfDevDaxMemoryProviderParamsCreate(const char *path, size_t size,
                                                 umf_devdax_memory_provider_params_handle_t *params)
{
    struct file_params made = {"DEVDAX", READ_AND_WRITE, UMF_MEM_MAP_SHARED, true, 0, ""};

    TRY(umfDevDaxMemoryProviderParamsSetDeviceDax(&made, path, size));
    return NEW_OBJECT(params, made);
}

umf_result_t umfDevDaxMemoryProviderParamsDestroy(umf_devdax_memory_provider_params_handle_t params)
{
    return umfFileMemoryProviderParamsDestroy(params);
}

umf_result_t umfDevDaxMemoryProviderParamsSetName(umf_devdax_memory_provider_params_handle_t params,
                                                  const char *name)
{
    return SET_NAME(name);
}

umf_result_t
umfDevDaxMemoryProviderParamsSetProtection(umf_devdax_memory_provider_params_handle_t params,
                                           unsigned protection)
{
    return umfFileMemoryProviderParamsSetProtection(params, protection);
}
