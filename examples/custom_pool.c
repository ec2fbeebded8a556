/* A pool of your own: 64 buffers of one size, with no lock. It never touches its memory, so it runs
 * on any provider: try `custom_pool cuda:0,pool=buffers`. */
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <tarn/tarn.h>

constexpr size_t BUFFER_BYTES = (size_t)64 << 10;
constexpr int BUFFER_COUNT = 64;

struct buffers {
    tarn_region region;    /* first, so that the region which Tarn hands back is the whole struct */
    _Atomic uint64_t live; /* a bit for each buffer */
};

static tarn_status buffers_create(tarn_pool *pool, void *, void **state)
{
    struct buffers *buffers = calloc(1, sizeof *buffers);

    if (!buffers)
        return tarn_fail(TARN_ERROR_OUT_OF_MEMORY, "no memory for the pool's state");

    tarn_status status =
        tarn_region_acquire(pool, BUFFER_COUNT * BUFFER_BYTES, BUFFER_BYTES, &buffers->region);
    if (status == TARN_OK)
        *state = buffers;
    else
        free(buffers);
    return status;
}

static void *buffers_alloc(void *state, size_t size, size_t alignment)
{
    struct buffers *buffers = state;

    if (size > BUFFER_BYTES || alignment > BUFFER_BYTES) {
        tarn_fail(TARN_ERROR_INVALID_ARGUMENT, "a buffer has only %zu bytes", BUFFER_BYTES);
        return nullptr;
    }
    for (size_t i = 0; i < BUFFER_COUNT; i++)
        if (!(atomic_fetch_or(&buffers->live, (uint64_t)1 << i) >> i & 1))
            return (void *)(buffers->region.base + i * BUFFER_BYTES);

    /* On this status Tarn collects finished stream frees, and calls again. */
    tarn_fail(TARN_ERROR_OUT_OF_MEMORY, "all %d buffers are in use", BUFFER_COUNT);
    return nullptr;
}

/* The bit of the buffer that starts at `ptr`, or 0. Tarn has checked that it is in the region. */
static uint64_t bit_of(const tarn_region *region, const void *ptr)
{
    size_t offset = (uintptr_t)ptr - region->base;

    return offset % BUFFER_BYTES == 0 ? (uint64_t)1 << offset / BUFFER_BYTES : 0;
}

static tarn_status buffers_free(tarn_region *region, void *ptr)
{
    uint64_t bit = bit_of(region, ptr);
    bool was_live = atomic_fetch_and(&((struct buffers *)region)->live, ~bit) & bit;

    return was_live ? TARN_OK : tarn_refuse_free(ptr);
}

static size_t buffers_usable_size(tarn_region *region, const void *ptr)
{
    return ((struct buffers *)region)->live & bit_of(region, ptr) ? BUFFER_BYTES : 0;
}

static const tarn_pool_ops buffers_ops = {
    .version = TARN_POOL_OPS_VERSION,
    .name = "buffers",
    .create = buffers_create,
    .destroy = free, /* Tarn releases the region */
    .alloc = buffers_alloc,
    .free = buffers_free,
    .usable_size = buffers_usable_size,
};

int main(int argc, char **argv)
{
    tarn_pool *pool = nullptr;
    void *buffer = nullptr;

    if (tarn_pool_register(&buffers_ops) != TARN_OK ||
        tarn_pool_open(argc > 1 ? argv[1] : "host,pool=buffers", &pool) != TARN_OK ||
        !(buffer = tarn_calloc(pool, 1, 1500))) {
        fprintf(stderr, "custom_pool: %s\n", tarn_last_error());
        return 1;
    }
    printf("1500 bytes came in a buffer of %zu\n", tarn_usable_size(buffer));

    tarn_status first = tarn_free(buffer);
    tarn_status second = tarn_free(buffer);
    printf("a second free is refused: %s\n", tarn_last_error());
    return first == TARN_OK && second != TARN_OK && tarn_pool_destroy(pool) == TARN_OK ? 0 : 1;
}
