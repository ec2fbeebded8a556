/* A sorted set of disjoint address ranges: the memory map of the fakes, and the tests' model of a
 * pool. It has no lock. A pointer to a range is good until the set next changes. */
#ifndef TEST_RANGES_H
#define TEST_RANGES_H

#include <stddef.h>
#include <stdint.h>

typedef struct range {
    uintptr_t base;
    size_t size;
    unsigned char *bytes; /* where the contents really are; NULL if nothing can reach them */
    void *owner;
    uint64_t tag;
} range;

typedef struct range_set {
    range *items;
    size_t count;
    size_t capacity;
} range_set;

/* The lowest range that shares a byte with the span, or NULL. */
range *ranges_overlap(const range_set *set, uintptr_t base, size_t size);

/* The range that holds all of the span, or NULL. */
range *ranges_around(const range_set *set, uintptr_t base, size_t size);

/* The range that starts at `base`, or NULL. */
range *ranges_at(const range_set *set, uintptr_t base);

/* False, and no change, if the range overlaps another. */
bool ranges_insert(range_set *set, range item);
void ranges_remove(range_set *set, range *item);
void ranges_clear(range_set *set);

/* Whether every byte of the span is in some range. */
bool ranges_cover(const range_set *set, uintptr_t base, size_t size);

/* The lowest free span in [low, high) that starts at a multiple of `alignment`, or
 * 0. Taking the lowest reuses addresses as soon as can be. */
uintptr_t ranges_first_fit(const range_set *set, uintptr_t low, uintptr_t high, size_t size,
                           size_t alignment);

/* Both work on the ranges' contents, and return false on meeting a byte that has none. A copy takes
 * an address that lies in no range and that `is_ordinary` accepts as the CPU's own memory. */
bool ranges_fill(const range_set *set, uintptr_t base, int byte, size_t size);
bool ranges_copy(const range_set *set, uintptr_t to, uintptr_t from, size_t size,
                 bool (*is_ordinary)(uintptr_t address));

/* Anonymous pages that cost nothing until they are touched; NULL on failure. */
void *pages_map(size_t size, size_t alignment, bool accessible);

static inline size_t round_up(size_t value, size_t multiple)
{
    return (value + multiple - 1) / multiple * multiple;
}

#endif
