/* Calls that no peer has, each repeated on one thread. Their pool holds 10,000 small blocks. */
#include "workloads/timing.h"
#include "workloads/workloads.h"

#include <stdlib.h>
#include <tarn/tarn.h>

constexpr int WARM_UP = 4096;
constexpr int BLOCK_COUNT = 10000;
constexpr size_t BLOCK_BYTES = KIB;
constexpr int CANDIDATE_COUNT = 4;

typedef struct caller {
    allocator heap;
    void (*call)(struct caller *self);
    tarn_tuner *tuner;
    size_t turn;
    char *blocks[BLOCK_COUNT];
    char untracked[2][BLOCK_BYTES];
    char text[16 * KIB];
} caller;

static char *next_block(caller *self)
{
    return self->blocks[self->turn++ % BLOCK_COUNT];
}

static void *new_block(const caller *self, size_t size)
{
    return allocator_alloc(self->heap.style, &self->heap, size);
}

static void query_block(caller *self)
{
    tarn_block_info block;

    check_tarn(tarn_query_block(next_block(self) + 1, 1, &block));
}

static void usable_size(caller *self)
{
    if (tarn_usable_size(next_block(self)) < BLOCK_BYTES)
        fail("a block is smaller than was asked for");
}

static void wrap(caller *self)
{
    check_tarn(tarn_wrap(self->untracked[0], BLOCK_BYTES, nullptr));
    check_tarn(tarn_unwrap(self->untracked[0]));
}

static bool is_done(void *)
{
    return true;
}

static void free_after_fence(caller *self)
{
    check_tarn(tarn_free_after(new_block(self, BLOCK_BYTES), &(tarn_fence){.is_done = is_done}));
}

static void mark(caller *self)
{
    void *block = new_block(self, BLOCK_BYTES);

    check_tarn(tarn_mark_used(block, self->heap.stream));
    check_tarn(tarn_free(block));
}

static void free_after_native(caller *self)
{
    check_tarn(tarn_free_after_native(new_block(self, BLOCK_BYTES), nullptr));
}

static void copy(caller *self)
{
    check_tarn(tarn_copy(self->blocks[0], self->blocks[1], BLOCK_BYTES));
}

static void copy_untracked(caller *self)
{
    check_tarn(tarn_copy(self->untracked[0], self->untracked[1], BLOCK_BYTES));
}

static void fill(caller *self)
{
    check_tarn(tarn_fill(self->blocks[0], 1, BLOCK_BYTES));
}

static void pick(caller *self)
{
    tarn_pick choice;

    check_tarn(tarn_tuner_pick(self->tuner, self->turn++ % 64, nullptr, &choice));
    check_tarn(tarn_tuner_finish(&choice, 1000 + choice.candidate));
}

static void stats(caller *self)
{
    tarn_stats figures;

    check_tarn(tarn_pool_stats(self->heap.pool, &figures));
}

static void stats_json(caller *self)
{
    if (tarn_stats_json(self->heap.pool, self->text, sizeof self->text) == 0)
        fail("%s", tarn_last_error());
}

static void trim(caller *self)
{
    check_tarn(tarn_pool_trim(self->heap.pool, 0));
}

static void regrow(caller *self)
{
    check_tarn(tarn_free(new_block(self, 4 * MIB)));
    trim(self);
}

const named_call named_calls[] = {
    {"tarn_query_block", query_block, false},
    {"tarn_usable_size", usable_size, false},
    {"wrap and unwrap 1 KiB", wrap, false},
    {"allocate, and free after a fence", free_after_fence, false},
    {"allocate, mark and free", mark, true},
    {"allocate, and free after a native stream", free_after_native, true},
    {"copy 1 KiB between blocks", copy, false},
    {"copy 1 KiB of untracked memory", copy_untracked, false},
    {"fill 1 KiB", fill, false},
    {"pick with a tuner, and finish", pick, false},
    {"tarn_pool_stats", stats, false},
    {"tarn_stats_json", stats_json, false},
    {"trim with nothing idle", trim, false},
    {"allocate 4 MiB, free and trim", regrow, false},
    {0},
};

static size_t step(void *state, size_t count)
{
    caller *self = state;

    for (size_t i = 0; i < count; i++)
        self->call(self);
    return count;
}

sample run_call(const contender *who, const row *work, int64_t time_ns)
{
    caller *self = new_array(1, sizeof *self);

    self->heap = who->open(work);
    self->call = named_calls[work->call_index].call;

    tarn_pool *pool = self->heap.pool;
    check_tarn(tarn_tuner_create((tarn_pool *[CANDIDATE_COUNT]){pool, pool, pool, pool},
                                 CANDIDATE_COUNT, nullptr, &self->tuner));
    for (size_t i = 0; i < BLOCK_COUNT; i++)
        self->blocks[i] = new_block(self, BLOCK_BYTES);

    sample result = time_alone(&self->heap, step, self, WARM_UP, time_ns);
    check_tarn(tarn_tuner_destroy(self->tuner));
    allocator_close(&self->heap);
    free(self);
    return result;
}
