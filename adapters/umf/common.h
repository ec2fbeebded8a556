/* Results, argument checks and names, as every file of the drop-in needs them. */
#ifndef TARN_UMF_COMMON_H
#define TARN_UMF_COMMON_H

#include "abi.h"
#include "base/list.h"

#include <stdlib.h>
#include <string.h>
#include <tarn/tarn.h>

#define SUCCESS UMF_RESULT_SUCCESS
#define INVALID UMF_RESULT_ERROR_INVALID_ARGUMENT
#define UNSUPPORTED UMF_RESULT_ERROR_NOT_SUPPORTED
#define NO_MEMORY UMF_RESULT_ERROR_OUT_OF_HOST_MEMORY
#define PROVIDER_FAILED UMF_RESULT_ERROR_MEMORY_PROVIDER_SPECIFIC
#define NO_SUCH_PATH UMF_RESULT_ERROR_INVALID_CTL_PATH

#define PROVIDER_TABLE_VERSION UMF_MAKE_VERSION(1, 2)
#define POOL_TABLE_VERSION UMF_MAKE_VERSION(1, 1)

constexpr int NAME_BYTES = 64;

#define NEED(condition)             \
    do {                            \
        if (UNLIKELY(!(condition))) \
            return INVALID;         \
    } while (0)

#define TRY(call)                    \
    do {                             \
        umf_result_t tried = (call); \
        if (tried != SUCCESS)        \
            return tried;            \
    } while (0)

/* The body of a function that sets one of its `params`. */
#define SET_PARAM(field, value) (params ? (params->field = (value), SUCCESS) : INVALID)
#define SET_NAME(text) (params ? copy_name(params->name, text) : INVALID)

umf_result_t result_of(tarn_status status);

/* A longer name is cut short. */
umf_result_t copy_name(char name[NAME_BYTES], const char *text);

/* Gives `*handle`, which is any pointer, a copy of `size` bytes to free. */
umf_result_t new_object(void *handle, const void *initial, size_t size);

#define NEW_OBJECT(handle, ...) new_object(handle, &(__VA_ARGS__), sizeof **(handle))

/* A copy to free, or NULL if there are no bytes or no memory. */
void *duplicate(const void *bytes, size_t size);

#endif
