#include "providers/builtin.h"

constexpr int HOST_CACHE_LINE = 64;
constexpr int GPU_CACHE_LINE = 128;

static thread_local int32_t last_native_code;

umf_result_t builtin_create(const struct builtin *initial, size_t size, void **state)
{
    struct builtin *builtin = calloc(1, size);

    if (!builtin) {
        tarn_provider_destroy(initial->provider);
        free(initial->extra);
        return NO_MEMORY;
    }
    memcpy(builtin, initial, sizeof *builtin);
    pthread_mutex_init(&builtin->lock, nullptr);
    tarn_provider_get_ops(builtin->provider, &builtin->ops, &builtin->state);
    tarn_provider_get_info(builtin->provider, &builtin->info);
    *state = builtin;
    return SUCCESS;
}

tarn_status builtin_open(tarn_device *device, tarn_memory_kind kind, const char *settings,
                         tarn_provider **provider)
{
    tarn_status status = tarn_provider_create(
        device, &(tarn_provider_options){.kind = kind, .settings = settings}, provider);

    tarn_device_close(device);
    return status;
}

umf_result_t builtin_finalize(void *state)
{
    struct builtin *builtin = state;
    tarn_status status = tarn_provider_destroy(builtin->provider);

    LIST_FOR_EACH (struct import, import, &builtin->imports, in_provider)
        free(import);
    pthread_mutex_destroy(&builtin->lock);
    free(builtin->extra);
    free(builtin);
    return result_of(status);
}

umf_result_t builtin_fail(int32_t native_code)
{
    last_native_code = native_code;
    return PROVIDER_FAILED;
}

umf_result_t builtin_native_error(void *, const char **message, int32_t *code)
{
    NEED(message && code);
    *message = tarn_last_error();
    *code = last_native_code;
    return SUCCESS;
}

tarn_status builtin_alloc(struct builtin *builtin, size_t size, size_t alignment, void **ptr)
{
    *ptr = nullptr;
    if (size == 0 || size >= SIZE_LIMIT || alignment >= SIZE_LIMIT)
        return tarn_fail(TARN_ERROR_INVALID_ARGUMENT, "no grant can have %zu bytes aligned to %zu",
                         size, alignment);

    tarn_status status = builtin->ops->alloc(builtin->state, size, max_size(alignment, 1), ptr);
    if (status != TARN_OK) {
        *ptr = nullptr;
        return status;
    }

    size_t allocated = atomic_fetch_add(&builtin->allocated_bytes, size) + size;
    size_t peak = builtin->peak_bytes;
    while (peak < allocated &&
           !atomic_compare_exchange_weak(&builtin->peak_bytes, &peak, allocated))
        continue;
    return TARN_OK;
}

tarn_status builtin_free(struct builtin *builtin, void *ptr, size_t size)
{
    tarn_status status = ptr ? builtin->ops->free(builtin->state, ptr, size) : TARN_OK;

    if (ptr && status == TARN_OK)
        atomic_fetch_sub(&builtin->allocated_bytes, size);
    return status;
}

umf_result_t builtin_name(const struct builtin *builtin, const char *usual, const char **name)
{
    NEED(name);
    *name = builtin ? builtin->name : usual;
    return SUCCESS;
}

umf_result_t builtin_min_page_size(void *state, const void *, size_t *page_size)
{
    *page_size = ((struct builtin *)state)->page_size;
    return SUCCESS;
}

umf_result_t builtin_recommended_page_size(void *state, size_t, size_t *page_size)
{
    return builtin_min_page_size(state, nullptr, page_size);
}

umf_result_t builtin_cache_line_size(void *state, size_t *size)
{
    bool is_host = ((struct builtin *)state)->info.kind == TARN_KIND_HOST;

    *size = is_host ? HOST_CACHE_LINE : GPU_CACHE_LINE;
    return SUCCESS;
}

umf_result_t builtin_ctl(CTL_PARAMETERS)
{
    struct builtin *builtin = state;
    struct query query = CTL_QUERY;
    int is_shared = builtin->is_shared;

    if (query_is(query, "stats.allocated_memory"))
        return query_figure(query, builtin->allocated_bytes);
    if (query_is(query, "stats.peak_memory"))
        return query_figure(query, builtin->peak_bytes);
    if (query_is(query, "stats.peak_memory.reset")) {
        NEED(type == CTL_QUERY_RUNNABLE);
        builtin->peak_bytes = builtin->allocated_bytes;
        return SUCCESS;
    }
    if (query_is(query, "params.ipc_enabled"))
        return type == CTL_QUERY_READ ? query_number(query, &is_shared, sizeof is_shared) : INVALID;
    return NO_SUCH_PATH;
}
