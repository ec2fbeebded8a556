#ifndef TARN_POOLS_PROXY_H
#define TARN_POOLS_PROXY_H

#include <tarn/plugin.h>

extern const tarn_pool_ops proxy_pool_ops;

/* The same without rounding, so that a driver's own checker knows where each block ends. */
extern const tarn_pool_ops exact_pool_ops;

/* The label of their regions, for a pool that mixes them with its own. */
constexpr int PROXY_LABEL = 1;

#endif
