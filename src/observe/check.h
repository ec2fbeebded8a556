/* Showing a pool's blocks to AddressSanitizer and Valgrind. */
#ifndef TARN_OBSERVE_CHECK_H
#define TARN_OBSERVE_CHECK_H

#include "pool/pool.h"

bool check_is_wanted(const tarn_pool *pool);

/* A table that wraps the observer's inner one. It has no lanes, so a block that is freed on a
 * stream stays open to access until the work has ended. */
tarn_pool_ops check_ops_around(const tarn_pool_ops *inner);

#endif
