/* Backing and unbacking the pieces of a reserved range. */
#ifndef TARN_POOL_BACKING_H
#define TARN_POOL_BACKING_H

#include "pool/holding.h"

/* As tarn_region_unback, inside a transfer. With `past_failures`, it tries every piece. */
tarn_status unback_span(struct holding *range, uintptr_t base, uintptr_t end, size_t *bytes,
                        bool past_failures);

#endif
