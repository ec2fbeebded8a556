/* The phases of a timed job. All threads pass through them together, parted by barriers. */
#include "workloads/timing.h"

#include "contenders/cuda_session.h"
#include "support.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

constexpr int BATCH_NS = 50000;   /* between readings of the clock, which then costs under 0.1% */
constexpr int TAIL_TIMES = 20000; /* shared among the threads */
constexpr int WARM_UP_LIMIT = 8; /* times the measured time, for those too slow to finish a cycle */

typedef struct team {
    const timed_job *job;
    int64_t time_ns;
    pthread_barrier_t barrier;
    tarn_bench_usage before, after;
} team;

typedef struct member {
    team *crew;
    pthread_t thread;
    void *state;
    size_t warm_up_count, count;
    int64_t start, end;
    double *times;
    size_t time_count;
} member;

/* Stops at the deadline, or sooner once `enough` operations are done. */
static size_t step_until(const member *self, int64_t deadline, size_t enough)
{
    size_t total = 0, batch = 1;

    for (int64_t last = now_ns(); total == 0 || (last < deadline && total < enough);) {
        size_t done = self->crew->job->step(self->state, batch);
        int64_t now = now_ns();

        total += done;
        if (done == batch && now - last < BATCH_NS)
            batch *= 2;
        last = now;
        if (done == 0 && now >= deadline)
            break;
    }
    return total;
}

static double time_step(step_function step, void *state, size_t count, size_t *done)
{
    int64_t start = now_ns();

    *done = step(state, count);
    return (double)(now_ns() - start);
}

size_t time_each(step_function step, void *state, int64_t deadline, double *times, size_t capacity)
{
    double empty[101];
    size_t count = 0, done = 0;

    for (size_t i = 0; i < COUNT_OF(empty); i++)
        empty[i] = time_step(step, state, 0, &done);

    double overhead = quantile(empty, COUNT_OF(empty), 0.5);
    while (count < capacity && now_ns() < deadline) {
        times[count] = fmax(0, time_step(step, state, 1, &done) - overhead);
        count += done;
    }
    return count;
}

double tail_of(double *times, size_t count)
{
    return count < 100 ? NAN : quantile(times, count, 0.99);
}

sample sample_of_usage(tarn_bench_usage before, tarn_bench_usage after, size_t peak_live_bytes)
{
    sample result = {NAN, NAN, NAN, NAN, NAN};

    if (after.provider_calls >= 0)
        result.provider_calls = (double)(after.provider_calls - before.provider_calls);
    if (after.peak_reserved_bytes >= 0 && peak_live_bytes > 0)
        result.reserved_over_live = (double)after.peak_reserved_bytes / (double)peak_live_bytes;
    return result;
}

/* One thread reads the pool's usage while the others wait. */
static void pause_for_usage(team *crew, tarn_bench_usage *usage)
{
    if (pthread_barrier_wait(&crew->barrier) != 0)
        *usage = allocator_usage(crew->job->heap);
    pthread_barrier_wait(&crew->barrier);
}

static void *run_member(void *argument)
{
    member *self = argument;
    team *crew = self->crew;
    const timed_job *job = crew->job;

    cuda_enter_thread();
    if (job->begin)
        job->begin(self->state);
    pthread_barrier_wait(&crew->barrier);

    int64_t start = now_ns();
    self->warm_up_count =
        step_until(self, start + WARM_UP_LIMIT * crew->time_ns, job->cycle_length);
    self->warm_up_count += step_until(self, start + crew->time_ns / 4, SIZE_MAX);
    pause_for_usage(crew, &crew->before);

    self->start = now_ns();
    self->count = step_until(self, self->start + crew->time_ns, SIZE_MAX);
    self->end = now_ns();
    pause_for_usage(crew, &crew->after);

    self->time_count = time_each(job->step, self->state, now_ns() + crew->time_ns / 2, self->times,
                                 TAIL_TIMES / job->threads);
    pthread_barrier_wait(&crew->barrier);
    if (job->end)
        job->end(self->state);
    return nullptr;
}

static sample combine(const team *crew, const member *members, double *times)
{
    const timed_job *job = crew->job;
    int64_t start = INT64_MAX, end = 0;
    size_t count = 0, time_count = 0;

    for (const member *each = members; each < members + job->threads; each++) {
        start = each->start < start ? each->start : start;
        end = each->end > end ? each->end : end;
        count += each->count;
        memmove(times + time_count, each->times, each->time_count * sizeof *times);
        time_count += each->time_count;
    }

    bool reached_peak = members[0].warm_up_count + members[0].count >= job->cycle_length;
    sample result =
        sample_of_usage(crew->before, crew->after, reached_peak ? job->peak_live_bytes : 0);
    result.ns = (double)(end - start) * job->threads / (double)count;
    result.p99_ns = tail_of(times, time_count);
    return result;
}

sample time_job(const timed_job *job, int64_t time_ns)
{
    team crew = {.job = job, .time_ns = time_ns};
    member *members = new_array(job->threads, sizeof *members);
    double *times = new_array(TAIL_TIMES, sizeof *times);

    pthread_barrier_init(&crew.barrier, nullptr, job->threads);
    for (size_t i = 0; i < job->threads; i++) {
        members[i] = (member){.crew = &crew,
                              .state = (char *)job->states + i * job->state_size,
                              .times = times + i * (TAIL_TIMES / job->threads)};

        int error = i ? pthread_create(&members[i].thread, nullptr, run_member, &members[i]) : 0;
        if (error)
            fail("cannot start a thread: %s", strerror(error));
    }
    run_member(&members[0]);
    for (size_t i = 1; i < job->threads; i++)
        pthread_join(members[i].thread, nullptr);
    pthread_barrier_destroy(&crew.barrier);

    sample result = combine(&crew, members, times);
    free(times);
    free(members);
    return result;
}

sample time_alone(const allocator *heap, step_function step, void *state, size_t cycle_length,
                  int64_t time_ns)
{
    timed_job job = {
        .heap = heap, .threads = 1, .cycle_length = cycle_length, .states = state, .step = step};

    return time_job(&job, time_ns);
}
