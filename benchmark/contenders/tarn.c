/* Tarn as a contender: a pool opened from a spec, through the shared library. */
#include "contenders/containers.h"
#include "contenders/contender.h"
#include "contenders/cuda_session.h"
#include "stand_in.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tarn/tarn.h>

static const char *spec;
static void *native_stream;
static tarn_stream *stream; /* of the open pool */

void check_tarn(tarn_status status)
{
    if (status != TARN_OK)
        fail("%s", tarn_last_error());
}

static void load_tarn(const char *argument, profile *self)
{
    tarn_pool *pool = nullptr;
    tarn_provider_info provider;
    tarn_device_info device;

    spec = argument;
    check_tarn(open_pool_sparing_file(spec, &pool));
    check_tarn(tarn_provider_get_info(tarn_pool_provider(pool), &provider));
    check_tarn(tarn_device_get_info(tarn_pool_device(pool), &device));
    self->memory = (target){device.backend, device.ordinal, provider.kind};
    snprintf(self->origin, sizeof self->origin, "%d.%d.%d, %s memory of %s", TARN_VERSION_MAJOR,
             TARN_VERSION_MINOR, TARN_VERSION_PATCH, tarn_kind_name(provider.kind), device.name);

    /* This handle is kept, so that closing a pool does not shut the driver's context down. */
    tarn_device *kept = nullptr;
    char *device_name = new_text("%.*s", (int)strcspn(spec, ","), spec);
    check_tarn(tarn_device_open(device_name, &kept));
    free(device_name);

    if (device.backend == TARN_BACKEND_CUDA)
        native_stream = cuda_start(device.ordinal).stream;
    check_tarn(tarn_pool_destroy(pool));
}

static void read_usage(void *pool, tarn_bench_usage *usage)
{
    tarn_stats stats;

    check_tarn(tarn_pool_stats(pool, &stats));
    usage->peak_reserved_bytes = (int64_t)stats.peak_reserved_bytes;
    usage->provider_calls = (int64_t)stats.provider_calls;
}

static void close_pool(void *pool)
{
    if (stream)
        check_tarn(tarn_stream_detach(stream));
    stream = nullptr;
    check_tarn(tarn_pool_destroy(pool));
}

static allocator open_pool(const row *work)
{
    tarn_pool *pool = nullptr;
    char *text = work->limit ? new_text("%s,limit=%zu", spec, work->limit) : new_text("%s", spec);

    check_tarn(open_pool_sparing_file(text, &pool));
    free(text);
    if (work->on_stream)
        check_tarn(tarn_stream_attach(tarn_pool_device(pool), native_stream, &stream));
    return (allocator){
        .style = stream ? CALL_STREAM : CALL_POOL,
        .alloc = stream ? (entry_point)tarn_alloc_async : (entry_point)tarn_alloc,
        .free = stream ? (entry_point)tarn_free_async : (entry_point)tarn_free,
        .aligned = (entry_point)tarn_alloc_aligned,
        .zeroed = (entry_point)tarn_calloc,
        .resize = (entry_point)tarn_realloc,
        .pool = pool,
        .stream = stream,
        .usage = read_usage,
        .close = close_pool,
    };
}

static allocator open_tarn(const row *work)
{
    allocator heap = work->wrapped ? open_wrapped_regions(work) : open_pool(work);

    if (work->source == FROM_RESOURCE || work->source == FROM_CONTAINER) {
        bool is_resource = work->source == FROM_RESOURCE;

        heap.style = CALL_SIZED;
        heap.alloc = (entry_point)(is_resource ? resource_allocate : container_allocate);
        heap.free = (entry_point)(is_resource ? resource_deallocate : container_deallocate);
    }
    heap.last_error = tarn_last_error;
    if (work->full_query)
        heap.describe = (int (*)(const void *, void *))(entry_point)tarn_query;
    else
        heap.owner_of = (void *(*)(const void *))tarn_pool_of;
    return heap;
}

contender tarn_contender(const char *pool_spec)
{
    return (contender){"tarn", pool_spec,
                       IS_TARN | ALLOCATES | STREAM_ORDERED | LOOKS_UP | ALIGNS |
                           ZEROES_AND_RESIZES | HAS_POOLS,
                       load_tarn, open_tarn};
}
