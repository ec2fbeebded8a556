/* Allocating and freeing in the order of a stream or a fence. */
#include "api/block.h"
#include "api/reclaim.h"
#include "observe/record.h"
#include "stream/attach.h"
#include "stream/collect.h"
#include "stream/deferred.h"

/* The default stream cannot capture. Any other is asked each time. */
[[gnu::always_inline]] static inline bool is_surely_not_capturing(const timeline *line)
{
    return !line->native || !line->device->driver->may_capture(line->native);
}

/* Gets the pool's lane on the capture that the stream has in progress. NULL if there is none. */
static tarn_status get_capture_lane(tarn_pool *pool, tarn_device *device, void *native,
                                    struct lane **lane)
{
    uint64_t id = 0;

    *lane = nullptr;
    if (native)
        TRY(unless_shut_down(DEVICE_CALL(device, capture_id, native, &id)));
    if (id == 0 || id == RUINED_CAPTURE)
        return TARN_OK;

    timeline *capture = capture_get(device, native, id);
    if (!capture)
        return TARN_ERROR_OUT_OF_MEMORY;
    *lane = lane_get(capture, pool);
    timeline_release(capture);
    return *lane ? TARN_OK : TARN_ERROR_OUT_OF_MEMORY;
}

/* Gets the lane on which the stream's work lands now. NULL with the error set. */
static struct lane *get_current_lane(tarn_pool *pool, timeline *line)
{
    struct lane *lane = nullptr;

    if (get_capture_lane(pool, line->device, line->native, &lane) != TARN_OK)
        return nullptr;
    return lane ? lane : lane_get(line, pool);
}

static void *alloc_on_lane(tarn_pool *pool, size_t size, struct lane *lane)
{
    void *own = pool->ops->lane_create ? lane_own(lane) : nullptr;

    if (lane->line->kind == TIMELINE_STREAM)
        collect_some(lane);

    void *block = pool_alloc(pool, own, size, pool->block_alignment);
    if (!block)
        block = reclaim_and_alloc(pool, size, pool->block_alignment, lane);
    if (!block || lane->line->kind != TIMELINE_CAPTURE)
        return block;

    struct owner owner = owner_of(block);
    if (deferred_mark(lane, owner.region, block, true) == TARN_OK)
        return block;
    /* A lane has room for a block that it just gave, so one that it cannot take is new to it. */
    if (!own || pool->ops->lane_free(own, owner.region, block, 1) != TARN_OK)
        pool->ops->free(owner.region, block);
    return nullptr;
}

[[gnu::noinline]] static void *alloc_slowly(tarn_pool *pool, size_t size, timeline *line)
{
    if (pool->is_inherited)
        return tarn_alloc(pool, size); /* which refuses, and calls no driver */

    struct lane *lane = get_current_lane(pool, line);

    if (!lane)
        return nullptr;

    void *block = alloc_on_lane(pool, size, lane);
    lane_put(lane);
    if (is_recorded(pool))
        record_alloc(pool, block, size, 0, (uintptr_t)line->native);
    return block;
}

void *tarn_alloc_async(tarn_pool *pool, size_t size, tarn_stream *stream)
{
    if (UNLIKELY(!pool || !stream))
        return fail_null(__func__, pool ? "stream" : "pool");

    struct lane *lane = lane_find(stream, pool);
    void *own = lane ? LOAD(lane->quick_own, acquire) : nullptr;
    if (UNLIKELY(!own || pool->is_inherited || !is_surely_not_capturing(stream)))
        return alloc_slowly(pool, size, stream);

    void *block = pool->ops->lane_alloc(own, size);
    return LIKELY(block) ? block : reclaim_and_alloc(pool, size, pool->block_alignment, lane);
}

[[gnu::always_inline]] static inline tarn_status free_for_reuse(struct owner owner, void *ptr,
                                                                struct lane *lane, void *own)
{
    uint64_t batch = LOAD(lane->line->open_batch, seq_cst); /* see timeline_close_batch */
    tarn_status status = owner.pool->ops->lane_free(own, owner.region, ptr, batch);

    STORE(lane->has_new, true, release); /* pairs with the exchange that closes a batch for it */
    return status;
}

/* An exclusive stream may run out of order, so a block is reused only behind its event's barrier.
 */
static tarn_status free_exclusively(struct owner owner, void *ptr, struct lane *lane, void *own)
{
    uint64_t batch = LOAD(lane->line->open_batch, seq_cst);
    tarn_status status = TARN_OK;

    if (own && deferred_clear_for(lane, ptr) && timeline_flush(lane->line) == TARN_OK) {
        pool_begin_transfer(owner.pool); /* until the lane is known to have the block */
        status = owner.pool->ops->lane_free(own, owner.region, ptr, batch);
        STORE(lane->has_new, true, release);
        pool_end_transfer(owner.pool);
        return status;
    }
    TRY(deferred_free(owner.pool, owner.region, ptr, lane, nullptr));
    collect_flush(lane);
    collect_some(lane);
    return TARN_OK;
}

/* Frees after the stream's work so far, and after its capture if it has one. */
static tarn_status free_on_lanes(struct owner owner, void *ptr, struct lane *lane,
                                 struct lane *capture)
{
    struct lane *current = capture ? capture : lane;
    void *own = owner.pool->ops->lane_create ? lane_own(current) : nullptr;

    if (lane->line->is_exclusive)
        return free_exclusively(owner, ptr, lane, own);
    if (own && deferred_clear_for(current, ptr))
        return free_for_reuse(owner, ptr, current, own);
    TRY(deferred_free(owner.pool, owner.region, ptr, lane, capture));
    if (!capture)
        collect_some(lane);
    return TARN_OK;
}

[[gnu::noinline]] static tarn_status free_slowly(struct owner owner, void *ptr, timeline *line)
{
    struct lane *capture = nullptr;

    TRY(get_capture_lane(owner.pool, line->device, line->native, &capture));

    struct lane *lane = lane_get(line, owner.pool);
    if (lane && is_recorded(owner.pool))
        record_free(owner.pool, ptr, (uintptr_t)line->native);

    tarn_status status = lane ? free_on_lanes(owner, ptr, lane, capture) : self.status;
    if (lane)
        lane_put(lane);
    if (capture)
        lane_put(capture);
    return status;
}

tarn_status tarn_free_async(void *ptr, tarn_stream *stream)
{
    if (UNLIKELY(!ptr))
        return TARN_OK;
    REQUIRE(stream);

    struct owner owner = owner_of(ptr);
    if (UNLIKELY(!owner.pool))
        return self.status;

    struct lane *lane = lane_find(stream, owner.pool);
    void *own = lane ? LOAD(lane->quick_own, acquire) : nullptr;
    if (UNLIKELY(
            !own || stream->is_exclusive || !is_surely_not_capturing(stream) ||
            (deferred_may_hold(owner.pool, ptr) && deferred_state(owner.pool, ptr) != BLOCK_PLAIN)))
        return free_slowly(owner, ptr, stream);
    return free_for_reuse(owner, ptr, lane, own);
}

static tarn_status mark_and_put(struct lane *lane, tarn_region *region, void *block)
{
    if (!lane)
        return self.status;

    tarn_status status = deferred_mark(lane, region, block, false);
    lane_put(lane);
    return status;
}

tarn_status tarn_mark_used(const void *ptr, tarn_stream *stream)
{
    struct lane *capture = nullptr;
    size_t size = 0;

    REQUIRE(stream);

    struct owner owner = owner_of(ptr);
    void *block = owner.pool ? live_block_around(owner, ptr, &size) : nullptr;
    if (!block)
        return self.status;

    /* A stream that is new to the pool pays for the polling that lets ended ones go. */
    bool is_new = !lane_find(stream, owner.pool);
    struct lane *lane = lane_get(stream, owner.pool);
    if (lane && is_new)
        collect_some(lane);

    /* Work from before a capture counts too. */
    TRY(mark_and_put(lane, owner.region, block));
    TRY(get_capture_lane(owner.pool, stream->device, stream->native, &capture));
    return capture ? mark_and_put(capture, owner.region, block) : TARN_OK;
}

/* Frees behind a timeline made for this one block. */
static tarn_status free_on_single_use(struct owner owner, void *ptr, timeline *line)
{
    struct lane *lane = lane_get(line, owner.pool);
    tarn_status status =
        lane ? deferred_free(owner.pool, owner.region, ptr, lane, nullptr) : self.status;

    if (status == TARN_OK) {
        STORE(line->is_fence_in_use, false, release);
        collect_some(lane);
    } else {
        STORE(line->finished_batch, EVERY_BATCH, release); /* lets the lane go */
    }
    if (lane)
        lane_put(lane);
    timeline_release(line);
    return status;
}

tarn_status tarn_free_after_native(void *ptr, void *native_stream)
{
    struct lane *capture = nullptr;

    if (!ptr)
        return TARN_OK;

    struct owner owner = owner_of(ptr);
    if (!owner.pool)
        return self.status;

    tarn_device *device = pool_device(owner.pool);
    TRY(device_require_stream(device, &native_stream));
    TRY(get_capture_lane(owner.pool, device, native_stream, &capture));
    if (capture) {
        tarn_status status = deferred_free(owner.pool, owner.region, ptr, capture, nullptr);

        lane_put(capture);
        return status;
    }

    timeline *line = timeline_create(TIMELINE_STREAM, device, native_stream);
    if (!line)
        return self.status;
    if (timeline_seal(line) == TARN_OK)
        return free_on_single_use(owner, ptr, line);

    struct saved_error error;
    error_save(&error);
    timeline_release(line);
    return error_restore(&error);
}

tarn_status tarn_free_after(void *ptr, const tarn_fence *fence)
{
    if (!ptr)
        return TARN_OK;
    REQUIRE(fence);
    REQUIRE(fence->is_done);

    struct owner owner = owner_of(ptr);
    timeline *line = owner.pool ? timeline_create(TIMELINE_FENCE, nullptr, nullptr) : nullptr;
    if (!line)
        return self.status;
    line->fence = *fence;
    STORE(line->is_fence_in_use, true, relaxed); /* it stays the caller's if the free is refused */
    return free_on_single_use(owner, ptr, line);
}
