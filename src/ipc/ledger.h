/* A process's list of what it has exported: a sparse memfd that it writes and importers map to
 * read. It keeps handles small, and lets an importer see a release without a system call.
 *
 * A slot's serial is 0 while it is free, and otherwise higher than any before it. So a part whose
 * serial is no higher than a handle's newest has been there since the handle was made.
 *
 * The writer holds the RANK_IPC lock. All its stores release and all readers' loads acquire, so
 * one who sees the same serial before and after reading a slot has read one part. */
#ifndef TARN_IPC_LEDGER_H
#define TARN_IPC_LEDGER_H

#include "ipc/handle.h"

#include <tarn/plugin.h>

constexpr uint64_t LEDGER_MAGIC = 0x315244474c4e5254; /* "TRNLGDR1" */

struct file_identity {
    uint64_t device;
    uint64_t inode;
};

/* One exported grant, piece or run of granules. */
struct entry {
    uint64_t base;
    uint64_t is_piece; /* it goes into a reserved range, beside the others of its chain */
    struct file_identity file;
    struct origin origin;
    tarn_ipc_part part;
};

struct slot {
    _Atomic uint64_t serial;
    _Atomic uint64_t next; /* the slot of the part after it; in a free slot, the next free one */
    _Atomic uint64_t entry[sizeof(struct entry) / sizeof(uint64_t)];
};

struct ledger {
    uint64_t magic;
    uint64_t key;
    _Atomic uint64_t used_slots;
    _Atomic uint64_t releases; /* moves after a serial is cleared */
    struct slot slots[LEDGER_SLOTS];
};

/* The writer's side. All need the lock. */

/* This process's ledger; NULL before its first export. */
const struct ledger *own_ledger(void);

/* Makes the ledger if there is none. */
tarn_status ledger_add(const struct entry *entry, uint32_t *slot);
void ledger_remove(uint32_t slot);

/* Adds a part to the end of a chain, which starts zeroed. `last` is the part added before. */
void ledger_extend(struct chain *chain, uint32_t last, uint32_t slot);

/* The readers' side. */

struct chain_reader {
    const struct ledger *ledger;
    const struct chain *chain;
    uint32_t count; /* of the parts read */
    uint64_t next;
    uintptr_t base; /* what they cover in the exporter */
    size_t span;
};

static inline struct chain_reader chain_begin(const struct ledger *ledger,
                                              const struct chain *chain)
{
    return (struct chain_reader){.ledger = ledger, .chain = chain, .next = chain->first_slot};
}

/* Reads and checks the next part. */
tarn_status chain_read(struct chain_reader *reader, struct entry *entry);

/* Checks all of a handle against the ledger, and leaves the reader at its end. */
tarn_status chain_read_all(const struct ledger *ledger, const struct handle *handle,
                           struct chain_reader *reader);

/* Whether none of the parts has been released. Sets no error. */
bool chain_is_live(const struct ledger *ledger, const struct chain *chain);

#endif
