/* Turns the chosen workloads into rows. */
#ifndef BENCH_PLAN_H
#define BENCH_PLAN_H

#include "options.h"
#include "row.h"
#include "trace_set.h"

typedef struct plan {
    const options *chosen;
    trace_set traces;
    row *rows;
    size_t row_count;
} plan;

/* Checks the workloads' names and reads the traces, before any driver is started. */
plan plan_prepare(const options *chosen);

/* Adds the rows, whose sizes depend on the memory. */
void plan_rows(plan *schedule, const target *memory);

void plan_destroy(plan *schedule);

#endif
