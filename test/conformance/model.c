/* Random calls, compared after each one with a plain list of the live blocks. */
#include "subject.h"

#include "support/random.h"
#include "support/ranges.h"

#include <stdio.h>
#include <string.h>

enum { MAX_LIVE = 200, STAMP_BYTES = 16 };

typedef struct pool_model {
    range_set live; /* the tag is the seed of the block's stamps */
    size_t live_bytes;
    size_t peak_reserved_bytes;
    size_t limit;
    unsigned last_stamp;
    uint64_t random;
} pool_model;

static void add_block(pool_model *model, char *block, size_t size, size_t alignment)
{
    size_t usable = tarn_usable_size(block);
    CHECK_EQ((uintptr_t)block % alignment, 0);
    CHECK_EQ((uintptr_t)block % subject.alignment, 0);
    REQUIRE(usable >= size && usable >= STAMP_BYTES);

    range item = {.base = (uintptr_t)block, .size = usable, .tag = ++model->last_stamp};
    REQUIRE(ranges_insert(&model->live, item));
    model->live_bytes += usable;
    subject_write(block, STAMP_BYTES, model->last_stamp);
    subject_write(block + usable - STAMP_BYTES, STAMP_BYTES, model->last_stamp);
}

static void check_block(pool_model *model, const range *item)
{
    char *block = (char *)item->base;
    char *inside = block + random_below(&model->random, item->size);
    tarn_pointer_info region = region_of(inside);
    CHECK(tarn_pool_of(inside) == subject.pool);
    CHECK_LE(region.region_base, block);
    CHECK_LE(block + item->size, (char *)region.region_base + region.region_size);
    CHECK(block_of(inside).base == block);
    CHECK_EQ(block_of(inside).size, item->size);
}

static void check_stamps(const range *item)
{
    const char *block = (char *)item->base;
    /* The two stamps overlap only in a block of exactly one stamp, where they are the same. */
    CHECK(subject_holds(block, STAMP_BYTES, (unsigned)item->tag));
    CHECK(subject_holds(block + item->size - STAMP_BYTES, STAMP_BYTES, (unsigned)item->tag));
}

static void forget_block(pool_model *model, range *item)
{
    model->live_bytes -= item->size;
    ranges_remove(&model->live, item);
}

static range *random_block(pool_model *model)
{
    return &model->live.items[random_below(&model->random, model->live.count)];
}

/* Only a limit excuses a failure. */
static bool succeeded(const pool_model *model, const void *block)
{
    if (!block && CHECK(model->limit != SIZE_MAX))
        CHECK_STATUS(tarn_last_status(), TARN_ERROR_OUT_OF_MEMORY);
    return block != nullptr;
}

static void step_allocate(pool_model *model)
{
    size_t size = random_size(&model->random, subject.largest_shift);
    bool aligned = random_below(&model->random, 5) == 0;
    size_t alignment = aligned ? (size_t)1 << random_below(&model->random, 20) : 1;
    void *block = aligned ? tarn_alloc_aligned(subject.pool, size, alignment)
                          : tarn_alloc(subject.pool, size);
    if (succeeded(model, block))
        add_block(model, block, size, alignment);
}

static void step_free(pool_model *model)
{
    range *item = random_block(model);
    check_block(model, item);
    check_stamps(item);
    CHECK_OK(tarn_free((void *)item->base));
    CHECK(tarn_free((void *)item->base) != TARN_OK);
    forget_block(model, item);
}

static void step_resize(pool_model *model)
{
    range *item = random_block(model);
    size_t size = STAMP_BYTES + random_size(&model->random, 20);
    check_stamps(item);
    void *block = tarn_realloc(subject.pool, (void *)item->base, size);
    if (!succeeded(model, block))
        return;
    CHECK(subject_holds(block, STAMP_BYTES, (unsigned)item->tag));
    forget_block(model, item);
    add_block(model, block, size, 1);
}

/* An address near a block belongs to a live block exactly when the model says so. */
static void probe_nearby(pool_model *model)
{
    const range *near = random_block(model);
    uintptr_t address = near->base + near->size - 1 + random_size(&model->random, 20) / 2;
    const range *item = ranges_overlap(&model->live, address, 1);
    tarn_block_info info;
    bool found = tarn_query_block((void *)address, 1, &info) == TARN_OK;
    if (CHECK_EQ(found, item != nullptr) && item)
        CHECK_EQ(info.base, item->base);
    if (!item || item->base != address)
        CHECK(tarn_free((void *)address) != TARN_OK);
}

static void check_pool(pool_model *model)
{
    tarn_stats stats = stats_of(subject.pool);
    CHECK_EQ(stats.live_bytes, model->live_bytes);
    CHECK_EQ(stats.pending_bytes, 0);
    CHECK_LE(stats.live_bytes + stats.cached_bytes, stats.reserved_bytes);
    CHECK_LE(stats.reserved_bytes, stats.peak_reserved_bytes);
    CHECK_LE(model->peak_reserved_bytes, stats.peak_reserved_bytes);
    CHECK_LE(stats.peak_reserved_bytes, model->limit);
    model->peak_reserved_bytes = stats.peak_reserved_bytes;
    for (size_t i = 0; i < model->live.count; i++)
        CHECK_EQ(tarn_usable_size((void *)model->live.items[i].base), model->live.items[i].size);
    if (model->live.count > 0) {
        check_block(model, random_block(model));
        probe_nearby(model);
    }
}

static void clear_ranges(void *set)
{
    ranges_clear(set);
}

static void run_model(const char *settings, size_t limit)
{
    pool_model *model = test_scratch(sizeof *model);
    *model = (pool_model){.limit = limit, .random = test_seed()};
    test_defer(clear_ranges, &model->live);
    subject_open(settings);

    size_t steps = subject_rounds(10000) + 500;
    for (size_t step = 0; step < steps; step++) {
        /* The pool fills and empties in turn, so that slabs and regions come and go. */
        size_t allocating_percent = step / 500 % 2 ? 30 : 65;
        size_t choice = random_below(&model->random, 100);
        if (model->live.count == 0 || (choice < allocating_percent && model->live.count < MAX_LIVE))
            step_allocate(model);
        else if (choice < 90)
            step_free(model);
        else if (choice < 99)
            step_resize(model);
        else
            CHECK_OK(tarn_pool_trim(subject.pool, random_size(&model->random, 28)));
        check_pool(model);
        if (test_has_failed()) {
            printf("  at step %zu\n", step);
            return;
        }
    }
    while (model->live.count > 0)
        step_free(model);
    check_drains(subject.pool);
}

TEST(random_calls_agree_with_a_model)
{
    run_model("", SIZE_MAX);
}

TEST(random_calls_agree_with_a_model_under_a_limit)
{
    run_model("limit=24M", 24 * MIB);
}

TEST(random_calls_agree_with_a_model_without_slabs)
{
    if (strstr(test_spec("host"), "pool="))
        test_skip("only the default pool type has a slab limit");
    run_model("slab_limit=0,thread_cache=64K", SIZE_MAX);
}
