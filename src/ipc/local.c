#include "ipc/local.h"

#include "base/error.h"
#include "base/meta.h"

struct local {
    struct link in_bucket;
    uintptr_t address;
};

static struct list buckets[BUCKET_COUNT];

tarn_status local_open(const struct handle *handle, void **ptr)
{
    struct chain_reader reader;

    TRY(chain_read_all(own_ledger(), handle, &reader));

    struct local *local = META_NEW(struct local);
    if (!local)
        return TARN_ERROR_OUT_OF_MEMORY;
    local->address = reader.base + handle->offset;
    list_push(&buckets[bucket_of(local->address)], &local->in_bucket);
    *ptr = (void *)local->address;
    return TARN_OK;
}

bool local_close(uintptr_t address)
{
    LIST_FOR_EACH (struct local, local, &buckets[bucket_of(address)], in_bucket) {
        if (local->address == address) {
            list_remove(&local->in_bucket);
            META_DELETE(local);
            return true;
        }
    }
    return false;
}
