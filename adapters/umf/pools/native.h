/* The built-in pools, which are Tarn's. */
#ifndef TARN_UMF_POOLS_NATIVE_H
#define TARN_UMF_POOLS_NATIVE_H

#include "bridge.h"
#include "pools/params.h"

/* The pool and the bridge are made by post_initialize, once the defaults have been applied, or
 * else by the first call that needs them. */
struct native {
    tarn_pool *pool;
    size_t alignment; /* that every block has */
    struct bridge *bridge;
    struct provider *provider;
    struct pool_params params;
    atomic_bool is_open;
    pthread_mutex_t opening;
};

bool is_native_table(const umf_memory_pool_ops_t *ops);

/* As bridge_close, and then frees the state. */
bool native_close(struct native *native, umf_result_t *result);

/* These two note why an allocation returns NULL. */
void *native_failed(void);
void *native_empty(struct native *native, size_t alignment);

void *native_aligned_malloc(void *state, size_t size, size_t alignment);

[[gnu::always_inline]] static inline void *native_malloc(void *state, size_t size)
{
    struct native *native = state;

    if (UNLIKELY(size == 0))
        return native_empty(native, 1);

    void *block = tarn_alloc(native->pool, size);
    return LIKELY(block) ? block : native_failed();
}

[[gnu::always_inline]] static inline umf_result_t native_free(void *state, void *ptr)
{
    tarn_status status = tarn_free_from(((struct native *)state)->pool, ptr);

    return LIKELY(status == TARN_OK) ? SUCCESS : bridge_result(status);
}

#endif
