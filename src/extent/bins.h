/* Free extents segregated by size, 32 bins to a doubling, with a two-level bitmap of the bins that
 * hold any. The caller does the locking. */
#ifndef TARN_EXTENT_BINS_H
#define TARN_EXTENT_BINS_H

#include "base/util.h"

constexpr int BIN_UNIT_BITS = 4;
constexpr int BIN_STEP_BITS = 5;
/* Past the bins of all sizes, so that a range's free tail is used last. */
constexpr int TAIL_BIN = (ADDRESS_BITS - BIN_UNIT_BITS - BIN_STEP_BITS + 1) << BIN_STEP_BITS;
constexpr int NO_BIN = TAIL_BIN + 1;

/* A stretch of managed addresses, described out of band. */
struct extent {
    uintptr_t base;
    size_t size;
    struct extent *prev; /* neighbours by address, in a ring through the span's edge */
    struct extent *next;
    struct bins *owner;   /* the bins that hold it; NULL if it is in use */
    struct extent *chain; /* the next in its bin, or, in use, in its cell */
    struct extent **back; /* in a bin, the pointer that points here */
    uint64_t stamp;       /* the owner's; a merge keeps the higher */
    struct span *span;
    size_t bin; /* TAIL_BIN also on the edge of a range; 0 in use */
};

struct bins {
    uint64_t summary;
    size_t bytes;
    uint64_t words[NO_BIN / 64 + 1];
    struct extent *heads[NO_BIN + 1]; /* the last stays empty */
};

/* `condition ? a : b` with no branch. Under churn these choices are coin tosses, and a wrong guess
 * costs more than doing both ways. The empty assembly keeps the compiler from guessing. */
[[gnu::always_inline]] static inline struct extent *
choose_extent(bool condition, const struct extent *a, const struct extent *b)
{
    uintptr_t mask = -(uintptr_t)condition;

    __asm__("" : "+r"(mask));
    return (struct extent *)((((uintptr_t)a ^ (uintptr_t)b) & mask) ^ (uintptr_t)b);
}

[[gnu::always_inline]] static inline size_t bin_of_size(size_t size)
{
    return geometric_index(size, BIN_UNIT_BITS, BIN_STEP_BITS);
}

/* A free extent just before the tail, with another owner, counts as part of it until it is next
 * filed. */
[[gnu::always_inline]] static inline size_t bin_of(const struct extent *extent)
{
    return max_size(bin_of_size(extent->size), extent->next->bin == TAIL_BIN ? TAIL_BIN : 0);
}

/* Both are free of branches, which would be unpredictable: with no neighbour in the bin, they write
 * the extent's own field. */
[[gnu::always_inline]] static inline void bins_insert(struct bins *bins, struct extent *extent,
                                                      size_t bin)
{
    struct extent *head = bins->heads[bin];

    (head ? head : extent)->back = &extent->chain;
    extent->back = &bins->heads[bin];
    extent->chain = head;
    extent->bin = bin;
    bins->heads[bin] = extent;
    bins->words[bin / 64] |= (uint64_t)1 << bin % 64;
    bins->summary |= (uint64_t)1 << bin / 64;
}

[[gnu::always_inline]] static inline void bins_remove(struct bins *bins, struct extent *extent)
{
    size_t bin = extent->bin;

    *extent->back = extent->chain;
    (extent->chain ? extent->chain : extent)->back = extent->back;
    bins->words[bin / 64] &= ~((uint64_t)(bins->heads[bin] == nullptr) << bin % 64);
    bins->summary &= ~((uint64_t)(bins->words[bin / 64] == 0) << bin / 64);
}

/* The first bin from `bin` on that holds an extent, or NO_BIN. */
[[gnu::always_inline]] static inline size_t bins_next(const struct bins *bins, size_t bin)
{
    uint64_t here = bins->words[bin / 64] >> bin % 64;
    uint64_t later = bins->summary & ~(uint64_t)1 << bin / 64;

    if (here)
        return bin + lowest_bit(here);
    return later ? (size_t)lowest_bit(later) * 64 + lowest_bit(bins->words[lowest_bit(later)])
                 : NO_BIN;
}

/* The smallest of the first `probes` extents that fit, in the first bin where any does. The search
 * starts at the request's own bin, or exact fits would be missed. */
[[gnu::always_inline]] static inline struct extent *bins_find(const struct bins *bins, size_t size,
                                                              size_t alignment, size_t probes)
{
    for (size_t bin = bin_of_size(size); (bin = bins_next(bins, bin)) != NO_BIN; bin++) {
        size_t left = bin == TAIL_BIN ? SIZE_MAX : probes;
        struct extent *best = nullptr;
        size_t least_spare = SIZE_LIMIT;
        struct extent *extent = bins->heads[bin];

        do {
            /* Wraps round to a huge number if the block does not fit. */
            size_t spare = extent->base + extent->size - align_up(extent->base, alignment) - size;

            best = spare < least_spare ? extent : best;
            least_spare = min_size(spare, least_spare);
            extent = extent->chain;
        } while (extent && least_spare > 0 && --left > 0);
        if (LIKELY(best))
            return best;
    }
    return nullptr;
}

/* Steps through all extents from the smallest up, from NULL to NULL. */
static inline struct extent *bins_step(const struct bins *bins, const struct extent *current)
{
    if (current && current->chain)
        return current->chain;

    size_t bin = bins_next(bins, current ? current->bin + 1 : 0);
    return bin == NO_BIN ? nullptr : bins->heads[bin];
}

#endif
