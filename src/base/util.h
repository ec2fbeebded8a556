/* Compiler hints, checks and arithmetic that every layer uses. */
#ifndef TARN_BASE_UTIL_H
#define TARN_BASE_UTIL_H

#include <assert.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

#define LIKELY(x) __builtin_expect(!!(x), 1)
#define UNLIKELY(x) __builtin_expect(!!(x), 0)
#define COLD [[gnu::noinline, gnu::cold]]

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer) - offsetof(type, member)))

#define LOAD(object, order) atomic_load_explicit(&(object), memory_order_##order)
#define STORE(object, value, order) atomic_store_explicit(&(object), value, memory_order_##order)

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define GIB ((size_t)1 << 30)

/* Tarn manages this much address space. Sizes and alignments below it add without overflow. */
constexpr int ADDRESS_BITS = 48;
constexpr size_t SIZE_LIMIT = (size_t)1 << ADDRESS_BITS;

static_assert(sizeof(void *) == 8, "Tarn needs a 64-bit address space");

static inline size_t min_size(size_t a, size_t b)
{
    return a < b ? a : b;
}

static inline size_t max_size(size_t a, size_t b)
{
    return a > b ? a : b;
}

static inline size_t clamp_size(size_t value, size_t low, size_t high)
{
    return min_size(max_size(value, low), high);
}

static inline bool is_power_of_two(size_t value)
{
    return value != 0 && (value & (value - 1)) == 0;
}

static inline size_t align_down(size_t value, size_t alignment)
{
    return value & ~(alignment - 1);
}

static inline size_t align_up(size_t value, size_t alignment)
{
    return align_down(value + alignment - 1, alignment);
}

constexpr uint64_t GOLDEN_RATIO = 0x9e3779b97f4a7c15; /* 2^64 divided by it */

/* Both give a number of `bits` bits, from 1 to 64. */
static inline size_t hash_word(uint64_t word, unsigned bits)
{
    return word * GOLDEN_RATIO >> (64 - bits);
}

static inline size_t hash_address(const void *address, unsigned bits)
{
    return hash_word((uintptr_t)address, bits);
}

/* Both need a value other than zero. */
static inline unsigned highest_bit(uint64_t value)
{
    return 63 ^ (unsigned)__builtin_clzll(value);
}

static inline unsigned lowest_bit(uint64_t value)
{
    return (unsigned)__builtin_ctzll(value);
}

/* Numbers values like a floating-point format: steps of 2^unit_bits at first, then 2^step_bits
 * steps to each doubling. Rounds down. */
static inline size_t geometric_index(size_t value, unsigned unit_bits, unsigned step_bits)
{
    size_t shift = highest_bit(value | (size_t)1 << (unit_bits + step_bits)) - step_bits;

    return ((shift - unit_bits) << step_bits) + (value >> shift);
}

/* The least value that has this index. */
static inline size_t geometric_value(size_t index, unsigned unit_bits, unsigned step_bits)
{
    size_t doublings = max_size(index >> step_bits, 1) - 1;

    return (index - (doublings << step_bits)) << (doublings + unit_bits);
}

#endif
