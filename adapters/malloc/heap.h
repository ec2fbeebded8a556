/* The process's heap: opening its pool, and what the other files need to know of it. */
#ifndef TARN_MALLOC_HEAP_H
#define TARN_MALLOC_HEAP_H

#include "base/util.h"

#include <tarn/tarn.h>

#define EXPORT [[gnu::visibility("default")]]

struct heap {
    /* Each is NULL until the pool is open, and the fields below are set before. */
    tarn_pool *_Atomic cached;  /* the pool, if it serves every request, so its cache comes first */
    tarn_pool *_Atomic serving; /* the pool, if this process may allocate from it */
    tarn_pool *_Atomic pool;

    tarn_heap_info info;
};

[[gnu::visibility("hidden")]] extern struct heap heap;

#endif
