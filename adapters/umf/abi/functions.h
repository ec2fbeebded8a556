/* The functions of UMF 1.0 to 1.2. exports.map says which version each belongs to. */
#ifndef TARN_UMF_ABI_FUNCTIONS_H
#define TARN_UMF_ABI_FUNCTIONS_H

/* The library */
umf_result_t umfInit(void);
umf_result_t umfTearDown(void);
int umfGetCurrentVersion(void);
umf_result_t umfCtlGet(const char *path, void *value, size_t size, ...);
umf_result_t umfCtlSet(const char *path, void *value, size_t size, ...);
umf_result_t umfCtlExec(const char *path, void *value, size_t size, ...);

/* Providers */
umf_result_t umfMemoryProviderCreate(const umf_memory_provider_ops_t *ops, const void *params,
                                     umf_memory_provider_handle_t *provider);
umf_result_t umfMemoryProviderDestroy(umf_memory_provider_handle_t provider);
umf_result_t umfGetLastFailedMemoryProvider(umf_memory_provider_handle_t *provider);
umf_result_t umfMemoryProviderAlloc(umf_memory_provider_handle_t provider, size_t size,
                                    size_t alignment, void **ptr);
umf_result_t umfMemoryProviderFree(umf_memory_provider_handle_t provider, void *ptr, size_t size);
umf_result_t umfMemoryProviderGetLastNativeError(umf_memory_provider_handle_t provider,
                                                 const char **message, int32_t *code);
umf_result_t umfMemoryProviderGetRecommendedPageSize(umf_memory_provider_handle_t provider,
                                                     size_t size, size_t *page_size);
umf_result_t umfMemoryProviderGetMinPageSize(umf_memory_provider_handle_t provider, const void *ptr,
                                             size_t *page_size);
umf_result_t umfMemoryProviderGetCacheLineSize(umf_memory_provider_handle_t provider, size_t *size);
umf_result_t umfMemoryProviderGetName(umf_memory_provider_handle_t provider, const char **name);
umf_result_t umfMemoryProviderPurgeLazy(umf_memory_provider_handle_t provider, void *ptr,
                                        size_t size);
umf_result_t umfMemoryProviderPurgeForce(umf_memory_provider_handle_t provider, void *ptr,
                                         size_t size);
umf_result_t umfMemoryProviderAllocationSplit(umf_memory_provider_handle_t provider, void *ptr,
                                              size_t size, size_t first_size);
umf_result_t umfMemoryProviderAllocationMerge(umf_memory_provider_handle_t provider, void *low,
                                              void *high, size_t size);
umf_result_t umfMemoryProviderGetIPCHandleSize(umf_memory_provider_handle_t provider, size_t *size);
umf_result_t umfMemoryProviderGetIPCHandle(umf_memory_provider_handle_t provider, const void *ptr,
                                           size_t size, void *data);
umf_result_t umfMemoryProviderPutIPCHandle(umf_memory_provider_handle_t provider, void *data);
umf_result_t umfMemoryProviderOpenIPCHandle(umf_memory_provider_handle_t provider, void *data,
                                            void **ptr);
umf_result_t umfMemoryProviderCloseIPCHandle(umf_memory_provider_handle_t provider, void *ptr,
                                             size_t size);

/* Pools */
umf_result_t umfPoolCreate(const umf_memory_pool_ops_t *ops, umf_memory_provider_handle_t provider,
                           const void *params, umf_pool_create_flags_t flags,
                           umf_memory_pool_handle_t *pool);
umf_result_t umfPoolDestroy(umf_memory_pool_handle_t pool);
void *umfPoolMalloc(umf_memory_pool_handle_t pool, size_t size);
void *umfPoolAlignedMalloc(umf_memory_pool_handle_t pool, size_t size, size_t alignment);
void *umfPoolCalloc(umf_memory_pool_handle_t pool, size_t count, size_t size);
void *umfPoolRealloc(umf_memory_pool_handle_t pool, void *ptr, size_t size);
umf_result_t umfPoolFree(umf_memory_pool_handle_t pool, void *ptr);
umf_result_t umfFree(void *ptr);
umf_result_t umfPoolByPtr(const void *ptr, umf_memory_pool_handle_t *pool);
umf_result_t umfPoolMallocUsableSize(umf_memory_pool_handle_t pool, const void *ptr, size_t *size);
umf_result_t umfPoolGetLastAllocationError(umf_memory_pool_handle_t pool);
umf_result_t umfPoolTrimMemory(umf_memory_pool_handle_t pool, size_t keep_bytes);
umf_result_t umfPoolGetMemoryProvider(umf_memory_pool_handle_t pool,
                                      umf_memory_provider_handle_t *provider);
umf_result_t umfPoolGetName(umf_memory_pool_handle_t pool, const char **name);
umf_result_t umfPoolSetTag(umf_memory_pool_handle_t pool, void *tag, void **old_tag);
umf_result_t umfPoolGetTag(umf_memory_pool_handle_t pool, void **tag);
const umf_memory_pool_ops_t *umfDisjointPoolOps(void);
const umf_memory_pool_ops_t *umfProxyPoolOps(void);
const umf_memory_pool_ops_t *umfJemallocPoolOps(void);
const umf_memory_pool_ops_t *umfScalablePoolOps(void);
umf_result_t umfDisjointPoolSharedLimitsCreate(size_t idle_bytes,
                                               umf_disjoint_pool_shared_limits_handle_t *limits);
umf_result_t umfDisjointPoolSharedLimitsDestroy(umf_disjoint_pool_shared_limits_handle_t limits);
umf_result_t umfDisjointPoolParamsCreate(umf_disjoint_pool_params_handle_t *params);
umf_result_t umfDisjointPoolParamsDestroy(umf_disjoint_pool_params_handle_t params);
umf_result_t umfDisjointPoolParamsSetName(umf_disjoint_pool_params_handle_t params,
                                          const char *name);
umf_result_t umfDisjointPoolParamsSetSlabMinSize(umf_disjoint_pool_params_handle_t params,
                                                 size_t size);
umf_result_t umfDisjointPoolParamsSetMaxPoolableSize(umf_disjoint_pool_params_handle_t params,
                                                     size_t size);
umf_result_t umfDisjointPoolParamsSetCapacity(umf_disjoint_pool_params_handle_t params,
                                              size_t capacity);
umf_result_t umfDisjointPoolParamsSetMinBucketSize(umf_disjoint_pool_params_handle_t params,
                                                   size_t size);
umf_result_t umfDisjointPoolParamsSetTrace(umf_disjoint_pool_params_handle_t params, int level);
umf_result_t umfDisjointPoolParamsSetSharedLimits(umf_disjoint_pool_params_handle_t params,
                                                  umf_disjoint_pool_shared_limits_handle_t limits);
umf_result_t umfJemallocPoolParamsCreate(umf_jemalloc_pool_params_handle_t *params);
umf_result_t umfJemallocPoolParamsDestroy(umf_jemalloc_pool_params_handle_t params);
umf_result_t umfJemallocPoolParamsSetName(umf_jemalloc_pool_params_handle_t params,
                                          const char *name);
umf_result_t umfJemallocPoolParamsSetNumArenas(umf_jemalloc_pool_params_handle_t params,
                                               size_t count);
umf_result_t umfScalablePoolParamsCreate(umf_scalable_pool_params_handle_t *params);
umf_result_t umfScalablePoolParamsDestroy(umf_scalable_pool_params_handle_t params);
umf_result_t umfScalablePoolParamsSetName(umf_scalable_pool_params_handle_t params,
                                          const char *name);
umf_result_t umfScalablePoolParamsSetGranularity(umf_scalable_pool_params_handle_t params,
                                                 size_t size);
umf_result_t umfScalablePoolParamsSetKeepAllMemory(umf_scalable_pool_params_handle_t params,
                                                   bool keeps);

/* Pointers and IPC */
umf_result_t umfGetMemoryPropertiesHandle(const void *ptr,
                                          umf_memory_properties_handle_t *properties);
umf_result_t umfGetMemoryPropertySize(umf_memory_properties_handle_t properties,
                                      umf_memory_property_id_t id, size_t *size);
umf_result_t umfGetMemoryProperty(umf_memory_properties_handle_t properties,
                                  umf_memory_property_id_t id, void *value, size_t capacity);
umf_result_t umfPoolGetIPCHandleSize(umf_memory_pool_handle_t pool, size_t *size);
umf_result_t umfPoolGetIPCHandler(umf_memory_pool_handle_t pool, umf_ipc_handler_handle_t *handler);
umf_result_t umfGetIPCHandle(const void *ptr, umf_ipc_handle_t *handle, size_t *size);
umf_result_t umfPutIPCHandle(umf_ipc_handle_t handle);
umf_result_t umfOpenIPCHandle(umf_ipc_handler_handle_t handler, umf_ipc_handle_t handle,
                              void **ptr);
umf_result_t umfCloseIPCHandle(void *ptr);

/* The host's providers */
const umf_memory_provider_ops_t *umfOsMemoryProviderOps(void);
umf_result_t umfOsMemoryProviderParamsCreate(umf_os_memory_provider_params_handle_t *params);
umf_result_t umfOsMemoryProviderParamsDestroy(umf_os_memory_provider_params_handle_t params);
umf_result_t umfOsMemoryProviderParamsSetName(umf_os_memory_provider_params_handle_t params,
                                              const char *name);
umf_result_t umfOsMemoryProviderParamsSetProtection(umf_os_memory_provider_params_handle_t params,
                                                    unsigned protection);
umf_result_t umfOsMemoryProviderParamsSetVisibility(umf_os_memory_provider_params_handle_t params,
                                                    umf_memory_visibility_t visibility);
umf_result_t umfOsMemoryProviderParamsSetShmName(umf_os_memory_provider_params_handle_t params,
                                                 const char *name);
umf_result_t umfOsMemoryProviderParamsSetNumaMode(umf_os_memory_provider_params_handle_t params,
                                                  umf_numa_mode_t mode);
umf_result_t umfOsMemoryProviderParamsSetPartSize(umf_os_memory_provider_params_handle_t params,
                                                  size_t size);
umf_result_t umfOsMemoryProviderParamsSetNumaList(umf_os_memory_provider_params_handle_t params,
                                                  unsigned *nodes, unsigned count);
umf_result_t umfOsMemoryProviderParamsSetPartitions(umf_os_memory_provider_params_handle_t params,
                                                    umf_numa_split_partition_t *partitions,
                                                    unsigned count);
const umf_memory_provider_ops_t *umfFileMemoryProviderOps(void);
const umf_memory_provider_ops_t *umfDevDaxMemoryProviderOps(void);
umf_result_t umfFileMemoryProviderParamsSetPath(umf_file_memory_provider_params_handle_t params,
                                                const char *path);
umf_result_t umfFileMemoryProviderParamsCreate(const char *path,
                                               umf_file_memory_provider_params_handle_t *params);
umf_result_t umfFileMemoryProviderParamsDestroy(umf_file_memory_provider_params_handle_t params);
umf_result_t umfFileMemoryProviderParamsSetName(umf_file_memory_provider_params_handle_t params,
                                                const char *name);
umf_result_t
umfFileMemoryProviderParamsSetProtection(umf_file_memory_provider_params_handle_t params,
                                         unsigned protection);
umf_result_t
umfFileMemoryProviderParamsSetVisibility(umf_file_memory_provider_params_handle_t params,
                                         umf_memory_visibility_t visibility);
umf_result_t
umfDevDaxMemoryProviderParamsSetDeviceDax(umf_devdax_memory_provider_params_handle_t params,
                                          const char *path, size_t size);
umf_result_t
umfDevDaxMemoryProviderParamsCreate(const char *path, size_t size,
                                    umf_devdax_memory_provider_params_handle_t *params);
umf_result_t
umfDevDaxMemoryProviderParamsDestroy(umf_devdax_memory_provider_params_handle_t params);
umf_result_t umfDevDaxMemoryProviderParamsSetName(umf_devdax_memory_provider_params_handle_t params,
                                                  const char *name);
umf_result_t
umfDevDaxMemoryProviderParamsSetProtection(umf_devdax_memory_provider_params_handle_t params,
                                           unsigned protection);
const umf_memory_provider_ops_t *umfFixedMemoryProviderOps(void);
umf_result_t umfFixedMemoryProviderParamsSetMemory(umf_fixed_memory_provider_params_handle_t params,
                                                   void *base, size_t size);
umf_result_t umfFixedMemoryProviderParamsCreate(void *base, size_t size,
                                                umf_fixed_memory_provider_params_handle_t *params);
umf_result_t umfFixedMemoryProviderParamsDestroy(umf_fixed_memory_provider_params_handle_t params);
umf_result_t umfFixedMemoryProviderParamsSetName(umf_fixed_memory_provider_params_handle_t params,
                                                 const char *name);

/* The GPUs' providers */
const umf_memory_provider_ops_t *umfCUDAMemoryProviderOps(void);
umf_result_t umfCUDAMemoryProviderParamsCreate(umf_cuda_memory_provider_params_handle_t *params);
umf_result_t umfCUDAMemoryProviderParamsDestroy(umf_cuda_memory_provider_params_handle_t params);
umf_result_t umfCUDAMemoryProviderParamsSetName(umf_cuda_memory_provider_params_handle_t params,
                                                const char *name);
umf_result_t umfCUDAMemoryProviderParamsSetContext(umf_cuda_memory_provider_params_handle_t params,
                                                   void *context);
umf_result_t umfCUDAMemoryProviderParamsSetDevice(umf_cuda_memory_provider_params_handle_t params,
                                                  int device);
umf_result_t
umfCUDAMemoryProviderParamsSetMemoryType(umf_cuda_memory_provider_params_handle_t params,
                                         umf_usm_memory_type_t type);
umf_result_t
umfCUDAMemoryProviderParamsSetAllocFlags(umf_cuda_memory_provider_params_handle_t params,
                                         unsigned flags);
const umf_memory_provider_ops_t *umfLevelZeroMemoryProviderOps(void);
umf_result_t umfLevelZeroMemoryProviderResidentDeviceChange(umf_memory_provider_handle_t provider,
                                                            ze_device_handle_t device, bool adds);
umf_result_t
umfLevelZeroMemoryProviderParamsCreate(umf_level_zero_memory_provider_params_handle_t *params);
umf_result_t
umfLevelZeroMemoryProviderParamsDestroy(umf_level_zero_memory_provider_params_handle_t params);
umf_result_t
umfLevelZeroMemoryProviderParamsSetName(umf_level_zero_memory_provider_params_handle_t params,
                                        const char *name);
umf_result_t
umfLevelZeroMemoryProviderParamsSetContext(umf_level_zero_memory_provider_params_handle_t params,
                                           ze_context_handle_t context);
umf_result_t
umfLevelZeroMemoryProviderParamsSetDevice(umf_level_zero_memory_provider_params_handle_t params,
                                          ze_device_handle_t device);
umf_result_t
umfLevelZeroMemoryProviderParamsSetMemoryType(umf_level_zero_memory_provider_params_handle_t params,
                                              umf_usm_memory_type_t type);
umf_result_t
umfLevelZeroMemoryProviderParamsSetFreePolicy(umf_level_zero_memory_provider_params_handle_t params,
                                              umf_level_zero_memory_provider_free_policy_t policy);
umf_result_t umfLevelZeroMemoryProviderParamsSetDeviceOrdinal(
    umf_level_zero_memory_provider_params_handle_t params, uint32_t ordinal);
umf_result_t umfLevelZeroMemoryProviderParamsSetResidentDevices(
    umf_level_zero_memory_provider_params_handle_t params, ze_device_handle_t *devices,
    uint32_t count);

/* Memspaces and policies */
umf_const_memspace_handle_t umfMemspaceHostAllGet(void);
umf_const_memspace_handle_t umfMemspaceHighestCapacityGet(void);
umf_const_memspace_handle_t umfMemspaceHighestBandwidthGet(void);
umf_const_memspace_handle_t umfMemspaceLowestLatencyGet(void);
umf_result_t umfMemspaceNew(umf_memspace_handle_t *memspace);
umf_result_t umfMemspaceClone(umf_const_memspace_handle_t memspace, umf_memspace_handle_t *clone);
umf_result_t umfMemspaceCreateFromNumaArray(unsigned *ids, size_t count,
                                            umf_memspace_handle_t *memspace);
umf_result_t umfMemspaceDestroy(umf_memspace_handle_t memspace);
size_t umfMemspaceMemtargetNum(umf_const_memspace_handle_t memspace);
umf_const_memtarget_handle_t umfMemspaceMemtargetGet(umf_const_memspace_handle_t memspace,
                                                     unsigned index);
umf_result_t umfMemspaceMemtargetAdd(umf_memspace_handle_t memspace,
                                     umf_const_memtarget_handle_t target);
umf_result_t umfMemspaceMemtargetRemove(umf_memspace_handle_t memspace,
                                        umf_const_memtarget_handle_t target);
umf_result_t umfMemspaceUserFilter(umf_memspace_handle_t memspace,
                                   umf_memspace_filter_func_t filter, void *context);
umf_result_t umfMemspaceFilterById(umf_memspace_handle_t memspace, unsigned *ids, size_t count);
umf_result_t umfMemspaceFilterByCapacity(umf_memspace_handle_t memspace, int64_t least);
umf_result_t umfMemtargetGetType(umf_const_memtarget_handle_t target, umf_memtarget_type_t *type);
umf_result_t umfMemtargetGetId(umf_const_memtarget_handle_t target, unsigned *id);
umf_result_t umfMemtargetGetCapacity(umf_const_memtarget_handle_t target, size_t *capacity);
umf_result_t umfMempolicyCreate(umf_mempolicy_membind_t binding, umf_mempolicy_handle_t *policy);
umf_result_t umfMempolicyDestroy(umf_mempolicy_handle_t policy);
umf_result_t umfMempolicySetInterleavePartSize(umf_mempolicy_handle_t policy, size_t size);
umf_result_t umfMempolicySetCustomSplitPartitions(umf_mempolicy_handle_t policy,
                                                  umf_mempolicy_split_partition_t *partitions,
                                                  size_t count);
umf_result_t umfMemoryProviderCreateFromMemspace(umf_const_memspace_handle_t memspace,
                                                 umf_const_mempolicy_handle_t policy,
                                                 umf_memory_provider_handle_t *provider);
umf_result_t umfPoolCreateFromMemspace(umf_const_memspace_handle_t memspace,
                                       umf_const_mempolicy_handle_t policy,
                                       umf_memory_pool_handle_t *pool);

#endif
