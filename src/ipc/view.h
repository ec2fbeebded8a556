/* An importer's mapping of an exporter's ledger, shared by all imports from that exporter. */
#ifndef TARN_IPC_VIEW_H
#define TARN_IPC_VIEW_H

#include "base/list.h"
#include "ipc/fetch.h"

struct view {
    const struct ledger *ledger;
    uint64_t key;
    int process;       /* 0 if its id may mean nothing here */
    size_t references; /* guarded by the RANK_IPC lock, as is the rest */
    bool has_ended;
    struct link in_process;
};

/* Always goes to the source, which shows that its process is still the exporter. */
tarn_status view_open(struct source *source, const struct chain *chain, struct view **view);
void view_close(struct view *view);

/* Sets `has_ended`, with a system call for each exporter. Needs the lock. */
void views_note_endings(void);

#endif
