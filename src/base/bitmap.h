/* Arrays of bits. Writers exclude each other; a reader needs no lock for bits that are not
 * changing, which is why the words are atomic. */
#ifndef TARN_BASE_BITMAP_H
#define TARN_BASE_BITMAP_H

#include "base/util.h"

typedef _Atomic uint64_t bitmap_word;

constexpr size_t BITMAP_NONE = SIZE_MAX;

static inline size_t bitmap_bytes(size_t bits)
{
    return align_up(bits, 64) / 8;
}

static inline void bitmap_put(bitmap_word *map, size_t bit, bool value)
{
    uint64_t others = LOAD(map[bit / 64], relaxed) & ~((uint64_t)1 << bit % 64);

    STORE(map[bit / 64], others | (uint64_t)value << bit % 64, relaxed);
}

static inline void bitmap_fill(bitmap_word *map, size_t from, size_t to, bool value)
{
    while (from < to) {
        size_t count = min_size(to - from, 64 - from % 64);
        uint64_t mask = UINT64_MAX >> (64 - count) << from % 64;
        uint64_t word = LOAD(map[from / 64], relaxed);

        STORE(map[from / 64], value ? word | mask : word & ~mask, relaxed);
        from += count;
    }
}

/* The first bit in [from, to) that has `value`, else `to`. */
static inline size_t bitmap_next(const bitmap_word *map, size_t from, size_t to, bool value)
{
    for (; from < to; from = align_down(from, 64) + 64) {
        uint64_t word = LOAD(map[from / 64], relaxed);
        uint64_t matches = (value ? word : ~word) >> from % 64;

        if (matches)
            return min_size(from + lowest_bit(matches), to);
    }
    return to;
}

/* The last set bit in [from, to), else BITMAP_NONE. */
static inline size_t bitmap_last(const bitmap_word *map, size_t from, size_t to)
{
    for (; from < to; to = align_down(to - 1, 64)) {
        uint64_t matches = LOAD(map[(to - 1) / 64], relaxed) << (63 - (to - 1) % 64);

        if (matches) {
            size_t bit = to - 1 - (63 - highest_bit(matches));
            return bit >= from ? bit : BITMAP_NONE;
        }
    }
    return BITMAP_NONE;
}

#endif
