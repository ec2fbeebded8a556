/* Keeps every enabled peer's access in step with the device memory that Tarn holds. */
#ifndef TARN_PEER_ACCESS_H
#define TARN_PEER_ACCESS_H

#include "device/device.h"

/* Opens a new grant or piece to the peers of `owner`, present and future. `owner` outlives it. */
tarn_status peer_cover(const void *holder, tarn_device *owner, void *base, size_t size,
                       bool is_piece);

/* Call before the memory goes. Returns whether it was covered. */
bool peer_uncover(void *base);

/* Forgets what the driver would not take back from `holder`, before its device may be closed. */
void peer_uncover_all(const void *holder);

/* Whether the address is in covered memory. It looks at all of it. */
bool peer_covers(const void *ptr);

bool peer_is_enabled(const tarn_device *accessor, const tarn_device *owner);

#endif
