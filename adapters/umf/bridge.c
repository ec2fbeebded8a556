#include "bridge.h"

#include "provider.h"
#include "providers/builtin.h"

#include <stdio.h>

/* Drivers give this much unasked, and a Level Zero driver may refuse to promise more. */
constexpr size_t SAFE_ALIGNMENT = 64 * KIB;

/* Tarn keeps shared blocks on pages of their own, where UMF packs them. */
constexpr int SHARED_ALIGNMENT = 512;

/* What the provider said when it last failed on this thread, until a later success or report. */
static thread_local umf_result_t refusal;

static tarn_status outcome(const struct bridge *bridge, umf_result_t result, tarn_status failure)
{
    refusal = result;
    if (result == SUCCESS)
        return TARN_OK;
    if (bridge->source && bridge->source->ops.finalize == builtin_finalize)
        return tarn_fail(failure, "%s", tarn_last_error());
    return tarn_fail(failure, "the UMF provider gave error %d", (int)result);
}

umf_result_t bridge_result(tarn_status status)
{
    umf_result_t result = refusal;

    refusal = SUCCESS;
    if (result != SUCCESS && (status == TARN_ERROR_OUT_OF_MEMORY || status == TARN_ERROR_PROVIDER))
        return result;
    return result_of(status);
}

static tarn_status bridge_alloc(void *state, size_t size, size_t alignment, void **base)
{
    struct bridge *bridge = state;
    umf_result_t result = umfMemoryProviderAlloc(bridge->source, size, alignment, base);

    /* Tarn can pad a grant that is not aligned. */
    if (result == UMF_RESULT_ERROR_INVALID_ALIGNMENT || result == UNSUPPORTED ||
        (result != SUCCESS && alignment > SAFE_ALIGNMENT))
        result = umfMemoryProviderAlloc(bridge->source, size, 0, base);

    /* A full GPU is one of the provider's own errors. */
    bool may_be_full = result == NO_MEMORY || result == PROVIDER_FAILED ||
                       result == UMF_RESULT_ERROR_OUT_OF_RESOURCES;
    return outcome(bridge, result, may_be_full ? TARN_ERROR_OUT_OF_MEMORY : TARN_ERROR_PROVIDER);
}

#define FORWARD(call, ...) outcome(bridge, call(bridge->source, __VA_ARGS__), TARN_ERROR_PROVIDER)

static tarn_status bridge_free(void *state, void *base, size_t size)
{
    struct bridge *bridge = state;

    return FORWARD(umfMemoryProviderFree, base, size);
}

static void bridge_destroy(void *state)
{
    pthread_mutex_destroy(&((struct bridge *)state)->opening);
    free(state);
}

static tarn_status bridge_export(void *state, void *base, const uint64_t *, tarn_ipc_part *part)
{
    struct bridge *bridge = state;
    size_t size = 0;
    tarn_status status = FORWARD(umfMemoryProviderGetIPCHandleSize, &size);

    if (status != TARN_OK)
        return status;
    if (size > sizeof part->bytes)
        return tarn_fail(TARN_ERROR_UNSUPPORTED, "the provider's IPC handles are over %zu bytes",
                         sizeof part->bytes);
    return FORWARD(umfMemoryProviderGetIPCHandle, base, part->size, part->bytes);
}

static void bridge_revoke(void *state, const tarn_ipc_part *part)
{
    tarn_ipc_part copy = *part;

    umfMemoryProviderPutIPCHandle(((struct bridge *)state)->source, copy.bytes);
}

static tarn_status bridge_import(void *state, const tarn_ipc_part *part, void **base,
                                 uint64_t *handle)
{
    struct bridge *bridge = state;
    tarn_ipc_part copy = *part;

    *handle = 0;
    return FORWARD(umfMemoryProviderOpenIPCHandle, copy.bytes, base);
}

static tarn_status bridge_unmap(void *state, void *base, size_t size, uint64_t)
{
    struct bridge *bridge = state;

    return bridge->source ? FORWARD(umfMemoryProviderCloseIPCHandle, base, size) : TARN_OK;
}

static const tarn_provider_ops bridge_ops = {
    .version = TARN_PROVIDER_OPS_VERSION,
    .name = "umf",
    .alloc = bridge_alloc,
    .free = bridge_free,
    .destroy = bridge_destroy,
    .ipc_export = bridge_export,
    .ipc_revoke = bridge_revoke,
    .ipc_open = bridge_import,
    .ipc_close = bridge_unmap,
};

struct bridge *bridge_of(const tarn_provider *provider)
{
    const tarn_provider_ops *ops = nullptr;
    void *state = nullptr;

    if (provider)
        tarn_provider_get_ops(provider, &ops, &state);
    return ops == &bridge_ops ? state : nullptr;
}

/* A user's provider does not say what its memory is, and it may be a GPU's. */
static tarn_provider_info describe(const struct provider *source, bool touches_memory)
{
    if (source->ops.finalize != builtin_finalize)
        return (tarn_provider_info){.no_cpu_access = !touches_memory};

    const tarn_provider_info *own = &((const struct builtin *)source->state)->info;
    return (tarn_provider_info){.device = own->device,
                                .kind = own->kind,
                                .no_cpu_access = own->no_cpu_access,
                                .capacity = own->capacity};
}

static tarn_status create_pool(struct bridge *bridge, struct bridge_options options)
{
    tarn_provider_info info;
    char alignment[48] = "";
    char settings[256];

    tarn_provider_get_info(bridge->provider, &info);
    if (info.kind == TARN_KIND_SHARED && strcmp(options.type, "jemalloc") != 0)
        (void)snprintf(alignment, sizeof alignment, "alignment=%zu",
                       max_size(options.least_alignment, SHARED_ALIGNMENT));

    /* A checker's padding would change the sizes that the provider sees. */
    (void)snprintf(settings, sizeof settings, "check=off,%s,%s",
                   options.settings ? options.settings : "", alignment);
    return tarn_pool_create(bridge->provider,
                            &(tarn_pool_options){.type = options.type,
                                                 .name = options.name,
                                                 .budget = options.budget,
                                                 .settings = settings},
                            &bridge->pool);
}

umf_result_t bridge_open(struct provider *source, struct bridge_options options,
                         struct bridge **bridge)
{
    tarn_provider_info info = describe(source, options.touches_memory);
    struct bridge *made = calloc(1, sizeof *made);

    if (!made)
        return NO_MEMORY;
    made->source = source;
    pthread_mutex_init(&made->opening, nullptr);
    info.block_alignment = options.least_alignment;

    tarn_status status = tarn_provider_create_custom(&bridge_ops, made, &info, &made->provider);
    if (status != TARN_OK)
        bridge_destroy(made);
    else if ((status = create_pool(made, options)) != TARN_OK)
        tarn_provider_destroy(made->provider);
    else
        *bridge = made;
    return result_of(status);
}

bool bridge_close(struct bridge *bridge, umf_result_t *result)
{
    tarn_ipc_purge(bridge->provider);

    tarn_status status = tarn_pool_destroy(bridge->pool);
    *result = bridge_result(status);
    if (status == TARN_ERROR_BUSY)
        return false;
    bridge->source = nullptr;
    tarn_provider_destroy(bridge->provider);
    return true;
}
