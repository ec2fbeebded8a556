/* Seeded draws, made before timing starts, so that every contender gets the same work. */
#ifndef BENCH_RANDOM_H
#define BENCH_RANDOM_H

#include "row.h"

#include <math.h>
#include <stdlib.h>

/* Operations in a cycle: too many for a branch predictor to learn, few enough for the L2 cache. */
constexpr size_t MIN_CYCLE_LENGTH = 32768;

typedef struct random_source {
    unsigned short state[3];
} random_source;

static inline random_source random_seeded(unsigned seed)
{
    return (random_source){{0x330e, (unsigned short)seed, 0x7a12}};
}

static inline size_t random_below(random_source *source, size_t bound)
{
    return (size_t)(erand48(source->state) * (double)bound);
}

/* Log-uniform between the row's bounds. */
static inline size_t random_size(random_source *source, const row *work)
{
    double low = (double)work->min_size, high = (double)work->max_size;

    return (size_t)(low * pow(high / low, erand48(source->state)));
}

/* Long enough to reach most of the row's blocks. */
static inline size_t cycle_length(const row *work)
{
    return work->live_count > MIN_CYCLE_LENGTH ? work->live_count : MIN_CYCLE_LENGTH;
}

#endif
