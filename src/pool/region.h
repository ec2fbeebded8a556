/* Getting regions from a pool's provider and giving them back. The calls that pools make are in
 * tarn/plugin.h. */
#ifndef TARN_POOL_REGION_H
#define TARN_POOL_REGION_H

#include "pool/pool.h"

uint64_t region_id(const tarn_region *region);

/* The highest backing id under a span. Replacing any of its memory gives a higher one. */
uint64_t region_backing_id(const tarn_region *region, uintptr_t base, size_t size);

/* Where the last backed granule in [base, end) ends; `base` if there is none. */
uintptr_t region_backed_end(const tarn_region *region, uintptr_t base, uintptr_t end);

/* TARN_ERROR_BUSY if another pool is built on any of them. */
tarn_status regions_check_unused(tarn_pool *pool);

/* The two steps of destroying a pool. The second goes on past failures and returns the last. */
void regions_untrack(tarn_pool *pool);
tarn_status regions_release(tarn_pool *pool);

#endif
