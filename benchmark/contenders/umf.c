/* UMF 1.x's disjoint pool, on its OS or CUDA provider. Its handles are all opaque pointers, and
 * its calls return 0 on success. */
#include "contenders/contender.h"
#include "contenders/cuda_session.h"

#include <libgen.h>
#include <stdlib.h>

enum { UMF_MEMORY_HOST = 1, UMF_MEMORY_DEVICE = 2, UMF_MEMORY_SHARED = 3 };

typedef struct pool_settings {
    size_t slab_size, max_poolable_size, capacity;
} pool_settings;

static void *umf;
static const void *provider_ops;
static void *provider_params, *pool_params;
static void *provider; /* of the open pool */

/* Calls a function by name; `types` is its parameter list. */
#define CALL(name, types, ...) \
    check(name, ((int(*) types)find_function(umf, name))(__VA_ARGS__)) /* NOLINT(*-parentheses) */

static void check(const char *call, int result)
{
    if (result != 0)
        fail("%s gave error %d", call, result);
}

static const void *ops_table(const char *name)
{
    const void *ops = ((const void *(*)(void))find_function(umf, name))();

    if (!ops)
        fail("this UMF was built without %s", name);
    return ops;
}

static void choose_cuda_provider(const target *memory)
{
    cuda_session cuda = cuda_start(memory->ordinal);
    int type = memory->kind == TARN_KIND_DEVICE   ? UMF_MEMORY_DEVICE
               : memory->kind == TARN_KIND_PINNED ? UMF_MEMORY_HOST
                                                  : UMF_MEMORY_SHARED;

    provider_ops = ops_table("umfCUDAMemoryProviderOps");
    CALL("umfCUDAMemoryProviderParamsCreate", (void **), &provider_params);
    CALL("umfCUDAMemoryProviderParamsSetContext", (void *, void *), provider_params, cuda.context);
    CALL("umfCUDAMemoryProviderParamsSetDevice", (void *, int), provider_params, cuda.device);
    CALL("umfCUDAMemoryProviderParamsSetMemoryType", (void *, int), provider_params, type);
}

static void load_umf(const char *library, profile *self, pool_settings settings)
{
    umf = load_library((const char *[]){library, nullptr}, self);
    if (self->memory.backend == TARN_BACKEND_CUDA) {
        choose_cuda_provider(&self->memory);
    } else {
        provider_ops = ops_table("umfOsMemoryProviderOps");
        CALL("umfOsMemoryProviderParamsCreate", (void **), &provider_params);
    }
    CALL("umfDisjointPoolParamsCreate", (void **), &pool_params);
    CALL("umfDisjointPoolParamsSetSlabMinSize", (void *, size_t), pool_params, settings.slab_size);
    CALL("umfDisjointPoolParamsSetMaxPoolableSize", (void *, size_t), pool_params,
         settings.max_poolable_size);
    CALL("umfDisjointPoolParamsSetCapacity", (void *, size_t), pool_params, settings.capacity);
}

/* As the SYCL runtime sets it. */
static const pool_settings sycl_settings = {64 * KIB, 4 * MIB, 4};

static void load_default(const char *, profile *self)
{
    load_umf("libumf.so.1", self, sycl_settings);
}

/* Tarn's drop-in lies in a folder beside libtarn. */
static void load_drop_in(const char *, profile *self)
{
    profile tarn = {};

    load_library((const char *[]){TARN_SONAME, nullptr}, &tarn);

    char *path = new_text("%s/tarn/libumf.so.1", dirname(tarn.origin));
    load_umf(path, self, sycl_settings);
    free(path);
}

/* Pools everything. */
static void load_tuned(const char *, profile *self)
{
    load_umf("libumf.so.1", self, (pool_settings){2 * MIB, 16 * KIB * MIB, 1024});
}

static void read_usage(void *, tarn_bench_usage *usage)
{
    int (*get)(const char *, void *, size_t, ...) =
        (int (*)(const char *, void *, size_t, ...))find_function(umf, "umfCtlGet");
    size_t peak = 0;

    if (get("umf.provider.by_handle.{}.stats.peak_memory", &peak, sizeof peak, provider) == 0)
        usage->peak_reserved_bytes = (int64_t)peak;
}

static void close_pool(void *pool)
{
    CALL("umfPoolGetMemoryProvider", (void *, void **), pool, &provider);
    CALL("umfPoolDestroy", (void *), pool);
    CALL("umfMemoryProviderDestroy", (void *), provider);
}

static allocator open_pool(const row *)
{
    allocator heap = {
        .style = CALL_POOL,
        .alloc = find_function(umf, "umfPoolMalloc"),
        .free = find_function(umf, "umfFree"),
        .aligned = find_function(umf, "umfPoolAlignedMalloc"),
        .describe = (int (*)(const void *, void *))find_function(umf, "umfPoolByPtr"),
        .usage = read_usage,
        .close = close_pool,
    };

    CALL("umfMemoryProviderCreate", (const void *, void *, void **), provider_ops, provider_params,
         &provider);
    CALL("umfPoolCreate", (const void *, void *, void *, uint32_t, void **),
         ops_table("umfDisjointPoolOps"), provider, pool_params, 0, &heap.pool);
    return heap;
}

#define UMF_TRAITS                                                                          \
    (SERVES_HOST | SERVES_CUDA_DEVICE | SERVES_CUDA_OTHER | ALLOCATES | LOOKS_UP | ALIGNS | \
     HAS_POOLS)

const contender umf_default_peer = {"umf-default", nullptr, UMF_TRAITS, load_default, open_pool};
const contender umf_tuned_peer = {"umf-tuned", nullptr, UMF_TRAITS, load_tuned, open_pool};
const contender umf_on_tarn_peer = {"umf-on-tarn", nullptr, UMF_TRAITS, load_drop_in, open_pool};
