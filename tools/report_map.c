/* Takes the address map of some pools: how much of each cell of their backed memory is live. */
#include "report.h"

#include <math.h>
#include <stdlib.h>

typedef struct span {
    uintptr_t base;
    size_t size;
    size_t offset; /* in the map */
} span;

typedef struct span_list {
    span *spans;
    size_t count;
    size_t room;
} span_list;

static void add_span(void *base, size_t size, uint64_t, void *context)
{
    span_list *list = context;

    if (list->count == list->room) {
        list->room *= 2;
        list->spans = reallocarray(list->spans, list->room, sizeof *list->spans);
        if (!list->spans)
            fail("out of memory");
    }
    list->spans[list->count++] = (span){.base = (uintptr_t)base, .size = size};
}

static int by_base(const void *left, const void *right)
{
    const span *a = left, *b = right;

    return (a->base > b->base) - (a->base < b->base);
}

static int against_span(const void *address, const void *element)
{
    const span *around = element;

    if ((uintptr_t)address < around->base)
        return -1;
    return (uintptr_t)address - around->base >= around->size;
}

/* Where an offset falls, in cells. */
static double position(const address_map *map, size_t offset)
{
    return (double)offset / (double)map->backed_bytes * MAP_CELLS;
}

static void lay_out(address_map *map, span_list *list)
{
    qsort(list->spans, list->count, sizeof *list->spans, by_base);
    for (span *each = list->spans; each < list->spans + list->count; each++) {
        each->offset = map->backed_bytes;
        map->backed_bytes += each->size;
    }
    for (const span *each = list->spans; each < list->spans + list->count; each++) {
        if (each > list->spans && each[-1].base + each[-1].size == each->base)
            continue;
        map->span_count++;
        map->cells[(size_t)fmin(position(map, each->offset), MAP_CELLS - 1)].starts_span = true;
    }
}

static void add_block(address_map *map, size_t offset, size_t size)
{
    double start = position(map, offset), end = position(map, offset + size);

    for (size_t cell = (size_t)start; cell < MAP_CELLS && (double)cell < end; cell++) {
        double covered = fmin(end, (double)cell + 1) - fmax(start, (double)cell);

        map->cells[cell].live_share += (float)covered;
        map->cells[cell].starts_block |= cell == (size_t)start && end - start > 2;
    }
}

void take_map(address_map *map, tarn_pool *const *pools, size_t pool_count,
              const live_block *blocks, size_t block_count)
{
    span_list list = {.spans = new_array(1, sizeof *list.spans), .room = 1};

    /* A new watcher is told of all the memory that a pool has. */
    for (size_t i = 0; i < pool_count; i++) {
        require_ok(
            tarn_pool_watch(pools[i], &(tarn_watcher){.backed = add_span, .context = &list}));
        require_ok(tarn_pool_unwatch(pools[i], &list));
    }
    lay_out(map, &list);
    for (const live_block *block = blocks; block < blocks + block_count; block++) {
        const span *around = block->base ? bsearch(block->base, list.spans, list.count,
                                                   sizeof *list.spans, against_span)
                                         : nullptr;
        if (around)
            add_block(map, around->offset + ((uintptr_t)block->base - around->base), block->size);
    }
    free(list.spans);
}
