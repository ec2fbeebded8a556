/* What every pool promises about its blocks, its statistics and its end. */
#include "subject.h"

#include "support/gpu.h"

enum { MAX_SIZES = 32 };

TEST(a_new_pool_holds_nothing)
{
    tarn_stats stats = stats_of(subject_open(""));
    CHECK_EQ(stats.live_bytes, 0);
    CHECK_EQ(stats.reserved_bytes, 0);
    CHECK_EQ(stats.pending_bytes, 0);
}

TEST(blocks_are_aligned_and_keep_their_contents)
{
    tarn_pool *pool = subject_open("");
    void *blocks[2 * MAX_SIZES];
    unsigned count = 0;
    for (; subject_size(count / 2); count++) {
        blocks[count] = NOT_NULL(tarn_alloc(pool, subject_size(count / 2)));
        CHECK_EQ((uintptr_t)blocks[count] % subject.alignment, 0);
        CHECK_LE(subject_size(count / 2), tarn_usable_size(blocks[count]));
        subject_write(blocks[count], tarn_usable_size(blocks[count]), count + 1);
    }
    for (unsigned i = 0; i < count; i++) {
        CHECK_OK(tarn_pool_trim(pool, 0));
        CHECK(subject_holds(blocks[i], tarn_usable_size(blocks[i]), i + 1));
        CHECK_OK(tarn_free(blocks[i]));
    }
    check_drains(pool);
}

TEST(size_zero_gives_distinct_blocks)
{
    tarn_pool *pool = subject_open("");
    void *blocks[] = {tarn_alloc(pool, 0), tarn_calloc(pool, 0, 8),
                      tarn_alloc_aligned(pool, 0, 4096), tarn_realloc(pool, nullptr, 0)};
    for (size_t i = 0; i < COUNT_OF(blocks); i++) {
        CHECK(tarn_pool_of(blocks[i]) == pool);
        CHECK(tarn_usable_size(blocks[i]) > 0);
        CHECK_OK(tarn_free(blocks[i]));
    }
    check_drains(pool);
}

TEST(every_alignment_is_honoured)
{
    tarn_pool *pool = subject_open("");
    static const size_t sizes[] = {1, 3000, 300 * KIB};
    NOT_NULL(tarn_alloc(pool, 300 * KIB + 1));
    for (size_t alignment = 1; alignment <= 4 * MIB; alignment *= 2) {
        void *blocks[2 * COUNT_OF(sizes)];
        for (size_t i = 0; i < COUNT_OF(blocks); i++) {
            blocks[i] = NOT_NULL(tarn_alloc_aligned(pool, sizes[i / 2], alignment));
            CHECK_EQ((uintptr_t)blocks[i] % alignment, 0);
            CHECK_EQ((uintptr_t)blocks[i] % subject.alignment, 0);
            subject_write(blocks[i], sizes[i / 2], 1);
        }
        for (size_t i = 0; i < COUNT_OF(blocks); i++)
            CHECK_OK(tarn_free(blocks[i]));
    }
}

TEST(writable_shared_blocks_never_share_a_page)
{
    tarn_pool *pool = subject_open("");
    if (subject.provider.kind != TARN_KIND_SHARED)
        test_skip("only for shared memory");
    uintptr_t first_pages[2 * MAX_SIZES];
    uintptr_t last_pages[2 * MAX_SIZES];
    for (size_t i = 0; subject_size(i / 2); i++) {
        uintptr_t block = (uintptr_t)NOT_NULL(tarn_alloc(pool, subject_size(i / 2)));
        first_pages[i] = block / (64 * KIB);
        last_pages[i] = (block + tarn_usable_size((void *)block) - 1) / (64 * KIB);
        for (size_t other = 0; other < i; other++)
            CHECK(last_pages[i] < first_pages[other] || last_pages[other] < first_pages[i]);
    }
}

TEST(a_query_describes_the_region_and_calls_no_driver)
{
    tarn_pool *pool = subject_open("");
    char *block = NOT_NULL(tarn_alloc(pool, 100));
    tarn_device_info device;
    uint64_t calls = gpu.fake ? gpu.fake->read().total_calls : stats_of(pool).provider_calls;

    REQUIRE_OK(tarn_device_get_info(tarn_pool_device(pool), &device));
    tarn_pointer_info info = region_of(block + 57);
    CHECK(info.pool == pool);
    CHECK(info.provider == tarn_pool_provider(pool));
    CHECK(info.device == tarn_pool_device(pool));
    CHECK(info.native_context == device.native_context);
    CHECK_EQ(info.backend, device.backend);
    CHECK_EQ(info.device_ordinal, device.ordinal);
    CHECK_EQ(info.kind, subject.provider.kind);
    CHECK_EQ(info.cpu_accessible, !subject.provider.no_cpu_access);
    CHECK(info.kind != TARN_KIND_DEVICE || !info.cpu_accessible);
    CHECK_LE(info.region_base, block);
    CHECK_LE(block + 100, (char *)info.region_base + info.region_size);
    CHECK(block_of(block + 57).base == block);
    CHECK_EQ(gpu.fake ? gpu.fake->read().total_calls : stats_of(pool).provider_calls, calls);
}

TEST(a_range_must_stay_inside_its_block)
{
    tarn_pool *pool = subject_open("");
    for (size_t i = 0; subject_size(i); i++) {
        char *block = NOT_NULL(tarn_alloc(pool, subject_size(i)));
        void *neighbour = NOT_NULL(tarn_alloc(pool, subject_size(i)));
        size_t size = tarn_usable_size(block);
        tarn_block_info info;

        REQUIRE_OK(tarn_query_block(block + 1, size - 1, &info));
        CHECK(info.base == block);
        CHECK_EQ(info.size, size);
        CHECK(block_of(block + size - 1).base == block);
        CHECK_STATUS(tarn_query_block(block + 1, size, &info), TARN_ERROR_INVALID_ARGUMENT);
        CHECK_STATUS(tarn_query_block(block + 1, SIZE_MAX, &info), TARN_ERROR_INVALID_ARGUMENT);
        CHECK_OK(tarn_free(block));
        CHECK(tarn_query_block(block, 1, &info) != TARN_OK);
        CHECK_EQ(tarn_usable_size(block), 0);
        CHECK_OK(tarn_free(neighbour));
    }
}

TEST(the_backing_id_follows_the_memory)
{
    tarn_pool *pool = subject_open("");
    void *block = NOT_NULL(tarn_alloc(pool, MIB));
    uint64_t id = block_of(block).backing_id;
    leave_idle(pool, MIB);
    CHECK_OK(tarn_pool_trim(pool, 0));
    CHECK_EQ(block_of(block).backing_id, id);

    CHECK_OK(tarn_free(block));
    check_drains(pool);
    CHECK(block_of(NOT_NULL(tarn_alloc(pool, MIB))).backing_id != id);
}

TEST(the_peak_outlasts_the_blocks)
{
    tarn_pool *pool = subject_open("");
    leave_many_idle(pool, MIB, 5);
    check_drains(pool);
    CHECK_LE(5 * MIB, stats_of(pool).peak_reserved_bytes);
    CHECK_LE(2, stats_of(pool).provider_calls);
}

TEST(a_repeated_pass_calls_no_provider)
{
    tarn_pool *pool = subject_open("");
    if (subject.is_proxy)
        test_skip("a proxy keeps nothing");
    uint64_t calls = 0;
    for (int pass = 0; pass < 3; pass++) {
        calls = pass == 1 ? stats_of(pool).provider_calls : calls;
        for (size_t i = 0; subject_size(i); i++)
            leave_many_idle(pool, subject_size(i), 3);
    }
    CHECK_EQ(stats_of(pool).provider_calls, calls);
}

TEST(a_limit_is_never_passed_and_can_be_used_again)
{
    tarn_pool *pool = subject_open("limit=16M");
    for (size_t size = MIB; size >= 64 * KIB; size /= 4) {
        void *blocks[257];
        size_t count = 0;
        while (count < COUNT_OF(blocks) && (blocks[count] = tarn_alloc(pool, size)))
            count++;
        CHECK_STATUS(tarn_last_status(), TARN_ERROR_OUT_OF_MEMORY);
        /* A proxy may have to pad each block to align it. */
        CHECK_LE(subject.is_proxy ? 7 * MIB : 12 * MIB, count * size);
        CHECK_LE(count * size, 16 * MIB);
        while (count > 0)
            CHECK_OK(tarn_free(blocks[--count]));
    }
    leave_idle(pool, 14 * MIB);
    CHECK_LE(stats_of(pool).peak_reserved_bytes, 16 * MIB);
}

TEST(a_fence_withholds_its_block)
{
    test_fence *fences = test_scratch(2 * sizeof *fences);
    tarn_pool *pool = subject_open("");
    for (size_t i = 0; i < 2; i++) {
        size_t size = i ? 512 * KIB : 1024;
        void *block = NOT_NULL(tarn_alloc(pool, size));
        size_t usable = tarn_usable_size(block);
        subject_write(block, size, 9);
        REQUIRE_OK(free_behind(block, &fences[i]));
        CHECK_EQ(stats_of(pool).live_bytes, 0);
        CHECK_EQ(stats_of(pool).pending_bytes, usable);
        CHECK_STATUS(tarn_free(block), TARN_ERROR_INVALID_ARGUMENT);

        check_withheld(pool, block, size);
        CHECK(subject_holds(block, size, 9));
        fences[i].done = true;
        check_drains(pool);
        CHECK_EQ(fences[i].releases, 1);
    }
}

TEST(destroying_a_pool_releases_its_live_blocks)
{
    tarn_pool *pool = subject_open("");
    void *small = NOT_NULL(tarn_alloc(pool, 64));
    void *large = NOT_NULL(tarn_alloc(pool, MIB));
    leave_many_idle(pool, 64, 10);
    CHECK_OK(pool_destroy(pool));
    CHECK(tarn_pool_of(small) == nullptr);
    CHECK(tarn_pool_of(large) == nullptr);
    CHECK_STATUS(tarn_free(small), TARN_ERROR_UNKNOWN_POINTER);
}

TEST(a_pool_can_be_built_on_a_block)
{
    tarn_pool *outer = subject_open("");
    char *buffer = NOT_NULL(tarn_alloc(outer, 8 * MIB));
    tarn_pool *inner = pool_create(fixed_provider(buffer, 8 * MIB), (tarn_pool_options){});
    char *block = NOT_NULL(tarn_alloc(inner, 1000));

    CHECK(spans_overlap(block, 1, buffer, 8 * MIB));
    CHECK_EQ((uintptr_t)block % subject.alignment, 0);
    CHECK(tarn_pool_of(block) == inner);
    CHECK_EQ(region_of(block).kind, subject.provider.kind);
    CHECK_EQ(region_of(block).cpu_accessible, !subject.provider.no_cpu_access);
    subject_write(block, 1000, 3);
    CHECK_OK(tarn_free(block));
    CHECK(subject_holds(NOT_NULL(tarn_calloc(inner, 1, 1000)), 1000, 0));
}
