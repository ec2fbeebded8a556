/* The pool is opened by this library's constructor, and glibc serves until then. So whatever
 * opening needs (the environment, dlopen, hwloc) is ready, and may itself allocate. */
#include "heap.h"

#include "errors.h"
#include "fork.h"
#include "glibc.h"

#include <unistd.h>

#define SPEC "host,name=malloc"

/* Smaller slabs and caches than a runtime's pool has, since every process gets them: above 32 KiB
 * an exact fit saves more memory than a cache saves time. TARN_CONF overrides each. */
#define TUNING ",slab_limit=32K,thread_cache=1M,idle_limit=1M"

struct heap heap;

/* A pool that opens but cannot allocate, as with no huge pages set aside, is no heap. */
static tarn_pool *open_pool(const char *failure)
{
    tarn_pool *pool = nullptr;

    /* Pool types other than the default refuse the tuning. */
    bool is_open =
        tarn_pool_open(SPEC TUNING, &pool) == TARN_OK || tarn_pool_open(SPEC, &pool) == TARN_OK;
    void *block = is_open ? tarn_alloc(pool, 1) : nullptr;

    if (block) {
        tarn_free(block);
        return pool;
    }
    report("%s: %s", failure, tarn_last_error());
    tarn_pool_destroy(pool);
    return nullptr;
}

/* The variable is hidden only for the moment: the program's own pools and children still see it. */
static tarn_pool *open_with_defaults(void)
{
    static char empty[] = "TARN_CONF=";

    for (char **entry = environ; entry && *entry; entry++) {
        if (strncmp(*entry, empty, strlen(empty)) == 0) {
            char *given = *entry;

            *entry = empty;
            tarn_pool *pool = open_pool("malloc is left to glibc");
            *entry = given;
            return pool;
        }
    }
    return nullptr;
}

[[gnu::constructor]] static void open_heap(void)
{
    struct errors errors;

    errors_save(&errors);
    glibc_note_start();
    fork_register_first();

    tarn_pool *pool = open_pool("malloc ignores its settings");
    if (pool || (pool = open_with_defaults())) {
        tarn_pool_get_heap_info(pool, &heap.info);
        if (!heap.info.is_private)
            glibc_note_code();

        /* Release, for the threads that earlier constructors have started. */
        STORE(heap.pool, pool, release);
        STORE(heap.serving, pool, release);
        if (heap.info.is_private && heap.info.threshold == 0)
            STORE(heap.cached, pool, release);
    }
    errors_restore(&errors);
}
