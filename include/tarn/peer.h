/* One GPU's access to another's memory. It is off until it is enabled. Pairs are ordered: `device`
 * is the one that reads and writes, and `owner` the one whose memory it is. */
#ifndef TARN_PEER_H
#define TARN_PEER_H

#include <tarn/status.h>

typedef struct tarn_peer_info {
    bool can_access; /* never between vendors, or between a GPU and the host */
    bool has_atomics;
    bool is_enabled; /* through Tarn; always so for a device and itself */
    uint64_t reserved[4];
} tarn_peer_info;

/* Only the first call for a pair asks the driver or takes a lock. */
TARN_API tarn_status tarn_peer_query(const tarn_device *device, const tarn_device *owner,
                                     tarn_peer_info *info);

/* Lets `device` use all device memory that Tarn has allocated on `owner` or allocates later.
 * Calls are counted, and both devices stay open until the last tarn_peer_disable.
 * TARN_ERROR_UNSUPPORTED if access is not possible. */
TARN_API tarn_status tarn_peer_enable(tarn_device *device, tarn_device *owner);

/* Undoes one tarn_peer_enable. Before the last, `device` must have finished with the memory.
 * Access that the runtime had enabled before Tarn did stays on. */
TARN_API tarn_status tarn_peer_disable(tarn_device *device, tarn_device *owner);

/* Whether code that runs on `device`, which may be the host, can use a tracked address now. The
 * answer is no where Tarn cannot be sure: see docs/peers.md. Asks no driver. */
TARN_API tarn_status tarn_can_reach(const tarn_device *device, const void *ptr, bool *can_reach);

#endif
