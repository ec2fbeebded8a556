#include "pools/native.h"

#include "pool.h"
#include "provider.h"
#include "query.h"

#include <stdio.h>

constexpr size_t USUAL_THREAD_CACHE = 16 * MIB;

static thread_local umf_result_t last_error;

static umf_result_t open_once(struct native *native);

static void *refuse(umf_result_t result)
{
    last_error = result;
    return nullptr;
}

void *native_failed(void)
{
    return refuse(bridge_result(tarn_last_status()));
}

/* UMF's disjoint and proxy pools never touch their memory, and its others are mallocs. */
static bool is_malloc(const struct native *native)
{
    return native->params.type == JEMALLOC || native->params.type == SCALABLE;
}

void *native_empty(struct native *native, size_t alignment)
{
    if (!is_malloc(native))
        return refuse(SUCCESS);

    void *block = tarn_alloc_aligned(native->pool, 0, alignment);
    return block ? block : native_failed();
}

void *native_aligned_malloc(void *state, size_t size, size_t alignment)
{
    struct native *native = state;

    if (UNLIKELY(alignment & (alignment - 1)))
        return refuse(UMF_RESULT_ERROR_INVALID_ALIGNMENT);
    if (LIKELY(alignment <= native->alignment))
        return native_malloc(native, size);
    if (size == 0)
        return native_empty(native, alignment);

    void *block = tarn_alloc_aligned(native->pool, size, alignment);
    return block ? block : native_failed();
}

/* A user's table that wraps a built-in one may never pass post_initialize on, as none written for
 * UMF 1.0 does. So the table's calls open the pool if nothing has. */
static bool is_ready(struct native *native)
{
    umf_result_t result = open_once(native);

    if (result != SUCCESS)
        refuse(result);
    return result == SUCCESS;
}

static void *table_malloc(void *state, size_t size)
{
    return is_ready(state) ? native_malloc(state, size) : nullptr;
}

static void *table_aligned_malloc(void *state, size_t size, size_t alignment)
{
    return is_ready(state) ? native_aligned_malloc(state, size, alignment) : nullptr;
}

static umf_result_t table_free(void *state, void *ptr)
{
    TRY(open_once(state));
    return native_free(state, ptr);
}

static void *native_calloc(void *state, size_t count, size_t size)
{
    struct native *native = state;

    if (!is_malloc(native))
        return refuse(UNSUPPORTED);
    if (!is_ready(native))
        return nullptr;

    void *block = tarn_calloc(native->pool, count, size);
    return block ? block : native_failed();
}

static void *native_realloc(void *state, void *ptr, size_t size)
{
    struct native *native = state;

    if (!is_malloc(native))
        return refuse(UNSUPPORTED);
    if (!is_ready(native))
        return nullptr;
    if (ptr && size == 0)
        return refuse(native_free(native, ptr));

    void *block = tarn_realloc(native->pool, ptr, size);
    return block ? block : native_failed();
}

static umf_result_t native_usable_size(void *, const void *ptr, size_t *size)
{
    tarn_block_info block = {};

    NEED(size);
    if (ptr)
        TRY(result_of(tarn_query_block(ptr, 0, &block)));
    *size = block.size - ((uintptr_t)ptr - (uintptr_t)block.base);
    return SUCCESS;
}

static umf_result_t native_last_error(void *)
{
    return last_error;
}

/* UMF's figure is of idle memory, and Tarn's of all. */
static umf_result_t native_trim(void *state, size_t keep_bytes)
{
    struct native *native = state;
    tarn_stats stats;

    TRY(open_once(native));
    TRY(result_of(tarn_pool_stats(native->pool, &stats)));
    return bridge_result(
        tarn_pool_trim(native->pool, stats.live_bytes + min_size(keep_bytes, SIZE_LIMIT)));
}

/* UMF keeps up to `capacity` slabs of each size, and has two sizes to a doubling: together 3.5
 * times the largest. It keeps one slab of each small size whatever the capacity. */
static size_t idle_limit_of(const struct pool_params *params)
{
    size_t largest =
        clamp_size(max_size(params->max_poolable_size, params->slab_min_size), 1, SIZE_LIMIT);

    return min_size(max_size(params->capacity, 1), SIZE_LIMIT / largest) * largest * 7 / 2;
}

/* With no capacity, UMF keeps only blocks that share a slab. */
static size_t largest_pooled_of(const struct pool_params *params)
{
    return min_size(params->max_poolable_size,
                    params->capacity > 0 ? SIZE_LIMIT - 1 : params->slab_min_size / 2);
}

static umf_result_t open_disjoint(struct native *native, struct bridge_options options)
{
    const struct pool_params *params = &native->params;
    size_t idle_limit = min_size(idle_limit_of(params), SIZE_LIMIT - 1);
    tarn_budget *own_limits = nullptr;
    char settings[128];

    /* Under a budget's idle limit, even an endless one, small blocks are held to idle_limit too. */
    if (!params->shared_limits)
        TRY(umfDisjointPoolSharedLimitsCreate(SIZE_MAX, &own_limits));
    (void)snprintf(settings, sizeof settings, "largest_pooled=%zu,idle_limit=%zu,thread_cache=%zu",
                   largest_pooled_of(params), idle_limit, min_size(idle_limit, USUAL_THREAD_CACHE));
    options.settings = settings;
    options.budget = own_limits ? own_limits : params->shared_limits;
    options.least_alignment = params->min_bucket_size;

    umf_result_t result = bridge_open(native->provider, options, &native->bridge);
    tarn_budget_destroy(own_limits);
    return result;
}

static umf_result_t open_bridge(struct native *native)
{
    struct bridge_options options = {
        .type = "disjoint", .name = native->params.name, .touches_memory = is_malloc(native)};
    char settings[64];

    if (native->params.type == DISJOINT)
        return open_disjoint(native, options);
    if (native->params.type == PROXY)
        options.type = "exact";
    if (native->params.type == SCALABLE) {
        (void)snprintf(settings, sizeof settings, "region_size=%zu,%s", native->params.granularity,
                       native->params.keeps_all_memory ? "decay=never" : "");
        options.settings = settings;
    }
    if (native->params.type == JEMALLOC && tarn_pool_type_exists("jemalloc"))
        options.type = "jemalloc";
    return bridge_open(native->provider, options, &native->bridge);
}

static umf_result_t open_pool(struct native *native)
{
    tarn_provider_info info;
    tarn_setting alignment;

    TRY(open_bridge(native));
    native->pool = native->bridge->pool;
    tarn_provider_get_info(native->bridge->provider, &info);
    tarn_setting_get(native->pool, "alignment", &alignment);
    native->alignment = info.block_alignment;
    if (alignment.number > 0)
        native->alignment = min_size(native->alignment, alignment.number);

    /* A user's table that wraps this one owns its blocks. */
    if (native->provider->tracks_for)
        pool_claim(native->provider->tracks_for, native->bridge);
    return SUCCESS;
}

static umf_result_t open_once(struct native *native)
{
    if (LIKELY(LOAD(native->is_open, acquire)))
        return SUCCESS;
    pthread_mutex_lock(&native->opening);

    umf_result_t result = native->bridge ? SUCCESS : open_pool(native);
    STORE(native->is_open, result == SUCCESS, release); /* for the load above */
    pthread_mutex_unlock(&native->opening);
    return result;
}

static umf_result_t query_params(struct native *native, struct query query)
{
    struct pool_params params = native->params;
    const struct {
        const char *path;
        void *field;
        size_t size;
    } fields[] = {
        {"params.slab_min_size", &params.slab_min_size, sizeof(size_t)},
        {"params.max_poolable_size", &params.max_poolable_size, sizeof(size_t)},
        {"params.capacity", &params.capacity, sizeof(size_t)},
        {"params.min_bucket_size", &params.min_bucket_size, sizeof(size_t)},
        {"params.pool_trace", &params.trace, sizeof(int)},
    };

    for (size_t i = 0; params.type == DISJOINT && i < COUNT_OF(fields); i++) {
        if (!query_is(query, fields[i].path))
            continue;
        if (native->is_open && query.type == CTL_QUERY_WRITE)
            return UNSUPPORTED;
        TRY(query_number(query, fields[i].field, fields[i].size));
        NEED(is_power_of_two(params.min_bucket_size));
        if (query.type == CTL_QUERY_WRITE)
            native->params = params;
        return SUCCESS;
    }
    return NO_SUCH_PATH;
}

static umf_result_t query_stats(struct native *native, struct query query)
{
    tarn_stats stats;
    tarn_census census;

    if (query.type == CTL_QUERY_READ)
        TRY(open_once(native));
    TRY(result_of(tarn_pool_stats(native->pool, &stats)));
    if (query_is(query, "stats.used_memory"))
        return query_figure(query, stats.live_bytes);
    if (query_is(query, "stats.reserved_memory"))
        return query_figure(query, stats.reserved_bytes);
    if (query_is(query, "stats.alloc_num"))
        return query_figure(query, stats.allocations);
    if (query_is(query, "stats.alloc_pool_num"))
        return query_figure(query, stats.cache_hits);
    if (!query_is(query, "stats.free_num"))
        return strstr(query.path, "_slabs_in_") ? UNSUPPORTED : NO_SUCH_PATH;
    TRY(result_of(tarn_pool_census(native->pool, &census)));
    return query_figure(query, stats.allocations - min_size(census.live_blocks, stats.allocations));
}

static umf_result_t native_ctl(CTL_PARAMETERS)
{
    struct native *native = state;
    struct query query = CTL_QUERY;

    if (query_is(query, "post_initialize"))
        return type == CTL_QUERY_RUNNABLE ? open_once(native) : INVALID;
    if (query_is(query, "name"))
        return query_text(query, native->params.name, sizeof native->params.name);
    if (strncmp(path, "buckets.", strlen("buckets.")) == 0)
        return UNSUPPORTED;
    return strncmp(path, "stats.", strlen("stats.")) == 0 ? query_stats(native, query)
                                                          : query_params(native, query);
}

static umf_result_t initialize(enum pool_type type, struct provider *provider,
                               const struct pool_params *params, void **state)
{
    if (!params || type == PROXY)
        params = &default_params[type];
    NEED(provider && params->type == type);
    TRY(new_object((void *)state, &(struct native){.provider = provider, .params = *params},
                   sizeof(struct native)));
    pthread_mutex_init(&((struct native *)*state)->opening, nullptr);
    return SUCCESS;
}

bool native_close(struct native *native, umf_result_t *result)
{
    *result = SUCCESS;
    if (native->bridge && !bridge_close(native->bridge, result))
        return false;
    pthread_mutex_destroy(&native->opening);
    free(native);
    return true;
}

static umf_result_t native_finalize(void *state)
{
    umf_result_t result = SUCCESS;

    native_close(state, &result);
    return result;
}

static umf_result_t get_name(enum pool_type type, const struct native *native, const char **name)
{
    NEED(name);
    *name = native ? native->params.name : default_params[type].name;
    return SUCCESS;
}

/* A table may be asked for its name with no state, so each type has its own functions. */
#define DEFINE_TABLE(table, type)                                                         \
    static umf_result_t table##_initialize(struct provider *provider, const void *params, \
                                           void **state)                                  \
    {                                                                                     \
        return initialize(type, provider, params, state);                                 \
    }                                                                                     \
    static umf_result_t table##_name(void *state, const char **name)                      \
    {                                                                                     \
        return get_name(type, state, name);                                               \
    }                                                                                     \
    static const umf_memory_pool_ops_t table = {                                          \
        .version = POOL_TABLE_VERSION,                                                    \
        .initialize = table##_initialize,                                                 \
        .finalize = native_finalize,                                                      \
        .malloc = table_malloc,                                                           \
        .calloc = native_calloc,                                                          \
        .realloc = native_realloc,                                                        \
        .aligned_malloc = table_aligned_malloc,                                           \
        .malloc_usable_size = native_usable_size,                                         \
        .free = table_free,                                                               \
        .get_last_allocation_error = native_last_error,                                   \
        .get_name = table##_name,                                                         \
        .ext_ctl = native_ctl,                                                            \
        .ext_trim_memory = native_trim,                                                   \
    }

DEFINE_TABLE(disjoint, DISJOINT);
DEFINE_TABLE(proxy, PROXY);
DEFINE_TABLE(jemalloc, JEMALLOC);
DEFINE_TABLE(scalable, SCALABLE);

bool is_native_table(const umf_memory_pool_ops_t *ops)
{
    return ops == &disjoint || ops == &proxy || ops == &jemalloc || ops == &scalable;
}

const umf_memory_pool_ops_t *umfDisjointPoolOps(void)
{
    return &disjoint;
}

const umf_memory_pool_ops_t *umfProxyPoolOps(void)
{
    return &proxy;
}

const umf_memory_pool_ops_t *umfJemallocPoolOps(void)
{
    return &jemalloc;
}

const umf_memory_pool_ops_t *umfScalablePoolOps(void)
{
    return &scalable;
}
