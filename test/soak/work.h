/* What the threads of a soak do to its pools. Every block's contents are checked before it goes. */
#ifndef TEST_SOAK_WORK_H
#define TEST_SOAK_WORK_H

#include "support/pools.h"

constexpr int SHELF_SLOTS = 1024;

/* A pool, and blocks of it that any thread may take. Each slot keeps to one doubling of sizes, so
 * the live bytes stay about the same. */
typedef struct shelf {
    const char *spec;
    tarn_pool *pool;
    struct slot {
        atomic_bool is_taken;
        unsigned char byte;
        size_t size;
        char *block;
    } slots[SHELF_SLOTS];
} shelf;

typedef struct soak {
    shelf shelves[2];
    tarn_pool *pinned; /* if the last shelf is on a GPU, whose streams then copy into this */
    _Atomic uint64_t steps;
    atomic_bool stop;
} soak;

/* A thread's body, given the soak. It runs until `stop` is set. */
void work_until_stopped(void *context, unsigned index);

void shelf_empty(shelf *rack);

#endif
