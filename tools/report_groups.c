/* Sorts a trace's pools by the scope of TARN_CONF that selects them, and profiles each group.
 *
 * Scopes must not overlap, or one group's settings would reach another. So pools are told apart by
 * name only if every pool of their device and kind has a name that can be typed in a scope. */
#include "report.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

typedef struct scoped_pool {
    char *scope;
    size_t pool;
} scoped_pool;

/* A run of pools with one scope. */
typedef struct scope_run {
    const scoped_pool *first;
    size_t count;
    size_t live;
    size_t peak_live;
    bool is_used;
} scope_run;

static int by_scope(const void *left, const void *right)
{
    const scoped_pool *a = left, *b = right;
    int order = strcmp(a->scope, b->scope);

    return order ? order : (a->pool > b->pool) - (a->pool < b->pool);
}

static int by_falling_peak(const void *left, const void *right)
{
    const scope_run *a = left, *b = right;

    if (a->peak_live != b->peak_live)
        return a->peak_live < b->peak_live ? 1 : -1;
    return by_scope(a->first, b->first);
}

static size_t run_length(const scoped_pool *first, const scoped_pool *end)
{
    size_t count = 1;

    while (first + count < end && strcmp(first[count].scope, first->scope) == 0)
        count++;
    return count;
}

static bool is_plain_name(const char *name)
{
    const char *end = name;

    while (isalnum((unsigned char)*end) || *end == '_' || *end == '-')
        end++;
    return end != name && *end == '\0';
}

/* A scope ignores letter case and takes '-' for '_'. The kind is spelled out, so that no name is
 * mistaken for one. */
static void add_name(scoped_pool *pool, const pool_spec *spec)
{
    char *scope =
        new_text("%s%s%s.", pool->scope, spec->kind == TARN_KIND_HOST ? "host." : "", spec->name);

    for (char *letter = scope; *letter; letter++)
        *letter = (char)(*letter == '-' ? '_' : tolower((unsigned char)*letter));
    free(pool->scope);
    pool->scope = scope;
}

static scoped_pool *new_sorted_scopes(const pool_spec *specs, size_t count)
{
    scoped_pool *pools = new_array(count, sizeof *pools);

    for (size_t i = 0; i < count; i++) {
        pools[i].pool = i;
        pools[i].scope = specs[i].kind == TARN_KIND_HOST
                             ? new_text("host.")
                             : new_text("%s:%u.%s.", tarn_backend_name(specs[i].backend),
                                        specs[i].ordinal, tarn_kind_name(specs[i].kind));
    }
    qsort(pools, count, sizeof *pools, by_scope);
    for (size_t start = 0, length; start < count; start += length) {
        bool are_named = true;

        length = run_length(pools + start, pools + count);
        for (size_t i = start; i < start + length; i++)
            are_named &= is_plain_name(specs[pools[i].pool].name);
        for (size_t i = start; are_named && i < start + length; i++)
            add_name(&pools[i], &specs[pools[i].pool]);
    }
    qsort(pools, count, sizeof *pools, by_scope);
    return pools;
}

static size_t live_after(size_t live, const trace_event *event)
{
    return event->is_free ? live - event->size : live + event->size;
}

/* Fills `runs`, largest first, and returns their number. */
static size_t rank_scopes(const trace *recording, const scoped_pool *pools, scope_run *runs)
{
    size_t *run_of = new_array(recording->pool_count, sizeof *run_of);
    size_t count = 0;

    for (size_t start = 0; start < recording->pool_count; start += runs[count++].count) {
        runs[count].first = pools + start;
        runs[count].count = run_length(pools + start, pools + recording->pool_count);
        for (size_t i = 0; i < runs[count].count; i++)
            run_of[pools[start + i].pool] = count;
    }
    for (size_t i = 0; i < recording->recorded_count; i++) {
        scope_run *run = &runs[run_of[recording->details[i].pool]];

        run->is_used = true;
        run->live = live_after(run->live, &recording->events[i]);
        if (run->live > run->peak_live)
            run->peak_live = run->live;
    }
    free(run_of);
    qsort(runs, count, sizeof *runs, by_falling_peak);
    return count;
}

static void add_group(report *self, const scope_run *run)
{
    pool_group *group = &self->groups[self->group_count++];

    group->scope = new_text("%s", run->first->scope);
    group->pool_count = run->count;
    for (size_t i = 0; i < run->count; i++) {
        self->places[run->first[i].pool] = (pool_place){group, i % MOST_MEMBERS};
        if (i < MOST_MEMBERS)
            group->members[i] = &self->specs[run->first[i].pool];
    }
}

static void profile_group(const report *self, pool_group *group)
{
    const trace *recording = &self->trace;
    profile *events = &group->profile;
    size_t live = 0;

    for (size_t i = 0; i < recording->recorded_count; i++)
        events->event_count += self->places[recording->details[i].pool].group == group;
    for (size_t i = 0, number = 0; number < events->event_count; i++) {
        const trace_event *event = &recording->events[i];

        if (self->places[recording->details[i].pool].group != group)
            continue;
        live = live_after(live, event);
        if (live > events->peak_live) {
            events->peak_live = live;
            events->peak_event = number;
        }
        raise_column(events->live, events, number++, live);
        if (!event->is_free) {
            events->allocations++;
            events->counts[size_bin(event->size)]++;
            events->bytes[size_bin(event->size)] += (double)event->size;
        }
    }
    events->live_at_end = live;
}

static void read_specs(report *self)
{
    self->specs = new_array(self->trace.pool_count, sizeof *self->specs);
    for (size_t i = 0; i < self->trace.pool_count; i++) {
        const trace_pool *pool = &self->trace.pools[i];
        const char *recorded = pool->spec[0] ? pool->spec : "host";

        self->specs[i] = read_spec(self->given_spec ? self->given_spec : recorded, pool->name);
        if (self->given_spec && self->specs[i].unused[0])
            fail("--spec: '%s' has no bearing on a replay, which takes kind, name, pool, growth, "
                 "limit, slab_limit, thread_cache and idle_limit",
                 self->specs[i].unused);
    }
}

void form_groups(report *self)
{
    size_t pool_count = self->trace.pool_count;

    if (self->trace.recorded_count == 0)
        fail("%s has no allocations", self->path);
    read_specs(self);
    self->places = new_array(pool_count, sizeof *self->places);
    self->groups = new_array(MOST_GROUPS, sizeof *self->groups);

    scoped_pool *pools = new_sorted_scopes(self->specs, pool_count);
    scope_run *runs = new_array(pool_count, sizeof *runs);
    size_t run_count = rank_scopes(&self->trace, pools, runs);
    for (const scope_run *run = runs; run < runs + run_count; run++) {
        if (run->is_used && self->group_count < MOST_GROUPS)
            add_group(self, run);
        else if (run->is_used)
            self->omitted_pools += run->count;
    }
    for (size_t i = 0; i < self->group_count; i++)
        profile_group(self, &self->groups[i]);
    for (size_t i = 0; i < pool_count; i++)
        free(pools[i].scope);
    free(runs);
    free(pools);
}

/* What all of a group's pools were replayed with. It may have come from an earlier TARN_CONF, which
 * the new one replaces. */
static pool_settings shared_settings(const pool_group *group)
{
    pool_settings shared = group->members[0]->settings;

    for (size_t i = 1; i < MOST_MEMBERS && group->members[i]; i++) {
        for (size_t key = 0; key < KEYS; key++) {
            const char *value = group->members[i]->settings.values[key];

            if (shared.values[key] && (!value || strcmp(value, shared.values[key]) != 0))
                shared.values[key] = nullptr;
        }
    }
    return shared;
}

/* The quotes hold, since scopes and values are plain. */
char *new_best_conf(const report *self)
{
    char *entries = new_text("%s", "");

    for (const pool_group *group = self->groups; group < self->groups + self->group_count;
         group++) {
        pool_settings best = settings_over(shared_settings(group), group->best->change);
        char *more = new_settings_text(best, group->scope);
        char *longer = new_text("%s%s%s", entries, entries[0] && more[0] ? "," : "", more);

        free(more);
        free(entries);
        entries = longer;
    }

    char *conf = new_text("TARN_CONF='%s'", entries);
    free(entries);
    return conf;
}
