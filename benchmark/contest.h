/* Runs the plan: who takes part, in what order, and what their turns add up to. */
#ifndef BENCH_CONTEST_H
#define BENCH_CONTEST_H

#include "plan.h"
#include "worker.h"

/* One entrant's result in one row. NAN marks a figure that was not measured. */
typedef struct cell {
    verdict result;
    unsigned rounds;
    sample figures; /* the median of the times, and the worst of the memory figures */
    double spread;  /* half the range of the turns' times, over their median */
    double ratio;   /* its time over that of the first spec */
    double growth;  /* its time over its own at a tenth of the scale */
} cell;

typedef struct entrant {
    char *name;
    worker child;
    verdict start;
    cell *cells; /* one for each row */
} entrant;

typedef struct contest {
    plan *schedule;
    target memory;     /* that of the first spec */
    entrant *entrants; /* the specs, then the peers */
    size_t entrant_count;
} contest;

/* Starts everyone and completes the plan. Exits if a spec cannot be opened. */
contest contest_open(plan *schedule);

/* Rows must be run in order. */
void contest_run_row(contest *match, size_t index);

bool contest_tarn_failed(const contest *match);
void contest_close(contest *match);

#endif
