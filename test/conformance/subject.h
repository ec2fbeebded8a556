/* The pool under test, which --spec chooses. Besides Tarn's own devices a spec may begin with:
 *
 *   fixed          a fixed provider on a buffer of the test's
 *   inaccessible   the fake provider, on pages that the CPU cannot touch
 *   unreserving    the same, but it cannot reserve addresses */
#ifndef TEST_SUBJECT_H
#define TEST_SUBJECT_H

#include "support/pools.h"

typedef struct subject_pool {
    tarn_pool *pool;
    tarn_provider_info provider;
    size_t alignment;       /* that every block must have */
    unsigned largest_shift; /* of the biggest size worth trying on this kind of memory */
    bool is_proxy;
} subject_pool;

/* Valid after subject_open. */
extern subject_pool subject;

/* Opens the pool for this test, with further settings or "". */
tarn_pool *subject_open(const char *settings);

/* Cuts a number of repeats down where each one calls a driver or the system. */
size_t subject_rounds(size_t count);

/* Sizes on both sides of every boundary that a pool is likely to have. 0 follows the last. */
size_t subject_size(size_t index);

/* Write and check a pattern that depends on `seed`, without Tarn's help. Seed 0 is all zeroes. */
void subject_write(void *block, size_t size, unsigned seed);
bool subject_holds(const void *block, size_t size, unsigned seed);

#endif
