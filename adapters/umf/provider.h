/* A UMF provider: any table, built in or a user's, with its state. */
#ifndef TARN_UMF_PROVIDER_H
#define TARN_UMF_PROVIDER_H

#include "common.h"

struct provider {
    umf_memory_provider_ops_t ops; /* NULL where the table's version has no such field */
    void *state;
    struct pool *tracks_for; /* set if it is the view of its provider that a user's pool has */
};

#endif
