#include "ipc/share.h"

#include "base/lock.h"
#include "base/meta.h"
#include "ipc/ledger.h"
#include "registry.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct share {
    struct link in_bucket;
    struct link in_all;
    const tarn_provider *provider;
    uint64_t ledger_key; /* not the current one if the share came through a fork */
    uint32_t slot;
    struct entry entry;
};

static struct list buckets[BUCKET_COUNT];
static struct list all;
static atomic_bool has_exported; /* spares other processes the lock on each release */

/* A child's copy of a GPU piece's descriptor would keep the memory in use after the parent has
 * released it. A custom provider's descriptors are its own to close. */
static void close_inherited_pieces(void)
{
    LIST_FOR_EACH (struct share, share, &all, in_all) {
        struct entry *entry = &share->entry;

        if (entry->is_piece && !entry->origin.provider[0] && entry->part.descriptor >= 0) {
            close(entry->part.descriptor);
            entry->part.descriptor = -1;
        }
    }
}

[[gnu::constructor(101)]] static void guard_fork(void)
{
    pthread_atfork(nullptr, nullptr, close_inherited_pieces);
}

struct origin origin_of(const tarn_provider *provider)
{
    const tarn_device_info *device = &provider->info.device->info;
    struct origin origin = {.ordinal = (uint16_t)device->ordinal,
                            .sub_device = (int16_t)device->sub_device,
                            .backend = (uint8_t)device->backend,
                            .kind = (uint8_t)provider->info.kind};

    memcpy(origin.uuid, device->uuid, sizeof origin.uuid);
    if (!registry_has_built_in_ipc(provider))
        (void)snprintf(origin.provider, sizeof origin.provider, "%s",
                       provider->ops->name[0] ? provider->ops->name : "unnamed");
    return origin;
}

static bool is_own(const struct share *share)
{
    return own_ledger() && own_ledger()->key == share->ledger_key;
}

static bool find(const tarn_provider *provider, struct shared_span span, uint32_t *slot)
{
    LIST_FOR_EACH (struct share, share, &buckets[bucket_of(span.base)], in_bucket) {
        if (share->provider == provider && share->entry.base == span.base &&
            share->entry.part.size == span.size && is_own(share)) {
            *slot = share->slot;
            return true;
        }
    }
    return false;
}

static void end_export(struct share *share)
{
    const tarn_provider *provider = share->provider;
    struct saved_error error;

    error_save(&error);
    if (provider->ops->ipc_revoke)
        provider->ops->ipc_revoke(provider->state, &share->entry.part);
    error_restore(&error);
    META_DELETE(share);
}

static tarn_status identify(struct entry *entry)
{
    struct stat file;

    if (entry->part.descriptor < 0)
        return TARN_OK;
    if (fstat(entry->part.descriptor, &file) != 0)
        return fail_errno("fstat of the provider's descriptor");
    entry->file = (struct file_identity){file.st_dev, file.st_ino};
    return TARN_OK;
}

static tarn_status publish(struct share *share, uint32_t *slot)
{
    TRY(ledger_add(&share->entry, slot));
    share->slot = *slot;
    share->ledger_key = own_ledger()->key;
    list_push(&buckets[bucket_of(share->entry.base)], &share->in_bucket);
    list_push(&all, &share->in_all);
    STORE(has_exported, true, relaxed); /* freeing the block orders this before any release */
    return TARN_OK;
}

/* The provider is called unlocked, and the loser of a race ends its own export. */
tarn_status share_span(tarn_provider *provider, struct shared_span span, uint32_t *slot,
                       bool *is_new)
{
    lock_take(global_lock(RANK_IPC));
    *is_new = !find(provider, span, slot);
    lock_drop(global_lock(RANK_IPC));
    if (!*is_new)
        return TARN_OK;

    struct share *share = META_NEW(struct share);
    if (!share)
        return TARN_ERROR_OUT_OF_MEMORY;
    share->provider = provider;
    share->entry = (struct entry){.base = span.base,
                                  .is_piece = span.is_piece,
                                  .origin = origin_of(provider),
                                  .part = {.size = span.size, .descriptor = -1}};

    tarn_status status = PROVIDER_CALL(provider, ipc_export, (void *)span.base,
                                       span.is_piece ? &span.handle : nullptr, &share->entry.part);
    if (status != TARN_OK) {
        META_DELETE(share);
        return status;
    }
    status = identify(&share->entry);
    lock_take(global_lock(RANK_IPC));
    *is_new = status == TARN_OK && !find(provider, span, slot);
    if (*is_new)
        status = publish(share, slot);
    lock_drop(global_lock(RANK_IPC));
    if (!*is_new || status != TARN_OK)
        end_export(share);
    return status;
}

/* The ledger changes first, so an importer that got a descriptor too late finds out. */
void shares_revoke(const tarn_provider *provider, uintptr_t base, size_t size, uint32_t spared)
{
    struct list ended = {};

    if (!LOAD(has_exported, relaxed) || !provider->ops->ipc_export)
        return;
    lock_take(global_lock(RANK_IPC));
    LIST_FOR_EACH (struct share, share, &all, in_all) {
        if (share->provider != provider || share->entry.base >= base + size ||
            share->entry.base + share->entry.part.size <= base || share->slot == spared)
            continue;
        list_remove(&share->in_bucket);
        list_remove(&share->in_all);
        if (is_own(share)) {
            ledger_remove(share->slot);
            list_push(&ended, &share->in_all);
        } else {
            META_DELETE(share);
        }
    }
    lock_drop(global_lock(RANK_IPC));
    LIST_FOR_EACH (struct share, share, &ended, in_all)
        end_export(share);
}
