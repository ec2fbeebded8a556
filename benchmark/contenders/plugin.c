/* A peer from a shared library that implements peer.h. */
#include "contenders/contender.h"
#include "contenders/cuda_session.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

static const tarn_bench_peer *plugin;
static int ordinal;
static void *stream;

static void load_plugin(const char *file, profile *self)
{
    /* Without a slash, dlopen would search the library path and not the current folder. */
    char *path = new_text("%s%s", strchr(file, '/') ? "" : "./", file);

    plugin = dlsym(load_library((const char *[]){path, nullptr}, self), "tarn_bench_plugin");
    free(path);
    if (!plugin)
        fail("%s", dlerror());
    if (plugin->version != TARN_BENCH_PEER_VERSION)
        fail("it has interface version %u, not %d", plugin->version, TARN_BENCH_PEER_VERSION);
    if (!plugin->open || !plugin->close || !plugin->alloc || !plugin->free)
        fail("it lacks one of open, close, alloc and free");

    self->traits = ALLOCATES | (plugin->cuda_device ? SERVES_CUDA_DEVICE : SERVES_HOST) |
                   (plugin->stream_ordered ? STREAM_ORDERED : 0);
    if (!traits_serve(self->traits, &self->memory))
        fail("it serves only %s memory", plugin->cuda_device ? "CUDA device" : "host");
    ordinal = self->memory.ordinal;
    if (plugin->cuda_device)
        stream = cuda_start(ordinal).stream;
}

static allocator open_plugin(const row *)
{
    allocator heap = {.style = CALL_SIZED,
                      .alloc = (entry_point)plugin->alloc,
                      .free = (entry_point)plugin->free,
                      .pool = plugin->open(ordinal, stream),
                      .usage = plugin->usage,
                      .close = plugin->close,
                      .last_error = plugin->last_error};

    if (!heap.pool)
        allocator_fail(&heap, "open a pool", 0);
    return heap;
}

contender plugin_contender(const char *file)
{
    return (contender){"plug-in", file, ALLOCATES, load_plugin, open_plugin};
}
