/* One step of a soak, chosen at random. */
#include "work.h"

#include "support/gpu.h"
#include "support/random.h"
#include "support/workers.h"

#include <string.h>

enum { SHELF_DOUBLINGS = 20, LARGEST_SHIFT = 23, PROBE_BYTES = 64, QUEUED_PROBES = 16 };

typedef struct worker {
    shelf *rack;
    uint64_t random;
    test_stream streams[2];
    char (*probes)[PROBE_BYTES]; /* where the streams put what they read */
    unsigned char expected[QUEUED_PROBES];
    size_t queued;
} worker;

static void check_bytes(const char *seen, size_t size, unsigned char byte)
{
    char expected[PROBE_BYTES];

    memset(expected, byte, size);
    REQUIRE(memcmp(seen, expected, size) == 0);
}

/* Reads both ends, and one place between them. */
static void check_block(worker *self, const char *block, size_t size, unsigned char byte)
{
    size_t length = size < PROBE_BYTES ? size : PROBE_BYTES;
    size_t offsets[] = {0, random_below(&self->random, size - length + 1), size - length};
    char seen[PROBE_BYTES];

    for (size_t i = 0; i < COUNT_OF(offsets); i++) {
        REQUIRE_OK(tarn_copy(seen, block + offsets[i], length));
        check_bytes(seen, length, byte);
    }
}

static unsigned char random_byte(worker *self)
{
    return (unsigned char)(1 + random_below(&self->random, 255));
}

static char *allocate(worker *self, tarn_pool *pool, size_t size)
{
    size_t alignment = (size_t)1 << random_below(&self->random, 17);
    size_t choice = random_below(&self->random, 8);

    if (choice > 1)
        return NOT_NULL(tarn_alloc(pool, size));

    char *block =
        NOT_NULL(choice ? tarn_calloc(pool, 1, size) : tarn_alloc_aligned(pool, size, alignment));
    if (choice)
        check_block(self, block, size, 0);
    else
        CHECK_EQ((uintptr_t)block % alignment, 0);
    return block;
}

/* The block is most likely another thread's. */
static void replace_on_shelf(worker *self)
{
    size_t index = random_below(&self->random, SHELF_SLOTS);
    struct slot *slot = &self->rack->slots[index];
    size_t least = (size_t)1 << index % SHELF_DOUBLINGS;
    size_t size = least + random_below(&self->random, least);

    if (atomic_exchange(&slot->is_taken, true))
        return;
    if (slot->block && random_below(&self->random, 4) == 0) {
        slot->block = NOT_NULL(tarn_realloc(nullptr, slot->block, size));
        check_block(self, slot->block, size < slot->size ? size : slot->size, slot->byte);
    } else {
        if (slot->block)
            check_block(self, slot->block, slot->size, slot->byte);
        REQUIRE_OK(tarn_free(slot->block));
        slot->block = allocate(self, self->rack->pool, size);
    }
    slot->size = size;
    slot->byte = random_byte(self);
    REQUIRE_OK(tarn_fill(slot->block, slot->byte, size));
    slot->is_taken = false;
}

static void use_briefly(worker *self, tarn_pool *pool)
{
    size_t size = random_size(&self->random, LARGEST_SHIFT);
    char *block = allocate(self, pool, size);
    unsigned char byte = random_byte(self);

    REQUIRE_OK(tarn_fill(block, byte, size));
    check_block(self, block, size, byte);
    REQUIRE_OK(tarn_free(block));
}

static void use_new_pool(worker *self)
{
    tarn_pool *pool = nullptr;

    REQUIRE_OK(tarn_pool_open(self->rack->spec, &pool));
    use_briefly(self, pool);
    NOT_NULL(tarn_alloc(pool, 100));
    REQUIRE_OK(tarn_pool_destroy(pool));
}

static void work_briefly(void *self, unsigned)
{
    for (int step = 0; step < 8; step++)
        replace_on_shelf(self);
}

static void check_probes(worker *self)
{
    for (size_t i = 0; i < COUNT_OF(self->streams); i++) {
        REQUIRE_OK(tarn_stream_flush(self->streams[i].handle));
        gpu.vendor->stream_synchronize(self->streams[i].native);
    }
    for (; self->queued > 0; self->queued--)
        check_bytes(self->probes[self->queued - 1], PROBE_BYTES, self->expected[self->queued - 1]);
}

/* The block is freed with its read still queued, so reusing it too soon shows in the probe. */
static void use_on_streams(worker *self, tarn_pool *pool)
{
    size_t size = PROBE_BYTES + random_size(&self->random, LARGEST_SHIFT - 2);
    size_t way = random_below(&self->random, 4);
    test_stream reader = self->streams[way % 2];
    bool is_marked = way >= 2;
    unsigned char byte = self->expected[self->queued] = random_byte(self);
    char *block = NOT_NULL(tarn_alloc_async(pool, size, reader.handle));

    REQUIRE_OK(tarn_fill_async(block, byte, size, reader.handle));
    REQUIRE_OK(tarn_copy_async(self->probes[self->queued++], block + size - PROBE_BYTES,
                               PROBE_BYTES, reader.handle));
    if (is_marked)
        REQUIRE_OK(tarn_mark_used(block, reader.handle));
    REQUIRE_OK(way == 3 ? tarn_free(block)
                        : tarn_free_async(block, self->streams[(way + is_marked) % 2].handle));
    if (self->queued < QUEUED_PROBES)
        return;

    check_probes(self);
    if (random_below(&self->random, 16) == 0) {
        gpu_stream_close(reader);
        self->streams[way % 2] = gpu_stream_open();
    }
}

static void step(worker *self, soak *all)
{
    size_t choice = random_below(&self->random, 2000);

    self->rack = &all->shelves[random_below(&self->random, COUNT_OF(all->shelves))];
    if (choice == 0)
        REQUIRE_OK(tarn_pool_trim(self->rack->pool, 0));
    else if (choice == 1)
        use_new_pool(self);
    else if (choice < 6)
        threads_run(1, work_briefly, self);
    else if (choice < 50)
        use_briefly(self, self->rack->pool);
    else if (choice < 500 && all->pinned)
        use_on_streams(self, all->shelves[COUNT_OF(all->shelves) - 1].pool);
    else
        replace_on_shelf(self);
}

void work_until_stopped(void *context, unsigned index)
{
    enum { BATCH = 16 };
    soak *all = context;
    worker self = {.random = test_seed() * 1000 + index};

    if (all->pinned) {
        self.probes = NOT_NULL(tarn_alloc(all->pinned, QUEUED_PROBES * sizeof *self.probes));
        self.streams[0] = gpu_stream_open();
        self.streams[1] = gpu_stream_open();
    }
    while (!all->stop) {
        for (int i = 0; i < BATCH; i++)
            step(&self, all);
        atomic_fetch_add_explicit(&all->steps, BATCH, memory_order_relaxed);
    }
    if (all->pinned) {
        check_probes(&self);
        gpu_stream_close(self.streams[0]);
        gpu_stream_close(self.streams[1]);
        CHECK_OK(tarn_free(self.probes));
    }
}

void shelf_empty(shelf *rack)
{
    worker self = {.random = test_seed()};

    for (struct slot *slot = rack->slots; slot < rack->slots + SHELF_SLOTS; slot++) {
        if (slot->block)
            check_block(&self, slot->block, slot->size, slot->byte);
        CHECK_OK(tarn_free(slot->block));
    }
}
