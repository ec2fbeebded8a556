#include "common.h"

#include <stdio.h>

umf_result_t result_of(tarn_status status)
{
    switch (status) {
    case TARN_OK:
        return SUCCESS;
    case TARN_ERROR_OUT_OF_MEMORY:
        return NO_MEMORY;
    case TARN_ERROR_UNSUPPORTED:
        return UNSUPPORTED;
    case TARN_ERROR_NO_DRIVER:
        return UMF_RESULT_ERROR_DEPENDENCY_UNAVAILABLE;
    case TARN_ERROR_PROVIDER:
        return UMF_RESULT_ERROR_UNKNOWN;
    default:
        return INVALID;
    }
}

umf_result_t copy_name(char name[NAME_BYTES], const char *text)
{
    NEED(text);
    (void)snprintf(name, NAME_BYTES, "%s", text);
    return SUCCESS;
}

void *duplicate(const void *bytes, size_t size)
{
    void *copy = size > 0 ? malloc(size) : nullptr;

    return copy ? memcpy(copy, bytes, size) : nullptr;
}

umf_result_t new_object(void *handle, const void *initial, size_t size)
{
    NEED(handle);

    void *object = duplicate(initial, size);
    if (!object)
        return NO_MEMORY;
    memcpy(handle, &object, sizeof object);
    return SUCCESS;
}
