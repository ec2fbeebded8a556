/* The handles, enumerations and plain structs of UMF 1.0's binary interface. */
#ifndef TARN_UMF_ABI_TYPES_H
#define TARN_UMF_ABI_TYPES_H

#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#define UMF_MAKE_VERSION(major, minor) ((major) << 16 | (minor))
#define UMF_VERSION_CURRENT UMF_MAKE_VERSION(1, 0)

/* NOLINTBEGIN(*-reserved-identifier,cert-dcl*): Level Zero's own names. */
typedef struct _ze_context_handle_t *ze_context_handle_t;
typedef struct _ze_device_handle_t *ze_device_handle_t;
/* NOLINTEND(*-reserved-identifier,cert-dcl*) */

typedef struct provider *umf_memory_provider_handle_t;
typedef struct pool *umf_memory_pool_handle_t;
typedef struct tarn_ipc_handle *umf_ipc_handle_t;
typedef void *umf_ipc_handler_handle_t;
typedef struct memspace *umf_memspace_handle_t;
typedef const struct memspace *umf_const_memspace_handle_t;
typedef const struct tarn_numa_node *umf_const_memtarget_handle_t;
typedef struct policy *umf_mempolicy_handle_t;
typedef const struct policy *umf_const_mempolicy_handle_t;

typedef struct os_params *umf_os_memory_provider_params_handle_t;
typedef struct file_params *umf_file_memory_provider_params_handle_t;
typedef struct file_params *umf_devdax_memory_provider_params_handle_t;
typedef struct fixed_params *umf_fixed_memory_provider_params_handle_t;
typedef struct cuda_params *umf_cuda_memory_provider_params_handle_t;
typedef struct level_zero_params *umf_level_zero_memory_provider_params_handle_t;
typedef struct pool_params *umf_disjoint_pool_params_handle_t;
typedef struct pool_params *umf_jemalloc_pool_params_handle_t;
typedef struct pool_params *umf_scalable_pool_params_handle_t;
typedef struct tarn_budget *umf_disjoint_pool_shared_limits_handle_t;

typedef enum {
    UMF_RESULT_SUCCESS,
    UMF_RESULT_ERROR_OUT_OF_HOST_MEMORY,
    UMF_RESULT_ERROR_MEMORY_PROVIDER_SPECIFIC,
    UMF_RESULT_ERROR_INVALID_ARGUMENT,
    UMF_RESULT_ERROR_INVALID_ALIGNMENT,
    UMF_RESULT_ERROR_NOT_SUPPORTED,
    UMF_RESULT_ERROR_USER_SPECIFIC,
    UMF_RESULT_ERROR_DEPENDENCY_UNAVAILABLE,
    UMF_RESULT_ERROR_OUT_OF_RESOURCES,
    UMF_RESULT_ERROR_INVALID_CTL_PATH, /* since 1.1 */
    UMF_RESULT_ERROR_UNKNOWN = 0x7ffffffe,
} umf_result_t;

typedef uint32_t umf_pool_create_flags_t;
enum { UMF_POOL_CREATE_FLAG_OWN_PROVIDER = 1, UMF_POOL_CREATE_FLAG_DISABLE_TRACKING = 2 };

typedef enum { CTL_QUERY_READ, CTL_QUERY_WRITE, CTL_QUERY_RUNNABLE } umf_ctl_query_type_t;
typedef enum { CTL_QUERY_PROGRAMMATIC = 1, CTL_QUERY_CONFIG_INPUT } umf_ctl_query_source_t;

typedef enum { UMF_MEM_MAP_PRIVATE = 1, UMF_MEM_MAP_SHARED } umf_memory_visibility_t;

enum {
    UMF_PROTECTION_NONE = 1,
    UMF_PROTECTION_READ = 2,
    UMF_PROTECTION_WRITE = 4,
    UMF_PROTECTION_EXEC = 8,
};

typedef enum {
    UMF_MEMORY_TYPE_UNKNOWN,
    UMF_MEMORY_TYPE_HOST,
    UMF_MEMORY_TYPE_DEVICE,
    UMF_MEMORY_TYPE_SHARED,
} umf_usm_memory_type_t;

typedef enum {
    UMF_LEVEL_ZERO_MEMORY_PROVIDER_FREE_POLICY_DEFAULT,
    UMF_LEVEL_ZERO_MEMORY_PROVIDER_FREE_POLICY_BLOCKING_FREE,
    UMF_LEVEL_ZERO_MEMORY_PROVIDER_FREE_POLICY_DEFER_FREE,
} umf_level_zero_memory_provider_free_policy_t;

typedef enum {
    UMF_NUMA_MODE_DEFAULT,
    UMF_NUMA_MODE_BIND,
    UMF_NUMA_MODE_INTERLEAVE,
    UMF_NUMA_MODE_PREFERRED,
    UMF_NUMA_MODE_SPLIT,
    UMF_NUMA_MODE_LOCAL,
} umf_numa_mode_t;

typedef enum {
    UMF_MEMPOLICY_INTERLEAVE,
    UMF_MEMPOLICY_BIND,
    UMF_MEMPOLICY_PREFERRED,
    UMF_MEMPOLICY_SPLIT,
} umf_mempolicy_membind_t;

typedef struct {
    unsigned weight;
    unsigned target; /* a NUMA node */
} umf_numa_split_partition_t, umf_mempolicy_split_partition_t;

typedef enum { UMF_MEMTARGET_TYPE_NUMA = 1 } umf_memtarget_type_t;

/* Positive keeps the target, 0 drops it, and negative is an error. */
typedef int (*umf_memspace_filter_func_t)(umf_const_memspace_handle_t memspace,
                                          umf_const_memtarget_handle_t target, void *context);

/* The native errors of the host's providers. */
enum {
    UMF_OS_RESULT_ERROR_ALLOC_FAILED = 1001,
    UMF_OS_RESULT_ERROR_BIND_FAILED = 1003,
    UMF_OS_RESULT_ERROR_FREE_FAILED = 1004,
    UMF_OS_RESULT_ERROR_PURGE_LAZY_FAILED = 1005,
    UMF_OS_RESULT_ERROR_PURGE_FORCE_FAILED = 1006,
    UMF_DEVDAX_RESULT_ERROR_ALLOC_FAILED = 2001,
    UMF_DEVDAX_RESULT_ERROR_PURGE_FORCE_FAILED = 2004,
    UMF_FILE_RESULT_ERROR_ALLOC_FAILED = 3001,
    UMF_FILE_RESULT_ERROR_PURGE_FORCE_FAILED = 3003,
    UMF_FIXED_RESULT_ERROR_PURGE_FORCE_FAILED = 4001,
};

#endif
