/* Times a repeating operation on any number of threads. */
#ifndef BENCH_TIMING_H
#define BENCH_TIMING_H

#include "contenders/allocator.h"
#include "row.h"

/* Does up to `count` more operations, and returns how many it did. */
typedef size_t (*step_function)(void *state, size_t count);

typedef struct timed_job {
    const allocator *heap;
    unsigned threads;
    size_t cycle_length;    /* the operations in a full warm-up */
    size_t peak_live_bytes; /* over one cycle; 0 if it means nothing for this job */
    void *states;           /* one for each thread, `state_size` apart */
    size_t state_size;
    void (*begin)(void *state); /* optional, as is `end`; each runs on the state's own thread */
    step_function step;
    void (*end)(void *state);
} timed_job;

sample time_job(const timed_job *job, int64_t time_ns);

/* The same for this thread alone. */
sample time_alone(const allocator *heap, step_function step, void *state, size_t cycle_length,
                  int64_t time_ns);

/* Times up to `capacity` single operations, net of the clock's own cost, and returns how many. */
size_t time_each(step_function step, void *state, int64_t deadline, double *times, size_t capacity);

/* NAN if there are too few times to tell. */
double tail_of(double *times, size_t count);

/* A sample with the memory figures filled in, from before and after the timed work. */
sample sample_of_usage(tarn_bench_usage before, tarn_bench_usage after, size_t peak_live_bytes);

#endif
