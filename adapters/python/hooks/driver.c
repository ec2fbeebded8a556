/* Calls the CUDA driver that an open pool has loaded. All of this is rare, so each call looks its
 * function up. */
#include "driver.h"

#include <dlfcn.h>

/* CUDA_ERROR_NOT_FOUND */
enum { NOT_FOUND = 500 };

static void *find(const char *name)
{
    void *library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    if (!library)
        return nullptr;
    void *function = dlsym(library, name);
    dlclose(library);
    return function;
}

static tarn_status check(const char *name, int result)
{
    if (result == 0)
        return TARN_OK;
    return tarn_fail(TARN_ERROR_PROVIDER, "%s failed with CUDA error %d", name, result);
}

#define CALL(name, parameters, ...)                                     \
    __extension__({                                                     \
        typeof(int parameters) *function = find(name);                  \
        check(name, function ? function(__VA_ARGS__) : (int)NOT_FOUND); \
    })

static tarn_status push(void *context)
{
    return CALL("cuCtxPushCurrent_v2", (void *), context);
}

/* Undoes a push, and passes on the status of what was done in between. */
static tarn_status pop(tarn_status status)
{
    void *context = nullptr;
    tarn_status popped = CALL("cuCtxPopCurrent_v2", (void **), &context);
    return status != TARN_OK ? status : popped;
}

tarn_status driver_synchronize(const tarn_device *device)
{
    tarn_device_info info;
    tarn_status status = tarn_device_get_info(device, &info);
    if (status == TARN_OK)
        status = push(info.native_context);
    return status != TARN_OK ? status : pop(CALL("cuCtxSynchronize", (void)));
}

tarn_status driver_stream_device(void *native_stream, int *device)
{
    void *context = nullptr;
    tarn_status status = CALL("cuStreamGetCtx", (void *, void **), native_stream, &context);
    if (status == TARN_OK)
        status = push(context);
    return status != TARN_OK ? status : pop(CALL("cuCtxGetDevice", (int *), device));
}
