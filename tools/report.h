/* The parts of `tarn report`. A trace's pools are sorted into groups, each group is replayed under
 * several settings on a stand-in for its memory, and the outcomes are drawn. */
#ifndef TOOLS_REPORT_H
#define TOOLS_REPORT_H

#include "command.h"
#include "trace.h"

enum {
    MOST_GROUPS = 8,   /* the largest are shown */
    MOST_MEMBERS = 32, /* a group's further pools are replayed on these */
    MOST_VARIANTS = 9,
    TIME_COLUMNS = 420,
    MAP_COLUMNS = 420,
    MAP_ROWS = 10,
    MAP_CELLS = MAP_COLUMNS * MAP_ROWS,
    SIZE_BINS = 65, /* bin N holds the sizes above 2^(N-1), up to 2^N */

    /* What "best" means: see choose_best. */
    ALLOCATIONS_PER_CALL = 20,
    TIE_PERCENT = 2,
};

/* This command has the jemalloc pool, but the recorded program may not. */
#define JEMALLOC_ENTRY "pool=jemalloc"
#define JEMALLOC_NOTE "Add libtarn_jemalloc.so to LD_PRELOAD, unless the program links it."

/* The keys of a spec that bear on a replay. */
enum { KEY_POOL, KEY_GROWTH, KEY_LIMIT, KEY_SLAB_LIMIT, KEY_THREAD_CACHE, KEY_IDLE_LIMIT, KEYS };

typedef struct pool_settings {
    const char *values[KEYS]; /* NULL where nothing is said */
} pool_settings;

typedef struct pool_spec {
    tarn_backend backend;
    unsigned ordinal;
    tarn_memory_kind kind;
    const char *name;
    pool_settings settings;
    const char *unused; /* the entries that have no bearing; empty if there are none */
    char *storage;
} pool_spec;

typedef struct map_cell {
    float live_share;
    bool starts_block; /* one that is wider than a cell */
    bool starts_span;  /* its addresses do not follow on from the last cell's */
} map_cell;

/* The backed memory at one moment, in address order with the gaps closed. */
typedef struct address_map {
    size_t backed_bytes;
    size_t span_count;
    map_cell cells[MAP_CELLS];
} address_map;

typedef struct outcome {
    pool_settings change; /* laid over each pool's own settings */
    char *failure;        /* NULL if the replay reached the end */
    size_t peak_reserved;
    uint64_t provider_calls;
    size_t reserved[TIME_COLUMNS]; /* the most in each column */
    address_map map;               /* at the peak of live bytes */
} outcome;

/* What a group's events say by themselves. Live bytes are those that were asked for. */
typedef struct profile {
    size_t event_count;
    size_t allocations;
    size_t peak_live;
    size_t peak_event;
    size_t live_at_end;
    size_t live[TIME_COLUMNS];
    size_t counts[SIZE_BINS];
    double bytes[SIZE_BINS];
} profile;

/* The pools that one scope of TARN_CONF selects. */
typedef struct pool_group {
    char *scope; /* with its final dot */
    size_t pool_count;
    const pool_spec *members[MOST_MEMBERS];
    profile profile;
    tarn_provider_info memory;
    outcome outcomes[MOST_VARIANTS];
    size_t outcome_count;
    uint64_t call_allowance;
    const outcome *first; /* the first that reached the end */
    const outcome *best;
} pool_group;

/* Where one of the trace's pools is replayed. */
typedef struct pool_place {
    pool_group *group; /* NULL if it is left out */
    size_t member;
} pool_place;

typedef struct report {
    const char *path;
    const char *given_spec; /* NULL without --spec */
    trace trace;
    pool_spec *specs; /* these two have one for each of the trace's pools */
    pool_place *places;
    pool_group *groups;
    size_t group_count;
    size_t omitted_pools;
} report;

static inline size_t column_count(const profile *events)
{
    return events->event_count < TIME_COLUMNS ? events->event_count : TIME_COLUMNS;
}

static inline void raise_column(size_t *columns, const profile *events, size_t event, size_t bytes)
{
    size_t *column = &columns[event * column_count(events) / events->event_count];

    if (bytes > *column)
        *column = bytes;
}

static inline unsigned size_bin(size_t size)
{
    return size <= 1 ? 0 : 64 - (unsigned)__builtin_clzll(size - 1);
}

/* report_spec.c. Reading opens no device. A `name` that is not empty wins over the spec's. */
pool_spec read_spec(const char *text, const char *name);
pool_settings settings_over(pool_settings below, pool_settings above);
char *new_settings_text(pool_settings settings, const char *scope);

/* report_groups.c */
void form_groups(report *self);
char *new_best_conf(const report *self);

/* report_stand_in.c: a provider that hands out addresses, backs nothing and counts. */
typedef struct stand_in_counts {
    size_t reserved;
    size_t peak_reserved;
    uint64_t calls;
} stand_in_counts;

tarn_provider_info memory_like(const pool_spec *spec);
tarn_provider *stand_in_create(const tarn_provider_info *memory, stand_in_counts *counts);

/* report_replay.c */
void replay_group(const report *self, pool_group *group);

/* report_map.c. Blocks with a NULL base are skipped. */
typedef struct live_block {
    void *base;
    size_t size;
} live_block;

void take_map(address_map *map, tarn_pool *const *pools, size_t pool_count,
              const live_block *blocks, size_t block_count);

/* report_charts.c */
typedef struct byte_text {
    char text[24];
} byte_text;

byte_text in_units(double bytes);
void draw_timeline(FILE *out, const pool_group *group);
void draw_histogram(FILE *out, const profile *events);
void draw_map(FILE *out, const address_map *map);

/* report_page.c */
void write_page(FILE *out, const report *self);

#endif
