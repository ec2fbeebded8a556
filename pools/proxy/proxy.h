#ifndef TARN_POOLS_PROXY_H
#define TARN_POOLS_PROXY_H

#include <tarn/plugin.h>

extern const tarn_pool_ops proxy_pool_ops;

#endif
