#include "ipc/import.h"

#include "base/meta.h"
#include "ipc/importer.h"
#include "provider/provider.h"

#include <unistd.h>

static size_t import_bytes(const struct chain *chain)
{
    return sizeof(struct import) + chain->part_count * sizeof(struct mapped_part);
}

static tarn_status prepare(struct import *import, const struct handle *handle,
                           const tarn_ipc_options *options, struct source *source)
{
    struct chain_reader reader;

    TRY(view_open(source, &import->chain, &import->view));
    import->checked_releases = LOAD(import->view->ledger->releases, acquire);
    TRY(chain_read_all(import->view->ledger, handle, &reader));
    import->size = reader.span;
    return importer_open(&import->chain.origin, options, &import->provider);
}

tarn_status import_create(const struct handle *handle, const tarn_ipc_options *options,
                          struct source *source, struct import **import)
{
    *import = meta_alloc(import_bytes(&handle->chain));
    if (!*import)
        return TARN_ERROR_OUT_OF_MEMORY;
    (*import)->chain = handle->chain;

    tarn_status status = prepare(*import, handle, options, source);
    if (status != TARN_OK)
        import_destroy(*import);
    return status;
}

static tarn_status reserve(struct import *import)
{
    tarn_provider *provider = import->provider;
    void *base = nullptr;

    if (!provider->ops->ipc_back || provider->info.granule == 0)
        return tarn_fail(TARN_ERROR_UNSUPPORTED,
                         "the IPC handle is for virtual memory, which %s lacks in this process: "
                         "export from a pool with growth=regions",
                         provider->info.device->label);
    TRY(PROVIDER_CALL(provider, reserve, import->size, provider->info.granule, &base));
    import->base = (uintptr_t)base;
    import->is_range = true;
    return TARN_OK;
}

static tarn_status map_part(struct import *import, const struct entry *entry, size_t offset)
{
    struct mapped_part *mapped = &import->parts[import->mapped_count];
    void *base = nullptr;

    if (entry->is_piece) {
        if (!import->is_range)
            TRY(reserve(import));
        TRY(PROVIDER_CALL(import->provider, ipc_back, &entry->part, (void *)(import->base + offset),
                          &mapped->handle));
    } else {
        TRY(PROVIDER_CALL(import->provider, ipc_open, &entry->part, &base, &mapped->handle));
        import->base = (uintptr_t)base;
    }
    mapped->size = entry->part.size;
    import->mapped_count++;
    return TARN_OK;
}

static tarn_status map_parts(struct import *import, struct source *source)
{
    struct chain_reader reader = chain_begin(import->view->ledger, &import->chain);
    struct entry entry;

    while (reader.count < import->chain.part_count) {
        size_t offset = reader.span;

        TRY(chain_read(&reader, &entry));
        if (reader.span > import->size)
            return refuse_forged();
        if (entry.part.descriptor >= 0)
            TRY(fetch_part(source, &entry, &entry.part.descriptor));

        tarn_status status = map_part(import, &entry, offset);
        if (entry.part.descriptor >= 0)
            close(entry.part.descriptor);
        TRY(status);
    }
    return TARN_OK;
}

/* The exporter may have closed a descriptor, and reused its number, before it was copied. */
tarn_status import_map(struct import *import, struct source *source)
{
    tarn_status status = map_parts(import, source);

    return chain_is_live(import->view->ledger, &import->chain) ? status
                                                               : refuse_stale(&import->chain);
}

static tarn_status unmap(const struct import *import)
{
    tarn_provider *provider = import->provider;
    char *base = (char *)import->base;

    if (!import->is_range)
        return import->mapped_count == 0 ? TARN_OK
                                         : PROVIDER_CALL(provider, ipc_close, base, import->size,
                                                         import->parts[0].handle);

    tarn_status status = TARN_OK;
    for (const struct mapped_part *part = import->parts;
         part < import->parts + import->mapped_count; base += part++->size)
        if (PROVIDER_CALL(provider, unback, base, part->size, part->handle) != TARN_OK)
            status = self.status;
    TRY(status);
    return PROVIDER_CALL(provider, unreserve, (void *)import->base, import->size);
}

tarn_status import_unmap(struct import *import)
{
    tarn_status status = unmap(import);

    tarn_provider_destroy(import->provider);
    import->is_unmapped = true;
    return status;
}

void import_destroy(struct import *import)
{
    if (!import->is_unmapped)
        import_unmap(import);
    view_close(import->view);
    meta_free(import, import_bytes(&import->chain));
}
