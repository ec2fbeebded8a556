/* Making an IPC handle: finding the parts that hold a block, and chaining them in the ledger. */
#include "api/block.h"
#include "ipc/ledger.h"
#include "ipc/share.h"
#include "pool/pieces.h"

/* The innermost pool around the address whose provider can export; memory that is wrapped or pooled
 * inside a block is shared as part of that block. */
static struct owner exporter_of(const void *ptr)
{
    struct owner owner = {};

    lock_take(global_lock(RANK_TRACKER));
    for (const struct record *record = tracker_walk((uintptr_t)ptr); record && !owner.pool;
         record = record->parent) {
        tarn_pool *pool = record_pool(record);

        if (pool && pool->provider->ops->ipc_export)
            owner = (struct owner){pool, LOAD(record->region, acquire)};
    }
    lock_drop(global_lock(RANK_TRACKER));
    return owner;
}

static tarn_status refuse_export(const void *ptr, const tarn_pointer_info *info)
{
    if (info->pool)
        return tarn_fail(TARN_ERROR_UNSUPPORTED,
                         "%p cannot be exported: provider '%s' has no IPC operations; use a GPU's "
                         "device memory, mapping=shared or file=PATH",
                         ptr, info->provider->ops->name);
    return tarn_fail(TARN_ERROR_UNSUPPORTED, "%p cannot be exported: %s", ptr,
                     info->provider ? "it is imported, so pass its own handle on"
                                    : "it is wrapped, so copy it to a block of a pool");
}

struct builder {
    tarn_provider *provider;
    struct chain chain;
    uintptr_t base; /* of the first part */
    uint32_t last_slot;
    bool is_last_new;
};

static tarn_status add_part(struct builder *builder, struct shared_span span)
{
    uint32_t slot = 0;

    TRY(share_span(builder->provider, span, &slot, &builder->is_last_new));
    if (builder->chain.part_count == 0)
        builder->base = span.base;
    lock_take(global_lock(RANK_IPC));
    ledger_extend(&builder->chain, builder->last_slot, slot);
    lock_drop(global_lock(RANK_IPC));
    builder->last_slot = slot;
    return TARN_OK;
}

/* The part is just the granules under the block, so none of it is released while the block lives.
 * Any other part on a granule that this block fills was made for blocks that have been freed or
 * resized. */
static tarn_status add_granules(struct builder *builder, uintptr_t base, uintptr_t end)
{
    size_t granule = builder->provider->info.granule;
    struct shared_span span = {.base = align_down(base, granule)};

    span.size = align_up(end, granule) - span.base;
    TRY(add_part(builder, span));
    base = align_up(base, granule);
    end = align_down(end, granule);
    if (builder->is_last_new && base < end)
        shares_revoke(builder->provider, base, end - base, builder->last_slot);
    return TARN_OK;
}

static tarn_status add_parts(struct builder *builder, struct owner owner, const void *ptr)
{
    struct holding *holding = owner.region->internal;
    size_t size = 0;

    if (!holding->pieces)
        return add_part(builder,
                        (struct shared_span){.base = holding->base, .size = holding->size});

    uintptr_t base = (uintptr_t)live_block_around(owner, ptr, &size);
    if (!base)
        return self.status;
    if (builder->provider->info.unbacks_partly)
        return add_granules(builder, base, base + size);
    for (uintptr_t at = base; at < base + size;) {
        struct run run = pieces_last(holding, at, at + 1);

        if (run.size == 0)
            return tarn_fail(TARN_ERROR_INVALID_ARGUMENT, "the block at %p is not backed", ptr);
        TRY(add_part(builder, (struct shared_span){run.base, run.size, run.piece.handle, true}));
        at = run.base + run.size;
    }
    return TARN_OK;
}

tarn_status tarn_ipc_export(const void *ptr, tarn_ipc_handle *handle)
{
    struct handle made = {};
    tarn_pointer_info info;
    tarn_block_info block;

    REQUIRE(handle);
    TRY(tarn_query(ptr, &info));
    TRY(query_bounds(ptr, 1, &block));
    made.size = (uintptr_t)block.base + block.size - (uintptr_t)ptr;

    struct owner owner = exporter_of(ptr);
    if (!owner.pool)
        return refuse_export(ptr, &info);

    struct builder builder = {.provider = owner.pool->provider};
    TRY(add_parts(&builder, owner, ptr));
    made.chain = builder.chain;
    made.chain.origin = origin_of(builder.provider);
    made.offset = (uintptr_t)ptr - builder.base;
    handle_write(made, handle);
    return TARN_OK;
}

static tarn_status list_descriptors(const struct chain *chain, int *descriptors, size_t capacity,
                                    size_t *count)
{
    struct chain_reader reader = chain_begin(own_ledger(), chain);
    struct entry entry = {.part.descriptor = chain->ledger_descriptor};

    if (!reader.ledger || reader.ledger->key != chain->ledger_key)
        return tarn_fail(TARN_ERROR_INVALID_ARGUMENT,
                         "only its exporter, process %d, has the descriptors of this IPC handle",
                         chain->process);
    for (*count = 0;;) {
        if (entry.part.descriptor >= 0 && (*count)++ < capacity)
            descriptors[*count - 1] = entry.part.descriptor;
        if (reader.count == chain->part_count)
            return TARN_OK;
        TRY(chain_read(&reader, &entry));
    }
}

tarn_status tarn_ipc_descriptors(const tarn_ipc_handle *handle, int *descriptors, size_t capacity,
                                 size_t *count)
{
    struct handle read;

    REQUIRE(handle);
    REQUIRE(count);
    if (capacity > 0)
        REQUIRE(descriptors);
    TRY(handle_read(handle, sizeof *handle, &read));
    lock_take(global_lock(RANK_IPC));
    tarn_status status = list_descriptors(&read.chain, descriptors, capacity, count);
    lock_drop(global_lock(RANK_IPC));
    return status;
}
