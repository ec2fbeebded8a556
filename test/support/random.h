/* Seeded random numbers. The state is any word, such as test_seed() plus a thread's index. */
#ifndef TEST_RANDOM_H
#define TEST_RANDOM_H

#include <stddef.h>
#include <stdint.h>

/* A linear congruential step with Knuth's constants; the high half is folded over the weak bits. */
static inline uint64_t random_next(uint64_t *state)
{
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return *state ^ (*state >> 32);
}

static inline size_t random_below(uint64_t *state, size_t bound)
{
    return random_next(state) % bound;
}

/* A size from 1 to 2^max_shift, each doubling being as likely as the next. */
static inline size_t random_size(uint64_t *state, unsigned max_shift)
{
    size_t low = (size_t)1 << random_below(state, max_shift);
    return low + random_below(state, low + 1);
}

#endif
