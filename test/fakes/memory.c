/* The fake GPU's memory. Device addresses are inaccessible pages, and the contents lie elsewhere,
 * where only fill and copy reach them. No call here waits for queued work. */
#include "model.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

constexpr size_t ARENA_SIZE = 4 * FAKE_GPU_CAPACITY;
constexpr int SMALL_ALIGNMENT = 512;

range_set fake_allocations;
static range_set reservations;
static uintptr_t arena; /* addresses for plain device allocations */

static fake_result invalid(const char *rule)
{
    return fake_violation(FAKE_INVALID, rule);
}

size_t fake_free_bytes(int device)
{
    size_t used = machine.state.device_bytes[device];
    return used < machine.capacity[device] ? machine.capacity[device] - used : 0;
}

/* Device -1 is the host. */
static fake_result piece_new(int device, size_t size, fake_piece **result)
{
    if (size > (device < 0 ? ARENA_SIZE : fake_free_bytes(device)))
        return FAKE_OUT_OF_MEMORY;
    fake_piece *piece = fake_new(sizeof *piece);
    *piece = (fake_piece){.device = device, .size = size, .references = 1, .descriptor = -1};
    if (device >= 0) {
        piece->bytes = pages_map(size, 0, true);
        machine.state.device_bytes[device] += size;
    }
    machine.state.objects++;
    *result = piece;
    return FAKE_OK;
}

static void piece_drop(fake_piece *piece)
{
    machine.state.objects--;
    if (--piece->references > 0)
        return;
    if (piece->bytes)
        munmap(piece->bytes, piece->size);
    if (piece->descriptor >= 0)
        close(piece->descriptor);
    if (piece->file)
        machine.state.imported_bytes -= piece->size;
    else if (piece->device >= 0)
        machine.state.device_bytes[piece->device] -= piece->size;
    if (piece->read_mostly)
        machine.state.read_mostly_bytes -= piece->size;
    free(piece);
}

static uintptr_t place_on_device(size_t size)
{
    if (!arena)
        arena = (uintptr_t)pages_map(ARENA_SIZE, FAKE_GPU_GRANULE, false);
    size_t alignment = size < FAKE_GPU_GRANULE ? SMALL_ALIGNMENT : FAKE_GPU_GRANULE;
    return ranges_first_fit(&fake_allocations, arena, arena + ARENA_SIZE, size, alignment);
}

static bool is_pinned(fake_memory type)
{
    return type == FAKE_MEMORY_PINNED || type == FAKE_MEMORY_REGISTERED;
}

fake_result fake_place(fake_piece *piece, fake_memory type, uintptr_t *base)
{
    size_t size = piece->size;
    range item = {.size = size, .owner = piece, .tag = type};
    if (piece->device >= 0) {
        item.base = place_on_device(size);
    } else if (type == FAKE_MEMORY_REGISTERED) {
        item.base = *base;
    } else {
        piece->bytes = pages_map(size, 0, true);
        item.base = (uintptr_t)piece->bytes;
    }
    if (!item.base) {
        piece_drop(piece);
        return FAKE_OUT_OF_MEMORY;
    }
    item.bytes = piece->bytes ? piece->bytes : (unsigned char *)item.base;
    ranges_insert(&fake_allocations, item);
    machine.state.pinned_bytes += is_pinned(type) ? size : 0;
    *base = item.base;
    return FAKE_OK;
}

fake_result fake_alloc(fake_context *context, fake_memory type, size_t size, uintptr_t *base)
{
    FAKE_TRY(fake_check_context(context));
    FAKE_TRY(fake_capture_check_unsafe());
    if (size == 0)
        return invalid("an allocation of no bytes");
    if (type == FAKE_MEMORY_REGISTERED && ranges_overlap(&fake_allocations, *base, size))
        return invalid("host memory was registered twice");

    fake_piece *piece;
    FAKE_TRY(piece_new(type == FAKE_MEMORY_DEVICE ? context->device : -1, size, &piece));
    return fake_place(piece, type, base);
}

static void take_away(range *item)
{
    if (fake_work_uses(item->base, item->size))
        invalid("memory was taken away from unfinished work");
    piece_drop(item->owner);
    ranges_remove(&fake_allocations, item);
}

fake_result fake_free(fake_context *context, fake_memory type, uintptr_t base)
{
    FAKE_TRY(fake_check_context(context));
    FAKE_TRY(fake_capture_check_unsafe());
    range *item = ranges_at(&fake_allocations, base);
    if (!item || (item->tag == FAKE_MEMORY_MANAGED ? FAKE_MEMORY_DEVICE : item->tag) != type)
        return invalid("a free of something that is no such allocation");
    machine.state.pinned_bytes -= is_pinned(type) ? item->size : 0;
    take_away(item);
    return FAKE_OK;
}

fake_result fake_advise_read_mostly(uintptr_t base, size_t size)
{
    range *item = ranges_around(&fake_allocations, base, size);
    if (!item || item->tag != FAKE_MEMORY_MANAGED)
        return invalid("advice on memory that is not managed");
    fake_piece *piece = item->owner;
    if (!piece->read_mostly && size == item->size) {
        piece->read_mostly = true;
        machine.state.read_mostly_bytes += size;
    }
    return FAKE_OK;
}

static fake_result check_granular(uintptr_t base, size_t size)
{
    if (!machine.virtual_memory)
        return invalid("the device has no virtual memory");
    if (size == 0 || (base | size) % FAKE_GPU_GRANULE != 0)
        return invalid("virtual memory comes in whole granules");
    return FAKE_OK;
}

fake_result fake_reserve(size_t size, size_t alignment, uintptr_t *base)
{
    FAKE_TRY(check_granular(0, size));
    if (alignment & (alignment - 1))
        return invalid("an alignment that is no power of two");
    void *pages =
        pages_map(size, alignment > FAKE_GPU_GRANULE ? alignment : FAKE_GPU_GRANULE, false);
    if (!pages)
        return FAKE_OUT_OF_MEMORY;
    *base = (uintptr_t)pages;
    ranges_insert(&reservations, (range){.base = *base, .size = size});
    machine.state.objects++;
    return FAKE_OK;
}

fake_result fake_unreserve(uintptr_t base, size_t size)
{
    range *item = ranges_at(&reservations, base);
    if (!item || item->size != size || ranges_overlap(&fake_allocations, base, size))
        return invalid("only a whole reservation with nothing mapped can be freed");
    munmap((void *)base, size);
    ranges_remove(&reservations, item);
    machine.state.objects--;
    return FAKE_OK;
}

fake_result fake_piece_create(int device, size_t size, bool exportable, fake_piece **piece)
{
    FAKE_TRY(fake_check_device(device));
    FAKE_TRY(check_granular(0, size));
    machine.state.unexportable_pieces += !exportable;
    return piece_new(device, size, piece);
}

fake_result fake_piece_release(fake_piece *piece)
{
    if (!piece || piece->released)
        return invalid("a piece was released twice");
    piece->released = true;
    piece_drop(piece);
    return FAKE_OK;
}

fake_result fake_map(uintptr_t base, size_t size, size_t offset, fake_piece *piece)
{
    FAKE_TRY(check_granular(base, size));
    if (!piece || piece->released || offset != 0 || size != piece->size)
        return invalid("a piece maps only whole");
    if (!ranges_around(&reservations, base, size) ||
        !ranges_insert(&fake_allocations, (range){base, size, nullptr, piece, FAKE_MEMORY_MAPPED}))
        return invalid("a mapping needs reserved addresses that are not mapped");
    piece->references++;
    piece->peers = 0;
    machine.state.objects++;
    return FAKE_OK;
}

static fake_result check_whole_mappings(uintptr_t base, size_t size)
{
    FAKE_TRY(check_granular(base, size));
    const range *last = ranges_overlap(&fake_allocations, base + size - 1, 1);
    if (!ranges_around(&reservations, base, size) || !ranges_cover(&fake_allocations, base, size) ||
        !ranges_at(&fake_allocations, base) || last->base + last->size != base + size)
        return invalid("the span is not made of whole mappings");
    return FAKE_OK;
}

fake_result fake_unmap(uintptr_t base, size_t size)
{
    FAKE_TRY(fake_capture_check_unsafe());
    FAKE_TRY(check_whole_mappings(base, size));
    for (range *item; (item = ranges_overlap(&fake_allocations, base, size));)
        take_away(item);
    return FAKE_OK;
}

fake_result fake_set_access(uintptr_t base, size_t size, int device, bool allowed)
{
    FAKE_TRY(fake_check_device(device));
    FAKE_TRY(check_whole_mappings(base, size));
    for (uintptr_t cursor = base; cursor < base + size;) {
        range *item = ranges_at(&fake_allocations, cursor);
        fake_piece *piece = item->owner;
        FAKE_TRY(fake_admit_peer(piece, device, allowed));
        if (allowed || piece->device == device)
            item->bytes = allowed ? piece->bytes : nullptr;
        cursor += item->size;
    }
    return FAKE_OK;
}

bool fake_is_mapped(uintptr_t base, size_t size)
{
    return ranges_cover(&fake_allocations, base, size);
}

void fake_fill_now(uintptr_t base, int byte, size_t size)
{
    if (!ranges_fill(&fake_allocations, base, byte, size))
        invalid("a fill of memory that the device cannot reach");
}

static bool is_pageable(uintptr_t address)
{
    bool in_arena = arena && address - arena < ARENA_SIZE;
    return !in_arena && !ranges_overlap(&reservations, address, 1);
}

void fake_copy_now(uintptr_t to, uintptr_t from, size_t size)
{
    if (!ranges_copy(&fake_allocations, to, from, size, is_pageable))
        invalid("a copy of memory that the device cannot reach");
}
