/* Replay: a first pass over a trace on an empty pool, then repeated passes on the same pool. */
#include "workloads/timing.h"
#include "workloads/workloads.h"

#include <stdlib.h>

constexpr int MAX_PASSES = 4096;
constexpr int TAIL_LIMIT =
    12; /* no extra pass for the tail if one takes this many times the budget */

typedef struct player {
    allocator heap;
    const trace_event *next;
    void **blocks;
} player;

[[gnu::always_inline]] static inline size_t play(call_style style, player *self, size_t count)
{
    const trace_event *event = self->next, *end = event + count;
    void **blocks = self->blocks;

    for (; event < end; event++) {
        if (event->is_free)
            allocator_free(style, &self->heap, blocks[event->slot], event->size);
        else
            blocks[event->slot] = allocator_alloc(style, &self->heap, event->size);
    }
    self->next = end;
    return count;
}

static size_t step(void *state, size_t count)
{
    player *self = state;

    return WITH_CALL_STYLE(self->heap.style, play, self, count);
}

static double time_pass(player *self, const trace *recording)
{
    int64_t start = now_ns();

    self->next = recording->events;
    step(self, recording->event_count);
    return (double)(now_ns() - start);
}

static double time_tail(player *self, const trace *recording)
{
    double *times = new_array(recording->event_count, sizeof *times);

    self->next = recording->events;

    double tail = tail_of(times, time_each(step, self, INT64_MAX, times, recording->event_count));
    free(times);
    return tail;
}

sample run_replay(const contender *who, const row *work, int64_t time_ns)
{
    const trace *recording = work->recording;
    player self = {.blocks = new_array(recording->slot_count, sizeof *self.blocks)};
    double passes[MAX_PASSES];
    size_t pass_count = 0;

    /* Opening counts, or a pool could hide its first growth there. */
    int64_t start = now_ns();
    self.heap = who->open(work);
    time_pass(&self, recording);
    double first_pass_ns = (double)(now_ns() - start);

    tarn_bench_usage before = allocator_usage(&self.heap);
    int64_t deadline = now_ns() + time_ns;
    do
        passes[pass_count++] = time_pass(&self, recording);
    while (pass_count < MAX_PASSES && now_ns() < deadline);

    sample result =
        sample_of_usage(before, allocator_usage(&self.heap), recording->peak_live_bytes);
    double pass_ns = quantile(passes, pass_count, 0.5);
    result.ns = 2 * pass_ns / (double)recording->event_count;
    result.first_pass_ms = first_pass_ns / 1e6;
    if (pass_ns < (double)(TAIL_LIMIT * time_ns))
        result.p99_ns = time_tail(&self, recording);

    allocator_close(&self.heap);
    free(self.blocks);
    return result;
}
