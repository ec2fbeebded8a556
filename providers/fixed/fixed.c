/* The provider that hands out parts of a caller's buffer, by best fit. */
#include "base/lock.h"
#include "base/meta.h"
#include "extent/extent.h"
#include "provider/provider.h"
#include "tracker/tracker.h"

constexpr int CELL_COUNT = 16384;
constexpr size_t UNIT = (size_t)1 << BIN_UNIT_BITS;

struct fixed {
    struct record *pinned;        /* the tracked region that holds the buffer, if any */
    const tarn_provider *beneath; /* that region's provider, if any */
    struct lock lock;             /* RANK_HEAP; guards the rest */
    struct extent_store store;
    struct span span;
    struct bins idle;
};

static tarn_status fixed_alloc(void *state, size_t size, size_t alignment, void **base)
{
    struct fixed *fixed = state;

    size = align_up(size, UNIT);
    lock_take(&fixed->lock);
    tarn_status status = store_prepare(&fixed->store);
    struct extent *extent =
        status == TARN_OK ? bins_find(&fixed->idle, size, alignment, SIZE_MAX) : nullptr;
    if (extent) {
        *base = (void *)align_up(extent->base, alignment);
        span_index(extent_take(&fixed->store, extent, (uintptr_t)*base, size));
    }
    lock_drop(&fixed->lock);

    if (extent || status != TARN_OK)
        return status;
    return tarn_fail(TARN_ERROR_OUT_OF_MEMORY, "the fixed buffer of %s has no room for %s",
                     size_text(fixed->span.size).text, size_text(size).text);
}

static bool is_granted(const struct span *span, uintptr_t start, uintptr_t end)
{
    if (start % UNIT != 0 || start >= end || start < span->base || end > span->base + span->size)
        return false;
    for (const struct extent *grant = nullptr; start < end; start = grant->base + grant->size)
        if (!(grant = span_block_around(span, start)))
            return false;
    return true;
}

/* Only the two ends may cut a grant, so one prepared store is enough. */
static tarn_status take_back(struct fixed *fixed, uintptr_t start, uintptr_t end)
{
    const struct extent *first = *span_link(&fixed->span, start);

    if (!first || first->size != end - start)
        TRY(store_prepare(&fixed->store));
    while (start < end) {
        struct extent *part = span_block_around(&fixed->span, start);

        span_unindex(&fixed->span, part->base);
        if (part->base < start)
            span_index(extent_split(&fixed->store, part, start - part->base));
        if (part->size > end - start) {
            struct extent *rest = part;

            part = extent_split(&fixed->store, rest, end - start);
            span_index(rest);
        }
        start += part->size;
        extent_give(&fixed->store, part, &fixed->idle, 0);
    }
    return TARN_OK;
}

static tarn_status fixed_free(void *state, void *base, size_t size)
{
    struct fixed *fixed = state;
    uintptr_t start = (uintptr_t)base;
    uintptr_t end = start + align_up(size, UNIT);

    lock_take(&fixed->lock);
    bool is_valid = is_granted(&fixed->span, start, end);
    tarn_status status = is_valid ? take_back(fixed, start, end) : TARN_OK;
    lock_drop(&fixed->lock);
    if (is_valid)
        return status;
    return tarn_fail(TARN_ERROR_INVALID_ARGUMENT, "the provider has not granted %zu bytes at %p",
                     size, base);
}

static tarn_status fixed_fill(void *state, void *base, int byte, size_t size)
{
    return provider_fill(((struct fixed *)state)->beneath, base, byte, size);
}

static tarn_status fixed_copy(void *state, void *to, const void *from, size_t size)
{
    return provider_copy(((struct fixed *)state)->beneath, to, from, size);
}

static size_t fixed_free_bytes(void *state)
{
    struct fixed *fixed = state;

    lock_take(&fixed->lock);
    size_t bytes = fixed->idle.bytes;
    lock_drop(&fixed->lock);
    return bytes;
}

static void fixed_destroy(void *state)
{
    struct fixed *fixed = state;

    if (fixed->pinned)
        tracker_unpin(fixed->pinned);
    span_destroy(&fixed->span);
    store_destroy(&fixed->store);
    lock_destroy(&fixed->lock, RANK_HEAP);
    META_DELETE(fixed);
}

#define FIXED_OPS                                                                \
    .version = TARN_PROVIDER_OPS_VERSION, .name = "fixed", .alloc = fixed_alloc, \
    .free = fixed_free, .free_bytes = fixed_free_bytes, .destroy = fixed_destroy

static const tarn_provider_ops fixed_ops = {FIXED_OPS};

/* Inside another pool's block, that pool's provider knows how to write the memory. */
static const tarn_provider_ops nested_ops = {FIXED_OPS, .fill = fixed_fill, .copy = fixed_copy};

static tarn_status fixed_open(struct fixed *fixed, void *base, size_t size)
{
    uintptr_t start = align_up((uintptr_t)base, UNIT);
    uintptr_t end = align_down((uintptr_t)base + size, UNIT);
    tarn_pointer_info around;
    tarn_block_info block;

    if (start >= end)
        return tarn_fail(TARN_ERROR_INVALID_ARGUMENT,
                         "a buffer of %zu bytes at %p holds no aligned block", size, base);
    fixed->pinned = tracker_pin((uintptr_t)base);
    if (fixed->pinned) {
        TRY(tarn_query_block(base, size, &block));
        record_read(fixed->pinned, &around);
        fixed->beneath = around.provider;
    }
    TRY(span_create(&fixed->span, end - start, highest_bit(max_size(size / CELL_COUNT, 4 * KIB))));
    TRY(store_prepare(&fixed->store));
    extent_give(&fixed->store, span_open(&fixed->span, &fixed->store, start, false), &fixed->idle,
                0);
    return TARN_OK;
}

static tarn_status create_provider(struct fixed *fixed, void *base, const tarn_provider_info *info,
                                   tarn_provider **provider)
{
    tarn_provider_info memory = info ? *info : (tarn_provider_info){};

    memory.granule = 0;
    memory.capacity = fixed->span.size;
    TRY(complete_memory_info_at(base, &memory));

    tarn_status status = tarn_provider_create_custom(fixed->beneath ? &nested_ops : &fixed_ops,
                                                     fixed, &memory, provider);
    device_release(memory.device);
    if (status == TARN_OK) {
        (*provider)->is_self_contained = true;
        provider_bind_like(*provider, fixed->beneath);
    }
    return status;
}

tarn_status tarn_provider_create_fixed(void *base, size_t size, const tarn_provider_info *info,
                                       tarn_provider **provider)
{
    REQUIRE(base);
    REQUIRE(provider);
    if ((uintptr_t)base >= SIZE_LIMIT || size >= SIZE_LIMIT - (uintptr_t)base)
        return tarn_fail(TARN_ERROR_INVALID_ARGUMENT,
                         "a buffer of %zu bytes at %p does not fit in %d address bits", size, base,
                         ADDRESS_BITS);

    struct fixed *fixed = META_NEW(struct fixed);
    if (!fixed)
        return self.status;
    lock_init(&fixed->lock, RANK_HEAP);

    tarn_status status = fixed_open(fixed, base, size);
    if (status == TARN_OK)
        status = create_provider(fixed, base, info, provider);
    if (status != TARN_OK)
        fixed_destroy(fixed);
    return status;
}
