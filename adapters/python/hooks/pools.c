/* Opens each device's pool from the process-wide settings. `lock` guards the settings and opening;
 * an open pool is read without it. */
#include "pools.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

enum { MAX_SETTINGS = 1024 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static char pool_settings[MAX_SETTINGS];
static bool any_open;
static _Atomic(tarn_pool *) pools[MAX_DEVICES];

tarn_status tarn_python_configure(const char *settings)
{
    size_t length = strlen(settings);
    if (length >= MAX_SETTINGS)
        return tarn_fail(TARN_ERROR_INVALID_ARGUMENT, "the settings are longer than %d bytes",
                         MAX_SETTINGS - 1);

    tarn_status status = TARN_OK;
    pthread_mutex_lock(&lock);
    if (!any_open)
        memcpy(pool_settings, settings, length + 1);
    else if (strcmp(pool_settings, settings) != 0)
        status = tarn_fail(TARN_ERROR_BUSY, "a pool is already open with the settings \"%s\"",
                           pool_settings);
    pthread_mutex_unlock(&lock);
    return status;
}

static tarn_pool *open_pool(int device)
{
    int count = 0;
    if (tarn_device_count(TARN_BACKEND_CUDA, &count) != TARN_OK)
        return nullptr;

    /* PyTorch and CuPy enable peer access on the context, which covers only plain allocations. */
    bool needs_regions = count > 1 && !strstr(pool_settings, "growth=");
    char spec[MAX_SETTINGS + 64];
    snprintf(spec, sizeof spec, "cuda:%d%s%s%s", device, needs_regions ? ",growth=regions" : "",
             pool_settings[0] ? "," : "", pool_settings);

    tarn_pool *pool = nullptr;
    if (tarn_pool_open(spec, &pool) != TARN_OK)
        return nullptr;
    any_open = true;
    /* Pairs with the acquire in pool_if_open. */
    atomic_store_explicit(&pools[device], pool, memory_order_release);
    return pool;
}

static tarn_status check_device(int device)
{
    if (device >= 0 && device < MAX_DEVICES)
        return TARN_OK;
    return tarn_fail(TARN_ERROR_INVALID_ARGUMENT, "device %d is not between 0 and %d", device,
                     MAX_DEVICES - 1);
}

tarn_pool *pool_if_open(int device)
{
    if (device < 0 || device >= MAX_DEVICES)
        return nullptr;
    return atomic_load_explicit(&pools[device], memory_order_acquire);
}

tarn_pool *tarn_python_pool(int device)
{
    tarn_pool *pool = pool_if_open(device);
    if (pool || check_device(device) != TARN_OK)
        return pool;

    pthread_mutex_lock(&lock);
    pool = pool_if_open(device);
    if (!pool)
        pool = open_pool(device);
    pthread_mutex_unlock(&lock);
    return pool;
}

tarn_status tarn_python_stats(int device, tarn_stats *stats)
{
    tarn_pool *pool = pool_if_open(device);
    if (pool)
        return tarn_pool_stats(pool, stats);
    *stats = (tarn_stats){};
    return check_device(device);
}
