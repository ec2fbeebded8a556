/* What auto-tuning remembers of each key: where it stands in its cycle of trials, and each
 * candidate's latest times. Its size is fixed at creation. The caller does the locking. */
#ifndef TARN_TUNER_HISTORY_H
#define TARN_TUNER_HISTORY_H

#include "base/list.h"

#include <tarn/status.h>

struct history_shape {
    size_t max_keys;
    size_t candidates;
    size_t samples;
    uint64_t interval;
};

struct history {
    struct history_shape shape;
    struct list *buckets; /* max_keys of them, followed by as many entries */
    size_t used;
    size_t hand; /* the next entry to consider forgetting */
};

struct choice {
    size_t candidate;
    bool is_sample; /* its time should be recorded */
};

tarn_status history_init(struct history *history, struct history_shape shape);
void history_destroy(struct history *history);

/* Takes the key's next step: a trial, or the fastest candidate. */
struct choice history_choose(struct history *history, uint64_t key);

/* The fastest so far, without taking a step. The first candidate if nothing is known. */
size_t history_fastest(const struct history *history, uint64_t key);

/* Does nothing if the key has been forgotten. */
void history_record(struct history *history, uint64_t key, size_t candidate, uint64_t nanoseconds);

/* 0 if there is no sample. */
uint64_t history_median(const struct history *history, uint64_t key, size_t candidate);

#endif
