/* The calls on a pool. Those on a built-in one skip its table. */
#include "pool.h"

#include "pools/native.h"
#include "pools/view.h"
#include "provider.h"
#include "query.h"

#define KNOWN_FLAGS (UMF_POOL_CREATE_FLAG_OWN_PROVIDER | UMF_POOL_CREATE_FLAG_DISABLE_TRACKING)

static alignas(64) atomic_size_t view_count; /* of the pools in the list that have a view */
static struct pool *pools;
static pthread_rwlock_t pools_lock = PTHREAD_RWLOCK_INITIALIZER;

/* Makes the link that leads to `from`, which may be the list's end, lead to `to`. */
static void relink(const struct pool *from, struct pool *const *to)
{
    struct pool **link = &pools;

    pthread_rwlock_wrlock(&pools_lock);
    while (*link != from)
        link = &(*link)->next;
    *link = *to;
    pthread_rwlock_unlock(&pools_lock);
}

umf_result_t pools_visit(umf_result_t (*visit)(struct pool *pool, void *context), void *context)
{
    umf_result_t first = SUCCESS;

    pthread_rwlock_rdlock(&pools_lock);
    for (struct pool *pool = pools; pool; pool = pool->next) {
        umf_result_t result = visit(pool, context);

        first = first == SUCCESS ? result : first;
    }
    pthread_rwlock_unlock(&pools_lock);
    return first;
}

static umf_result_t start(struct pool *pool, const void *params)
{
    const char *name = nullptr;

    TRY(pool->ops.initialize(pool->view ? pool->view : pool->provider, params, &pool->state));

    umf_result_t result = pool->ops.get_name(pool->state, &name);
    if (result == SUCCESS)
        result = defaults_apply(FOR_POOLS, name, pool->ops.version, pool->ops.ext_ctl, pool->state);
    if (result != SUCCESS) {
        pool->ops.finalize(pool->state);
    } else if (pool->is_native) {
        pool->bridge = ((struct native *)pool->state)->bridge;
        pool_claim(pool, pool->bridge);
    }
    return result;
}

umf_result_t umfPoolCreate(const umf_memory_pool_ops_t *ops, umf_memory_provider_handle_t provider,
                           const void *params, umf_pool_create_flags_t flags,
                           umf_memory_pool_handle_t *pool)
{
    NEED(ops && provider && pool && (flags & ~KNOWN_FLAGS) == 0);
    if (ops->version > POOL_TABLE_VERSION)
        return UNSUPPORTED;
    NEED(ops->initialize && ops->finalize && ops->get_name);
    umfInit();

    struct pool *made = calloc(1, sizeof *made);
    if (!made)
        return NO_MEMORY;
    memcpy(&made->ops, ops,
           ops->version == POOL_TABLE_VERSION ? sizeof *ops
                                              : offsetof(umf_memory_pool_ops_t, ext_trim_memory));
    made->is_native = is_native_table(ops);
    made->flags = flags;
    made->provider = provider;

    bool needs_view = !made->is_native && !(flags & UMF_POOL_CREATE_FLAG_DISABLE_TRACKING);
    umf_result_t result = needs_view ? view_open(made) : SUCCESS;
    if (result == SUCCESS)
        result = start(made, params);
    if (result != SUCCESS) {
        view_close(made);
        free(made);
        return result;
    }
    relink(nullptr, &made);
    view_count += made->view != nullptr;
    *pool = made;
    return SUCCESS;
}

umf_result_t umfPoolDestroy(umf_memory_pool_handle_t pool)
{
    umf_result_t results[3] = {SUCCESS};

    NEED(pool);
    relink(pool, &pool->next);
    if (!pool->is_native) {
        results[0] = pool->ops.finalize(pool->state);
    } else if (!native_close(pool->state, &results[0])) {
        pool->next = nullptr;
        relink(nullptr, &pool);
        return results[0];
    }
    view_count -= pool->view != nullptr;
    results[1] = view_close(pool);
    if (pool->flags & UMF_POOL_CREATE_FLAG_OWN_PROVIDER)
        results[2] = umfMemoryProviderDestroy(pool->provider);
    free(pool);
    for (size_t i = 0; i < COUNT_OF(results); i++)
        TRY(results[i]);
    return SUCCESS;
}

static void *counted(struct pool *pool, void *block)
{
    if (block && !pool->is_native)
        atomic_fetch_add_explicit(&pool->live_blocks, 1, memory_order_relaxed);
    return block;
}

umf_result_t pool_count_blocks(struct pool *pool, size_t *count)
{
    tarn_census census = {.live_blocks = pool->live_blocks};

    if (pool->is_native)
        TRY(result_of(tarn_pool_census(pool->bridge->pool, &census)));
    *count = census.live_blocks;
    return SUCCESS;
}

void *umfPoolMalloc(umf_memory_pool_handle_t pool, size_t size)
{
    if (LIKELY(pool && pool->is_native))
        return native_malloc(pool->state, size);
    return pool ? counted(pool, pool->ops.malloc(pool->state, size)) : nullptr;
}

void *umfPoolAlignedMalloc(umf_memory_pool_handle_t pool, size_t size, size_t alignment)
{
    if (LIKELY(pool && pool->is_native))
        return native_aligned_malloc(pool->state, size, alignment);
    return pool ? counted(pool, pool->ops.aligned_malloc(pool->state, size, alignment)) : nullptr;
}

void *umfPoolCalloc(umf_memory_pool_handle_t pool, size_t count, size_t size)
{
    return pool ? counted(pool, pool->ops.calloc(pool->state, count, size)) : nullptr;
}

void *umfPoolRealloc(umf_memory_pool_handle_t pool, void *ptr, size_t size)
{
    if (!pool)
        return nullptr;

    void *block = pool->ops.realloc(pool->state, ptr, size);
    if (ptr && !block && size == 0 && !pool->is_native)
        atomic_fetch_sub_explicit(&pool->live_blocks, 1, memory_order_relaxed);
    return ptr ? block : counted(pool, block);
}

[[gnu::noinline]] static umf_result_t free_through_table(struct pool *pool, void *ptr)
{
    NEED(pool);
    TRY(pool->ops.free(pool->state, ptr));
    if (ptr)
        atomic_fetch_sub_explicit(&pool->live_blocks, 1, memory_order_relaxed);
    return SUCCESS;
}

[[gnu::always_inline]] static inline umf_result_t free_in(struct pool *pool, void *ptr)
{
    return LIKELY(pool && pool->is_native) ? native_free(pool->state, ptr)
                                           : free_through_table(pool, ptr);
}

umf_result_t umfPoolFree(umf_memory_pool_handle_t pool, void *ptr)
{
    return free_in(pool, ptr);
}

/* Tarn finds the block's pool by itself, so a first lookup is needed only for a user's table. */
umf_result_t umfFree(void *ptr)
{
    NEED(ptr);
    if (UNLIKELY(LOAD(view_count, relaxed) > 0)) {
        struct pool *pool = pool_with_tag(tarn_tag_of(ptr));

        if (pool)
            return free_in(pool, ptr);
    }

    tarn_status status = tarn_free(ptr);
    return LIKELY(status == TARN_OK) ? SUCCESS : bridge_result(status);
}

umf_result_t umfPoolByPtr(const void *ptr, umf_memory_pool_handle_t *pool)
{
    NEED(pool);
    *pool = pool_with_tag(tarn_tag_of(ptr));
    return LIKELY(*pool) ? SUCCESS : INVALID;
}

umf_result_t umfPoolMallocUsableSize(umf_memory_pool_handle_t pool, const void *ptr, size_t *size)
{
    NEED(pool);
    return pool->ops.malloc_usable_size(pool->state, ptr, size);
}

umf_result_t umfPoolGetLastAllocationError(umf_memory_pool_handle_t pool)
{
    NEED(pool);
    return pool->ops.get_last_allocation_error(pool->state);
}

umf_result_t umfPoolTrimMemory(umf_memory_pool_handle_t pool, size_t keep_bytes)
{
    NEED(pool);
    return pool->ops.ext_trim_memory ? pool->ops.ext_trim_memory(pool->state, keep_bytes)
                                     : UNSUPPORTED;
}

umf_result_t umfPoolGetMemoryProvider(umf_memory_pool_handle_t pool,
                                      umf_memory_provider_handle_t *provider)
{
    NEED(pool && provider);
    *provider = pool->provider;
    return SUCCESS;
}

umf_result_t umfPoolGetName(umf_memory_pool_handle_t pool, const char **name)
{
    NEED(pool && name);
    return pool->ops.get_name(pool->state, name);
}

umf_result_t umfPoolSetTag(umf_memory_pool_handle_t pool, void *tag, void **old_tag)
{
    NEED(pool);

    void *old = atomic_exchange(&pool->tag, tag);
    if (old_tag)
        *old_tag = old;
    return SUCCESS;
}

umf_result_t umfPoolGetTag(umf_memory_pool_handle_t pool, void **tag)
{
    NEED(pool && tag);
    *tag = pool->tag;
    return SUCCESS;
}
