/* Churn: each thread keeps a set of live blocks, and replaces one at a time with a new size.
 * In the other orders it goes through a whole set, which may then pass to another thread. */
#include "workloads/random.h"
#include "workloads/timing.h"
#include "workloads/workloads.h"

#include <sched.h>
#include <stdatomic.h>

/* With a million blocks, a miss on the harness's own array would cost more than the calls. */
constexpr int PREFETCH_DISTANCE = 8;

typedef struct replacement {
    uint32_t slot, size;
} replacement;

typedef struct block_set {
    void **blocks;
    uint32_t *sizes;
    atomic_size_t laps; /* stored with release by the thread that ends one; the next acquires it */
} block_set;

typedef struct churner {
    allocator heap;
    const row *work;
    replacement *cycle;
    size_t length, position;
    block_set own;
    block_set *current;
    struct churner *all;
    size_t index, laps;
    char apart[128]; /* keeps the next thread's state off these cache lines */
} churner;

[[gnu::always_inline]] static inline size_t replace(call_style style, const churner *self,
                                                    size_t count)
{
    const replacement *next = self->cycle + self->position, *end = next + count;
    void **blocks = self->current->blocks;
    uint32_t *sizes = self->current->sizes;

    for (; next < end; next++) {
        size_t slot = next->slot, size = next->size;

        __builtin_prefetch(&blocks[next[PREFETCH_DISTANCE].slot]);
        allocator_free(style, &self->heap, blocks[slot], style == CALL_SIZED ? sizes[slot] : 0);
        blocks[slot] = allocator_alloc(style, &self->heap, size);
        if (style == CALL_SIZED)
            sizes[slot] = (uint32_t)size;
    }
    return count;
}

/* A block grows by half each time, and starts again once it would pass the largest size. */
static void *grow(const churner *self, void *block, uint32_t *size)
{
    *size += *size / 2;
    if (*size <= self->work->max_size)
        return allocator_resize(&self->heap, block, *size);
    *size = (uint32_t)self->work->min_size;
    allocator_free(self->heap.style, &self->heap, block, 0);
    return allocator_alloc(self->heap.style, &self->heap, *size);
}

static size_t step_otherwise(void *state, size_t count)
{
    churner *self = state;
    const allocator *heap = &self->heap;

    for (size_t i = 0; i < count; i++) {
        replacement next = self->cycle[self->position];
        void **block = &self->own.blocks[next.slot];

        if (self->work->source == FROM_REALLOC) {
            *block = grow(self, *block, &self->own.sizes[next.slot]);
        } else {
            allocator_free(heap->style, heap, *block, 0);
            *block = self->work->source == FROM_CALLOC
                         ? allocator_zeroed(heap, next.size)
                         : allocator_aligned(heap, next.size, self->work->alignment);
        }
        if (!*block)
            allocator_fail(heap, "allocate", 0);
        self->position = self->position + 1 < self->length ? self->position + 1 : 0;
    }
    return count;
}

static size_t step(void *state, size_t count)
{
    churner *self = state;
    size_t left = self->length - self->position;

    count = WITH_CALL_STYLE(self->heap.style, replace, self, count < left ? count : left);
    self->position = count < left ? self->position + count : 0;
    return count;
}

static bool has_turn(const block_set *set, size_t lap, size_t count)
{
    if (atomic_load_explicit(&set->laps, memory_order_acquire) == lap)
        return true;
    if (count > 0)
        sched_yield();
    return false;
}

/* On lap N a thread has the set of the thread N + 1 places on, once its neighbour is done with it.
 */
static size_t step_across(void *state, size_t count)
{
    churner *self = state;
    size_t left = self->work->live_count - self->position % self->work->live_count;

    self->current = &self->all[(self->index + self->laps + 1) % self->work->threads].own;
    if (!has_turn(self->current, self->laps, count))
        return 0;
    count = step(self, count < left ? count : left);
    if (count == left)
        atomic_store_explicit(&self->current->laps, ++self->laps, memory_order_release);
    return count;
}

/* A set is emptied on its even laps, and filled on the odd ones. */
[[gnu::always_inline]] static inline size_t empty_or_fill(call_style style, churner *self,
                                                          size_t lap, size_t count)
{
    void **blocks = self->current->blocks;
    const uint32_t *sizes = self->current->sizes;

    for (size_t slot = self->position, end = slot + count; slot < end; slot++) {
        if (lap % 2 == 0)
            allocator_free(style, &self->heap, blocks[slot], sizes[slot]);
        blocks[slot] = lap % 2 ? allocator_alloc(style, &self->heap, sizes[slot]) : nullptr;
    }
    return count;
}

/* In a handover, two threads take their two sets in turn, so that both can work at once. */
static size_t step_one_way(void *state, size_t count)
{
    churner *self = state;
    size_t left = self->work->live_count - self->position, lap = self->laps;

    if (self->work->order == ORDER_HANDOVER) {
        self->current = &self->all[self->index / 2 * 2 + self->laps % 2].own;
        lap = self->laps / 2 * 2 + self->index % 2;
    }
    if (!has_turn(self->current, lap, count))
        return 0;
    count =
        WITH_CALL_STYLE(self->heap.style, empty_or_fill, self, lap, count < left ? count : left);
    self->position = count < left ? self->position + count : 0;
    if (count == left) {
        self->laps++;
        atomic_store_explicit(&self->current->laps, lap + 1, memory_order_release);
    }
    return count;
}

static step_function step_for(const row *work)
{
    if (work->order != ORDER_RANDOM)
        return work->order == ORDER_RING ? step_across : step_one_way;
    return work->source == FROM_ALIGNED || work->source == FROM_CALLOC ||
                   work->source == FROM_REALLOC
               ? step_otherwise
               : step;
}

/* Each slot starts with the size that the cycle leaves in it, so that every cycle is the same. */
static void draw_cycle(churner *self)
{
    const row *work = self->work;
    random_source source = random_seeded((unsigned)self->index);

    self->cycle = new_array(self->length + PREFETCH_DISTANCE, sizeof *self->cycle);
    self->own.sizes = new_array(work->live_count, sizeof *self->own.sizes);
    for (size_t slot = 0; slot < work->live_count; slot++)
        self->own.sizes[slot] = (uint32_t)random_size(&source, work);
    for (size_t i = 0; i < self->length; i++) {
        size_t slot = work->order == ORDER_RING ? i % work->live_count
                                                : random_below(&source, work->live_count);

        self->own.sizes[slot] = (uint32_t)random_size(&source, work);
        self->cycle[i] = (replacement){(uint32_t)slot, self->own.sizes[slot]};
    }
}

static size_t peak_live_bytes(const churner *self)
{
    uint32_t *sizes = self->own.sizes; /* the walk ends with them as they began */
    size_t live = 0, peak = 0;

    for (size_t slot = 0; slot < self->work->live_count; slot++)
        live += sizes[slot];
    for (const replacement *each = self->cycle; each < self->cycle + self->length; each++) {
        live = live - sizes[each->slot] + each->size;
        sizes[each->slot] = each->size;
        peak = live > peak ? live : peak;
    }
    return peak;
}

static void begin(void *state)
{
    churner *self = state;

    if (!self->cycle)
        draw_cycle(self);
    self->current = &self->own;
    self->own.blocks = new_array(self->work->live_count, sizeof *self->own.blocks);
    for (size_t i = 0; i < self->work->live_count; i++)
        self->own.blocks[i] = allocator_alloc(self->heap.style, &self->heap, self->own.sizes[i]);
}

static void end(void *state)
{
    churner *self = state;

    for (size_t i = 0; i < self->work->live_count; i++)
        if (self->own.blocks[i])
            allocator_free(self->heap.style, &self->heap, self->own.blocks[i], self->own.sizes[i]);
    free(self->own.blocks);
    free(self->own.sizes);
    free(self->cycle);
}

sample run_churn(const contender *who, const row *work, int64_t time_ns)
{
    allocator heap = who->open(work);
    churner *all = new_array(work->threads, sizeof *all);
    timed_job job = {.heap = &heap,
                     .threads = work->threads,
                     .cycle_length = cycle_length(work),
                     .states = all,
                     .state_size = sizeof *all,
                     .begin = begin,
                     .step = step_for(work),
                     .end = end};

    for (size_t i = 0; i < work->threads; i++)
        all[i] = (churner){
            .heap = heap, .work = work, .length = job.cycle_length, .all = all, .index = i};

    /* Threads peak at different moments, so only a lone thread's cycle has a known peak. */
    if (work->threads == 1 && work->live_count > 1 && work->order == ORDER_RANDOM &&
        work->source != FROM_REALLOC) {
        draw_cycle(all);
        job.peak_live_bytes = peak_live_bytes(all);
    }

    sample result = time_job(&job, time_ns);
    if (work->order == ORDER_BURST)
        result.ns *= 2; /* its operations are single calls */
    allocator_close(&heap);
    free(all);
    return result;
}
