/* Enters the contenders, gives them turns, and sums the turns up. */
#include "contest.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A turn of a very slow entrant is mostly set-up. Once it has used this many times the row's
 * measured time, it sits out the remaining rounds. */
constexpr int ALLOWANCE = 6;

/* Takes over `name`. */
static void enter(contest *match, char *name, contender who)
{
    entrant *added = &match->entrants[match->entrant_count++];

    added->name = name;
    added->child = (worker){.who = who, .about.memory = match->memory};
    worker_start(&added->child);
}

static void check_peer_names(const text_list *names)
{
    for (size_t i = 0; i < names->count; i++) {
        const contender *const *peer = known_peers;

        while (*peer && strcmp((*peer)->name, names->items[i]) != 0)
            peer++;
        if (!*peer && strcmp(names->items[i], "none") != 0)
            fail("there is no peer '%s'; --help lists them", names->items[i]);
    }
}

static void enter_specs(contest *match, const options *chosen)
{
    for (size_t i = 0; i < chosen->specs.count; i++) {
        const char *spec = chosen->specs.items[i];

        enter(match, chosen->specs.count > 1 ? new_text("tarn %s", spec) : new_text("tarn"),
              tarn_contender(spec));
    }
    for (size_t i = 0; i < chosen->specs.count; i++) {
        entrant *each = &match->entrants[i];

        each->start = worker_await_start(&each->child, chosen->timeout_s);
        if (each->start.status != OK)
            fail("opening '%s' %s: %s", chosen->specs.items[i], outcome_name(each->start.status),
                 each->start.cause);
    }
    match->memory = match->entrants[0].child.about.memory;
}

static bool has_work(const plan *schedule, unsigned traits)
{
    for (size_t i = 0; i < schedule->row_count; i++)
        if (traits_suit(traits, &schedule->rows[i]))
            return true;
    return false;
}

static char *plugin_name(const char *file)
{
    const char *name = basename(file), *suffix = strstr(name, ".so");

    return new_text("%.*s", (int)(suffix ? (size_t)(suffix - name) : strlen(name)), name);
}

static void enter_peers(contest *match, const options *chosen)
{
    for (const contender *const *each = known_peers; *each; each++) {
        const contender *peer = *each;
        bool serves = traits_serve(peer->traits, &match->memory);
        bool named = text_list_has(&chosen->peers, peer->name);

        if (named && !serves)
            fail("the peer %s does not serve the memory of '%s'", peer->name,
                 chosen->specs.items[0]);
        if (serves && (named || !chosen->peers.count) && has_work(match->schedule, peer->traits))
            enter(match, new_text("%s", peer->name), *peer);
    }
    for (size_t i = 0; i < chosen->peer_libraries.count; i++) {
        const char *file = chosen->peer_libraries.items[i];

        enter(match, plugin_name(file), plugin_contender(file));
    }
    for (size_t i = chosen->specs.count; i < match->entrant_count; i++) {
        entrant *each = &match->entrants[i];

        each->start = worker_await_start(&each->child, chosen->timeout_s);
        if (each->start.status == FAILED)
            each->start.status = ABSENT;
    }
}

contest contest_open(plan *schedule)
{
    const options *chosen = schedule->chosen;
    size_t most = chosen->specs.count + chosen->peer_libraries.count;

    for (const contender *const *peer = known_peers; *peer; peer++)
        most++;
    check_peer_names(&chosen->peers);

    contest match = {.schedule = schedule, .entrants = new_array(most, sizeof *match.entrants)};
    enter_specs(&match, chosen);
    plan_rows(schedule, &match.memory);
    enter_peers(&match, chosen);
    for (size_t i = 0; i < match.entrant_count; i++)
        match.entrants[i].cells = new_array(schedule->row_count, sizeof(cell));
    return match;
}

static verdict take_turn(const options *chosen, worker *child, const row *work, sample *figures)
{
    if (!child->pid) {
        worker_start(child);

        verdict start = worker_await_start(child, chosen->timeout_s);
        if (start.status != OK)
            return start;
    }

    verdict result =
        worker_run(child, work, chosen->time_ms * INT64_C(1000000), chosen->timeout_s, figures);

    /* A malloc is empty only in a new process. A GPU driver takes too long to start for that. */
    if (child->about.memory.backend == TARN_BACKEND_HOST)
        worker_stop(child);
    return result;
}

/* Of the field at `offset`, among the turns that measured it. */
static double over_turns(const sample *turns, unsigned count, size_t offset, double fraction)
{
    double values[MAX_ROUNDS];
    size_t known = 0;

    for (unsigned i = 0; i < count; i++) {
        memcpy(&values[known], (const char *)&turns[i] + offset, sizeof *values);
        known += !isnan(values[known]);
    }
    return quantile(values, known, fraction);
}

static void sum_up(cell *total, const sample *turns)
{
#define OVER_TURNS(field, fraction) \
    over_turns(turns, total->rounds, offsetof(sample, field), fraction)
    total->figures = (sample){.ns = OVER_TURNS(ns, 0.5),
                              .p99_ns = OVER_TURNS(p99_ns, 0.5),
                              .first_pass_ms = OVER_TURNS(first_pass_ms, 0.5),
                              .reserved_over_live = OVER_TURNS(reserved_over_live, 1),
                              .provider_calls = OVER_TURNS(provider_calls, 1)};
    total->spread =
        total->rounds > 1 ? (OVER_TURNS(ns, 1) - OVER_TURNS(ns, 0)) / 2 / total->figures.ns : NAN;
#undef OVER_TURNS
}

static double time_of(const cell *result)
{
    return result->result.status == OK ? result->figures.ns : NAN;
}

static void measure_row(contest *match, size_t index)
{
    const options *chosen = match->schedule->chosen;
    const row *work = &match->schedule->rows[index];
    size_t count = match->entrant_count;
    int64_t allowance = INT64_C(1000000) * ALLOWANCE * chosen->rounds * chosen->time_ms;
    sample *turns = new_array(count * chosen->rounds, sizeof *turns);
    int64_t *spent = new_array(count, sizeof *spent);

    for (size_t turn = 0; turn < count * chosen->rounds; turn++) {
        size_t round = turn / count, i = (turn + round) % count; /* nobody always goes first */
        entrant *each = &match->entrants[i];
        cell *total = &each->cells[index];

        if (each->start.status != OK || !traits_suit(each->child.about.traits, work) ||
            total->result.status > OK || spent[i] > allowance)
            continue;

        int64_t start = now_ns();
        total->result = take_turn(chosen, &each->child, work, &turns[i * chosen->rounds + round]);
        total->rounds += total->result.status == OK;
        spent[i] += now_ns() - start;
    }
    for (size_t i = 0; i < count; i++) {
        cell *total = &match->entrants[i].cells[index];

        sum_up(total, &turns[i * chosen->rounds]);
        total->ratio = time_of(total) / time_of(&match->entrants[0].cells[index]);
        total->growth = work->tenfold ? time_of(total) / time_of(total - 1) : NAN;
    }
    free(spent);
    free(turns);
}

/* Fills `mean` from the `count` cells before it, leaving out the traces that did not finish. */
static void average_traces(cell *mean, size_t count)
{
    double ns = 0, first_pass = 0, reserved = 0, ratio = 0;
    size_t done = 0;

    for (const cell *each = mean - count; each < mean; each++) {
        if (each->result.status != OK)
            continue;
        done++;
        ns += log(each->figures.ns);
        first_pass += log(each->figures.first_pass_ms);
        reserved += log(each->figures.reserved_over_live);
        ratio += log(each->ratio);
    }
    if (done == 0)
        return;

    double n = (double)done;
    *mean = (cell){.result.status = OK,
                   .figures = {exp(ns / n), NAN, exp(first_pass / n), exp(reserved / n), NAN},
                   .spread = NAN,
                   .ratio = exp(ratio / n),
                   .growth = NAN};
    if (done < count)
        snprintf(mean->result.cause, sizeof mean->result.cause, "only %zu of %zu traces", done,
                 count);
}

void contest_run_row(contest *match, size_t index)
{
    const row *work = &match->schedule->rows[index];

    if (work->work != WORK_MEAN_OF_TRACES) {
        measure_row(match, index);
        return;
    }
    for (size_t i = 0; i < match->entrant_count; i++)
        average_traces(&match->entrants[i].cells[index], work->trace_count);
}

bool contest_tarn_failed(const contest *match)
{
    for (size_t i = 0; i < match->schedule->chosen->specs.count; i++)
        for (size_t j = 0; j < match->schedule->row_count; j++)
            if (match->entrants[i].cells[j].result.status > OK)
                return true;
    return false;
}

void contest_close(contest *match)
{
    for (size_t i = 0; i < match->entrant_count; i++)
        worker_dismiss(&match->entrants[i].child);
    for (size_t i = 0; i < match->entrant_count; i++) {
        worker_stop(&match->entrants[i].child);
        free(match->entrants[i].name);
        free(match->entrants[i].cells);
    }
    free(match->entrants);
}
