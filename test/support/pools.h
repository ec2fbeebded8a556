/* Pools that last until the test ends, and short ways to look at them. */
#ifndef TEST_POOLS_H
#define TEST_POOLS_H

#include "fake_provider.h"
#include "harness.h"

#include <stdatomic.h>

/* Takes a spec in the manner of printf. */
[[gnu::format(printf, 1, 2)]] tarn_pool *pool_open(const char *format, ...);
tarn_pool *pool_create(tarn_provider *provider, tarn_pool_options options);
tarn_pool *pool_on_fake(fake_provider *fake, const char *settings);

/* Takes over a pool that was opened in another way. */
tarn_pool *pool_keep(tarn_pool *pool);

/* Destroys such a pool before the test ends. */
tarn_status pool_destroy(tarn_pool *pool);

/* A fixed provider that lasts until the test ends. */
tarn_provider *fixed_provider(void *base, size_t size);

tarn_stats stats_of(tarn_pool *pool);
tarn_pointer_info region_of(const void *ptr);
tarn_block_info block_of(const void *ptr);

/* Allocates a block and frees it, leaving its memory idle. Returns where it was. */
void *leave_idle(tarn_pool *pool, size_t size);

/* The same with `count` blocks, all live at once. */
void leave_many_idle(tarn_pool *pool, size_t size, size_t count);

/* Checks that nothing is live, and that a trim then returns all the memory. */
void check_drains(tarn_pool *pool);

bool spans_overlap(const void *a, size_t a_size, const void *b, size_t b_size);

/* Allocates and frees in ways that would reuse the span if it were free. Checks that none does. */
void check_withheld(tarn_pool *pool, const void *ptr, size_t size);

/* A fence that the test completes by setting `done`. */
typedef struct test_fence {
    atomic_bool done;
    atomic_uint releases;
} test_fence;

tarn_status free_behind(void *ptr, test_fence *fence);

/* A thread that has filled its cache from a pool, and then sleeps until the test ends. */
void park_thread_with_cache(tarn_pool *pool, size_t size, size_t count);

#endif
