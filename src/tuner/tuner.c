/* The tuner's policies, and its table of runs: the picks whose end it waits for.
 *
 * One lock guards everything, and is never held across a driver call. A thread that needs a run's
 * events takes the run out of the others' reach first. */
#include "base/error.h"
#include "base/meta.h"
#include "tuner/history.h"
#include "tuner/stopwatch.h"

#include <string.h>
#include <tarn/tuner.h>

constexpr int DEFAULT_SAMPLES = 3;
constexpr int DEFAULT_INTERVAL = 1000;
constexpr int DEFAULT_KEYS = 4096;
constexpr int DEFAULT_PENDING = 1024;
constexpr size_t MOST_KEYS = (size_t)1 << 24;
constexpr size_t MOST_PENDING = (size_t)1 << 16;
constexpr int REMEMBERED_STREAMS = 32;

struct run {
    /* Its pick's, while that may start or finish it. 0 while it is spare, queued or in one thread's
     * hands. */
    uint64_t serial;
    uint64_t key;
    size_t candidate;
    struct run *next; /* among the spare or the queued */
    struct stopwatch watch;
};

struct run_queue {
    struct run *oldest;
    struct run *newest;
};

struct tarn_tuner {
    tarn_tuner_options options;
    size_t count;
    tarn_pool *pools[TARN_TUNER_MAX_CANDIDATES];
    _Atomic uint64_t turn; /* of round robin */
    struct run *runs;

    struct lock lock; /* RANK_TUNER; guards the rest */
    struct history history;
    size_t loads[TARN_TUNER_MAX_CANDIDATES];
    uint64_t last_serial;
    size_t used_runs;
    struct run *spares;
    struct run_queue queued; /* finished by the caller, but perhaps not by the device */
    atomic_bool has_queued;  /* a hint that may be read without the lock */
};

static bool is_auto(const tarn_tuner *tuner)
{
    return tuner->options.policy == TARN_TUNER_AUTO;
}

static void append(struct run_queue *queue, struct run_queue more)
{
    if (!more.oldest)
        return;
    *(queue->oldest ? &queue->newest->next : &queue->oldest) = more.oldest;
    queue->newest = more.newest;
    queue->newest->next = nullptr;
}

/* Needs the lock. */
static void retire(tarn_tuner *tuner, struct run *run, uint64_t nanoseconds)
{
    if (is_auto(tuner) && nanoseconds != 0)
        history_record(&tuner->history, run->key, run->candidate, nanoseconds);
    tuner->loads[run->candidate]--;
    run->serial = 0;
    run->watch.stream = nullptr;
    run->next = tuner->spares;
    tuner->spares = run;
}

/* Needs the lock. */
static void give_up_oldest(tarn_tuner *tuner)
{
    struct run *oldest = nullptr;

    for (size_t i = 0; i < tuner->used_runs; i++) {
        struct run *run = &tuner->runs[i];

        if (run->serial != 0 && (!oldest || run->serial < oldest->serial))
            oldest = run;
    }
    if (oldest)
        retire(tuner, oldest, 0);
}

/* Needs the lock. If every run is waiting for a device, the pick goes unwatched. */
static void open_run(tarn_tuner *tuner, uint64_t key, tarn_pick *pick)
{
    if (!tuner->spares && tuner->used_runs < tuner->options.max_pending)
        tuner->spares = &tuner->runs[tuner->used_runs++];
    else if (!tuner->spares)
        give_up_oldest(tuner);

    struct run *run = tuner->spares;
    if (!run)
        return;
    tuner->spares = run->next;
    tuner->loads[pick->candidate]++;
    run->key = key;
    run->candidate = pick->candidate;
    run->serial = pick->internal.serial = ++tuner->last_serial;
    pick->internal.run = (size_t)(run - tuner->runs);
    pick->wants_time = is_auto(tuner);
}

/* Puts a pick's run in this thread's hands. NULL if it has none, or no longer has. */
static struct run *claim_run(const tarn_pick *pick)
{
    if (pick->internal.serial == 0)
        return nullptr;

    tarn_tuner *tuner = pick->internal.tuner;
    struct run *run = &tuner->runs[pick->internal.run];
    lock_take(&tuner->lock);
    bool is_current = run->serial == pick->internal.serial;
    if (is_current)
        run->serial = 0;
    lock_drop(&tuner->lock);
    return is_current ? run : nullptr;
}

/* Retires the runs that have ended and returns the rest. A stream's work ends in order, so one
 * unfinished run answers for all that follow it there. */
static struct run_queue poll_runs(tarn_tuner *tuner, struct run *run)
{
    const tarn_stream *busy[REMEMBERED_STREAMS];
    size_t busy_count = 0;
    struct run_queue left = {};

    for (struct run *next; run; run = next) {
        uint64_t nanoseconds = 0;
        size_t at = 0;

        next = run->next;
        while (at < busy_count && busy[at] != run->watch.stream)
            at++;
        if (at == busy_count && stopwatch_read(&run->watch, &nanoseconds)) {
            lock_take(&tuner->lock);
            retire(tuner, run, nanoseconds);
            lock_drop(&tuner->lock);
            continue;
        }
        if (at == busy_count && busy_count < COUNT_OF(busy))
            busy[busy_count++] = run->watch.stream;
        append(&left, (struct run_queue){run, run});
    }
    return left;
}

static void collect(tarn_tuner *tuner)
{
    if (!LOAD(tuner->has_queued, relaxed))
        return;

    lock_take(&tuner->lock);
    struct run *taken = tuner->queued.oldest;
    tuner->queued = (struct run_queue){};
    STORE(tuner->has_queued, false, relaxed);
    lock_drop(&tuner->lock);

    struct run_queue left = poll_runs(tuner, taken);
    if (!left.oldest)
        return;
    lock_take(&tuner->lock);
    append(&left, tuner->queued);
    tuner->queued = left;
    STORE(tuner->has_queued, true, relaxed);
    lock_drop(&tuner->lock);
}

static size_t least_loaded(const tarn_tuner *tuner)
{
    size_t least = 0;

    for (size_t i = 1; i < tuner->count; i++) {
        if (tuner->loads[i] < tuner->loads[least])
            least = i;
    }
    return least;
}

/* A graph would repeat a trial for ever, and its work does not run now, so it is not watched. */
static void pick_by_feedback(tarn_tuner *tuner, uint64_t key, bool is_capturing, tarn_pick *pick)
{
    struct choice choice = {};

    collect(tuner);
    lock_take(&tuner->lock);
    if (!is_auto(tuner))
        choice = (struct choice){.candidate = least_loaded(tuner), .is_sample = !is_capturing};
    else if (is_capturing)
        choice.candidate = history_fastest(&tuner->history, key);
    else
        choice = history_choose(&tuner->history, key);
    pick->candidate = choice.candidate;
    if (choice.is_sample)
        open_run(tuner, key, pick);
    lock_drop(&tuner->lock);
}

tarn_status tarn_tuner_pick(tarn_tuner *tuner, uint64_t key, tarn_stream *stream, tarn_pick *pick)
{
    REQUIRE(tuner);
    REQUIRE(pick);

    *pick = (tarn_pick){.internal.tuner = tuner};
    if (tuner->options.policy == TARN_TUNER_FIXED)
        pick->candidate = tuner->options.fixed_candidate;
    else if (tuner->options.policy == TARN_TUNER_ROUND_ROBIN)
        pick->candidate =
            atomic_fetch_add_explicit(&tuner->turn, 1, memory_order_relaxed) % tuner->count;
    else
        pick_by_feedback(tuner, key, stream && stream_is_capturing(stream), pick);
    pick->pool = tuner->pools[pick->candidate];
    return stream ? tarn_tuner_start(pick, stream) : TARN_OK;
}

tarn_status tarn_tuner_start(tarn_pick *pick, tarn_stream *stream)
{
    REQUIRE(pick);
    REQUIRE(stream);

    tarn_tuner *tuner = pick->internal.tuner;
    struct run *run = claim_run(pick);
    pick->wants_time = false;
    if (!run)
        return TARN_OK;

    bool is_started = stopwatch_start(&run->watch, stream, is_auto(tuner));
    pick->wants_time = is_auto(tuner) && !is_started && !stream_is_capturing(stream);
    lock_take(&tuner->lock);
    run->serial = pick->internal.serial;
    lock_drop(&tuner->lock);
    return TARN_OK;
}

tarn_status tarn_tuner_finish(const tarn_pick *pick, uint64_t nanoseconds)
{
    REQUIRE(pick);

    tarn_tuner *tuner = pick->internal.tuner;
    struct run *run = claim_run(pick);
    if (!run)
        return TARN_OK;

    bool is_queued = nanoseconds == 0 && stopwatch_stop(&run->watch);
    lock_take(&tuner->lock);
    if (is_queued) {
        append(&tuner->queued, (struct run_queue){run, run});
        STORE(tuner->has_queued, true, relaxed);
    } else {
        retire(tuner, run, nanoseconds);
    }
    lock_drop(&tuner->lock);
    return TARN_OK;
}

static tarn_status require_at_most(const char *what, size_t value, size_t most)
{
    if (value <= most)
        return TARN_OK;
    return tarn_fail(TARN_ERROR_INVALID_ARGUMENT, "the tuner's %s is %zu, but may be at most %zu",
                     what, value, most);
}

tarn_status tarn_tuner_query(tarn_tuner *tuner, uint64_t key, size_t candidate,
                             tarn_candidate_info *info)
{
    REQUIRE(tuner);
    REQUIRE(info);
    TRY(require_at_most("candidate", candidate, tuner->count - 1));

    collect(tuner);
    lock_take(&tuner->lock);
    *info = (tarn_candidate_info){
        .nanoseconds = is_auto(tuner) ? history_median(&tuner->history, key, candidate) : 0,
        .load = tuner->loads[candidate]};
    lock_drop(&tuner->lock);
    return TARN_OK;
}

static tarn_status check_candidates(tarn_pool *const *candidates, size_t count)
{
    if (count == 0)
        return tarn_fail(TARN_ERROR_INVALID_ARGUMENT, "a tuner needs at least one candidate");
    TRY(require_at_most("count of candidates", count, TARN_TUNER_MAX_CANDIDATES));
    for (size_t i = 0; i < count; i++) {
        if (!candidates[i])
            return tarn_fail(TARN_ERROR_INVALID_ARGUMENT, "the tuner's candidate %zu is NULL", i);
    }
    return TARN_OK;
}

static tarn_status complete_options(tarn_tuner_options *options, size_t count)
{
    if (options->samples == 0)
        options->samples = DEFAULT_SAMPLES;
    if (options->resample_interval == 0)
        options->resample_interval = DEFAULT_INTERVAL;
    if (options->max_keys == 0)
        options->max_keys = DEFAULT_KEYS;
    if (options->max_pending == 0)
        options->max_pending = DEFAULT_PENDING;
    TRY(require_at_most("policy", (size_t)options->policy, TARN_TUNER_LEAST_LOADED));
    TRY(require_at_most("fixed_candidate", options->fixed_candidate, count - 1));
    TRY(require_at_most("samples", options->samples, TARN_TUNER_MAX_SAMPLES));
    TRY(require_at_most("max_keys", options->max_keys, MOST_KEYS));
    return require_at_most("max_pending", options->max_pending, MOST_PENDING);
}

static void free_tuner(tarn_tuner *tuner)
{
    history_destroy(&tuner->history);
    meta_free(tuner->runs, tuner->options.max_pending * sizeof *tuner->runs);
    META_DELETE(tuner);
}

tarn_status tarn_tuner_create(tarn_pool *const *candidates, size_t count,
                              const tarn_tuner_options *options, tarn_tuner **tuner)
{
    tarn_tuner_options chosen = options ? *options : (tarn_tuner_options){};

    REQUIRE(candidates);
    REQUIRE(tuner);
    TRY(check_candidates(candidates, count));
    TRY(complete_options(&chosen, count));

    tarn_tuner *made = META_NEW(tarn_tuner);
    if (!made)
        return self.status;
    made->options = chosen;
    made->count = count;
    memcpy(made->pools, candidates, count * sizeof(tarn_pool *));
    made->runs = meta_alloc(chosen.max_pending * sizeof *made->runs);

    struct history_shape shape = {.max_keys = chosen.max_keys,
                                  .candidates = count,
                                  .samples = chosen.samples,
                                  .interval = chosen.resample_interval};
    if (!made->runs || (is_auto(made) && history_init(&made->history, shape) != TARN_OK)) {
        free_tuner(made);
        return self.status;
    }
    lock_init(&made->lock, RANK_TUNER);
    *tuner = made;
    return TARN_OK;
}

tarn_status tarn_tuner_destroy(tarn_tuner *tuner)
{
    if (!tuner)
        return TARN_OK;
    for (size_t i = 0; i < tuner->used_runs; i++)
        stopwatch_clear(&tuner->runs[i].watch);
    lock_destroy(&tuner->lock, RANK_TUNER);
    free_tuner(tuner);
    return TARN_OK;
}
