/* Getting copies of an exporter's descriptors: from the caller, through /proc, or by pidfd_getfd.
 */
#ifndef TARN_IPC_FETCH_H
#define TARN_IPC_FETCH_H

#include "ipc/ledger.h"

struct source {
    int process;
    const int *carried; /* those not used yet; NULL if the caller brought none */
    size_t carried_count;
};

/* Both give a descriptor for the caller to close. */

/* Of a file that has a ledger's size and cannot shrink, so that it is safe to map. */
tarn_status fetch_ledger(struct source *source, int number, int *descriptor);
tarn_status fetch_part(struct source *source, const struct entry *entry, int *descriptor);

/* Whether the source's id names, in this PID namespace, a process that has `copy` as `number`. */
bool source_is_visible(const struct source *source, int number, int copy);

bool process_has_ended(int process);

/* For a descriptor that is not what the handle says it is. */
tarn_status refuse_descriptor(const struct source *source);

#endif
