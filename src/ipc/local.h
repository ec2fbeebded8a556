/* Opens of this process's own handles. They map nothing, as CUDA and HIP could not, and are only
 * counted. All need the RANK_IPC lock. */
#ifndef TARN_IPC_LOCAL_H
#define TARN_IPC_LOCAL_H

#include "ipc/ledger.h"

static inline bool is_local(const struct chain *chain)
{
    const struct ledger *ledger = own_ledger();

    return ledger && ledger->key == chain->ledger_key;
}

tarn_status local_open(const struct handle *handle, void **ptr);

/* False if no such open gave this address. */
bool local_close(uintptr_t address);

#endif
