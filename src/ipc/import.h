/* One chain of another process's parts, mapped at consecutive addresses. */
#ifndef TARN_IPC_IMPORT_H
#define TARN_IPC_IMPORT_H

#include "ipc/view.h"

struct mapped_part {
    size_t size;
    uint64_t handle;
};

struct import {
    /* The cache's, under the RANK_IPC lock. */
    struct link by_chain; /* or among the leaving */
    struct link by_base;
    struct link in_state; /* among the open or the idle */
    size_t opens;
    uint64_t checked_releases; /* the ledger's count when the chain was last seen live */
    bool is_on_own_device;     /* the one with the handle's UUID */
    struct record *record;
    uintptr_t evictor; /* the thread that unmaps it */
    uint64_t eviction; /* its number among all evictions */

    struct chain chain;
    struct view *view;
    tarn_provider *provider;
    uintptr_t base;
    size_t size;
    bool is_range;    /* the addresses are reserved, and the parts are pieces */
    bool is_unmapped; /* and `provider` may only be compared */
    uint32_t mapped_count;
    struct mapped_part parts[];
};

/* Checks the handle against its exporter and chooses the provider, but maps nothing yet. */
tarn_status import_create(const struct handle *handle, const tarn_ipc_options *options,
                          struct source *source, struct import **import);
tarn_status import_map(struct import *import, struct source *source);

/* Undoes as much of the mapping as was done, and lets go of the provider even if that fails. */
tarn_status import_unmap(struct import *import);

/* Unmaps it too, if that has not been done. */
void import_destroy(struct import *import);

#endif
