/* Pools and providers that last until the test ends. */
#ifndef TARN_UMF_TESTS_SUPPORT_H
#define TARN_UMF_TESTS_SUPPORT_H

#include "abi.h"
#include "support/harness.h"

#define MUST(call) (CHECK_EQ(call, UMF_RESULT_SUCCESS) ? (void)0 : test_stop())
#define CHECK_INVALID(call) CHECK_EQ(call, UMF_RESULT_ERROR_INVALID_ARGUMENT)

umf_memory_provider_handle_t make_provider(const umf_memory_provider_ops_t *ops,
                                           const void *params);
umf_memory_provider_handle_t os_provider(umf_memory_visibility_t visibility);
umf_memory_pool_handle_t make_pool(const umf_memory_pool_ops_t *ops,
                                   umf_memory_provider_handle_t provider, const void *params);

/* As the SYCL runtime sets its device pools. `limits` may be NULL. */
umf_memory_pool_handle_t sycl_pool(umf_memory_provider_handle_t provider, size_t max_poolable,
                                   umf_disjoint_pool_shared_limits_handle_t limits);

size_t allocated_by(umf_memory_provider_handle_t provider);

#endif
