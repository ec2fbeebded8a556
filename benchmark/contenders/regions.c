/* Tarn's tracker dressed as an allocator for one thread: a block is a wrapped range of unbacked
 * addresses. It gives 100,000 regions without 100,000 driver calls. */
#include "contenders/contender.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <tarn/tarn.h>

typedef struct regions {
    char *base;
    size_t size;
    char *unused; /* the first address that has never been wrapped */
    char *vacant; /* churn frees one block before it allocates one, so one hole is enough */
} regions;

static void *wrap_next(void *pool, size_t size)
{
    regions *range = pool;
    char *block = range->vacant;

    range->vacant = nullptr;
    if (!block) {
        block = range->unused;
        range->unused += size;
    }
    return tarn_wrap(block, size, nullptr) == TARN_OK ? block : nullptr;
}

static void unwrap(void *pool, void *block, size_t)
{
    if (tarn_unwrap(block) != TARN_OK)
        fail("%s", tarn_last_error());
    ((regions *)pool)->vacant = block;
}

static void close_regions(void *pool)
{
    regions *range = pool;

    munmap(range->base, range->size);
    free(range);
}

allocator open_wrapped_regions(const row *work)
{
    regions *range = new_array(1, sizeof *range);

    range->size = work->live_count * work->max_size;
    range->base = mmap(nullptr, range->size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (range->base == MAP_FAILED)
        fail("cannot reserve %zu bytes of addresses: %s", range->size, strerror(errno));
    range->unused = range->base;
    return (allocator){.style = CALL_SIZED,
                       .alloc = (entry_point)wrap_next,
                       .free = (entry_point)unwrap,
                       .pool = range,
                       .close = close_regions};
}
