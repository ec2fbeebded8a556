/* Asking the loaded drivers about an address. No answer is kept: the memory may go at any time. */
#ifndef TARN_API_FOREIGN_H
#define TARN_API_FOREIGN_H

#include "device/driver.h"

#include <tarn/pointer.h>

/* False if no driver claims the address. */
bool foreign_identify(const void *ptr, tarn_pointer_info *info, struct foreign_memory *memory);

/* A handle on a device that can work on that memory. */
tarn_status foreign_device(tarn_backend backend, const struct foreign_memory *memory,
                           tarn_device **device);

#endif
