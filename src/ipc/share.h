/* The parts of providers' memory that are exported. Each is exported once, whatever the number of
 * blocks in it, and stays so until it is released. The RANK_IPC lock guards them. */
#ifndef TARN_IPC_SHARE_H
#define TARN_IPC_SHARE_H

#include "ipc/handle.h"
#include "provider/provider.h"

struct shared_span {
    uintptr_t base;
    size_t size;
    uint64_t handle; /* of a piece */
    bool is_piece;
};

struct origin origin_of(const tarn_provider *provider);

/* Exports a span that holds part of a live block, unless it is exported. Gives its ledger slot. */
tarn_status share_span(tarn_provider *provider, struct shared_span span, uint32_t *slot,
                       bool *is_new);

/* Ends every export that touches these addresses, which makes its handles stale. The one in slot
 * `spared` stays; LEDGER_SLOTS is none. */
void shares_revoke(const tarn_provider *provider, uintptr_t base, size_t size, uint32_t spared);

#endif
