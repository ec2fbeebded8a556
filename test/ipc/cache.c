/* The import cache: its limit, its counts, and memory that the exporter has released. */
#include "remote.h"
#include "support/gpu.h"
#include "support/pools.h"
#include "support/random.h"
#include "support/workers.h"

#include <stdlib.h>
#include <string.h>

static size_t remote_descriptors(void)
{
    return remote_ask((message){.action = ACTION_COUNT_DESCRIPTORS}).size;
}

/* Only a fake can tell. */
static size_t imported_by_driver(void)
{
    return gpu.fake ? gpu.fake->read().imported_bytes : 0;
}

TEST(sending_and_freeing_many_buffers_leaks_nothing)
{
    size_t descriptors = 0;

    remote_require("");
    REQUIRE_OK(tarn_ipc_limit_idle(256 * MIB));
    for (unsigned round = 0; round < ROUNDS(200); round++) {
        remote_alloc(300 * KIB); /* moves the next block along */

        char *block = remote_alloc(80 * MIB);
        message exported = remote_share(block + 80 * MIB - 64, 64, round);
        char *ptr = must_open(&exported);

        CHECK(pattern_is_at(ptr, 64, round));
        CHECK_OK(tarn_ipc_close(ptr));
        CHECK_LE(cache_stats().idle_bytes, 256 * MIB);
        CHECK_LE(imported_by_driver(), 256 * MIB);
        remote_release(block);
        if (round == 0)
            descriptors = count_descriptors();
    }
    CHECK_OK(tarn_ipc_purge(nullptr));
    CHECK_EQ(cache_stats().idle_bytes, 0);
    CHECK_EQ(imported_by_driver(), 0);
    CHECK_LE(count_descriptors(), descriptors);
}

TEST(the_exporter_keeps_no_descriptor_for_released_memory)
{
    size_t at_first = 0;

    remote_require("");
    for (unsigned round = 0; round < 20; round++) {
        char *block = remote_alloc(80 * MIB);

        remote_export(block);

        size_t exported = remote_descriptors();
        remote_export(block + 1);
        CHECK_EQ(remote_descriptors(), exported);
        remote_release(block);
        at_first = round == 0 ? remote_descriptors() : at_first;
        CHECK_EQ(remote_descriptors(), at_first);
    }
}

/* Elsewhere, the driver or the kernel decides whether an address comes back. */
static bool keeps_its_addresses(void)
{
    return !strstr(memory_spec(), "growth=regions") && !strstr(memory_spec(), "pool=proxy");
}

TEST(a_live_block_keeps_its_handle_while_its_neighbours_come_and_go)
{
    remote_require("");

    char *before = remote_alloc(MIB + 512);
    message kept = remote_share(remote_alloc(MIB + 512), MIB, 1);

    remote_ask((message){ACTION_FREE, .address = before});
    CHECK_OK(tarn_ipc_close(must_open(&kept)));
    for (size_t size = 8 * MIB; size > 256 * KIB; size = size / 3 * 2) {
        char *block = remote_alloc(size);
        message exported = remote_share(block, size, 2);
        char *ptr = must_open(&exported);

        CHECK(pattern_is_at(ptr, size, 2));
        CHECK_OK(tarn_ipc_close(ptr));
        remote_ask((message){ACTION_FREE, .address = block});
    }
    remote_ask((message){.action = ACTION_TRIM});

    char *ptr = must_open(&kept);
    CHECK(pattern_is_at(ptr, MIB, 1));
    CHECK_OK(tarn_ipc_close(ptr));
}

TEST(a_reused_address_never_shows_its_old_memory)
{
    remote_require("");

    char *block = remote_alloc(4 * MIB);
    message old = remote_share(block, 4 * MIB, 0xAA);
    void *ptr = must_open(&old);

    CHECK_OK(tarn_ipc_close(ptr));
    remote_release(block);

    char *larger = remote_alloc(6 * MIB);
    message new = remote_share(larger, 6 * MIB, 0xBB);
    char *fresh = must_open(&new);

    CHECK(larger == block || !keeps_its_addresses());
    CHECK(pattern_is_at(fresh, 6 * MIB, 0xBB));
    CHECK_EQ(cache_stats().idle_bytes, 0);
    CHECK_STATUS(try_open(&old, &ptr), TARN_ERROR_STALE_HANDLE);

    /* This time the stale handle is still in the cache. */
    CHECK_OK(tarn_ipc_close(fresh));
    remote_release(larger);
    CHECK(remote_alloc(6 * MIB) == larger || !keeps_its_addresses());
    CHECK_STATUS(try_open(&new, &ptr), TARN_ERROR_STALE_HANDLE);
    CHECK_EQ(cache_stats().idle_bytes, 0);
}

enum { BLOCKS = 64, OFFSETS = 8, CLOSERS = 4 };

typedef struct opened {
    char *ptr;
    unsigned seed;
} opened;

static void check_and_close(void *context, unsigned index)
{
    const opened *all = context;

    for (size_t i = index; i < BLOCKS * OFFSETS; i += CLOSERS) {
        CHECK(pattern_is_at(all[i].ptr, 64, all[i].seed));
        CHECK_OK(tarn_ipc_close(all[i].ptr));
    }
}

TEST(what_is_open_is_never_evicted)
{
    opened *all = test_scratch(sizeof(opened[BLOCKS * OFFSETS]));
    uint64_t random = test_seed();

    remote_require("limit=1G");
    REQUIRE_OK(tarn_ipc_limit_idle(16 * 2 * MIB));
    for (unsigned block = 0, count = 0; block < BLOCKS; block++) {
        char *base = remote_alloc(2 * MIB);

        for (unsigned offset = 0; offset < OFFSETS; offset++, count++) {
            message exported = remote_share(base + offset * 100001, 64, count);
            size_t place = random_below(&random, count + 1);

            all[count] = all[place];
            all[place] = (opened){must_open(&exported), count};
        }
    }
    CHECK_LE(BLOCKS * 2 * MIB, cache_stats().open_bytes);
    CHECK_OK(tarn_ipc_purge(nullptr));
    threads_run(CLOSERS, check_and_close, all);
    CHECK_LE(cache_stats().idle_bytes, 16 * 2 * MIB);
    CHECK_LE(2 * MIB, cache_stats().idle_bytes);
}

static void open_and_close(void *exported, unsigned)
{
    for (unsigned round = 0; round < 40; round++) {
        char *ptr = must_open(exported);

        CHECK(pattern_is_at(ptr, 64, 5));
        CHECK_OK(tarn_ipc_close(ptr));
    }
}

TEST(threads_may_race_to_map_and_unmap_one_handle)
{
    remote_require("");

    message exported = remote_share(remote_alloc(2 * MIB), 64, 5);
    REQUIRE_OK(tarn_ipc_limit_idle(0));
    threads_run(4, open_and_close, &exported);
    CHECK_EQ(cache_stats().idle_bytes, 0);
}

TEST(threads_may_race_to_replace_a_stale_mapping)
{
    remote_require("");

    for (unsigned round = 0; round < 10; round++) {
        char *block = remote_alloc(2 * MIB);
        message exported = remote_share(block, 64, 5);

        threads_run(4, open_and_close, &exported);
        remote_release(block);
    }
}

TEST(reopening_maps_nothing_and_calls_no_driver)
{
    remote_require("");

    message exported = remote_export(remote_alloc(MIB));
    char *first = must_open(&exported);
    CHECK_OK(tarn_ipc_close(first));

    /* Another release makes the cache look at the ledger again. */
    char *other = remote_alloc(128 * MIB);
    remote_export(other);
    remote_release(other);

    bool is_fake = is_on_gpu() && gpu.fake;
    uint64_t calls = is_fake ? gpu.fake->read().total_calls : 0;
    uint64_t maps = cache_stats().maps;
    tarn_ipc_options options = {.device = region_of(first).device};
    for (unsigned round = 0; round < 100; round++) {
        void *ptr = nullptr;

        REQUIRE_OK(tarn_ipc_open(&exported.handle, sizeof exported.handle,
                                 round % 2 ? &options : nullptr, &ptr));
        CHECK(ptr == first);
        CHECK_OK(tarn_ipc_close(ptr));
    }
    CHECK_EQ(cache_stats().maps, maps);
    CHECK_EQ(is_fake ? gpu.fake->read().total_calls : 0, calls);
}

ISOLATED_TEST(the_idle_limit_is_a_setting_of_the_process)
{
    tarn_pool *pool = nullptr;

    setenv("TARN_CONF", "ipc_cache=3M", 1);
    CHECK_EQ(cache_stats().idle_limit, 3 * MIB);
    CHECK_STATUS(tarn_pool_open("host,ipc_cache=1M", &pool), TARN_ERROR_INVALID_ARGUMENT);
    CHECK_ERROR_SAYS("process");
}
