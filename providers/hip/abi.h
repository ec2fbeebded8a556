/* HIP's header, and what ROCm 6 added to it or changed. The runtime that is found may be newer than
 * the header that Tarn was built with. */
#ifndef TARN_PROVIDERS_HIP_ABI_H
#define TARN_PROVIDERS_HIP_ABI_H

#ifndef __HIP_PLATFORM_AMD__
#define __HIP_PLATFORM_AMD__
#endif
#include <hip/hip_runtime_api.h>
#include <stddef.h>

/* hipRuntimeGetVersion gives, for example, 60342134 for 6.3. */
constexpr int ROCM_MAJOR_UNIT = 10000000;

#define ATTRIBUTE_VIRTUAL_MEMORY ((hipDeviceAttribute_t)89)

/* hipMemAllocationProp as it is from ROCm 6. The header of 5.2 orders the fields differently. */
typedef union piece_properties {
    struct {
        hipMemAllocationType type;
        hipMemAllocationHandleType handle_type;
        hipMemLocation location;
        void *windows_metadata;
        unsigned char compression;
        unsigned char is_for_rdma;
        unsigned short usage;
    };
    hipMemAllocationProp native;
} piece_properties;

/* From this version an import takes the descriptor itself, and before it the address of one. */
constexpr int ROCM_DESCRIPTOR_BY_VALUE = 70100000;

/* hipIpcMemLazyEnablePeerAccess, the only flag that opening a handle accepts. */
#define IPC_OPEN_FLAG(major) ((major) >= 6 ? 1U : 0U)

/* ROCm 6 moved the memory types up by one, to make room for unregistered memory. */
#define MEMORY_TYPE_HOST(major) ((major) >= 6 ? 1 : 0)
#define MEMORY_TYPE_DEVICE(major) (MEMORY_TYPE_HOST(major) + 1)

/* hipPointerAttribute_t, whose first field has changed its name. */
typedef union pointer_attributes {
    int type;
    hipPointerAttribute_t native;
} pointer_attributes;

#if HIP_VERSION_MAJOR >= 6
static_assert(ATTRIBUTE_VIRTUAL_MEMORY == hipDeviceAttributeVirtualMemoryManagementSupported &&
                  offsetof(piece_properties, location) ==
                      offsetof(hipMemAllocationProp, location) &&
                  offsetof(piece_properties, is_for_rdma) ==
                      offsetof(hipMemAllocationProp, allocFlags.gpuDirectRDMACapable),
              "these agree with the header");
#endif

#endif
