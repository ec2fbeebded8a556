/* Pools for tests. */
#include "pools.h"

#include "workers.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static tarn_pool *open_pools[64];

static void destroy_slot(void *argument)
{
    tarn_pool **slot = argument;
    CHECK_OK(tarn_pool_destroy(*slot));
    *slot = nullptr;
}

tarn_pool *pool_keep(tarn_pool *pool)
{
    static size_t next;
    tarn_pool **slot = &open_pools[next++ % COUNT_OF(open_pools)];
    REQUIRE(*slot == nullptr);
    *slot = pool;
    test_defer(destroy_slot, slot);
    return pool;
}

tarn_pool *pool_open(const char *format, ...)
{
    char spec[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(spec, sizeof spec, format, arguments);
    va_end(arguments);

    if (strstr(spec, "file="))
        test_needs_real_pages();
    tarn_pool *pool;
    REQUIRE_OK(tarn_pool_open(spec, &pool));
    return pool_keep(pool);
}

tarn_pool *pool_create(tarn_provider *provider, tarn_pool_options options)
{
    tarn_pool *pool;
    REQUIRE_OK(tarn_pool_create(provider, &options, &pool));
    return pool_keep(pool);
}

tarn_pool *pool_on_fake(fake_provider *fake, const char *settings)
{
    return pool_create(fake_provider_handle(fake), (tarn_pool_options){.settings = settings});
}

tarn_status pool_destroy(tarn_pool *pool)
{
    tarn_status status = tarn_pool_destroy(pool);
    for (size_t i = 0; status != TARN_ERROR_BUSY && i < COUNT_OF(open_pools); i++)
        if (open_pools[i] == pool)
            open_pools[i] = nullptr;
    return status;
}

static void destroy_provider(void *provider)
{
    CHECK_OK(tarn_provider_destroy(provider));
}

tarn_provider *fixed_provider(void *base, size_t size)
{
    tarn_provider *provider;
    REQUIRE_OK(tarn_provider_create_fixed(base, size, nullptr, &provider));
    test_defer(destroy_provider, provider);
    return provider;
}

tarn_stats stats_of(tarn_pool *pool)
{
    tarn_stats stats;
    REQUIRE_OK(tarn_pool_stats(pool, &stats));
    return stats;
}

tarn_pointer_info region_of(const void *ptr)
{
    tarn_pointer_info info;
    REQUIRE_OK(tarn_query(ptr, &info));
    return info;
}

tarn_block_info block_of(const void *ptr)
{
    tarn_block_info info;
    REQUIRE_OK(tarn_query_block(ptr, 1, &info));
    return info;
}

void *leave_idle(tarn_pool *pool, size_t size)
{
    void *block = NOT_NULL(tarn_alloc(pool, size));
    CHECK_OK(tarn_free(block));
    return block;
}

void leave_many_idle(tarn_pool *pool, size_t size, size_t count)
{
    void **blocks = NOT_NULL(calloc(count, sizeof *blocks));
    for (size_t i = 0; i < count; i++) {
        blocks[i] = tarn_alloc(pool, size);
        CHECK(blocks[i] != nullptr);
    }
    for (size_t i = 0; i < count; i++)
        CHECK_OK(tarn_free(blocks[i]));
    free(blocks);
}

void check_drains(tarn_pool *pool)
{
    CHECK_OK(tarn_pool_trim(pool, 0));
    tarn_stats stats = stats_of(pool);
    CHECK_EQ(stats.live_bytes, 0);
    CHECK_EQ(stats.pending_bytes, 0);
    CHECK_EQ(stats.cached_bytes, 0);
    CHECK_EQ(stats.reserved_bytes, 0);
}

bool spans_overlap(const void *a, size_t a_size, const void *b, size_t b_size)
{
    return (uintptr_t)a < (uintptr_t)b + b_size && (uintptr_t)b < (uintptr_t)a + a_size;
}

void check_withheld(tarn_pool *pool, const void *ptr, size_t size)
{
    void *blocks[8];
    for (size_t i = 0; i < COUNT_OF(blocks); i++) {
        if (i == COUNT_OF(blocks) / 2)
            CHECK_OK(tarn_pool_trim(pool, 0));
        blocks[i] = NOT_NULL(tarn_alloc(pool, size));
        CHECK(!spans_overlap(blocks[i], size, ptr, size));
    }
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        CHECK_OK(tarn_free(blocks[i]));
    CHECK_OK(tarn_pool_trim(pool, 0));
    CHECK(tarn_pool_of(ptr) == pool);
    CHECK_LE(size, stats_of(pool).reserved_bytes);
}

static bool fence_is_done(void *context)
{
    test_fence *fence = context;
    CHECK_EQ(fence->releases, 0);
    return fence->done;
}

static void fence_release(void *context)
{
    test_fence *fence = context;
    CHECK(fence->done);
    CHECK_EQ(fence->releases++, 0);
}

tarn_status free_behind(void *ptr, test_fence *fence)
{
    tarn_fence callbacks = {.is_done = fence_is_done, .release = fence_release, .context = fence};
    return tarn_free_after(ptr, &callbacks);
}

typedef struct parked_thread {
    tarn_pool *pool;
    size_t size;
    size_t count;
    atomic_bool parked;
    atomic_bool dismissed;
    thread_group thread;
} parked_thread;

static void fill_cache_and_park(void *context, unsigned)
{
    parked_thread *self = context;
    leave_many_idle(self->pool, self->size, self->count);
    self->parked = true;
    flag_wait(&self->dismissed);
}

static void dismiss(void *argument)
{
    parked_thread *parked = argument;
    parked->dismissed = true;
    threads_join(parked->thread);
}

void park_thread_with_cache(tarn_pool *pool, size_t size, size_t count)
{
    parked_thread *parked = test_scratch(sizeof *parked);
    *parked = (parked_thread){.pool = pool, .size = size, .count = count};
    parked->thread = threads_start(1, fill_cache_and_park, parked);
    test_defer(dismiss, parked);
    flag_wait(&parked->parked);
}
