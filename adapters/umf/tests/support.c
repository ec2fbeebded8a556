#include "support.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>

static void destroy_provider(void *provider)
{
    CHECK_EQ(umfMemoryProviderDestroy(provider), UMF_RESULT_SUCCESS);
}

static void destroy_pool(void *pool)
{
    CHECK_EQ(umfPoolDestroy(pool), UMF_RESULT_SUCCESS);
}

umf_memory_provider_handle_t keep_provider(umf_memory_provider_handle_t provider)
{
    test_defer(destroy_provider, provider);
    return provider;
}

umf_memory_provider_handle_t make_provider(const umf_memory_provider_ops_t *ops, const void *params)
{
    umf_memory_provider_handle_t provider = nullptr;

    MUST(umfMemoryProviderCreate(ops, params, &provider));
    return keep_provider(provider);
}

umf_result_t try_provider(const umf_memory_provider_ops_t *ops, const void *params)
{
    umf_memory_provider_handle_t provider = nullptr;
    umf_result_t result = umfMemoryProviderCreate(ops, params, &provider);

    if (result == UMF_RESULT_SUCCESS)
        destroy_provider(provider);
    return result;
}

static void destroy_os_params(void *params)
{
    CHECK_EQ(umfOsMemoryProviderParamsDestroy(params), UMF_RESULT_SUCCESS);
}

umf_os_memory_provider_params_handle_t os_params(void)
{
    umf_os_memory_provider_params_handle_t params = nullptr;

    MUST(umfOsMemoryProviderParamsCreate(&params));
    test_defer(destroy_os_params, params);
    return params;
}

umf_memory_provider_handle_t os_provider(umf_memory_visibility_t visibility)
{
    umf_os_memory_provider_params_handle_t params = nullptr;

    MUST(umfOsMemoryProviderParamsCreate(&params));
    MUST(umfOsMemoryProviderParamsSetVisibility(params, visibility));

    umf_memory_provider_handle_t provider = make_provider(umfOsMemoryProviderOps(), params);
    MUST(umfOsMemoryProviderParamsDestroy(params));
    return provider;
}

umf_memory_pool_handle_t make_pool(const umf_memory_pool_ops_t *ops,
                                   umf_memory_provider_handle_t provider, const void *params)
{
    umf_memory_pool_handle_t pool = nullptr;

    MUST(umfPoolCreate(ops, provider, params, 0, &pool));
    test_defer(destroy_pool, pool);
    return pool;
}

umf_memory_pool_handle_t sycl_pool(umf_memory_provider_handle_t provider, size_t max_poolable,
                                   umf_disjoint_pool_shared_limits_handle_t limits)
{
    umf_disjoint_pool_params_handle_t params = nullptr;

    MUST(umfDisjointPoolParamsCreate(&params));
    MUST(umfDisjointPoolParamsSetMaxPoolableSize(params, max_poolable));
    MUST(umfDisjointPoolParamsSetMinBucketSize(params, 512));
    MUST(umfDisjointPoolParamsSetSharedLimits(params, limits));

    umf_memory_pool_handle_t pool = make_pool(umfDisjointPoolOps(), provider, params);
    MUST(umfDisjointPoolParamsDestroy(params));
    return pool;
}

size_t allocated_by(umf_memory_provider_handle_t provider)
{
    size_t bytes = SIZE_MAX;

    MUST(umfCtlGet("umf.provider.by_handle.{}.stats.allocated_memory", &bytes, sizeof bytes,
                   provider));
    return bytes;
}

size_t pool_figure(umf_memory_pool_handle_t pool, const char *leaf)
{
    char path[128];
    size_t figure = SIZE_MAX;

    (void)snprintf(path, sizeof path, "umf.pool.by_handle.{}.%s", leaf);
    MUST(umfCtlGet(path, &figure, sizeof figure, pool));
    return figure;
}

int32_t native_code(umf_memory_provider_handle_t provider)
{
    const char *message = nullptr;
    int32_t code = 0;

    MUST(umfMemoryProviderGetLastNativeError(provider, &message, &code));
    CHECK(message && message[0]);
    return code;
}

const char *provider_name(umf_memory_provider_handle_t provider)
{
    const char *name = nullptr;

    MUST(umfMemoryProviderGetName(provider, &name));
    return name;
}

const char *pool_name(umf_memory_pool_handle_t pool)
{
    const char *name = nullptr;

    MUST(umfPoolGetName(pool, &name));
    return name;
}

struct grant {
    umf_memory_provider_handle_t provider;
    void *base;
    size_t size;
};

static void free_grant(void *argument)
{
    const struct grant *grant = argument;

    CHECK_EQ(umfMemoryProviderFree(grant->provider, grant->base, grant->size), UMF_RESULT_SUCCESS);
}

char *granted(umf_memory_provider_handle_t provider, size_t size, size_t alignment)
{
    struct grant *grant = test_scratch(sizeof *grant);

    *grant = (struct grant){provider, nullptr, size};
    MUST(umfMemoryProviderAlloc(provider, size, alignment, &grant->base));
    test_defer(free_grant, grant);
    return NOT_NULL(grant->base);
}

static void remove_file(void *path)
{
    unlink(path);
}

char *temporary_file(const char *text)
{
    static const char pattern[] = "/tmp/tarn-umf-XXXXXX";
    char *path = memcpy(test_scratch(sizeof pattern), pattern, sizeof pattern);
    int descriptor = mkstemp(path);

    REQUIRE(descriptor >= 0);
    test_defer(remove_file, path);
    CHECK_EQ(write(descriptor, text, strlen(text)), strlen(text));
    close(descriptor);
    return path;
}

bool is_writable(void *address)
{
    int zeros = open("/dev/zero", O_RDONLY | O_CLOEXEC);

    REQUIRE(zeros >= 0);

    bool is_written = read(zeros, address, 1) == 1;
    close(zeros);
    return is_written;
}
