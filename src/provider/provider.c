#include "provider/provider.h"

#include "base/meta.h"
#include "tracker/tracker.h"

#include <unistd.h>

static const size_t kind_alignment[] = {
    [TARN_KIND_HOST] = 16,
    [TARN_KIND_PINNED] = 256,
    [TARN_KIND_DEVICE] = 512,
    [TARN_KIND_SHARED] = 64 * KIB, /* pages migrate, so two blocks must not share one */
    [TARN_KIND_SHARED_READ_ONLY] = 512,
};

static tarn_status check_table(const tarn_provider_ops *ops, const tarn_provider_info *info)
{
    int range_ops = !!ops->reserve + !!ops->unreserve + !!ops->back + !!ops->unback;
    const char *problem = nullptr;

    if (ops->version < 1 || ops->version > TARN_PROVIDER_OPS_VERSION)
        return tarn_fail(TARN_ERROR_UNSUPPORTED,
                         "the provider table has version %u, and this Tarn knows 1 to %d",
                         ops->version, TARN_PROVIDER_OPS_VERSION);
    if (!ops->name || !ops->alloc || !ops->free)
        problem = "needs a name, alloc and free";
    else if (range_ops != 4 && (range_ops != 0 || info->granule != 0))
        problem = "needs all of reserve, unreserve, back and unback, or none and no granule";
    else if (!ops->ipc_export != !ops->ipc_open || !ops->ipc_open != !ops->ipc_close)
        problem = "needs all of ipc_export, ipc_open and ipc_close, or none";
    else if (ops->ipc_export && info->granule != 0 && !info->unbacks_partly && !ops->ipc_back)
        problem = "needs ipc_back, since it exports pieces";
    else if (info->granule != 0 && (!is_power_of_two(info->granule) || info->granule > GIB))
        problem = "has a granule that is not a power of two up to 1 GiB";
    else if (info->block_alignment != 0 &&
             (!is_power_of_two(info->block_alignment) || info->block_alignment > GIB))
        problem = "has a block alignment that is not a power of two up to 1 GiB";
    return problem ? tarn_fail(TARN_ERROR_INVALID_ARGUMENT, "the provider %s", problem) : TARN_OK;
}

tarn_status complete_memory_info_at(const void *address, tarn_provider_info *memory)
{
    const struct record *record = tracker_find((uintptr_t)address);
    tarn_pointer_info around;

    if (record && !memory->device && memory->kind == TARN_KIND_DEFAULT) {
        record_read(record, &around);
        memory->device = around.device;
        memory->kind = around.kind;
        memory->no_cpu_access |= !around.cpu_accessible;
    }
    TRY(device_share(memory->device, &memory->device));
    if (device_resolve_kind(memory->device, &memory->kind) != TARN_OK) {
        device_release(memory->device);
        return self.status;
    }
    memory->no_cpu_access |= memory->kind == TARN_KIND_DEVICE;
    memory->block_alignment = max_size(memory->block_alignment, kind_alignment[memory->kind]);
    return TARN_OK;
}

tarn_pointer_info describe_region(const tarn_provider_info *memory, void *base, size_t size)
{
    return (tarn_pointer_info){
        .device = memory->device,
        .native_context = memory->device->info.native_context,
        .region_base = base,
        .region_size = size,
        .region_id = tracker_new_id(),
        .backend = memory->device->info.backend,
        .device_ordinal = memory->device->info.ordinal,
        .kind = memory->kind,
        .cpu_accessible = !memory->no_cpu_access,
    };
}

void provider_bind_to_process(tarn_provider *provider)
{
    STORE(provider->owner, getpid(), relaxed);
}

void provider_bind_like(tarn_provider *provider, const tarn_provider *beneath)
{
    if (beneath && LOAD(beneath->owner, relaxed))
        provider_bind_to_process(provider);
}

bool provider_is_inherited(const tarn_provider *provider)
{
    pid_t owner = LOAD(provider->owner, relaxed);

    return owner && owner != getpid();
}

tarn_status provider_check_owner(const tarn_provider *provider)
{
    if (!provider_is_inherited(provider))
        return TARN_OK;
    return tarn_fail(TARN_ERROR_UNSUPPORTED,
                     "this %s memory belongs to process %d: after fork, a child must open a pool "
                     "of its own",
                     tarn_kind_name(provider->info.kind), (int)LOAD(provider->owner, relaxed));
}

tarn_status tarn_provider_create_custom(const tarn_provider_ops *ops, void *state,
                                        const tarn_provider_info *info, tarn_provider **provider)
{
    tarn_provider_info memory = info ? *info : (tarn_provider_info){};

    REQUIRE(ops);
    REQUIRE(provider);
    TRY(check_table(ops, &memory));
    TRY(complete_memory_info_at(nullptr, &memory));

    tarn_provider *created = META_NEW(tarn_provider);
    if (!created) {
        device_release(memory.device);
        return TARN_ERROR_OUT_OF_MEMORY;
    }
    created->ops = ops;
    created->state = state;
    created->info = memory;
    atomic_init(&created->references, 1);
    if (memory.kind != TARN_KIND_HOST)
        provider_bind_to_process(created);
    *provider = created;
    return TARN_OK;
}

tarn_status tarn_provider_destroy(tarn_provider *provider)
{
    if (!provider || atomic_fetch_sub(&provider->references, 1) > 1)
        return TARN_OK;
    if (provider->ops->destroy)
        provider->ops->destroy(provider->state);
    /* Closing a GPU calls its driver, which does not survive a fork. */
    if (!provider_is_inherited(provider))
        device_release(provider->info.device);
    settings_drop(&provider->settings);
    META_DELETE(provider);
    return TARN_OK;
}

tarn_status tarn_provider_get_info(const tarn_provider *provider, tarn_provider_info *info)
{
    REQUIRE(provider);
    REQUIRE(info);
    *info = provider->info;
    return TARN_OK;
}

tarn_status tarn_provider_get_ops(const tarn_provider *provider, const tarn_provider_ops **ops,
                                  void **state)
{
    REQUIRE(provider);
    REQUIRE(ops);
    REQUIRE(state);
    *ops = provider->ops;
    *state = provider->state;
    return TARN_OK;
}

static bool is_written_by_gpu(const tarn_provider *provider)
{
    return kind_needs_gpu(provider->info.kind, !provider->info.no_cpu_access);
}

static tarn_status require_cpu_access(const tarn_provider *provider, const char *operation)
{
    if (!provider->info.no_cpu_access)
        return TARN_OK;
    return tarn_fail(TARN_ERROR_UNSUPPORTED,
                     "provider '%s' has no %s operation, and the CPU must not touch its memory",
                     provider->ops->name, operation);
}

tarn_status provider_fill(const tarn_provider *provider, void *base, int byte, size_t size)
{
    if (provider->ops->fill)
        return PROVIDER_CALL(provider, fill, base, byte, size);
    if (is_written_by_gpu(provider))
        return device_fill(provider->info.device, base, byte, size);
    TRY(require_cpu_access(provider, "fill"));
    memset(base, byte, size);
    return TARN_OK;
}

tarn_status provider_copy(const tarn_provider *provider, void *to, const void *from, size_t size)
{
    if (provider->ops->copy)
        return PROVIDER_CALL(provider, copy, to, from, size);
    if (is_written_by_gpu(provider))
        return device_copy(provider->info.device, to, from, size);
    TRY(require_cpu_access(provider, "copy"));
    memcpy(to, from, size);
    return TARN_OK;
}
