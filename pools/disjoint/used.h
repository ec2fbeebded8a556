/* Which parts of a range have been handed out since they were backed, so that calloc can leave the
 * rest untouched. Only the large blocks of host memory are followed.
 *
 * An area that has this map counts only used memory in `backed_end`. So the quick path, which stays
 * below that, has nothing to record. Writers hold the heap's lock. */
#ifndef TARN_POOLS_DISJOINT_USED_H
#define TARN_POOLS_DISJOINT_USED_H

#include "pools/disjoint/area.h"

/* A bit covers this much, which is the most that calloc zeroes needlessly at each end. */
constexpr int USED_SHIFT = 14;
constexpr size_t USED_BYTES = (size_t)1 << USED_SHIFT;

static inline size_t used_bit(const struct area *area, uintptr_t address)
{
    return (address - area->region.base) >> USED_SHIFT;
}

/* The first address in [base, end) whose use is as asked, or `end`. A block's owner needs no lock:
 * others can only set the bits that it shares with them. */
static inline uintptr_t used_find(const struct area *area, uintptr_t base, uintptr_t end, bool used)
{
    if (!area->used)
        return used ? base : end;

    size_t bit =
        bitmap_next(area->used, used_bit(area, base), used_bit(area, end + USED_BYTES - 1), used);
    return clamp_size(area->region.base + (bit << USED_SHIFT), base, end);
}

static inline void used_mark(const struct extent *block)
{
    struct area *area = area_of(block);
    uintptr_t end = block->base + block->size;

    if (!area->used || end <= area->backed_end)
        return;
    bitmap_fill(area->used, used_bit(area, block->base), used_bit(area, end + USED_BYTES - 1),
                true);
    area->backed_end =
        used_find(area, area->backed_end, area->region.base + area->region.size, false);
}

/* Forgets the use of whatever is not backed in a claim. */
static inline void used_forget(const struct extent *claim)
{
    struct area *area = area_of(claim);
    uintptr_t end = claim->base + claim->size;

    for (uintptr_t at = claim->base; area->used && at < end;) {
        uintptr_t gap = tarn_region_find(&area->region, at, end, false);

        at = tarn_region_find(&area->region, gap, end, true);
        bitmap_fill(area->used, used_bit(area, gap), used_bit(area, at), false);
    }
}

#endif
