/* The CUDA and Level Zero providers, in a context that the test owns. */
#include "support/gpu.h"

#include "support.h"

static bool is_cuda(void)
{
    return gpu_info_of(gpu.device).backend == TARN_BACKEND_CUDA;
}

static umf_memory_provider_handle_t gpu_provider(umf_usm_memory_type_t type)
{
    tarn_device_info info = gpu_info_of(gpu.device);
    umf_cuda_memory_provider_params_handle_t cuda = nullptr;
    umf_level_zero_memory_provider_params_handle_t level_zero = nullptr;

    if (is_cuda()) {
        MUST(umfCUDAMemoryProviderParamsCreate(&cuda));
        MUST(umfCUDAMemoryProviderParamsSetContext(cuda, info.native_context));
        MUST(umfCUDAMemoryProviderParamsSetDevice(cuda, info.ordinal));
        MUST(umfCUDAMemoryProviderParamsSetMemoryType(cuda, type));
    } else {
        MUST(umfLevelZeroMemoryProviderParamsCreate(&level_zero));
        MUST(umfLevelZeroMemoryProviderParamsSetContext(level_zero, info.native_context));
        MUST(umfLevelZeroMemoryProviderParamsSetMemoryType(level_zero, type));
        if (type != UMF_MEMORY_TYPE_HOST)
            MUST(umfLevelZeroMemoryProviderParamsSetDevice(level_zero, info.native_device));
    }

    umf_memory_provider_handle_t provider =
        cuda ? make_provider(umfCUDAMemoryProviderOps(), cuda)
             : make_provider(umfLevelZeroMemoryProviderOps(), level_zero);
    MUST(umfCUDAMemoryProviderParamsDestroy(cuda));
    MUST(umfLevelZeroMemoryProviderParamsDestroy(level_zero));
    return provider;
}

TEST(each_type_of_memory_is_pooled_and_described)
{
    static const tarn_memory_kind kinds[] = {0, TARN_KIND_PINNED, TARN_KIND_DEVICE,
                                             TARN_KIND_SHARED};

    gpu_require();
    for (umf_usm_memory_type_t type = UMF_MEMORY_TYPE_HOST; type <= UMF_MEMORY_TYPE_SHARED;
         type++) {
        umf_memory_provider_handle_t provider = gpu_provider(type);
        umf_memory_pool_handle_t pool = sycl_pool(provider, MIB, nullptr);
        umf_memory_properties_handle_t properties = nullptr;
        umf_usm_memory_type_t found = UMF_MEMORY_TYPE_UNKNOWN;
        tarn_pointer_info info;
        void *unpooled = NOT_NULL(umfPoolMalloc(pool, MIB + 1));

        CHECK_EQ(allocated_by(provider), MIB + 1);
        MUST(umfFree(unpooled));
        CHECK_EQ(allocated_by(provider), 0);

        void *block = NOT_NULL(umfPoolMalloc(pool, 100));
        CHECK_EQ(tarn_usable_size(block), 512);
        REQUIRE_OK(tarn_query(block, &info));
        CHECK_EQ(info.kind, kinds[type]);
        MUST(umfGetMemoryPropertiesHandle(block, &properties));
        MUST(umfGetMemoryProperty(properties, UMF_MEMORY_PROPERTY_POINTER_TYPE, &found,
                                  sizeof found));
        CHECK_EQ(found, type);
    }
}

TEST(a_pointer_tells_its_context_and_device)
{
    umf_memory_properties_handle_t properties = nullptr;
    void *handle = nullptr;
    int ordinal = -1;
    size_t size = 0;

    gpu_require();

    tarn_device_info info = gpu_info_of(gpu.device);
    umf_memory_provider_handle_t provider = gpu_provider(UMF_MEMORY_TYPE_DEVICE);
    MUST(umfGetMemoryPropertiesHandle(
        NOT_NULL(umfPoolMalloc(sycl_pool(provider, MIB, nullptr), 100)), &properties));
    CHECK_INVALID(umfGetMemoryPropertySize(properties, UMF_MEMORY_PROPERTY_MAX_RESERVED, &size));
    MUST(umfGetMemoryProperty(properties, UMF_MEMORY_PROPERTY_CONTEXT, &handle, sizeof handle));
    CHECK(handle == info.native_context);
    if (is_cuda()) {
        MUST(
            umfGetMemoryProperty(properties, UMF_MEMORY_PROPERTY_DEVICE, &ordinal, sizeof ordinal));
        CHECK_EQ(ordinal, info.ordinal);
    } else {
        MUST(umfGetMemoryProperty(properties, UMF_MEMORY_PROPERTY_DEVICE, &handle, sizeof handle));
        CHECK(handle == info.native_device);
    }
}

TEST(a_provider_tells_its_sizes_and_refuses_an_odd_alignment)
{
    void *grant = nullptr;
    size_t size = 0;

    gpu_require();

    umf_memory_provider_handle_t provider = gpu_provider(UMF_MEMORY_TYPE_DEVICE);
    CHECK_RESULT(umfMemoryProviderAlloc(provider, 100, 24, &grant), INVALID_ALIGNMENT);
    MUST(umfMemoryProviderGetMinPageSize(provider, nullptr, &size));
    CHECK_EQ(size, is_cuda() ? 2 * MIB : 64 * KIB);
    MUST(umfMemoryProviderGetCacheLineSize(provider, &size));
    CHECK_EQ(size, 128);
}

TEST(a_full_device_is_reported_as_the_runtime_expects)
{
    const char *message = nullptr;
    int32_t code = 0;

    gpu_require();

    umf_memory_provider_handle_t provider = gpu_provider(UMF_MEMORY_TYPE_DEVICE);
    umf_memory_pool_handle_t pool = sycl_pool(provider, MIB, nullptr);
    CHECK(!umfPoolMalloc(pool, 2 * gpu_info_of(gpu.device).total_bytes));
    CHECK_EQ(umfPoolGetLastAllocationError(pool), is_cuda()
                                                      ? UMF_RESULT_ERROR_OUT_OF_HOST_MEMORY
                                                      : UMF_RESULT_ERROR_MEMORY_PROVIDER_SPECIFIC);
    MUST(umfMemoryProviderGetLastNativeError(provider, &message, &code));
    CHECK_CONTAINS(message, is_cuda() ? "cuMemAlloc" : "zeMemAllocDevice");
    CHECK(is_cuda() || code != 0);
}

TEST(device_memory_is_exported)
{
    umf_ipc_handle_t handle = nullptr;
    size_t size = 0;

    gpu_require();
    MUST(umfGetIPCHandle(
        NOT_NULL(umfPoolMalloc(sycl_pool(gpu_provider(UMF_MEMORY_TYPE_DEVICE), MIB, nullptr), 100)),
        &handle, &size));
    CHECK_EQ(size, TARN_IPC_HANDLE_BYTES);
    MUST(umfPutIPCHandle(handle));
}

static umf_result_t try_shared_flags(unsigned flags)
{
    tarn_device_info info = gpu_info_of(gpu.device);
    umf_cuda_memory_provider_params_handle_t params = nullptr;
    umf_memory_provider_handle_t provider = nullptr;

    MUST(umfCUDAMemoryProviderParamsCreate(&params));
    MUST(umfCUDAMemoryProviderParamsSetContext(params, info.native_context));
    MUST(umfCUDAMemoryProviderParamsSetDevice(params, info.ordinal));
    MUST(umfCUDAMemoryProviderParamsSetMemoryType(params, UMF_MEMORY_TYPE_SHARED));
    MUST(umfCUDAMemoryProviderParamsSetAllocFlags(params, flags));

    umf_result_t result = umfMemoryProviderCreate(umfCUDAMemoryProviderOps(), params, &provider);
    MUST(umfMemoryProviderDestroy(provider));
    MUST(umfCUDAMemoryProviderParamsDestroy(params));
    return result;
}

TEST(attachment_that_cannot_be_honoured_is_refused)
{
    enum { GLOBAL = 1, HOST = 2, SINGLE = 4 };

    gpu_require_fake();
    if (!is_cuda())
        test_skip("only CUDA has allocation flags");
    CHECK_INVALID(try_shared_flags(SINGLE));
    MUST(try_shared_flags(HOST));
    gpu.fake->set_concurrent_access(false);
    CHECK_EQ(try_shared_flags(GLOBAL), UMF_RESULT_SUCCESS);
    CHECK_EQ(try_shared_flags(HOST), UMF_RESULT_ERROR_NOT_SUPPORTED);
    gpu.fake->set_concurrent_access(true);
}

TEST(a_resident_device_is_added_and_removed_once)
{
    gpu_require();
    if (is_cuda())
        test_skip("only Level Zero has resident devices");

    umf_memory_provider_handle_t provider = gpu_provider(UMF_MEMORY_TYPE_DEVICE);
    ze_device_handle_t device = gpu_info_of(gpu.device).native_device;
    NOT_NULL(umfPoolMalloc(sycl_pool(provider, MIB, nullptr), 100));
    for (int adds = 1; adds >= 0; adds--) {
        MUST(umfLevelZeroMemoryProviderResidentDeviceChange(provider, device, adds));
        CHECK_INVALID(umfLevelZeroMemoryProviderResidentDeviceChange(provider, device, adds));
    }
}

TEST(memory_that_cannot_be_made_resident_is_given_back)
{
    const char *message = nullptr;
    int32_t code = 0;
    void *grant = nullptr;

    gpu_require_fake();
    if (is_cuda())
        test_skip("only Level Zero has resident devices");

    umf_memory_provider_handle_t provider = gpu_provider(UMF_MEMORY_TYPE_DEVICE);
    size_t before = gpu.fake->read().device_bytes[0];
    MUST(umfLevelZeroMemoryProviderResidentDeviceChange(
        provider, gpu_info_of(gpu.device).native_device, true));
    gpu.fake->fail(FAKE_CALL_SET_ACCESS, 0, 1, FAKE_OUT_OF_MEMORY);
    CHECK_RESULT(umfMemoryProviderAlloc(provider, MIB, 0, &grant), MEMORY_PROVIDER_SPECIFIC);
    MUST(umfMemoryProviderGetLastNativeError(provider, &message, &code));
    CHECK_CONTAINS(message, "resident");
    CHECK(code != 0 && !grant);
    CHECK_EQ(gpu.fake->read().device_bytes[0], before);
}

TEST(level_zero_refuses_parameters_that_it_cannot_honour)
{
    const umf_memory_provider_ops_t *ops = umfLevelZeroMemoryProviderOps();
    umf_level_zero_memory_provider_params_handle_t params = nullptr;

    gpu_require();
    if (is_cuda())
        test_skip("these are Level Zero's parameters");

    tarn_device_info info = gpu_info_of(gpu.device);
    ze_device_handle_t twice[] = {info.native_device, info.native_device};
    MUST(umfLevelZeroMemoryProviderParamsCreate(&params));
    MUST(umfLevelZeroMemoryProviderParamsSetContext(params, info.native_context));
    MUST(umfLevelZeroMemoryProviderParamsSetMemoryType(params, UMF_MEMORY_TYPE_DEVICE));
    CHECK_INVALID(try_provider(ops, params));
    MUST(umfLevelZeroMemoryProviderParamsSetDevice(params, info.native_device));
    MUST(umfLevelZeroMemoryProviderParamsSetDeviceOrdinal(params, 1));
    CHECK_RESULT(try_provider(ops, params), NOT_SUPPORTED);
    MUST(umfLevelZeroMemoryProviderParamsSetDeviceOrdinal(params, 0));
    CHECK_INVALID(umfLevelZeroMemoryProviderParamsSetResidentDevices(params, twice, 2));
    MUST(umfLevelZeroMemoryProviderParamsSetResidentDevices(params, twice, 1));
    MUST(umfLevelZeroMemoryProviderParamsSetName(params, "first"));

    umf_memory_provider_handle_t provider = make_provider(ops, params);
    CHECK_TEXT(provider_name(provider), "first");
    CHECK_INVALID(umfLevelZeroMemoryProviderResidentDeviceChange(provider, twice[0], true));
    MUST(umfLevelZeroMemoryProviderParamsDestroy(params));
}
