/* The plug-in's side. */
#include "plugin.h"

static void *allocate(const char *spec, size_t size)
{
    tarn_pool *pool;
    return tarn_pool_open(spec, &pool) == TARN_OK ? tarn_alloc(pool, size) : nullptr;
}

static bool dispose(void *block)
{
    tarn_pool *pool = tarn_pool_of(block);
    return pool && tarn_free(block) == TARN_OK && tarn_pool_destroy(pool) == TARN_OK;
}

[[gnu::visibility("default")]] const plugin plugin_calls = {allocate, dispose};
