/* Choosing the provider that maps a handle's memory in this process. */
#ifndef TARN_IPC_IMPORTER_H
#define TARN_IPC_IMPORTER_H

#include "ipc/handle.h"

/* Refuses a device or provider that cannot map such memory. */
tarn_status importer_check(const struct origin *origin, const tarn_ipc_options *options);

/* Gives a handle on the provider. */
tarn_status importer_open(const struct origin *origin, const tarn_ipc_options *options,
                          tarn_provider **provider);

#endif
