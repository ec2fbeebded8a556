/* A key's picks go round a cycle: each candidate in turn gets one discarded run and its samples,
 * then the fastest gets the interval. The cycle never waits for a time, so one that comes late or
 * never holds nothing up. */
#include "tuner/history.h"

#include "base/error.h"
#include "base/meta.h"

#include <string.h>

struct entry {
    struct link in_bucket;
    uint64_t key;
    uint64_t step; /* in the cycle */
    size_t fastest;
    bool is_recent;   /* picked again since the hand last passed */
    uint64_t times[]; /* `samples` for each candidate, newest first; 0 where there is none yet */
};

static size_t entry_bytes(const struct history_shape *shape)
{
    return sizeof(struct entry) + shape->candidates * shape->samples * sizeof(uint64_t);
}

static size_t table_bytes(const struct history_shape *shape)
{
    return shape->max_keys * (sizeof(struct list) + entry_bytes(shape));
}

tarn_status history_init(struct history *history, struct history_shape shape)
{
    *history = (struct history){.shape = shape, .buckets = meta_alloc(table_bytes(&shape))};
    return history->buckets ? TARN_OK : self.status;
}

void history_destroy(struct history *history)
{
    meta_free(history->buckets, table_bytes(&history->shape));
}

static struct entry *entry_at(const struct history *history, size_t index)
{
    char *entries = (char *)(history->buckets + history->shape.max_keys);

    return (struct entry *)(entries + index * entry_bytes(&history->shape));
}

/* Keys are often addresses or sizes. The product's top bits depend on all of theirs. */
static struct list *bucket_of(const struct history *history, uint64_t key)
{
    uint64_t hash = hash_word(key, 32);

    return &history->buckets[hash * history->shape.max_keys >> 32];
}

static struct entry *find(const struct history *history, uint64_t key)
{
    LIST_FOR_EACH (struct entry, entry, bucket_of(history, key), in_bucket) {
        if (entry->key == key)
            return entry;
    }
    return nullptr;
}

static struct entry *forget_one(struct history *history)
{
    for (;;) {
        struct entry *entry = entry_at(history, history->hand);

        history->hand = (history->hand + 1) % history->shape.max_keys;
        if (!entry->is_recent) {
            list_remove(&entry->in_bucket);
            return memset(entry, 0, entry_bytes(&history->shape));
        }
        entry->is_recent = false;
    }
}

static struct entry *find_or_add(struct history *history, uint64_t key)
{
    struct entry *entry = find(history, key);

    if (entry) {
        entry->is_recent = true;
        return entry;
    }
    entry = history->used < history->shape.max_keys ? entry_at(history, history->used++)
                                                    : forget_one(history);
    entry->key = key;
    list_push(bucket_of(history, key), &entry->in_bucket);
    return entry;
}

struct choice history_choose(struct history *history, uint64_t key)
{
    struct entry *entry = find_or_add(history, key);
    size_t runs_each = 1 + history->shape.samples;
    size_t trials = history->shape.candidates * runs_each;

    if (entry->step >= trials && entry->step - trials >= history->shape.interval)
        entry->step = 0;

    uint64_t step = entry->step++;
    if (step >= trials)
        return (struct choice){.candidate = entry->fastest};
    return (struct choice){.candidate = step / runs_each, .is_sample = step % runs_each != 0};
}

size_t history_fastest(const struct history *history, uint64_t key)
{
    const struct entry *entry = find(history, key);

    return entry ? entry->fastest : 0;
}

/* Of an even number it is the lower of the middle two, since disturbances only add time. */
static uint64_t median(const struct history *history, const struct entry *entry, size_t candidate)
{
    const uint64_t *times = &entry->times[candidate * history->shape.samples];
    uint64_t least = 0;
    size_t count = 0;

    while (count < history->shape.samples && times[count] != 0)
        count++;
    for (size_t i = 0; i < count; i++) {
        size_t not_above = 0;

        for (size_t other = 0; other < count; other++)
            not_above += times[other] <= times[i];
        if (2 * not_above >= count && (least == 0 || times[i] < least))
            least = times[i];
    }
    return least;
}

void history_record(struct history *history, uint64_t key, size_t candidate, uint64_t nanoseconds)
{
    struct entry *entry = find(history, key);
    if (!entry)
        return;

    uint64_t *times = &entry->times[candidate * history->shape.samples];
    memmove(times + 1, times, (history->shape.samples - 1) * sizeof *times);
    times[0] = nanoseconds;

    /* A candidate with no time ranks after those that have one, and before one that failed. */
    uint64_t best = UINT64_MAX;
    for (size_t i = 0; i < history->shape.candidates; i++) {
        uint64_t time = median(history, entry, i);
        uint64_t rank = time != 0 ? time : UINT64_MAX - 1;

        if (i == 0 || rank < best) {
            best = rank;
            entry->fastest = i;
        }
    }
}

uint64_t history_median(const struct history *history, uint64_t key, size_t candidate)
{
    const struct entry *entry = find(history, key);

    return entry ? median(history, entry, candidate) : 0;
}
