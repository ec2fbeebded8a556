/* Lookup: asks about random addresses inside live blocks, or inside memory that no pool has. */
#include "workloads/random.h"
#include "workloads/timing.h"
#include "workloads/workloads.h"

#include <tarn/pointer.h>

constexpr size_t FOREIGN_BYTES = 64 * MIB;

typedef struct live_block {
    char *base;
    size_t size;
} live_block;

typedef struct asker {
    allocator heap;
    const char **addresses;
    size_t length, position;
    bool expect_miss;
    char apart[128]; /* keeps the next thread's state off these cache lines */
} asker;

static size_t step(void *state, size_t count)
{
    asker *self = state;
    size_t left = self->length - self->position, misses = 0;
    void *(*owner_of)(const void *) = self->heap.owner_of;
    int (*describe)(const void *, void *) = self->heap.describe;
    tarn_pointer_info answer; /* the largest that any contender gives */

    count = count < left ? count : left;

    const char **next = self->addresses + self->position, **end = next + count;
    if (owner_of) {
        for (; next < end; next++)
            misses += owner_of(*next) == nullptr;
    } else {
        for (; next < end; next++)
            misses += describe(*next, &answer) != 0;
    }
    if (misses != (self->expect_miss ? count : 0))
        fail("wrong answers: %zu of %zu lookups missed", misses, count);
    self->position = count < left ? self->position + count : 0;
    return count;
}

sample run_lookup(const contender *who, const row *work, int64_t time_ns)
{
    allocator heap = who->open(work);
    random_source source = random_seeded(0);
    size_t length = cycle_length(work);
    live_block *blocks = new_array(work->live_count, sizeof *blocks);
    live_block foreign = {new_array(FOREIGN_BYTES, 1), FOREIGN_BYTES};
    const char **addresses = new_array(length, sizeof *addresses);
    asker *askers = new_array(work->threads, sizeof *askers);

    for (size_t i = 0; i < work->live_count; i++) {
        blocks[i].size = random_size(&source, work);
        blocks[i].base = allocator_alloc(heap.style, &heap, blocks[i].size);
    }
    for (size_t i = 0; i < length; i++) {
        live_block block = work->miss ? foreign : blocks[random_below(&source, work->live_count)];

        addresses[i] = block.base + random_below(&source, block.size);
    }
    for (size_t i = 0; i < work->threads; i++)
        askers[i] = (asker){.heap = heap,
                            .addresses = addresses,
                            .length = length,
                            .position = i * length / work->threads,
                            .expect_miss = work->miss};

    sample result = time_job(&(timed_job){.heap = &heap,
                                          .threads = work->threads,
                                          .cycle_length = length,
                                          .states = askers,
                                          .state_size = sizeof *askers,
                                          .step = step},
                             time_ns);

    for (size_t i = 0; i < work->live_count; i++)
        allocator_free(heap.style, &heap, blocks[i].base, blocks[i].size);
    allocator_close(&heap);
    free(askers);
    free(addresses);
    free(foreign.base);
    free(blocks);
    return result;
}
