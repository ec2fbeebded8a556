/* The disjoint pool under the setting largest_pooled: larger blocks are an exact pool's. It is a
 * table of its own, so that other pools pay nothing. It has no lanes: Tarn holds a block that is
 * freed on a stream until the work ends. */
#ifndef TARN_POOLS_DISJOINT_CAPPED_H
#define TARN_POOLS_DISJOINT_CAPPED_H

#include <tarn/plugin.h>

extern const tarn_pool_ops capped_pool_ops;

#endif
