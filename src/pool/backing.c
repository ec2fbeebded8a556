#include "pool/backing.h"

#include "pool/account.h"
#include "pool/watch.h"
#include "tracker/tracker.h"

/* A GPU's backing call costs about 40 us whatever its size, and one live byte keeps a whole piece.
 * At this size a gigabyte takes a millisecond. */
constexpr size_t LARGEST_PIECE = 32 * MIB;

/* Small pieces where memory is scarce, so that nearly every hole can be unbacked. */
static size_t piece_limit(const tarn_pool *pool)
{
    const tarn_provider_info *info = &pool->provider->info;

    if (info->unbacks_partly)
        return SIZE_LIMIT;
    if (account_limit(pool) != UNLIMITED || LOAD(pool->is_tight, relaxed) ||
        LOAD(pool->reserved_bytes, relaxed) > account_ceiling(pool) / 4 * 3)
        return info->granule;
    return max_size(LARGEST_PIECE, info->granule);
}

static tarn_status unback_run(struct holding *range, struct run run)
{
    TRY(RETURNING_CALL(range->pool, unback, (void *)run.base, run.size, run.piece.handle));
    pieces_remove(range, run);
    return TARN_OK;
}

tarn_status unback_span(struct holding *range, uintptr_t base, uintptr_t end, size_t *bytes,
                        bool past_failures)
{
    const tarn_provider_info *info = &range->pool->provider->info;
    size_t wanted = align_up(min_size(*bytes, SIZE_LIMIT), info->granule);
    tarn_status status = TARN_OK;
    struct run run;

    base = align_up(base, info->granule);
    end = align_down(end, info->granule);
    *bytes = 0;
    for (; *bytes < wanted && (run = pieces_last(range, base, end)).size > 0; end = run.base) {
        if (info->unbacks_partly) {
            uintptr_t run_end = min_size(run.base + run.size, end);

            run.size = min_size(run_end - max_size(run.base, base), wanted - *bytes);
            run.base = run_end - run.size;
        } else if (run.base < base || run.base + run.size > end) {
            continue;
        }

        watchers_tell_released(range->pool, run);
        tarn_status outcome = unback_run(range, run);
        if (outcome == TARN_OK) {
            account_loss(range->pool, run.size);
            *bytes += run.size;
        } else if (past_failures) {
            account_loss(range->pool, run.size);
            status = outcome;
        } else {
            watchers_tell_backed(range->pool, run);
            return outcome;
        }
    }
    return status;
}

tarn_status tarn_region_unback(tarn_region *region, uintptr_t base, size_t size, size_t *bytes)
{
    REQUIRE(region);
    REQUIRE(bytes);

    struct holding *range = region->internal;
    if (!range->pieces || watchers_are_replaying(range->pool)) {
        *bytes = 0;
        return TARN_OK;
    }
    pool_begin_transfer(range->pool);
    tarn_status status = unback_span(range, base, base + size, bytes, false);
    pool_end_transfer(range->pool);
    return status;
}

/* The first unbacked run in [base, end). Its size is 0 if there is none. */
static struct run next_gap(const tarn_region *region, uintptr_t base, uintptr_t end)
{
    uintptr_t start = tarn_region_find(region, base, end, false);

    return (struct run){.base = start, .size = tarn_region_find(region, start, end, true) - start};
}

/* Settles the pieces that one call has added, which are those with ids above `mark`. Returns how
 * many bytes stay: a piece that cannot be taken back is kept like any other. */
static size_t settle_new_pieces(struct holding *range, uintptr_t base, uintptr_t end, uint64_t mark,
                                bool keep)
{
    size_t kept = 0;

    for (struct run run; (run = pieces_last(range, base, end)).size > 0; end = run.base) {
        if (run.piece.id > mark && (keep || unback_run(range, run) != TARN_OK)) {
            account_gain(range->pool, run.size);
            watchers_tell_backed(range->pool, run);
            kept += run.size;
        }
    }
    return kept;
}

static tarn_status back_gaps(tarn_region *region, uintptr_t base, uintptr_t end)
{
    struct holding *range = region->internal;
    size_t largest = piece_limit(range->pool);

    for (struct run run; (run = next_gap(region, base, end)).size > 0; base = run.base + run.size) {
        run.size = min_size(run.size, largest);
        TRY(COUNTED_CALL(range->pool, back, (void *)run.base, run.size, &run.piece.handle));
        run.piece.id = tracker_new_id();
        pieces_add(range, run);
    }
    return TARN_OK;
}

static tarn_status back_span(tarn_region *region, uintptr_t base, uintptr_t end)
{
    struct holding *range = region->internal;
    uint64_t mark = tracker_new_id();
    struct saved_error error;
    size_t missing = 0;

    for (struct run gap = {.base = base}; (gap = next_gap(region, gap.base + gap.size, end)).size;)
        missing += gap.size;
    TRY(account_charge(range->pool, missing));
    if (back_gaps(region, base, end) == TARN_OK) {
        settle_new_pieces(range, base, end, mark, true);
        return TARN_OK;
    }

    error_save(&error);
    if (error.status == TARN_ERROR_OUT_OF_MEMORY)
        STORE(range->pool->is_tight, true, relaxed);
    account_refund(range->pool, missing - settle_new_pieces(range, base, end, mark, false));
    return error_restore(&error);
}

tarn_status tarn_region_back(tarn_region *region, uintptr_t base, size_t size)
{
    REQUIRE(region);

    struct holding *range = region->internal;
    size_t granule = range->pool->provider->info.granule;

    if (!range->pieces)
        return TARN_OK;
    TRY(provider_check_owner(range->pool->provider));
    pool_begin_transfer(range->pool);
    tarn_status status =
        back_span(region, align_down(base, granule), align_up(base + size, granule));
    pool_end_transfer(range->pool);
    return status;
}
