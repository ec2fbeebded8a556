/* Which devices can use which memory. */
#ifndef TARN_API_REACH_H
#define TARN_API_REACH_H

#include <tarn/pointer.h>

/* `memory` describes the region around `ptr`, and names a device unless it is host memory. */
bool device_reaches(const tarn_device *device, const void *ptr, const tarn_pointer_info *memory);

#endif
