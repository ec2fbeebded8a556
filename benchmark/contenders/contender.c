/* The list of peers, which rows each takes part in, and loading their libraries. */
#include "contenders/contender.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>

const contender *const known_peers[] = {
    &glibc_peer,      &jemalloc_peer,       &tcmalloc_peer,    &mimalloc_peer,  &cuda_alloc_peer,
    &cuda_async_peer, &cuda_attribute_peer, &umf_default_peer, &umf_tuned_peer, &umf_on_tarn_peer,
    nullptr,
};

bool traits_serve(unsigned traits, const target *memory)
{
    if (memory->backend == TARN_BACKEND_HOST)
        return traits & SERVES_HOST;
    return memory->backend == TARN_BACKEND_CUDA &&
           traits & (memory->kind == TARN_KIND_DEVICE ? SERVES_CUDA_DEVICE : SERVES_CUDA_OTHER);
}

bool traits_suit(unsigned traits, const row *work)
{
    unsigned needed = work->work == WORK_LOOKUP ? LOOKS_UP : ALLOCATES;

    if (work->on_stream)
        needed |= STREAM_ORDERED;
    if (work->source == FROM_ALIGNED)
        needed |= ALIGNS;
    if (work->source == FROM_CALLOC || work->source == FROM_REALLOC)
        needed |= ZEROES_AND_RESIZES;
    if (work->work == WORK_POOLS)
        needed |= HAS_POOLS;
    if (work->tarn_only)
        needed |= IS_TARN;
    return (traits & needed) == needed;
}

void *load_library(const char *const *names, profile *self)
{
    char first_error[MESSAGE_SIZE] = "";

    for (; *names; names++) {
        void *library = dlopen(*names, RTLD_NOW | RTLD_LOCAL);
        struct link_map *map = nullptr;

        if (library && self && dlinfo(library, RTLD_DI_LINKMAP, &map) == 0) {
            /* The file behind the links shows the version. */
            char *path = realpath(map->l_name, nullptr);

            snprintf(self->origin, sizeof self->origin, "%s", path ? path : map->l_name);
            free(path);
        }
        if (library)
            return library;
        if (!first_error[0])
            snprintf(first_error, sizeof first_error, "%s", dlerror());
    }
    fail("%s", first_error);
}

entry_point find_function(void *library, const char *name)
{
    void *symbol = dlsym(library, name);

    if (!symbol)
        fail("%s", dlerror());
    return (entry_point)symbol;
}
