/* The fake libcuda.so.1: the driver API's names, codes and stack of current contexts. */
#include "cuda_front.h"

#include <stdio.h>

/* The parameters here have this project's names, not the header's. */
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

enum { MAX_CONTEXT_DEPTH = 16 };

#define CODE(name, text) {name, #name, text}
static const struct {
    CUresult code;
    const char *name;
    const char *text;
} codes[FAKE_RESULT_COUNT] = {
    [FAKE_OK] = CODE(CUDA_SUCCESS, "no error"),
    [FAKE_INVALID] = CODE(CUDA_ERROR_INVALID_VALUE, "invalid argument"),
    [FAKE_OUT_OF_MEMORY] = CODE(CUDA_ERROR_OUT_OF_MEMORY, "out of memory"),
    [FAKE_NOT_READY] = CODE(CUDA_ERROR_NOT_READY, "device not ready"),
    [FAKE_NOT_STARTED] = CODE(CUDA_ERROR_NOT_INITIALIZED, "not initialised"),
    [FAKE_SHUT_DOWN] = CODE(CUDA_ERROR_DEINITIALIZED, "driver shutting down"),
    [FAKE_NO_DEVICE] = CODE(CUDA_ERROR_NO_DEVICE, "no device"),
    [FAKE_BAD_DEVICE] = CODE(CUDA_ERROR_INVALID_DEVICE, "invalid device ordinal"),
    [FAKE_BAD_CONTEXT] = CODE(CUDA_ERROR_INVALID_CONTEXT, "invalid device context"),
    [FAKE_BAD_HANDLE] = CODE(CUDA_ERROR_INVALID_HANDLE, "invalid resource handle"),
    [FAKE_ALREADY_MAPPED] = CODE(CUDA_ERROR_ALREADY_MAPPED, "resource already mapped"),
    [FAKE_CAPTURE_FORBIDS] = CODE(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "not allowed in capture"),
    [FAKE_CAPTURE_RUINED] = CODE(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, "the capture was ruined"),
    [FAKE_CAPTURE_IMPLICIT] = CODE(CUDA_ERROR_STREAM_CAPTURE_IMPLICIT, "depends on a capture"),
    [FAKE_HARDWARE_FAULT] = CODE(CUDA_ERROR_ECC_UNCORRECTABLE, "a pretended hardware fault"),
    [FAKE_PEER_ENABLED] = CODE(CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED, "already enabled"),
    [FAKE_PEER_NOT_ENABLED] = CODE(CUDA_ERROR_PEER_ACCESS_NOT_ENABLED, "not enabled"),
};

static thread_local fake_context *context_stack[MAX_CONTEXT_DEPTH];
static thread_local unsigned context_depth;

CUresult code_of(fake_result result)
{
    return codes[result].code;
}

fake_context *current(void)
{
    return context_depth ? context_stack[context_depth - 1] : nullptr;
}

fake_stream *stream_of(CUstream stream)
{
    return stream == CU_STREAM_LEGACY || stream == CU_STREAM_PER_THREAD ? nullptr
                                                                        : (fake_stream *)stream;
}

static CUresult describe(CUresult code, const char **result, bool as_name)
{
    *result = nullptr;
    for (size_t i = 0; i < FAKE_RESULT_COUNT; i++)
        if (codes[i].code == code)
            *result = as_name ? codes[i].name : codes[i].text;
    return *result ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGetErrorName(CUresult code, const char **name)
{
    return describe(code, name, true);
}

CUresult cuGetErrorString(CUresult code, const char **text)
{
    return describe(code, text, false);
}

CUresult cuInit(unsigned flags)
{
    return DRIVER(START, flags ? FAKE_INVALID : fake_start());
}

CUresult cuDeviceGetCount(int *count)
{
    return DRIVER(INFO, GIVE(count, machine.device_count));
}

CUresult cuDeviceGet(CUdevice *device, int ordinal)
{
    *device = ordinal;
    return DRIVER(INFO, fake_check_device(ordinal));
}

CUresult cuDeviceGetName(char *name, int length, CUdevice device)
{
    snprintf(name, (size_t)length, "Fake GPU %d", fake_physical(device));
    return DRIVER(INFO, fake_check_device(device));
}

CUresult cuDeviceGetUuid_v2(CUuuid *uuid, CUdevice device)
{
    *uuid = (CUuuid){"fake cuda gpu"};
    uuid->bytes[sizeof uuid->bytes - 1] = (char)(fake_physical(device) + 1);
    return DRIVER(INFO, fake_check_device(device));
}

CUresult cuDeviceGetPCIBusId(char *text, int length, CUdevice device)
{
    snprintf(text, (size_t)length, "0000:%02X:00.0", fake_physical(device) + 1);
    return DRIVER(INFO, fake_check_device(device));
}

CUresult cuDeviceTotalMem(size_t *bytes, CUdevice device)
{
    return DRIVER(INFO, fake_check_device(device) ? FAKE_BAD_DEVICE
                                                  : GIVE(bytes, machine.capacity[device]));
}

static fake_result get_attribute(int *value, CUdevice_attribute attribute, CUdevice device)
{
    FAKE_TRY(fake_check_device(device));
    switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_WITH_CUDA_VMM_SUPPORTED:
        return GIVE(value, machine.virtual_memory);
    case CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS:
        return GIVE(value, !machine.lacks_concurrent_access);
    case CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING:
    case CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY:
    case CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY:
    case CU_DEVICE_ATTRIBUTE_HOST_REGISTER_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM:
    case CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_SUPPORTED:
        return GIVE(value, 1);
    case CU_DEVICE_ATTRIBUTE_PCI_BUS_ID:
        return GIVE(value, fake_physical(device) + 1);
    default:
        return GIVE(value, 0);
    }
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device)
{
    return DRIVER(INFO, get_attribute(value, attribute, device));
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device)
{
    return DRIVER(CONTEXT, fake_context_retain_primary(device, (fake_context **)context));
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device)
{
    return DRIVER(CONTEXT, fake_check_device(device)
                               ? FAKE_BAD_DEVICE
                               : fake_context_release(&machine.primary[device]));
}

static fake_result push_context(fake_context *context)
{
    FAKE_TRY(fake_check_context(context));
    if (context_depth == MAX_CONTEXT_DEPTH)
        return fake_violation(FAKE_INVALID, "contexts are pushed and never popped");
    context_stack[context_depth++] = context;
    return FAKE_OK;
}

static fake_result pop_context(CUcontext *context)
{
    if (context_depth == 0)
        return fake_violation(FAKE_BAD_CONTEXT, "no context to pop");
    if (context)
        *context = (CUcontext)current();
    context_depth--;
    return FAKE_OK;
}

CUresult cuCtxPushCurrent(CUcontext context)
{
    return DRIVER(CONTEXT, push_context((fake_context *)context));
}

CUresult cuCtxPopCurrent(CUcontext *context)
{
    return DRIVER(CONTEXT, pop_context(context));
}

CUresult cuCtxCreate_v2(CUcontext *context, unsigned, CUdevice device)
{
    CUresult code = DRIVER(CONTEXT, fake_context_create(device, (fake_context **)context));
    return code == CUDA_SUCCESS ? cuCtxPushCurrent(*context) : code;
}

CUresult cuCtxDestroy(CUcontext context)
{
    if (context && current() == (fake_context *)context)
        context_depth--;
    return DRIVER(CONTEXT, fake_context_release((fake_context *)context));
}

CUresult cuCtxGetCurrent(CUcontext *context)
{
    return DRIVER(CONTEXT, GIVE(context, (CUcontext)current()));
}

CUresult cuCtxGetDevice(CUdevice *device)
{
    return DRIVER(CONTEXT, current() ? GIVE(device, current()->device) : FAKE_BAD_CONTEXT);
}

static fake_result get_memory_info(size_t *free_bytes, size_t *total_bytes)
{
    FAKE_TRY(fake_check_context(current()));
    *free_bytes = fake_free_bytes(current()->device);
    return GIVE(total_bytes, machine.capacity[current()->device]);
}

CUresult cuMemGetInfo(size_t *free_bytes, size_t *total_bytes)
{
    return DRIVER(INFO, get_memory_info(free_bytes, total_bytes));
}

static CUresult allocate(fake_memory type, size_t size, CUdeviceptr *base)
{
    uintptr_t address = *base;
    CUresult code = DRIVER(ALLOC, fake_alloc(current(), type, size, &address));
    *base = address;
    return code;
}

CUresult cuMemAlloc(CUdeviceptr *base, size_t size)
{
    return allocate(FAKE_MEMORY_DEVICE, size, base);
}

CUresult cuMemAllocManaged(CUdeviceptr *base, size_t size, unsigned flags)
{
    if (flags != CU_MEM_ATTACH_GLOBAL && flags != CU_MEM_ATTACH_HOST)
        return CUDA_ERROR_INVALID_VALUE;
    return allocate(FAKE_MEMORY_MANAGED, size, base);
}

CUresult cuMemHostAlloc(void **base, size_t size, unsigned)
{
    CUdeviceptr address = 0;
    CUresult code = allocate(FAKE_MEMORY_PINNED, size, &address);
    *base = (void *)address;
    return code;
}

CUresult cuMemHostRegister(void *base, size_t size, unsigned)
{
    return allocate(FAKE_MEMORY_REGISTERED, size, &(CUdeviceptr){(uintptr_t)base});
}

CUresult cuMemFree(CUdeviceptr base)
{
    return DRIVER(FREE, fake_free(current(), FAKE_MEMORY_DEVICE, base));
}

CUresult cuMemFreeHost(void *base)
{
    return DRIVER(FREE, fake_free(current(), FAKE_MEMORY_PINNED, (uintptr_t)base));
}

CUresult cuMemHostUnregister(void *base)
{
    return DRIVER(FREE, fake_free(current(), FAKE_MEMORY_REGISTERED, (uintptr_t)base));
}

CUresult cuMemAdvise(CUdeviceptr base, size_t size, CUmem_advise advice, CUdevice device)
{
    return DRIVER(ADVISE, advice == CU_MEM_ADVISE_SET_READ_MOSTLY
                              ? fake_advise_read_mostly(base, size)
                              : fake_check_device(device));
}

static fake_result check_properties(const CUmemAllocationProp *properties)
{
    if (properties->type != CU_MEM_ALLOCATION_TYPE_PINNED ||
        properties->location.type != CU_MEM_LOCATION_TYPE_DEVICE)
        return fake_violation(FAKE_INVALID, "the allocation's properties name no device memory");
    return fake_check_device(properties->location.id);
}

CUresult cuMemGetAllocationGranularity(size_t *granule, const CUmemAllocationProp *properties,
                                       CUmemAllocationGranularity_flags)
{
    *granule = FAKE_GPU_GRANULE;
    return DRIVER(INFO, check_properties(properties));
}

CUresult cuMemAddressReserve(CUdeviceptr *base, size_t size, size_t alignment, CUdeviceptr,
                             unsigned long long flags)
{
    uintptr_t address = 0;
    CUresult code = DRIVER(RESERVE, flags ? FAKE_INVALID : fake_reserve(size, alignment, &address));
    *base = address;
    return code;
}

CUresult cuMemAddressFree(CUdeviceptr base, size_t size)
{
    return DRIVER(UNRESERVE, fake_unreserve(base, size));
}

static fake_result create_piece(CUmemGenericAllocationHandle *handle, size_t size,
                                const CUmemAllocationProp *properties)
{
    FAKE_TRY(check_properties(properties));
    bool exportable = properties->allocFlags.gpuDirectRDMACapable &&
                      properties->requestedHandleTypes & CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;
    fake_piece *piece;
    FAKE_TRY(fake_piece_create(properties->location.id, size, exportable, &piece));
    return GIVE(handle, (uintptr_t)piece);
}

CUresult cuMemCreate(CUmemGenericAllocationHandle *handle, size_t size,
                     const CUmemAllocationProp *properties, unsigned long long flags)
{
    return DRIVER(CREATE, flags ? FAKE_INVALID : create_piece(handle, size, properties));
}

CUresult cuMemRelease(CUmemGenericAllocationHandle handle)
{
    return DRIVER(RELEASE, fake_piece_release((fake_piece *)handle));
}

CUresult cuMemMap(CUdeviceptr base, size_t size, size_t offset, CUmemGenericAllocationHandle handle,
                  unsigned long long flags)
{
    return DRIVER(MAP, flags ? FAKE_INVALID : fake_map(base, size, offset, (fake_piece *)handle));
}

CUresult cuMemUnmap(CUdeviceptr base, size_t size)
{
    return DRIVER(UNMAP, fake_unmap(base, size));
}

static fake_result set_access(CUdeviceptr base, size_t size, const CUmemAccessDesc *access,
                              size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (access[i].location.type == CU_MEM_LOCATION_TYPE_DEVICE)
            FAKE_TRY(fake_set_access(base, size, access[i].location.id,
                                     access[i].flags == CU_MEM_ACCESS_FLAGS_PROT_READWRITE));
    return FAKE_OK;
}

CUresult cuMemSetAccess(CUdeviceptr base, size_t size, const CUmemAccessDesc *access, size_t count)
{
    return DRIVER(SET_ACCESS, set_access(base, size, access, count));
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
