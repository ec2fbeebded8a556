/* The tracker against a list of ranges, searched the slow way. */
#include "tracker/tracker.h"

#include "support/harness.h"
#include "support/random.h"

constexpr int MOST_RANGES = 48;

struct modelled {
    uintptr_t base;
    uintptr_t end;
    struct record *record;
};

struct model {
    struct modelled ranges[MOST_RANGES];
    size_t count;
    uint64_t random;
};

/* Ranges nest, so the innermost is the shortest. */
static struct record *model_find(const struct model *model, uintptr_t address)
{
    const struct modelled *best = nullptr;

    for (const struct modelled *r = model->ranges; r < model->ranges + model->count; r++)
        if (r->base <= address && address < r->end &&
            (!best || r->end - r->base < best->end - best->base))
            best = r;
    return best ? best->record : nullptr;
}

static bool model_allows(const struct model *model, uintptr_t base, uintptr_t end)
{
    for (const struct modelled *r = model->ranges; r < model->ranges + model->count; r++) {
        bool is_apart = end <= r->base || r->end <= base;
        bool is_inside = r->base <= base && end <= r->end && end - base < r->end - r->base;

        if (!is_apart && !is_inside)
            return false;
    }
    return true;
}

/* Near the edges of other ranges and of every level's slots, where the mistakes would be. */
static uintptr_t draw_address(struct model *model)
{
    static const uintptr_t middle = (uintptr_t)1 << 40;
    uintptr_t anchor = middle;
    size_t distance = random_size(&model->random, 33) - 1;

    if (model->count > 0 && random_below(&model->random, 4) > 0) {
        const struct modelled *other = &model->ranges[random_below(&model->random, model->count)];

        anchor = random_below(&model->random, 2) ? other->base : other->end;
    }
    anchor = random_below(&model->random, 2) ? anchor + distance : anchor - distance;
    return align_down(anchor,
                      (size_t)1 << level_shift[random_below(&model->random, TRACKER_LEVELS)]);
}

static bool insert_one(struct model *model)
{
    uintptr_t base = draw_address(model);
    size_t size = random_size(&model->random, 32);
    tarn_pointer_info info = {.region_base = (void *)base, .region_size = size};
    struct record *record = nullptr;
    bool is_allowed = model_allows(model, base, base + size);

    REQUIRE(CHECK_STATUS(tracker_insert(&info, nullptr, nullptr, &record),
                         is_allowed ? TARN_OK : TARN_ERROR_INVALID_ARGUMENT));
    if (is_allowed)
        model->ranges[model->count++] = (struct modelled){base, base + size, record};
    return is_allowed;
}

static void remove_one(struct model *model)
{
    struct modelled *gone = &model->ranges[random_below(&model->random, model->count)];

    REQUIRE_OK(tracker_remove(gone->record));
    *gone = model->ranges[--model->count];
}

static void compare(struct model *model)
{
    const char *problem = tracker_verify();

    REQUIRE(CHECK_CONTAINS("", problem ? problem : ""));
    for (const struct modelled *r = model->ranges; r < model->ranges + model->count; r++) {
        const uintptr_t probes[] = {r->base - 1, r->base, r->end - 1, r->end, draw_address(model)};

        for (size_t i = 0; i < COUNT_OF(probes); i++)
            REQUIRE(tracker_find(probes[i]) == model_find(model, probes[i]));
    }
}

TEST(random_ranges_resolve_as_in_a_plain_list)
{
    struct model model = {.random = test_seed()};
    size_t inserted = 0;
    size_t refused = 0;

    for (int step = 0; step < ROUNDS(3000); step++) {
        if (model.count == MOST_RANGES || (model.count > 0 && random_below(&model.random, 3) == 0))
            remove_one(&model);
        else
            ++*(insert_one(&model) ? &inserted : &refused);
        compare(&model);
    }
    CHECK(inserted > 20 && refused > 20);

    while (model.count > 0)
        remove_one(&model);
    for (size_t i = 0; i < COUNT_OF(tracker_root); i++)
        REQUIRE(LOAD(tracker_root[i], relaxed) == 0);
}
