/* Copies and fills: finding what each range is, and who can do the work. */
#include "api/block.h"
#include "api/foreign.h"
#include "api/reach.h"
#include "base/meta.h"
#include "provider/provider.h"
#include "stream/timeline.h"

#include <string.h>
#include <tarn/copy.h>

/* At 10 GB/s, the two waits for each such part add a few percent. */
constexpr size_t STAGING_BYTES = 4 * MIB;

/* A range whose bounds have been checked. */
struct place {
    char *ptr;
    tarn_pointer_info memory;
    tarn_device *opened; /* for memory that only a driver knows */
};

static bool needs_gpu(const struct place *place)
{
    return kind_needs_gpu(place->memory.kind, place->memory.cpu_accessible);
}

static tarn_status find_untracked(struct place *place, size_t size)
{
    tarn_pointer_info *memory = &place->memory;
    struct foreign_memory foreign;

    if (!foreign_identify(place->ptr, memory, &foreign)) {
        *memory = (tarn_pointer_info){.kind = TARN_KIND_HOST, .cpu_accessible = true};
        return TARN_OK;
    }
    if (memory->region_size > 0 &&
        size > memory->region_size - ((uintptr_t)place->ptr - (uintptr_t)memory->region_base))
        return tarn_fail(TARN_ERROR_INVALID_ARGUMENT,
                         "%zu bytes at %p leave their %s allocation, which has %zu bytes from %p",
                         size, (void *)place->ptr, tarn_backend_name(memory->backend),
                         memory->region_size, memory->region_base);
    if (needs_gpu(place))
        TRY(foreign_device(memory->backend, &foreign, &place->opened));
    memory->device = place->opened;
    return TARN_OK;
}

static tarn_status find_place(const void *ptr, size_t size, struct place *place)
{
    place->ptr = (char *)ptr;
    if (size > UINTPTR_MAX - (uintptr_t)ptr)
        return tarn_fail(TARN_ERROR_INVALID_ARGUMENT, "%zu bytes at %p leave the address space",
                         size, ptr);
    if (tarn_query(ptr, &place->memory) != TARN_OK)
        return find_untracked(place, size);
    return query_bounds(ptr, size, &(tarn_block_info){});
}

/* A driver copies between its contexts on one GPU, unless they hide their memory. */
static bool can_work_on(const tarn_device *device, const struct place *place)
{
    return device_reaches(device, place->ptr, &place->memory) ||
           (place->memory.device && device_is_same(device, place->memory.device) &&
            !device->driver->has_private_contexts);
}

static tarn_status require_usable(const struct place *place)
{
    if (place->memory.cpu_accessible || needs_gpu(place))
        return TARN_OK;
    return tarn_fail(
        TARN_ERROR_UNSUPPORTED,
        "%p is host memory that the CPU must not touch, and its provider cannot do this for it",
        (void *)place->ptr);
}

static tarn_status copy_through_host(const struct place *to, const struct place *from, size_t size)
{
    size_t staging_size = min_size(size, STAGING_BYTES);
    void *staging = meta_alloc(staging_size);
    tarn_status status = staging ? TARN_OK : TARN_ERROR_OUT_OF_MEMORY;

    for (size_t done = 0; status == TARN_OK && done < size; done += staging_size) {
        size_t part = min_size(size - done, staging_size);

        status = device_copy(from->memory.device, staging, from->ptr + done, part);
        if (status == TARN_OK)
            status = device_copy(to->memory.device, to->ptr + done, staging, part);
    }
    meta_free(staging, staging_size);
    return status;
}

static tarn_status copy_now(const struct place *to, const struct place *from, size_t size)
{
    const tarn_provider *provider = to->memory.provider;

    if (provider && provider == from->memory.provider && provider->ops->copy)
        return provider_copy(provider, to->ptr, from->ptr, size);
    TRY(require_usable(to));
    TRY(require_usable(from));
    if (needs_gpu(to) && (!needs_gpu(from) || can_work_on(to->memory.device, from)))
        return device_copy(to->memory.device, to->ptr, from->ptr, size);
    if (needs_gpu(from) && (!needs_gpu(to) || can_work_on(from->memory.device, to)))
        return device_copy(from->memory.device, to->ptr, from->ptr, size);
    if (needs_gpu(to))
        return copy_through_host(to, from, size);
    memcpy(to->ptr, from->ptr, size);
    return TARN_OK;
}

static tarn_status fill_now(const struct place *place, int byte, size_t size)
{
    if (place->memory.provider)
        return provider_fill(place->memory.provider, place->ptr, byte, size);
    TRY(require_usable(place));
    if (needs_gpu(place))
        return device_fill(place->memory.device, place->ptr, byte, size);
    memset(place->ptr, byte, size);
    return TARN_OK;
}

static tarn_status require_reach(const tarn_stream *stream, const struct place *place)
{
    if (can_work_on(stream->device, place))
        return TARN_OK;
    return tarn_fail(TARN_ERROR_UNSUPPORTED,
                     "a stream of %s cannot reach the %s memory of %s at %p: see tarn_peer_enable, "
                     "or use the call that waits",
                     stream->device->label, tarn_kind_name(place->memory.kind),
                     place->memory.device ? place->memory.device->label
                                          : tarn_backend_name(place->memory.backend),
                     (void *)place->ptr);
}

static tarn_status queue_copy(const struct place *to, const struct place *from, size_t size,
                              const tarn_stream *stream)
{
    if (!to->memory.cpu_accessible)
        TRY(require_reach(stream, to));
    if (!from->memory.cpu_accessible)
        TRY(require_reach(stream, from));
    return DEVICE_CALL(stream->device, copy, stream->native, to->ptr, from->ptr, size);
}

static tarn_status queue_fill(const struct place *place, int byte, size_t size,
                              const tarn_stream *stream)
{
    TRY(require_reach(stream, place));
    return DEVICE_CALL(stream->device, fill, stream->native, place->ptr, byte, size);
}

static tarn_status copy(void *to, const void *from, size_t size, const tarn_stream *stream)
{
    struct place target = {};
    struct place source = {};
    tarn_status status = find_place(to, size, &target);

    if (status == TARN_OK)
        status = find_place(from, size, &source);
    if (status == TARN_OK &&
        ((uintptr_t)to - (uintptr_t)from < size || (uintptr_t)from - (uintptr_t)to < size))
        status = tarn_fail(TARN_ERROR_INVALID_ARGUMENT, "the %zu bytes at %p and at %p overlap",
                           size, to, from);
    if (status == TARN_OK)
        status =
            stream ? queue_copy(&target, &source, size, stream) : copy_now(&target, &source, size);
    device_release(target.opened);
    device_release(source.opened);
    return status;
}

static tarn_status fill(void *ptr, int byte, size_t size, const tarn_stream *stream)
{
    struct place place = {};

    TRY(find_place(ptr, size, &place));

    tarn_status status =
        stream ? queue_fill(&place, byte, size, stream) : fill_now(&place, byte, size);
    device_release(place.opened);
    return status;
}

tarn_status tarn_copy(void *to, const void *from, size_t size)
{
    if (size == 0)
        return TARN_OK;
    REQUIRE(to);
    REQUIRE(from);
    return copy(to, from, size, nullptr);
}

tarn_status tarn_copy_async(void *to, const void *from, size_t size, tarn_stream *stream)
{
    REQUIRE(stream);
    if (size == 0)
        return TARN_OK;
    REQUIRE(to);
    REQUIRE(from);
    return copy(to, from, size, stream);
}

tarn_status tarn_fill(void *ptr, int byte, size_t size)
{
    if (size == 0)
        return TARN_OK;
    REQUIRE(ptr);
    return fill(ptr, byte, size, nullptr);
}

tarn_status tarn_fill_async(void *ptr, int byte, size_t size, tarn_stream *stream)
{
    REQUIRE(stream);
    if (size == 0)
        return TARN_OK;
    REQUIRE(ptr);
    return fill(ptr, byte, size, stream);
}
