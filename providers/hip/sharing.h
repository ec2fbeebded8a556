/* HIP's calls for memory that is shared with other libraries, devices and processes. */
#ifndef TARN_HIP_SHARING_H
#define TARN_HIP_SHARING_H

#include "device/driver.h"

bool hip_identify(const tarn_device *asker, const void *ptr, struct foreign_memory *memory);
tarn_status hip_allow(const tarn_device *device, void *base, size_t size);
tarn_status hip_forbid(const tarn_device *device, void *base, size_t size);
tarn_status hip_peer_link(const tarn_device *device, const tarn_device_info *owner,
                          struct peer_link *link);
tarn_status hip_peer_enable(const tarn_device *device, const tarn_device *owner, bool *was_enabled);
tarn_status hip_peer_disable(const tarn_device *device, const tarn_device *owner);
tarn_status hip_export_grant(const tarn_device *device, void *base, struct exported_grant *grant);
tarn_status hip_import_grant(const tarn_device *device, const struct exported_grant *grant,
                             void **base);
tarn_status hip_import_end(const tarn_device *device, void *base);
tarn_status hip_piece_export(const tarn_device *device, uint64_t piece, int *descriptor);
tarn_status hip_piece_import(const tarn_device *device, int descriptor, size_t size,
                             uint64_t *piece);

#endif
