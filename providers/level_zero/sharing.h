/* Level Zero's calls for memory that is shared with other libraries, devices and processes. */
#ifndef TARN_LEVEL_ZERO_SHARING_H
#define TARN_LEVEL_ZERO_SHARING_H

#include "device/driver.h"

bool ze_identify(const tarn_device *asker, const void *ptr, struct foreign_memory *memory);
tarn_status ze_make_resident(const tarn_device *device, void *base, size_t size);
tarn_status ze_evict(const tarn_device *device, void *base, size_t size);
tarn_status ze_peer_link(const tarn_device *device, const tarn_device_info *owner,
                         struct peer_link *link);
tarn_status ze_export_grant(const tarn_device *device, void *base, struct exported_grant *grant);
tarn_status ze_export_end(const tarn_device *device, const struct exported_grant *grant);
tarn_status ze_import_grant(const tarn_device *device, const struct exported_grant *grant,
                            void **base);
tarn_status ze_import_end(const tarn_device *device, void *base);
tarn_status ze_piece_create(const tarn_device *device, size_t size, uint64_t *piece);
tarn_status ze_piece_export(const tarn_device *device, uint64_t piece, int *descriptor);
tarn_status ze_piece_import(const tarn_device *device, int descriptor, size_t size,
                            uint64_t *piece);

#endif
