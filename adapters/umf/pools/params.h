/* The parameters of the built-in pools. */
#ifndef TARN_UMF_POOLS_PARAMS_H
#define TARN_UMF_POOLS_PARAMS_H

#include "common.h"

enum pool_type { DISJOINT, PROXY, JEMALLOC, SCALABLE };

struct pool_params {
    enum pool_type type;
    char name[NAME_BYTES];

    /* Of the disjoint pool. */
    size_t slab_min_size; /* only read back: Tarn sizes its own regions */
    size_t max_poolable_size;
    size_t capacity;
    size_t min_bucket_size;
    int trace;
    tarn_budget *shared_limits;

    /* Of the scalable pool. */
    size_t granularity; /* 0 until it is set */
    bool keeps_all_memory;
};

extern const struct pool_params default_params[];

#endif
