/* What the bytes of a handle mean. A handle only points into its exporter's ledger, which has the
 * last word on every field: the checksum catches damage, not forgery. */
#ifndef TARN_IPC_HANDLE_H
#define TARN_IPC_HANDLE_H

#include "base/util.h"

#include <tarn/ipc.h>

constexpr uint32_t LEDGER_SLOTS = (uint32_t)1 << 18;

/* Where memory comes from. None of these structs has padding, so they compare as bytes. */
struct origin {
    uint8_t uuid[16];
    uint16_t ordinal; /* in the exporter; only says where to look first */
    int16_t sub_device;
    uint8_t backend;
    uint8_t kind;
    char provider[34]; /* the start of a custom provider's name; empty for a built-in one */
};

/* The parts that hold a block: neighbours in the exporter, and one mapping in an importer. */
struct chain {
    uint64_t ledger_key; /* random, so it tells apart processes that had one id */
    uint64_t newest;     /* the highest serial among the parts */
    uint32_t first_slot;
    uint32_t part_count;
    int32_t process;
    int32_t ledger_descriptor;
    struct origin origin;
};

struct handle {
    char magic[4];
    uint32_t version;
    struct chain chain;
    uint64_t offset; /* from the start of the first part */
    uint64_t size;
    uint64_t unused;
    uint64_t checksum;
};

void handle_write(struct handle handle, tarn_ipc_handle *bytes);
tarn_status handle_read(const void *bytes, size_t size, struct handle *handle);

/* Refuses a handle that leaves the `span` bytes of its parts. */
tarn_status handle_check_bounds(const struct handle *handle, size_t span);

tarn_status refuse_stale(const struct chain *chain);
tarn_status refuse_forged(void);

constexpr int BUCKET_BITS = 10;
constexpr size_t BUCKET_COUNT = (size_t)1 << BUCKET_BITS;

static inline size_t bucket_of(uint64_t word)
{
    return hash_word(word, BUCKET_BITS);
}

#endif
