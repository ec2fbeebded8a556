/* A plug-in that keeps a block until its destructor runs. It is built on each form of the library.
 */
#include <stdlib.h>
#include <tarn/tarn.h>

static tarn_pool *pool;
static void *held;

/* Leaves a cache on the calling thread. */
[[gnu::visibility("default")]] bool hold_block(const char *spec);

bool hold_block(const char *spec)
{
    if (!pool && tarn_pool_open(spec, &pool) != TARN_OK)
        return false;
    return tarn_free(held) == TARN_OK && (held = tarn_alloc(pool, 64)) != nullptr;
}

[[gnu::destructor]] static void let_go(void)
{
    if (tarn_free(held) != TARN_OK || tarn_pool_destroy(pool) != TARN_OK)
        abort();
}
