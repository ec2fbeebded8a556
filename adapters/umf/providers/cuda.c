/* The CUDA provider: Tarn's, in the runtime's own context. */
#include "providers/gpu.h"

constexpr size_t CUDA_PAGE = 2 * MIB;

/* The flags of cuMemHostAlloc. Tarn's memory serves whatever they ask for: it is portable and
 * mapped, and write-combining is only a matter of speed. */
constexpr unsigned HOST_FLAGS = 7;

/* CU_MEM_ATTACH_HOST, the greater of cuMemAllocManaged's two values. */
constexpr unsigned ATTACH_HOST = 2;

/* CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS. */
constexpr int CONCURRENT_ACCESS = 89;

struct cuda_params {
    char name[NAME_BYTES];
    void *context;
    int device;
    umf_usm_memory_type_t type;
    unsigned flags;
};

static umf_result_t explain(tarn_status status)
{
    int code = tarn_take_driver_code();

    return code != 0 && status == TARN_ERROR_PROVIDER ? builtin_fail(code) : result_of(status);
}

/* Tarn attaches shared memory globally. That serves for memory attached to the host only where the
 * CPU may touch it while kernels run. */
static umf_result_t check_flags(const struct cuda_params *params)
{
    bool is_shared = params->type == UMF_MEMORY_TYPE_SHARED;
    int is_concurrent = 0;

    NEED(params->flags <= (is_shared ? ATTACH_HOST : HOST_FLAGS));
    if (!is_shared || params->flags != ATTACH_HOST)
        return SUCCESS;

    int (*get_attribute)(int *, int, int) =
        gpu_driver_function("libcuda.so.1", "cuDeviceGetAttribute");
    NEED(get_attribute && get_attribute(&is_concurrent, CONCURRENT_ACCESS, params->device) == 0);
    return is_concurrent ? SUCCESS : UNSUPPORTED;
}

static umf_result_t cuda_initialize(const void *given, void **state)
{
    const struct cuda_params *params = given;

    NEED(params && params->device >= 0);
    TRY(check_flags(params));

    struct gpu gpu = {.builtin = {.page_size = CUDA_PAGE, .explain = explain},
                      .type = params->type,
                      .context = params->context,
                      .ordinal = params->device};
    copy_name(gpu.builtin.name, params->name);
    return gpu_create(&gpu, TARN_BACKEND_CUDA, nullptr, nullptr, sizeof gpu, state);
}

static umf_result_t cuda_name(void *state, const char **name)
{
    return builtin_name(state, "CUDA", name);
}

const umf_memory_provider_ops_t *umfCUDAMemoryProviderOps(void)
{
    static const umf_memory_provider_ops_t ops = {GPU_OPS, .initialize = cuda_initialize,
                                                  .alloc = gpu_alloc, .get_name = cuda_name};

    return &ops;
}

/* The context and device are at first this thread's current ones. */
umf_result_t umfCUDAMemoryProviderParamsCreate(umf_cuda_memory_provider_params_handle_t *params)
{
    struct cuda_params made = {.name = "CUDA", .device = -1};
    int (*get_context)(void **) = gpu_driver_function("libcuda.so.1", "cuCtxGetCurrent");
    int (*get_device)(int *) = gpu_driver_function("libcuda.so.1", "cuCtxGetDevice");

    NEED(params);
    if (!get_context || !get_device)
        return UMF_RESULT_ERROR_DEPENDENCY_UNAVAILABLE;
    if (get_context(&made.context) != 0 || !made.context || get_device(&made.device) != 0)
        made = (struct cuda_params){.name = "CUDA", .device = -1};
    return NEW_OBJECT(params, made);
}

umf_result_t umfCUDAMemoryProviderParamsDestroy(umf_cuda_memory_provider_params_handle_t params)
{
    free(params);
    return SUCCESS;
}

umf_result_t umfCUDAMemoryProviderParamsSetName(umf_cuda_memory_provider_params_handle_t params,
                                                const char *name)
{
    return SET_NAME(name);
}

umf_result_t umfCUDAMemoryProviderParamsSetContext(umf_cuda_memory_provider_params_handle_t params,
                                                   void *context)
{
    return SET_PARAM(context, context);
}

umf_result_t umfCUDAMemoryProviderParamsSetDevice(umf_cuda_memory_provider_params_handle_t params,
                                                  int device)
{
    return SET_PARAM(device, device);
}

umf_result_t
umfCUDAMemoryProviderParamsSetMemoryType(umf_cuda_memory_provider_params_handle_t params,
                                         umf_usm_memory_type_t type)
{
    return SET_PARAM(type, type);
}

umf_result_t
umfCUDAMemoryProviderParamsSetAllocFlags(umf_cuda_memory_provider_params_handle_t params,
                                         unsigned flags)
{
    return SET_PARAM(flags, flags);
}
