/* Replays a group under each variant of its settings, and says which did best. */
#include "report.h"

#include <stdlib.h>
#include <string.h>

/* After this many events, a variant that is far behind is stopped. */
constexpr int PATIENT_EVENTS = 1000000;

#define DISJOINT [KEY_POOL] = "disjoint"

/* In order of preference: the later ones give up speed that a replay does not measure. */
static const pool_settings variants[MOST_VARIANTS] = {
    {{nullptr}},
    {{DISJOINT, [KEY_GROWTH] = "auto"}},
    {{DISJOINT, [KEY_GROWTH] = "regions"}},
    {{DISJOINT, [KEY_SLAB_LIMIT] = "32K"}},
    {{DISJOINT, [KEY_IDLE_LIMIT] = "64M"}},
    {{[KEY_POOL] = "jemalloc"}},
    {{DISJOINT, [KEY_THREAD_CACHE] = "0"}},
    {{DISJOINT, [KEY_SLAB_LIMIT] = "0"}},
    {{[KEY_POOL] = "proxy"}},
};

typedef struct player {
    tarn_pool *pools[MOST_MEMBERS];
    size_t pool_count;
    live_block *blocks; /* by slot */
    stand_in_counts counts;
} player;

/* Returns a failure, or NULL. */
static char *open_pool(player *play, tarn_provider *provider, pool_settings settings)
{
    char *text = new_settings_text(settings, "");
    tarn_pool_options options = {.name = "replay", .settings = text};
    tarn_status status = tarn_pool_create(provider, &options, &play->pools[play->pool_count]);

    free(text);
    if (status != TARN_OK)
        return new_text("%s", tarn_last_error());
    /* A replay does not keep time. A pool that keeps nothing refuses this, and has no need of it.
     */
    tarn_setting_set(play->pools[play->pool_count++], "decay", "never");
    return nullptr;
}

static char *open_pools(player *play, const pool_group *group, pool_settings change)
{
    tarn_provider *provider = stand_in_create(&group->memory, &play->counts);
    char *failure = nullptr;

    for (size_t i = 0; !failure && i < MOST_MEMBERS && group->members[i]; i++)
        failure = open_pool(play, provider, settings_over(group->members[i]->settings, change));
    tarn_provider_destroy(provider);
    return failure;
}

static bool play_event(player *play, tarn_pool *pool, const trace_event *event, size_t alignment)
{
    live_block *block = &play->blocks[event->slot];

    if (event->is_free) {
        void *base = block->base;

        block->base = nullptr;
        return tarn_free(base) == TARN_OK;
    }
    block->size = event->size;
    block->base = alignment ? tarn_alloc_aligned(pool, event->size, alignment)
                            : tarn_alloc(pool, event->size);
    return block->base != nullptr;
}

static uint64_t least_allowance(const pool_group *group)
{
    return group->profile.allocations / ALLOCATIONS_PER_CALL;
}

/* Such a variant cannot be the best, whatever the later ones do. */
static bool is_far_behind(const pool_group *group, const stand_in_counts *counts)
{
    const outcome *first = group->first;

    return first && (counts->calls > group->call_allowance ||
                     (first->provider_calls <= least_allowance(group) &&
                      counts->peak_reserved > first->peak_reserved + first->peak_reserved / 4));
}

static char *play_events(player *play, const report *self, const pool_group *group, outcome *result)
{
    const trace *recording = &self->trace;
    const profile *events = &group->profile;

    for (size_t i = 0, number = 0; number < events->event_count; i++) {
        const trace_detail *detail = &recording->details[i];
        const pool_place *place = &self->places[detail->pool];

        if (place->group != group)
            continue;
        if (!play_event(play, play->pools[place->member], &recording->events[i], detail->alignment))
            return new_text("event %zu failed: %s", number + 1, tarn_last_error());
        if (number >= PATIENT_EVENTS && is_far_behind(group, &play->counts))
            return new_text("stopped at event %zu, with %s reserved and %llu provider calls",
                            number + 1, in_units((double)play->counts.peak_reserved).text,
                            (unsigned long long)play->counts.calls);
        if (number == events->peak_event)
            take_map(&result->map, play->pools, play->pool_count, play->blocks,
                     recording->slot_count);
        raise_column(result->reserved, events, number++, play->counts.reserved);
    }
    return nullptr;
}

static void replay(const report *self, const pool_group *group, outcome *result)
{
    player play = {.blocks = new_array(self->trace.slot_count, sizeof *play.blocks)};

    result->failure = open_pools(&play, group, result->change);
    if (!result->failure)
        result->failure = play_events(&play, self, group, result);
    result->peak_reserved = play.counts.peak_reserved;
    result->provider_calls = play.counts.calls;
    for (size_t i = 0; i < play.pool_count; i++)
        require_ok(tarn_pool_destroy(play.pools[i]));
    free(play.blocks);
}

/* Whether the variant would only repeat an earlier one. */
static bool is_idle_change(const pool_group *group, pool_settings change)
{
    const char *growth = change.values[KEY_GROWTH];

    for (size_t i = 0; i < MOST_MEMBERS && group->members[i]; i++) {
        pool_settings own =
            settings_over((pool_settings){{[KEY_GROWTH] = "auto"}}, group->members[i]->settings);

        /* Memory that has no granule grows by regions whatever it is told. */
        if (growth && group->memory.granule == 0)
            own.values[KEY_GROWTH] = growth;
        for (size_t key = 0; key < KEYS; key++)
            if (change.values[key] &&
                (!own.values[key] || strcmp(own.values[key], change.values[key]) != 0))
                return false;
    }
    return true;
}

static bool is_in_the_running(const pool_group *group, const outcome *result)
{
    return !result->failure && result->provider_calls <= group->call_allowance;
}

/* The least peak would always go to no pool at all, so calls are rationed. Among those that keep to
 * the ration, the first that comes close to the lowest peak wins. */
static const outcome *choose_best(const pool_group *group)
{
    const outcome *end = group->outcomes + group->outcome_count;
    size_t lowest = SIZE_MAX;

    for (const outcome *each = group->outcomes; each < end; each++)
        if (is_in_the_running(group, each) && each->peak_reserved < lowest)
            lowest = each->peak_reserved;
    for (const outcome *each = group->outcomes; each < end; each++)
        if (is_in_the_running(group, each) &&
            each->peak_reserved - lowest <= lowest / 100 * TIE_PERCENT)
            return each;
    return group->first;
}

/* A short trace is mostly growth, so twice the fewest calls is always allowed. */
static uint64_t allowance_of(const pool_group *group)
{
    uint64_t share = least_allowance(group);
    uint64_t fewest = UINT64_MAX / 2;

    for (size_t i = 0; i < group->outcome_count; i++)
        if (!group->outcomes[i].failure && group->outcomes[i].provider_calls < fewest)
            fewest = group->outcomes[i].provider_calls;
    return share > 2 * fewest ? share : 2 * fewest;
}

void replay_group(const report *self, pool_group *group)
{
    group->memory = memory_like(group->members[0]);
    for (size_t i = 0; i < MOST_VARIANTS; i++) {
        if (i > 0 && is_idle_change(group, variants[i]))
            continue;

        outcome *result = &group->outcomes[group->outcome_count++];
        result->change = variants[i];
        replay(self, group, result);
        if (result->failure && i == 0 && self->given_spec)
            fail("--spec %s: %s", self->given_spec, result->failure);
        if (!result->failure && !group->first)
            group->first = result;
        group->call_allowance = allowance_of(group);
    }
    if (!group->first)
        fail("%s cannot be replayed: %s", self->path, group->outcomes[0].failure);
    group->best = choose_best(group);
}
