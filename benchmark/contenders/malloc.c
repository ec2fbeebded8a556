/* The general-purpose allocators. Each is loaded beside the process's own malloc. */
#include "contenders/contender.h"

#include <gnu/lib-names.h>
#include <stdlib.h>

static allocator loaded;

static entry_point find_prefixed(void *library, const char *prefix, const char *name)
{
    char *symbol = new_text("%s%s", prefix, name);
    entry_point function = find_function(library, symbol);

    free(symbol);
    return function;
}

static void load_malloc(profile *self, const char *const *files, const char *prefix)
{
    void *library = load_library(files, self);

    loaded = (allocator){.style = CALL_MALLOC,
                         .alloc = find_prefixed(library, prefix, "malloc"),
                         .free = find_prefixed(library, prefix, "free"),
                         .aligned = find_prefixed(library, prefix, "memalign"),
                         .zeroed = find_prefixed(library, prefix, "calloc"),
                         .resize = find_prefixed(library, prefix, "realloc")};
}

static allocator open_malloc(const row *)
{
    return loaded;
}

#define MALLOC_TRAITS (SERVES_HOST | ALLOCATES | ALIGNS | ZEROES_AND_RESIZES)

#define MALLOC_PEER(peer, prefix, ...)                                     \
    static void load_##peer(const char *, profile *self)                   \
    {                                                                      \
        load_malloc(self, (const char *[]){__VA_ARGS__, nullptr}, prefix); \
    }                                                                      \
    const contender peer##_peer = {#peer, nullptr, MALLOC_TRAITS, load_##peer, open_malloc}

MALLOC_PEER(glibc, "", LIBC_SO);
MALLOC_PEER(jemalloc, "", "libjemalloc.so.2");
MALLOC_PEER(tcmalloc, "tc_", "libtcmalloc_minimal.so.4", "libtcmalloc.so.4");
MALLOC_PEER(mimalloc, "mi_", "libmimalloc.so.3", "libmimalloc.so.2");
