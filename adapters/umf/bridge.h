/* A Tarn pool on a UMF provider. Each pool gets a Tarn provider of its own that calls the UMF one,
 * so that imports, like UMF's, belong to one pool. */
#ifndef TARN_UMF_BRIDGE_H
#define TARN_UMF_BRIDGE_H

#include "common.h"

#include <pthread.h>

struct bridge {
    struct provider *source; /* NULL once the pool is gone, though an import may still be open */
    tarn_provider *provider;
    tarn_pool *pool;
    pthread_mutex_t opening; /* one mapping must serve all who race to open a handle */
};

struct bridge_options {
    const char *type;
    const char *name;
    const char *settings;
    tarn_budget *budget;
    size_t least_alignment;
    bool touches_memory; /* UMF's pool of this type would, so the CPU has access */
};

umf_result_t bridge_open(struct provider *source, struct bridge_options options,
                         struct bridge **bridge);

/* Returns false, and nothing changes, while another pool is built on this one. */
bool bridge_close(struct bridge *bridge, umf_result_t *result);

/* The bridge that a provider belongs to, or NULL. */
struct bridge *bridge_of(const tarn_provider *provider);

/* The result of a call on a bridged pool: the provider's own, if that was the cause. */
umf_result_t bridge_result(tarn_status status);

#endif
