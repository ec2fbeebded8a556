/* Pools and providers that last until the test ends. */
#ifndef TARN_UMF_TESTS_SUPPORT_H
#define TARN_UMF_TESTS_SUPPORT_H

#include "abi.h"
#include "support/harness.h"

#include <string.h>
#include <unistd.h>

#define PAGE ((size_t)getpagesize())

#define MUST(call) (CHECK_EQ(call, UMF_RESULT_SUCCESS) ? (void)0 : test_stop())
#define CHECK_INVALID(call) CHECK_EQ(call, UMF_RESULT_ERROR_INVALID_ARGUMENT)
#define CHECK_RESULT(call, error) CHECK_EQ(call, UMF_RESULT_ERROR_##error)
#define CHECK_TEXT(text, wanted) CHECK(strcmp(text, wanted) == 0)

/* For a call that fails with one of the provider's own codes. */
#define CHECK_NATIVE(call, provider, code) \
    (CHECK_RESULT(call, MEMORY_PROVIDER_SPECIFIC), CHECK_EQ(native_code(provider), code))

umf_memory_provider_handle_t keep_provider(umf_memory_provider_handle_t provider);
umf_memory_provider_handle_t make_provider(const umf_memory_provider_ops_t *ops,
                                           const void *params);
umf_memory_provider_handle_t os_provider(umf_memory_visibility_t visibility);
umf_memory_pool_handle_t make_pool(const umf_memory_pool_ops_t *ops,
                                   umf_memory_provider_handle_t provider, const void *params);

/* As the SYCL runtime sets its device pools. `limits` may be NULL. */
umf_memory_pool_handle_t sycl_pool(umf_memory_provider_handle_t provider, size_t max_poolable,
                                   umf_disjoint_pool_shared_limits_handle_t limits);

size_t allocated_by(umf_memory_provider_handle_t provider);
size_t pool_figure(umf_memory_pool_handle_t pool, const char *leaf);
int32_t native_code(umf_memory_provider_handle_t provider);
const char *provider_name(umf_memory_provider_handle_t provider);
const char *pool_name(umf_memory_pool_handle_t pool);

umf_os_memory_provider_params_handle_t os_params(void);

/* The result of creating a provider, which is not kept. */
umf_result_t try_provider(const umf_memory_provider_ops_t *ops, const void *params);

/* These last until the test ends too. The second gives the file's path. */
char *granted(umf_memory_provider_handle_t provider, size_t size, size_t alignment);
char *temporary_file(const char *text);

/* Asks the kernel, so that a refusal is no signal. Sets the byte to 0. */
bool is_writable(void *address);

#endif
