/* A tuner picks, for each piece of work, which of several pools its memory should come from.
 *
 *     tarn_tuner_pick(tuner, key, stream, &pick);
 *     ... allocate from pick.pool, queue the work on the stream, free ...
 *     tarn_tuner_finish(&pick, 0);
 *
 * No call waits for a device. Times are collected by later picks: there is no host callback. */
#ifndef TARN_TUNER_H
#define TARN_TUNER_H

#include <tarn/status.h>

#define TARN_TUNER_MAX_CANDIDATES 64
#define TARN_TUNER_MAX_SAMPLES 15

/* In place of a time: the work could not run on this candidate. Slower than any time. */
#define TARN_TUNER_FAILED UINT64_MAX

typedef struct tarn_tuner tarn_tuner;

typedef enum tarn_tuner_policy {
    /* For each key: tries each candidate, discards its first run and keeps the fastest. */
    TARN_TUNER_AUTO = 0,
    TARN_TUNER_FIXED = 1,
    TARN_TUNER_ROUND_ROBIN = 2,
    /* The candidate with the fewest unfinished picks; among equals, the earliest. */
    TARN_TUNER_LEAST_LOADED = 3,
} tarn_tuner_policy;

typedef struct tarn_tuner_options {
    tarn_tuner_policy policy;
    size_t fixed_candidate; /* the index that TARN_TUNER_FIXED picks */
    size_t samples;         /* timed runs of each candidate, whose median counts; 0 for 3 */
    uint64_t
        resample_interval; /* a key's picks between trials; 0 for 1,000, UINT64_MAX for never */
    size_t max_keys;       /* beyond it, one not used lately is forgotten; 0 for 4,096 */
    size_t max_pending;    /* beyond it, the oldest unfinished pick is given up; 0 for 1,024 */
    uint64_t reserved[8];
} tarn_tuner_options;

/* May be copied, and finished by another thread. */
typedef struct tarn_pick {
    tarn_pool *pool;
    size_t candidate; /* the pool's index */
    bool wants_time;  /* no device event times this run, so the caller should */
    struct {
        tarn_tuner *tuner;
        uint64_t serial;
        size_t run;
    } internal;
    uint64_t reserved[2];
} tarn_pick;

typedef struct tarn_candidate_info {
    uint64_t nanoseconds; /* the median of its latest samples for the key; 0 if it has none */
    size_t load;          /* its picks, of any key, that the tuner is waiting for */
    uint64_t reserved[6];
} tarn_candidate_info;

/* The array is copied. The tuner only hands the pools back, so one may stand in it twice, for two
 * ways of using it. All the tuner's memory is set aside here. */
TARN_API tarn_status tarn_tuner_create(tarn_pool *const *candidates, size_t count,
                                       const tarn_tuner_options *options, tarn_tuner **tuner);

/* No thread may use the tuner or its picks from now on. NULL is fine. */
TARN_API tarn_status tarn_tuner_destroy(tarn_tuner *tuner);

/* `key` is any number that names a kind of work. The work is what is queued on `stream` between
 * this call and tarn_tuner_finish, and the stream must stay attached that long. `stream` is NULL
 * for work that the caller times. A capturing stream gets the best candidate so far, never a trial,
 * and nothing is added to its graph. */
TARN_API tarn_status tarn_tuner_pick(tarn_tuner *tuner, uint64_t key, tarn_stream *stream,
                                     tarn_pick *pick);

/* Starts the work of a pick afresh, on `stream`: for a stream that depends on the candidate, or to
 * leave preparations out of the time. Updates `wants_time`. */
TARN_API tarn_status tarn_tuner_start(tarn_pick *pick, tarn_stream *stream);

/* Says that the work is all queued or, without a stream, done. `nanoseconds` is the caller's own
 * time, which wins over the events', or 0 for none. Finishing a pick again does nothing. On Level
 * Zero this appends to the pick's command list, as picking and starting do. */
TARN_API tarn_status tarn_tuner_finish(const tarn_pick *pick, uint64_t nanoseconds);

/* Collects the work that has ended, and says what is known of one candidate. */
TARN_API tarn_status tarn_tuner_query(tarn_tuner *tuner, uint64_t key, size_t candidate,
                                      tarn_candidate_info *info);

#endif
