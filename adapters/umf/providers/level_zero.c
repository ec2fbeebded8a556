/* The Level Zero provider: Tarn's, in the runtime's own context, with its memory resident on just
 * the devices that the runtime lists. */
#include "pool.h"
#include "provider.h"
#include "providers/gpu.h"

constexpr size_t LEVEL_ZERO_PAGE = 64 * KIB;
constexpr int MOST_RESIDENTS = 256;

/* Values of ze_result_t. */
constexpr int ZE_OUT_OF_HOST_MEMORY = 0x70000002;
constexpr int ZE_INVALID_ARGUMENT = 0x78000004;

/* zeContextMakeMemoryResident or zeContextEvictMemory. */
typedef int residency_call(void *context, ze_device_handle_t device, void *base, size_t size);

struct residents {
    ze_device_handle_t devices[MOST_RESIDENTS];
    size_t count;
};

struct level_zero_params {
    char name[NAME_BYTES];
    ze_context_handle_t context;
    ze_device_handle_t device;
    umf_usm_memory_type_t type;
    umf_level_zero_memory_provider_free_policy_t free_policy;
    uint32_t ordinal;
    struct residents residents;
};

struct level_zero {
    struct gpu gpu;
    residency_call *make_resident;
    residency_call *evict;
    struct residents residents; /* guarded by the provider's lock */
};

static umf_result_t result_of_code(int code)
{
    if (code == ZE_OUT_OF_HOST_MEMORY)
        return NO_MEMORY;
    return code == ZE_INVALID_ARGUMENT ? INVALID : builtin_fail(code);
}

static umf_result_t explain(tarn_status status)
{
    int code = tarn_take_driver_code();

    return code != 0 ? result_of_code(code) : result_of(status);
}

static umf_result_t fail_residency(int code)
{
    tarn_fail(TARN_ERROR_PROVIDER, "changing where memory is resident failed (0x%x)",
              (unsigned)code);
    return result_of_code(code);
}

static residency_call *find_call(const char *name)
{
    const char *loader = secure_getenv("UMF_ZE_LOADER_LIB_NAME");

    return gpu_driver_function(loader && loader[0] ? loader : "libze_loader.so.1", name);
}

/* Host memory belongs to no device, but Tarn adopts a context with one. */
static umf_result_t find_any_device(void **native_device)
{
    tarn_device *first = nullptr;
    tarn_device_info info;

    TRY(result_of(tarn_device_open("level_zero:0", &first)));
    tarn_device_get_info(first, &info);
    *native_device = info.native_device;
    return result_of(tarn_device_close(first));
}

static umf_result_t level_zero_initialize(const void *given, void **state)
{
    static const char *const settings[] = {"resident=off", "resident=off,free_policy=blocking",
                                           "resident=off,free_policy=deferred"};
    const struct level_zero_params *params = given;

    NEED(params && params->context && params->free_policy < COUNT_OF(settings));
    NEED(params->device || params->type == UMF_MEMORY_TYPE_HOST);
    if (params->ordinal != 0)
        return UNSUPPORTED;

    residency_call *make_resident = find_call("zeContextMakeMemoryResident");
    residency_call *evict = find_call("zeContextEvictMemory");
    if (!make_resident || !evict)
        return UMF_RESULT_ERROR_DEPENDENCY_UNAVAILABLE;

    struct gpu gpu = {.builtin = {.page_size = LEVEL_ZERO_PAGE, .explain = explain},
                      .type = params->type,
                      .context = params->context,
                      .device = params->device,
                      .ordinal = -1};
    void *device = params->device;
    copy_name(gpu.builtin.name, params->name);
    if (!device)
        TRY(find_any_device(&device));
    TRY(gpu_create(&gpu, TARN_BACKEND_LEVEL_ZERO, device, settings[params->free_policy],
                   sizeof(struct level_zero), state));

    struct level_zero *made = *state;
    made->make_resident = make_resident;
    made->evict = evict;
    made->residents = params->residents;
    return SUCCESS;
}

static umf_result_t level_zero_alloc(void *state, size_t size, size_t alignment, void **ptr)
{
    struct level_zero *provider = state;
    int code = 0;

    TRY(gpu_alloc(state, size, alignment, ptr));
    pthread_mutex_lock(&provider->gpu.builtin.lock);
    for (size_t i = 0; i < provider->residents.count && code == 0; i++)
        code = provider->make_resident(provider->gpu.context, provider->residents.devices[i], *ptr,
                                       size);
    pthread_mutex_unlock(&provider->gpu.builtin.lock);
    if (code == 0)
        return SUCCESS;
    gpu_free(state, *ptr, size);
    *ptr = nullptr;
    return fail_residency(code);
}

static umf_result_t level_zero_name(void *state, const char **name)
{
    return builtin_name(state, "LEVEL_ZERO", name);
}

const umf_memory_provider_ops_t *umfLevelZeroMemoryProviderOps(void)
{
    static const umf_memory_provider_ops_t ops = {GPU_OPS, .initialize = level_zero_initialize,
                                                  .alloc = level_zero_alloc,
                                                  .get_name = level_zero_name};

    return &ops;
}

static umf_result_t edit_residents(struct residents *residents, ze_device_handle_t device,
                                   bool adds)
{
    size_t at = 0;

    while (at < residents->count && residents->devices[at] != device)
        at++;
    NEED(adds == (at == residents->count) && at < MOST_RESIDENTS);
    residents->count += adds ? 1 : -1;
    residents->devices[at] = adds ? device : residents->devices[residents->count];
    return SUCCESS;
}

struct change {
    const struct provider *provider;
    residency_call *call;
    ze_device_handle_t device;
    atomic_int code;
};

static void change_region(void *base, size_t size, uint64_t, void *context)
{
    struct change *change = context;
    const struct gpu *gpu = change->provider->state;
    int code = change->call(gpu->context, change->device, base, size);

    if (code != 0)
        change->code = code;
}

static void ignore_region(void *, size_t, uint64_t, void *)
{
}

/* A new watcher is told of all that a pool has. */
static umf_result_t change_pool(struct pool *pool, void *context)
{
    tarn_watcher watcher = {.backed = change_region, .released = ignore_region, .context = context};

    if (pool->provider != ((struct change *)context)->provider || !pool->bridge)
        return SUCCESS;
    TRY(result_of(tarn_pool_watch(pool->bridge->pool, &watcher)));
    return result_of(tarn_pool_unwatch(pool->bridge->pool, context));
}

umf_result_t umfLevelZeroMemoryProviderResidentDeviceChange(umf_memory_provider_handle_t provider,
                                                            ze_device_handle_t device, bool adds)
{
    NEED(provider && device && provider->ops.initialize == level_zero_initialize);

    struct level_zero *state = provider->state;
    pthread_mutex_lock(&state->gpu.builtin.lock);
    umf_result_t result = edit_residents(&state->residents, device, adds);
    pthread_mutex_unlock(&state->gpu.builtin.lock);
    TRY(result);

    struct change change = {provider, adds ? state->make_resident : state->evict, device, 0};
    TRY(pools_visit(change_pool, &change));
    return change.code == 0 ? SUCCESS : fail_residency(change.code);
}

umf_result_t
umfLevelZeroMemoryProviderParamsCreate(umf_level_zero_memory_provider_params_handle_t *params)
{
    return NEW_OBJECT(params, (struct level_zero_params){.name = "LEVEL_ZERO"});
}

umf_result_t
umfLevelZeroMemoryProviderParamsDestroy(umf_level_zero_memory_provider_params_handle_t params)
{
    free(params);
    return SUCCESS;
}

umf_result_t
umfLevelZeroMemoryProviderParamsSetName(umf_level_zero_memory_provider_params_handle_t params,
                                        const char *name)
{
    return SET_NAME(name);
}

umf_result_t
umfLevelZeroMemoryProviderParamsSetContext(umf_level_zero_memory_provider_params_handle_t params,
                                           ze_context_handle_t context)
{
    NEED(context);
    return SET_PARAM(context, context);
}

umf_result_t
umfLevelZeroMemoryProviderParamsSetDevice(umf_level_zero_memory_provider_params_handle_t params,
                                          ze_device_handle_t device)
{
    return SET_PARAM(device, device);
}

umf_result_t
umfLevelZeroMemoryProviderParamsSetMemoryType(umf_level_zero_memory_provider_params_handle_t params,
                                              umf_usm_memory_type_t type)
{
    return SET_PARAM(type, type);
}

umf_result_t
umfLevelZeroMemoryProviderParamsSetFreePolicy(umf_level_zero_memory_provider_params_handle_t params,
                                              umf_level_zero_memory_provider_free_policy_t policy)
{
    return SET_PARAM(free_policy, policy);
}

umf_result_t umfLevelZeroMemoryProviderParamsSetDeviceOrdinal(
    umf_level_zero_memory_provider_params_handle_t params, uint32_t ordinal)
{
    return SET_PARAM(ordinal, ordinal);
}

umf_result_t umfLevelZeroMemoryProviderParamsSetResidentDevices(
    umf_level_zero_memory_provider_params_handle_t params, ze_device_handle_t *devices,
    uint32_t count)
{
    struct residents residents = {};

    NEED(devices || count == 0);
    for (size_t i = 0; i < count; i++)
        TRY(edit_residents(&residents, devices[i], true));
    return SET_PARAM(residents, residents);
}
