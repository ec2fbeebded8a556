/* What the drop-in's declarations and UMF's packaged ones must agree on. Each side expands the
 * list under its own headers. */
#ifndef TARN_UMF_TESTS_FACTS_H
#define TARN_UMF_TESTS_FACTS_H

#include <stddef.h>

struct fact {
    const char *text;
    long long value;
};

#define FACT(expression) {#expression, (long long)(expression)},

/* clang-format off */
#define PROVIDER_FIELDS(X) \
    X(version) X(initialize) X(finalize) X(alloc) X(free) X(get_last_native_error) \
    X(get_recommended_page_size) X(get_min_page_size) X(get_name) X(ext_purge_lazy) \
    X(ext_purge_force) X(ext_allocation_merge) X(ext_allocation_split) \
    X(ext_get_ipc_handle_size) X(ext_get_ipc_handle) X(ext_put_ipc_handle) \
    X(ext_open_ipc_handle) X(ext_close_ipc_handle) X(ext_ctl)

#define POOL_FIELDS(X) \
    X(version) X(initialize) X(finalize) X(malloc) X(calloc) X(realloc) X(aligned_malloc) \
    X(malloc_usable_size) X(free) X(get_last_allocation_error) X(get_name) X(ext_ctl)

#define PROVIDER_OFFSET(field) FACT(offsetof(umf_memory_provider_ops_t, field))
#define POOL_OFFSET(field) FACT(offsetof(umf_memory_pool_ops_t, field))

#define FACTS \
    PROVIDER_FIELDS(PROVIDER_OFFSET) POOL_FIELDS(POOL_OFFSET) FACT(UMF_VERSION_CURRENT) \
    FACT(sizeof(umf_result_t)) FACT(sizeof(umf_pool_create_flags_t)) \
    FACT(sizeof(umf_numa_split_partition_t)) FACT(offsetof(umf_numa_split_partition_t, target)) \
    FACT(sizeof(umf_mempolicy_split_partition_t)) \
    FACT(offsetof(umf_mempolicy_split_partition_t, target)) FACT(UMF_RESULT_SUCCESS) \
    FACT(UMF_RESULT_ERROR_OUT_OF_HOST_MEMORY) FACT(UMF_RESULT_ERROR_MEMORY_PROVIDER_SPECIFIC) \
    FACT(UMF_RESULT_ERROR_INVALID_ARGUMENT) FACT(UMF_RESULT_ERROR_INVALID_ALIGNMENT) \
    FACT(UMF_RESULT_ERROR_NOT_SUPPORTED) FACT(UMF_RESULT_ERROR_USER_SPECIFIC) \
    FACT(UMF_RESULT_ERROR_DEPENDENCY_UNAVAILABLE) FACT(UMF_RESULT_ERROR_OUT_OF_RESOURCES) \
    FACT(UMF_RESULT_ERROR_UNKNOWN) FACT(UMF_POOL_CREATE_FLAG_OWN_PROVIDER) \
    FACT(UMF_POOL_CREATE_FLAG_DISABLE_TRACKING) FACT(CTL_QUERY_READ) FACT(CTL_QUERY_WRITE) \
    FACT(CTL_QUERY_RUNNABLE) FACT(CTL_QUERY_PROGRAMMATIC) FACT(CTL_QUERY_CONFIG_INPUT) \
    FACT(UMF_MEM_MAP_PRIVATE) FACT(UMF_MEM_MAP_SHARED) FACT(UMF_PROTECTION_NONE) \
    FACT(UMF_PROTECTION_READ) FACT(UMF_PROTECTION_WRITE) FACT(UMF_PROTECTION_EXEC) \
    FACT(UMF_MEMORY_TYPE_UNKNOWN) FACT(UMF_MEMORY_TYPE_HOST) FACT(UMF_MEMORY_TYPE_DEVICE) \
    FACT(UMF_MEMORY_TYPE_SHARED) FACT(UMF_LEVEL_ZERO_MEMORY_PROVIDER_FREE_POLICY_DEFAULT) \
    FACT(UMF_LEVEL_ZERO_MEMORY_PROVIDER_FREE_POLICY_BLOCKING_FREE) \
    FACT(UMF_LEVEL_ZERO_MEMORY_PROVIDER_FREE_POLICY_DEFER_FREE) FACT(UMF_NUMA_MODE_DEFAULT) \
    FACT(UMF_NUMA_MODE_BIND) FACT(UMF_NUMA_MODE_INTERLEAVE) FACT(UMF_NUMA_MODE_PREFERRED) \
    FACT(UMF_NUMA_MODE_SPLIT) FACT(UMF_NUMA_MODE_LOCAL) FACT(UMF_MEMPOLICY_INTERLEAVE) \
    FACT(UMF_MEMPOLICY_BIND) FACT(UMF_MEMPOLICY_PREFERRED) FACT(UMF_MEMPOLICY_SPLIT) \
    FACT(UMF_MEMTARGET_TYPE_NUMA) FACT(UMF_OS_RESULT_ERROR_ALLOC_FAILED) \
    FACT(UMF_OS_RESULT_ERROR_BIND_FAILED) FACT(UMF_OS_RESULT_ERROR_FREE_FAILED) \
    FACT(UMF_OS_RESULT_ERROR_PURGE_LAZY_FAILED) FACT(UMF_OS_RESULT_ERROR_PURGE_FORCE_FAILED) \
    FACT(UMF_DEVDAX_RESULT_ERROR_ALLOC_FAILED) FACT(UMF_DEVDAX_RESULT_ERROR_PURGE_FORCE_FAILED) \
    FACT(UMF_FILE_RESULT_ERROR_ALLOC_FAILED) FACT(UMF_FILE_RESULT_ERROR_PURGE_FORCE_FAILED) \
    FACT(UMF_FIXED_RESULT_ERROR_PURGE_FORCE_FAILED)
/* clang-format on */

extern const struct fact packaged_facts[];

#endif
