#include "peer/pair.h"

#include "base/error.h"
#include "base/meta.h"

enum { ORDINAL_BUCKETS = 8 };

static struct pair *_Atomic buckets[ORDINAL_BUCKETS][ORDINAL_BUCKETS];

static struct pair *_Atomic *bucket_of(const tarn_device *accessor, const tarn_device *owner)
{
    return &buckets[accessor->info.ordinal % ORDINAL_BUCKETS]
                   [owner->info.ordinal % ORDINAL_BUCKETS];
}

static struct pair_end name_of(const tarn_device *device)
{
    const tarn_device_info *info = &device->info;

    return (struct pair_end){info->backend, info->ordinal, info->sub_device, info->native_context};
}

static bool is_named(const tarn_device *device, const struct pair_end *name)
{
    const tarn_device_info *info = &device->info;

    return info->backend == name->backend && info->ordinal == name->ordinal &&
           info->sub_device == name->sub_device && info->native_context == name->native_context;
}

static struct pair *search(struct pair *pair, const tarn_device *accessor, const tarn_device *owner)
{
    while (pair &&
           !(is_named(accessor, &pair->accessor_name) && is_named(owner, &pair->owner_name)))
        pair = pair->next_in_bucket;
    return pair;
}

/* The acquire pairs with the exchange in pair_get. */
struct pair *pair_find(const tarn_device *accessor, const tarn_device *owner)
{
    return search(LOAD(*bucket_of(accessor, owner), acquire), accessor, owner);
}

/* Two contexts on one GPU are no peers, and neither are two contexts that hide their memory. */
static bool may_be_peers(const tarn_device *accessor, const tarn_device *owner)
{
    if (accessor->driver != owner->driver || !accessor->driver->peer_link)
        return false;
    if (accessor->driver->has_private_contexts)
        return accessor->info.native_context == owner->info.native_context;
    return !device_is_same(accessor, owner);
}

tarn_status pair_get(const tarn_device *accessor, const tarn_device *owner, struct pair **pair)
{
    struct peer_link link = {};

    *pair = pair_find(accessor, owner);
    if (LIKELY(*pair))
        return TARN_OK;
    if (may_be_peers(accessor, owner))
        TRY(DEVICE_CALL(accessor, peer_link, &owner->info, &link));

    struct pair *made = META_NEW(struct pair);
    if (!made)
        return TARN_ERROR_OUT_OF_MEMORY;
    made->accessor_name = name_of(accessor);
    made->owner_name = name_of(owner);
    made->link = link;
    while (
        !atomic_compare_exchange_strong(bucket_of(accessor, owner), &made->next_in_bucket, made)) {
        *pair = search(made->next_in_bucket, accessor, owner);
        if (*pair) {
            META_DELETE(made);
            return TARN_OK;
        }
    }
    *pair = made;
    return TARN_OK;
}
