/* What the kernel says of host memory, and pretended machines. */
#ifndef TEST_HOST_H
#define TEST_HOST_H

#include "pools.h"

/* Makes hwloc read a file of test/topologies. Only in an isolated test, before the first query. */
void use_topology(const char *name);

bool is_hwloc_loaded(void);

/* The kernel's NUMA policy for an address, or with NULL for this thread. Skips the test where the
 * kernel does not tell. */
typedef struct kernel_policy {
    int mode;
    uint64_t nodes[16];
} kernel_policy;

kernel_policy policy_at(const void *address);

/* How much of a page-aligned span is in memory. */
size_t resident_bytes(void *base, size_t size);

size_t count_descriptors(void);

tarn_placement placement_of(tarn_pool *pool);

void check_spec_refused(const char *spec, tarn_status status, const char *cause);

/* Runs `body` in a forked child, and checks that none of its checks failed. */
void run_forked(void (*body)(void *), void *argument);

/* Checks that a forked child gets no block of the pool, cached or not, and that its frees, trim and
 * destroy leave the parent's blocks alone. */
void check_stays_with_parent(tarn_pool *pool);

#endif
