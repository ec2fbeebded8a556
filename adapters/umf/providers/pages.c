#include "providers/pages.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

umf_result_t pages_describe(struct builtin *builtin, const char *name, unsigned protection,
                            umf_memory_visibility_t visibility)
{
    NEED(protection > 0 && protection < 2 * UMF_PROTECTION_EXEC);
    NEED(visibility == UMF_MEM_MAP_PRIVATE || visibility == UMF_MEM_MAP_SHARED);
    builtin->page_size = (size_t)getpagesize();
    builtin->protection = (protection & UMF_PROTECTION_READ ? PROT_READ : 0) |
                          (protection & UMF_PROTECTION_WRITE ? PROT_WRITE : 0) |
                          (protection & UMF_PROTECTION_EXEC ? PROT_EXEC : 0);
    builtin->is_shared = visibility == UMF_MEM_MAP_SHARED;
    builtin->explain = result_of;
    return copy_name(builtin->name, name);
}

tarn_status pages_open(const char *settings, tarn_provider **provider)
{
    tarn_device *host = nullptr;
    tarn_status status = tarn_device_open("host", &host);

    return status == TARN_OK ? builtin_open(host, TARN_KIND_HOST, settings, provider) : status;
}

static tarn_status fail_call(const char *call, int code)
{
    return tarn_fail(TARN_ERROR_PROVIDER, "%s failed: %s", call, strerrordesc_np(code));
}

tarn_status pages_protect(void *base, size_t size, int protection)
{
    if (protection == (PROT_READ | PROT_WRITE) || mprotect(base, size, protection) == 0)
        return TARN_OK;
    return fail_call("mprotect", errno);
}

tarn_status pages_alloc(struct builtin *builtin, size_t size, size_t alignment, void **ptr)
{
    tarn_status status = builtin_alloc(builtin, size, alignment, ptr);

    if (status == TARN_OK && (status = pages_protect(*ptr, size, builtin->protection)) != TARN_OK) {
        builtin_free(builtin, *ptr, size);
        *ptr = nullptr;
    }
    return status;
}

umf_result_t pages_purge(void *ptr, size_t size, int advice, int32_t native_code)
{
    if (madvise(ptr, size, advice) == 0)
        return SUCCESS;
    fail_call("madvise", errno);
    return builtin_fail(native_code);
}

static umf_result_t check_seam(const struct builtin *builtin, uintptr_t seam)
{
    bool is_buffer = strcmp(builtin->ops->name, "fixed") == 0;

    return seam % (is_buffer ? alignof(max_align_t) : builtin->page_size) == 0 ? SUCCESS
                                                                               : UNSUPPORTED;
}

umf_result_t pages_split(void *state, void *ptr, size_t, size_t first_size)
{
    return check_seam(state, (uintptr_t)ptr + first_size);
}

umf_result_t pages_merge(void *state, void *, void *high, size_t)
{
    return check_seam(state, (uintptr_t)high);
}
