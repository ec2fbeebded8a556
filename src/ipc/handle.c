#include "ipc/handle.h"

#include "base/error.h"
#include "base/names.h"

#include <string.h>

#define MAGIC "TIPC"
constexpr int VERSION = 1;

static_assert(sizeof(struct handle) == TARN_IPC_HANDLE_BYTES, "a handle fills its bytes");

/* Each word has an odd factor, so a change to any one shows, and no product waits for another. */
static uint64_t checksum_of(const struct handle *handle)
{
    uint64_t sum = 0;

#pragma GCC unroll 16
    for (size_t at = 0; at < offsetof(struct handle, checksum); at += sizeof sum) {
        uint64_t word;

        memcpy(&word, (const char *)handle + at, sizeof word);
        sum += (word ^ word >> 32) * (GOLDEN_RATIO * (at + 1));
    }
    return sum;
}

void handle_write(struct handle handle, tarn_ipc_handle *bytes)
{
    memcpy(handle.magic, MAGIC, sizeof handle.magic);
    handle.version = VERSION;
    handle.checksum = checksum_of(&handle);
    memcpy(bytes, &handle, sizeof handle);
}

static bool is_in_range(const struct handle *handle)
{
    const struct chain *chain = &handle->chain;

    return chain->ledger_key != 0 && chain->process > 0 && chain->ledger_descriptor >= 0 &&
           chain->first_slot < LEDGER_SLOTS && chain->part_count - 1 < LEDGER_SLOTS &&
           chain->origin.kind < KIND_COUNT && handle->offset < SIZE_LIMIT &&
           handle->size - 1 < SIZE_LIMIT;
}

tarn_status handle_read(const void *bytes, size_t size, struct handle *handle)
{
    if (size != sizeof *handle) {
        tarn_fail(TARN_ERROR_INVALID_ARGUMENT, "an IPC handle has %zu bytes, and this has %zu",
                  sizeof *handle, size);
        return TARN_ERROR_INVALID_ARGUMENT;
    }
    memcpy(handle, bytes, sizeof *handle);
    if (memcmp(handle->magic, MAGIC, sizeof handle->magic) != 0)
        return tarn_fail(TARN_ERROR_INVALID_ARGUMENT, "the bytes are not an IPC handle of Tarn's");
    if (handle->version != VERSION)
        return tarn_fail(TARN_ERROR_UNSUPPORTED,
                         "the IPC handle has version %u, and this Tarn knows %d", handle->version,
                         VERSION);
    if (handle->chain.origin.backend >= BACKEND_COUNT)
        return tarn_fail(TARN_ERROR_UNSUPPORTED, "the IPC handle names an unknown backend, %d",
                         handle->chain.origin.backend);
    if (handle->checksum != checksum_of(handle) || !is_in_range(handle))
        return tarn_fail(TARN_ERROR_INVALID_ARGUMENT, "the IPC handle is damaged");
    return TARN_OK;
}

tarn_status handle_check_bounds(const struct handle *handle, size_t span)
{
    return handle->offset + handle->size <= span ? TARN_OK : refuse_forged();
}

tarn_status refuse_stale(const struct chain *chain)
{
    return tarn_fail(TARN_ERROR_STALE_HANDLE,
                     "the IPC handle is stale: process %d has released its memory", chain->process);
}

tarn_status refuse_forged(void)
{
    return tarn_fail(TARN_ERROR_INVALID_ARGUMENT,
                     "the IPC handle does not match what its exporter has shared");
}

tarn_status tarn_ipc_describe(const void *handle, size_t size, tarn_ipc_info *info)
{
    struct handle read;

    REQUIRE(handle);
    REQUIRE(info);
    TRY(handle_read(handle, size, &read));
    *info = (tarn_ipc_info){.size = read.size,
                            .backend = (tarn_backend)read.chain.origin.backend,
                            .kind = (tarn_memory_kind)read.chain.origin.kind,
                            .process = read.chain.process};
    memcpy(info->uuid, read.chain.origin.uuid, sizeof info->uuid);
    return TARN_OK;
}
