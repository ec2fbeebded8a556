/* A range set is a sorted array. */
#include "ranges.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static size_t first_ending_after(const range_set *set, uintptr_t address)
{
    size_t low = 0;
    size_t high = set->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (set->items[middle].base + set->items[middle].size > address)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

range *ranges_overlap(const range_set *set, uintptr_t base, size_t size)
{
    size_t index = first_ending_after(set, base);
    return index < set->count && set->items[index].base < base + size ? &set->items[index]
                                                                      : nullptr;
}

range *ranges_around(const range_set *set, uintptr_t base, size_t size)
{
    range *item = ranges_overlap(set, base, 1);
    return item && size <= item->base + item->size - base ? item : nullptr;
}

range *ranges_at(const range_set *set, uintptr_t base)
{
    range *item = ranges_overlap(set, base, 1);
    return item && item->base == base ? item : nullptr;
}

bool ranges_insert(range_set *set, range item)
{
    if (ranges_overlap(set, item.base, item.size))
        return false;
    if (set->count == set->capacity) {
        set->capacity = set->capacity * 2 + 16;
        range *items = realloc(set->items, set->capacity * sizeof *items);
        if (!items)
            abort();
        set->items = items;
    }
    size_t index = first_ending_after(set, item.base);
    memmove(&set->items[index + 1], &set->items[index], (set->count++ - index) * sizeof item);
    set->items[index] = item;
    return true;
}

void ranges_remove(range_set *set, range *item)
{
    set->count--;
    memmove(item, item + 1, (size_t)(set->items + set->count - item) * sizeof *item);
}

void ranges_clear(range_set *set)
{
    free(set->items);
    *set = (range_set){};
}

bool ranges_cover(const range_set *set, uintptr_t base, size_t size)
{
    for (uintptr_t cursor = base; cursor < base + size;) {
        const range *item = ranges_overlap(set, cursor, 1);
        if (!item)
            return false;
        cursor = item->base + item->size;
    }
    return true;
}

uintptr_t ranges_first_fit(const range_set *set, uintptr_t low, uintptr_t high, size_t size,
                           size_t alignment)
{
    uintptr_t base = round_up(low, alignment);
    for (size_t i = first_ending_after(set, base); base < high && size <= high - base; i++) {
        if (i == set->count || set->items[i].base >= base + size)
            return base;
        base = round_up(set->items[i].base + set->items[i].size, alignment);
    }
    return 0;
}

/* Gives the contents at `address`, and cuts `*run` down to what is contiguous there. */
static unsigned char *contents(const range_set *set, uintptr_t address, size_t *run,
                               bool (*is_ordinary)(uintptr_t))
{
    const range *item = ranges_overlap(set, address, 1);
    if (!item)
        return is_ordinary && is_ordinary(address) ? (unsigned char *)address : nullptr;
    size_t offset = address - item->base;
    if (*run > item->size - offset)
        *run = item->size - offset;
    return item->bytes ? item->bytes + offset : nullptr;
}

bool ranges_fill(const range_set *set, uintptr_t base, int byte, size_t size)
{
    for (size_t done = 0, run; done < size; done += run) {
        run = size - done;
        unsigned char *target = contents(set, base + done, &run, nullptr);
        if (!target)
            return false;
        memset(target, byte, run);
    }
    return true;
}

bool ranges_copy(const range_set *set, uintptr_t to, uintptr_t from, size_t size,
                 bool (*is_ordinary)(uintptr_t address))
{
    for (size_t done = 0, run; done < size; done += run) {
        run = size - done;
        unsigned char *target = contents(set, to + done, &run, is_ordinary);
        const unsigned char *source = contents(set, from + done, &run, is_ordinary);
        if (!target || !source)
            return false;
        memmove(target, source, run);
    }
    return true;
}

void *pages_map(size_t size, size_t alignment, bool accessible)
{
    size_t page = (size_t)getpagesize();
    if (size > SIZE_MAX / 4 || alignment > SIZE_MAX / 4)
        return nullptr;
    size = round_up(size, page);
    size_t slack = alignment > page ? alignment : 0;
    char *start = mmap(nullptr, size + slack, accessible ? PROT_READ | PROT_WRITE : PROT_NONE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED)
        return nullptr;
    if (!slack)
        return start;

    size_t head = round_up((uintptr_t)start, alignment) - (uintptr_t)start;
    if (head)
        munmap(start, head);
    munmap(start + head + size, slack - head);
    return start + head;
}
