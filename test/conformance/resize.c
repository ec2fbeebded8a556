/* calloc and realloc. The checks read memory at once, so a fill or copy still in flight fails. */
#include "subject.h"

TEST(calloc_zeroes_memory_that_was_dirty)
{
    tarn_pool *pool = subject_open("");
    for (size_t i = 0, size; (size = subject_size(i)); i++) {
        void *dirty = NOT_NULL(tarn_alloc(pool, size));
        subject_write(dirty, size, 7);
        CHECK_OK(tarn_free(dirty));

        void *block = NOT_NULL(tarn_calloc(pool, size, 1));
        CHECK(subject_holds(block, size, 0));
        CHECK_OK(tarn_free(block));
    }
}

static void *resize_and_check(void *block, size_t old_size, size_t size, unsigned seed)
{
    subject_write(block, old_size, seed);
    block = NOT_NULL(tarn_realloc(seed % 2 ? subject.pool : nullptr, block, size));
    CHECK(subject_holds(block, size < old_size ? size : old_size, seed));
    CHECK_LE(size, tarn_usable_size(block));
    CHECK_EQ((uintptr_t)block % subject.alignment, 0);
    CHECK_EQ(stats_of(subject.pool).live_bytes, tarn_usable_size(block));
    return block;
}

TEST(realloc_keeps_the_contents_growing_and_shrinking)
{
    tarn_pool *pool = subject_open("");
    void *block = NOT_NULL(tarn_realloc(pool, nullptr, subject_size(0)));
    unsigned i = 1;
    for (; subject_size(i); i++)
        block = resize_and_check(block, subject_size(i - 1), subject_size(i), i);
    while (--i > 0)
        block = resize_and_check(block, subject_size(i), subject_size(i - 1), i + 50);
    CHECK_OK(tarn_free(NOT_NULL(tarn_realloc(pool, block, 0))));
    check_drains(pool);
}

TEST(realloc_leaves_the_neighbours_alone)
{
    tarn_pool *pool = subject_open("");
    void *blocks[3];
    for (unsigned i = 0; i < COUNT_OF(blocks); i++) {
        blocks[i] = NOT_NULL(tarn_alloc(pool, 300 * KIB));
        subject_write(blocks[i], 300 * KIB, i + 1);
    }
    void *grown = NOT_NULL(tarn_realloc(pool, blocks[1], 900 * KIB));
    CHECK(subject_holds(grown, 300 * KIB, 2));
    subject_write(grown, 900 * KIB, 9);
    CHECK(subject_holds(blocks[0], 300 * KIB, 1));
    CHECK(subject_holds(blocks[2], 300 * KIB, 3));
}

TEST(a_failed_realloc_leaves_the_block_untouched)
{
    tarn_pool *pool = subject_open("limit=16M");
    for (size_t size = 100; size < MIB; size *= 80) {
        void *block = NOT_NULL(tarn_alloc(pool, size));
        size_t usable = tarn_usable_size(block);
        subject_write(block, size, 5);
        CHECK_FAILS(tarn_realloc(pool, block, 17 * MIB), TARN_ERROR_OUT_OF_MEMORY);
        CHECK_FAILS(tarn_realloc(pool, block, SIZE_MAX - 7), TARN_ERROR_OUT_OF_MEMORY);
        CHECK_EQ(tarn_usable_size(block), usable);
        CHECK(subject_holds(block, size, 5));
        CHECK_OK(tarn_free(block));
    }
    check_drains(pool);
}
