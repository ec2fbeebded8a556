/* The general-purpose allocators. Each is loaded beside the process's own malloc. */
#include "contenders/contender.h"

#include <gnu/lib-names.h>

static allocator loaded;

static void load_malloc(profile *self, const char *const *files, const char *alloc,
                        const char *release)
{
    void *library = load_library(files, self);

    loaded = (allocator){.style = CALL_MALLOC,
                         .alloc = find_function(library, alloc),
                         .free = find_function(library, release)};
}

static allocator open_malloc(const row *work)
{
    (void)work;
    return loaded;
}

#define MALLOC_PEER(peer, alloc, release, ...)                                  \
    static void load_##peer(const char *argument, profile *self)                \
    {                                                                           \
        (void)argument;                                                         \
        load_malloc(self, (const char *[]){__VA_ARGS__, NULL}, alloc, release); \
    }                                                                           \
    const contender peer##_peer = {#peer, NULL, SERVES_HOST | ALLOCATES, load_##peer, open_malloc}

MALLOC_PEER(glibc, "malloc", "free", LIBC_SO);
MALLOC_PEER(jemalloc, "malloc", "free", "libjemalloc.so.2");
MALLOC_PEER(tcmalloc, "tc_malloc", "tc_free", "libtcmalloc_minimal.so.4", "libtcmalloc.so.4");
MALLOC_PEER(mimalloc, "mi_malloc", "mi_free", "libmimalloc.so.3", "libmimalloc.so.2");
