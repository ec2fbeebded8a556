/* Intel's Level Zero. A stream is an immediate command list. */
#include "providers/gpu/gpu.h"
#include "providers/level_zero/events.h"
#include "providers/level_zero/sharing.h"

/* Not every operation needs all that it is given. */
#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters) */

static tarn_status ze_count(int *count)
{
    struct gpu_list list;

    TRY(ze_list_gpus(&list));
    *count = list.count;
    return TARN_OK;
}

static void ze_close_all(tarn_device *device)
{
    ze_events_close(device);
    ze_close(device);
}

/* Every call names its context: no thread has a current one. */
static tarn_status ze_enter(const tarn_device *device, struct driver_scope *scope)
{
    return TARN_OK;
}

static void ze_leave(const tarn_device *device, const struct driver_scope *scope)
{
}

#define APPEND(stream, call) \
    (ze_append_begin(device, stream) == TARN_OK ? ze_append_end(device, stream, call) : self.status)

static tarn_status ze_stream_create(const tarn_device *device, void **stream)
{
    ze_command_queue_desc_t description = {.stype = ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC,
                                           .ordinal = state_of(device)->compute_group,
                                           .mode = ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS};

    return CALL(zeCommandListCreateImmediate, CONTEXT, HANDLE, &description,
                (ze_command_list_handle_t *)stream);
}

static tarn_status ze_stream_destroy(const tarn_device *device, void *stream)
{
    return CALL(zeCommandListDestroy, stream);
}

static tarn_status ze_fill(const tarn_device *device, void *stream, void *base, int byte,
                           size_t size)
{
    unsigned char pattern = (unsigned char)byte;

    return APPEND(stream, CALL(zeCommandListAppendMemoryFill, stream, base, &pattern,
                               sizeof pattern, size, nullptr, 0, nullptr));
}

static tarn_status ze_copy(const tarn_device *device, void *stream, void *to, const void *from,
                           size_t size)
{
    return APPEND(stream,
                  CALL(zeCommandListAppendMemoryCopy, stream, to, from, size, nullptr, 0, nullptr));
}

/* A list has no id, and is never capturing as far as this API can tell. */
static tarn_status ze_no_id(const tarn_device *device, void *stream, uint64_t *id)
{
    *id = 0;
    return TARN_OK;
}

static bool ze_may_capture(void *stream)
{
    return false;
}

static tarn_status allocate(const tarn_device *device, tarn_memory_kind kind, size_t size,
                            size_t alignment, void **base)
{
    const struct level_zero_state *state = state_of(device);
    ze_relaxed_allocation_limits_exp_desc_t relaxed = {
        .stype = ZE_STRUCTURE_TYPE_RELAXED_ALLOCATION_LIMITS_EXP_DESC,
        .flags = ZE_RELAXED_ALLOCATION_LIMITS_EXP_FLAG_MAX_SIZE};
    const void *limits =
        size > state->largest_plain_size && state->has_relaxed_limits ? &relaxed : nullptr;
    ze_device_mem_alloc_desc_t on_device = {.stype = ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC,
                                            .pNext = limits};
    /* For shared memory, Intel's driver looks for the limits on the device's side. */
    ze_host_mem_alloc_desc_t on_host = {.stype = ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC,
                                        .pNext = kind == TARN_KIND_PINNED ? limits : nullptr};

    if (kind == TARN_KIND_DEVICE)
        return CALL(zeMemAllocDevice, CONTEXT, &on_device, size, alignment, HANDLE, base);
    if (kind == TARN_KIND_PINNED)
        return CALL(zeMemAllocHost, CONTEXT, &on_host, size, alignment, base);
    return CALL(zeMemAllocShared, CONTEXT, &on_device, &on_host, size, alignment, HANDLE, base);
}

static tarn_status prepare(const tarn_device *device, const struct memory_sort *sort, void *base,
                           size_t size)
{
    void *stream = nullptr;

    if (sort->is_resident)
        TRY(ze_make_resident(device, base, size));
    if (sort->kind != TARN_KIND_SHARED_READ_ONLY)
        return TARN_OK;
    TRY(device_work_stream((tarn_device *)device, &stream));
    TRY(APPEND(stream, CALL(zeCommandListAppendMemAdvise, stream, HANDLE, base, size,
                            ZE_MEMORY_ADVICE_SET_READ_MOSTLY)));
    return ze_stream_sync(device, stream);
}

static tarn_status ze_alloc(const tarn_device *device, const struct memory_sort *sort, size_t size,
                            size_t alignment, void **base)
{
    if (sort->free_policy != FREE_DEFAULT && !state_of(device)->has_free_policies)
        return tarn_fail(TARN_ERROR_UNSUPPORTED, "free_policy needs %s, which %s's driver lacks",
                         ZE_MEMORY_FREE_POLICIES_EXT_NAME, device->label);

    /* A driver may refuse a large alignment. The core checks the address, and pads if it must. */
    tarn_status status = allocate(device, sort->kind, size, alignment, base);
    TRY(status == TARN_ERROR_UNSUPPORTED ? allocate(device, sort->kind, size, 0, base) : status);

    status = prepare(device, sort, *base, size);
    if (status != TARN_OK)
        ze.zeMemFree(CONTEXT, *base);
    return status;
}

static tarn_status ze_free(const tarn_device *device, const struct memory_sort *sort, void *base)
{
    ze_memory_free_ext_desc_t description = {
        .stype = ZE_STRUCTURE_TYPE_MEMORY_FREE_EXT_DESC,
        .freePolicy = sort->free_policy == FREE_BLOCKING
                          ? ZE_DRIVER_MEMORY_FREE_POLICY_EXT_FLAG_BLOCKING_FREE
                          : ZE_DRIVER_MEMORY_FREE_POLICY_EXT_FLAG_DEFER_FREE};

    return sort->free_policy == FREE_DEFAULT ? CALL(zeMemFree, CONTEXT, base)
                                             : CALL(zeMemFreeExt, CONTEXT, &description, base);
}

/* No alignment can be asked for. A range is aligned to its page size, which is all it needs. */
static tarn_status ze_reserve(const tarn_device *device, size_t size, size_t alignment, void **base)
{
    ze_result_t result = ze.zeVirtualMemReserve(CONTEXT, nullptr, size, base);

    /* Loader 1.8's validation wrongly demands a hint. One that is taken is as good as none. */
    if (result == ZE_RESULT_ERROR_INVALID_NULL_POINTER)
        result = ze.zeVirtualMemReserve(
            CONTEXT, (void *)align_down((uintptr_t)device, device->features.granule), size, base);
    TRY(ze_check(state_of(device)->driver, "zeVirtualMemReserve", result));
    if ((uintptr_t)*base % device->features.granule == 0)
        return TARN_OK;
    ze.zeVirtualMemFree(CONTEXT, *base, size);
    return tarn_fail(TARN_ERROR_UNSUPPORTED,
                     "zeVirtualMemReserve gave the misaligned address %p: use growth=regions",
                     *base);
}

static tarn_status ze_unreserve(const tarn_device *device, void *base, size_t size)
{
    return CALL(zeVirtualMemFree, CONTEXT, base, size);
}

static tarn_status ze_piece_destroy(const tarn_device *device, uint64_t piece)
{
    return CALL(zePhysicalMemDestroy, CONTEXT, (ze_physical_mem_handle_t)piece);
}

static tarn_status ze_map(const tarn_device *device, void *base, size_t size, uint64_t piece)
{
    return CALL(zeVirtualMemMap, CONTEXT, base, size, (ze_physical_mem_handle_t)piece, 0,
                ZE_MEMORY_ACCESS_ATTRIBUTE_READWRITE);
}

static tarn_status ze_unmap(const tarn_device *device, void *base, size_t size)
{
    return CALL(zeVirtualMemUnmap, CONTEXT, base, size);
}

/* NOLINTEND(misc-unused-parameters) */

/* Host memory cannot be pinned in place, and only the management API knows the free bytes. */
const struct driver level_zero_driver = {
    .count = ze_count,
    .open = ze_open,
    .close = ze_close_all,
    .enter = ze_enter,
    .leave = ze_leave,
    .alloc = ze_alloc,
    .free = ze_free,
    .reserve = ze_reserve,
    .unreserve = ze_unreserve,
    .piece_create = ze_piece_create,
    .piece_destroy = ze_piece_destroy,
    .map = ze_map,
    .unmap = ze_unmap,
    .allow = ze_make_resident,
    .stream_create = ze_stream_create,
    .stream_destroy = ze_stream_destroy,
    .stream_sync = ze_stream_sync,
    .stream_wait = ze_stream_wait,
    .fill = ze_fill,
    .copy = ze_copy,
    .stream_identity = ze_no_id,
    .may_capture = ze_may_capture,
    .capture_id = ze_no_id,
    .event_create = ze_event_create,
    .event_destroy = ze_event_destroy,
    .event_record = ze_event_record,
    .event_query = ze_event_query,
    .event_sync = ze_event_sync,
    .has_private_contexts = true,
    .forbid = ze_evict,
    .identify = ze_identify,
    .peer_link = ze_peer_link,
    .export_grant = ze_export_grant,
    .export_end = ze_export_end,
    .import_grant = ze_import_grant,
    .import_end = ze_import_end,
    .piece_export = ze_piece_export,
    .piece_import = ze_piece_import,
    .timer_create = ze_timer_create,
    .timer_elapsed = ze_timer_elapsed,
};
