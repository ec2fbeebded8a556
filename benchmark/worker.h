/* A child process that loads one contender and does its turns, so that no contender can disturb,
 * crash or hang another. The parent loads no driver and starts no thread, so it is safe to fork. */
#ifndef BENCH_WORKER_H
#define BENCH_WORKER_H

#include "contenders/contender.h"

#include <sys/types.h>

/* Those after OK are the ways to go wrong. */
typedef enum outcome { NOT_RUN, OK, ABSENT, FAILED, CRASHED, TIMED_OUT } outcome;

typedef struct verdict {
    outcome status;
    char cause[MESSAGE_SIZE];
} verdict;

typedef struct worker {
    contender who;
    profile about;
    pid_t pid; /* 0 while there is no process */
    int socket;
} worker;

const char *outcome_name(outcome status);

/* Returns at once, so that several workers can start their drivers together. */
void worker_start(worker *child);

/* After any verdict but OK from these two, the process is gone. */
verdict worker_await_start(worker *child, unsigned timeout_s);
verdict worker_run(worker *child, const row *work, int64_t time_ns, unsigned timeout_s,
                   sample *result);

/* Dismissing is optional: it lets several workers exit together before each is waited for. */
void worker_dismiss(const worker *child);
void worker_stop(worker *child);

#endif
