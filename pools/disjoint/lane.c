#include "pools/disjoint/lane.h"

#include "base/meta.h"
#include "pools/disjoint/large.h"
#include "pools/disjoint/small.h"

#include <string.h>

constexpr int FIRST_CAPACITY = 16;

struct waiting {
    struct ticket ticket;
    uint64_t batch;
};

/* Oldest first, so finished blocks are at the bottom and reuse takes from the top. */
struct stack {
    struct waiting *blocks;
    uint32_t count;
    uint32_t capacity;
};

struct disjoint_lane {
    struct lock lock; /* RANK_LANE; guards the stacks */
    struct disjoint *pool;
    _Atomic uint64_t allocations; /* from the stacks */
    struct stack stacks[CLASS_COUNT];
    struct link in_pool;
    struct bins *_Atomic bins[HEAP_COUNT]; /* made on first use; each guarded by its heap's lock */
};

void *disjoint_lane_create(void *state)
{
    struct disjoint_lane *lane = META_NEW(struct disjoint_lane);

    if (!lane)
        return nullptr;
    lane->pool = state;
    lock_init(&lane->lock, RANK_LANE);
    lock_take(global_lock(RANK_LANE));
    list_push(&lane->pool->lanes, &lane->in_pool);
    lock_drop(global_lock(RANK_LANE));
    return lane;
}

void disjoint_lane_destroy(void *handle)
{
    struct disjoint_lane *lane = handle;

    lock_take(global_lock(RANK_LANE));
    atomic_fetch_add(&lane->pool->caches.other_allocations, LOAD(lane->allocations, relaxed));
    list_remove(&lane->in_pool);
    lock_drop(global_lock(RANK_LANE));
    for (struct stack *stack = lane->stacks; stack < lane->stacks + CLASS_COUNT; stack++)
        meta_free(stack->blocks, stack->capacity * sizeof *stack->blocks);
    for (size_t i = 0; i < HEAP_COUNT; i++)
        meta_free(LOAD(lane->bins[i], acquire), sizeof(struct bins));
    lock_destroy(&lane->lock, RANK_LANE);
    META_DELETE(lane);
}

/* NULL with the error set. */
[[gnu::always_inline]] static inline struct bins *bins_for(struct disjoint_lane *lane,
                                                           const struct heap *heap)
{
    struct bins *first = LOAD(lane->bins[heap->number], acquire);
    struct bins *made = LIKELY(first) ? nullptr : META_NEW(struct bins);

    if (LIKELY(!made))
        return first;
    if (atomic_compare_exchange_strong(&lane->bins[heap->number], &first, made))
        return made;
    META_DELETE(made);
    return first;
}

[[gnu::noinline]] static void *alloc_large(struct disjoint_lane *lane, size_t size)
{
    struct heap *heap = heap_for(lane->pool, size);

    return large_alloc(heap, size,
                       &(struct heap_lane){LOAD(lane->bins[heap->number], acquire), lane});
}

[[gnu::noinline]] static void *alloc_from_pool(struct disjoint_lane *lane, size_t last_byte)
{
    return small_alloc(lane->pool, last_byte, lane->pool->large.unit, lane);
}

/* The small paths make calls only as their last step, so they have no registers to save. */
[[gnu::always_inline]] static inline void *pop_and_unlock(struct disjoint_lane *lane,
                                                          size_t last_byte, atomic_uint *taken)
{
    struct stack *stack = &lane->stacks[class_of(last_byte)];

    if (UNLIKELY(stack->count == 0)) {
        lock_drop_briefly(taken);
        return alloc_from_pool(lane, last_byte);
    }

    struct ticket ticket = stack->blocks[--stack->count].ticket;
    count_one(&lane->allocations);
    lock_drop_briefly(taken);
    return ticket_redeem(ticket);
}

[[gnu::noinline]] static void *lock_and_pop(struct disjoint_lane *lane, size_t last_byte)
{
    return pop_and_unlock(lane, last_byte, lock_take_briefly(&lane->lock));
}

void *disjoint_lane_alloc(void *handle, size_t size)
{
    struct disjoint_lane *lane = handle;
    size_t last_byte = (max_size(size, 1) - 1) | lane->pool->unit_mask;

    if (last_byte >= LOAD(lane->pool->slab_limit, relaxed))
        return alloc_large(lane, size);

    atomic_uint *taken = lock_take_if_owned(&lane->lock);
    return LIKELY(taken) ? pop_and_unlock(lane, last_byte, taken) : lock_and_pop(lane, last_byte);
}

static bool stack_make_room(struct stack *stack, size_t count)
{
    if (stack->count + count <= stack->capacity)
        return true;

    size_t capacity =
        max_size(max_size(2 * (size_t)stack->capacity, FIRST_CAPACITY), stack->count + count);
    struct waiting *blocks = meta_alloc(capacity * sizeof *blocks);

    if (!blocks)
        return false;
    if (stack->blocks)
        memcpy(blocks, stack->blocks, stack->count * sizeof *blocks);
    meta_free(stack->blocks, stack->capacity * sizeof *blocks);
    stack->blocks = blocks;
    stack->capacity = (uint32_t)capacity;
    return true;
}

[[gnu::noinline]] static tarn_status free_large(struct disjoint_lane *lane, struct area *area,
                                                void *ptr, uint64_t batch)
{
    struct bins *bins = bins_for(lane, area->heap);

    return bins ? large_free(area, ptr, &(struct heap_lane){bins, lane}, batch)
                : TARN_ERROR_OUT_OF_MEMORY;
}

[[gnu::noinline]] static tarn_status lock_and_push(struct disjoint_lane *lane, struct ticket ticket,
                                                   uint64_t batch)
{
    struct stack *stack = &lane->stacks[ticket_slab(ticket)->size_class];

    lock_take_and_count(&lane->lock);
    bool has_room = stack_make_room(stack, 1);
    if (has_room)
        stack->blocks[stack->count++] = (struct waiting){ticket, batch};
    lock_drop(&lane->lock);

    if (has_room)
        return TARN_OK;
    ticket_redeem(ticket);
    return TARN_ERROR_OUT_OF_MEMORY;
}

[[gnu::always_inline]] static inline tarn_status
push(struct disjoint_lane *lane, const struct slab *slab, struct ticket ticket, uint64_t batch)
{
    struct stack *stack = &lane->stacks[slab->size_class];
    atomic_uint *taken = lock_take_if_owned(&lane->lock);

    if (LIKELY(taken)) {
        bool has_room = stack->count < stack->capacity;

        if (LIKELY(has_room))
            stack->blocks[stack->count++] = (struct waiting){ticket, batch};
        lock_drop_briefly(taken);
        if (LIKELY(has_room))
            return TARN_OK;
    }
    return lock_and_push(lane, ticket, batch);
}

[[gnu::noinline]] static tarn_status free_shared(struct disjoint_lane *lane, struct slab *slab,
                                                 void *ptr, uint64_t batch)
{
    size_t index = 0;

    return slab && caches_retire(&lane->pool->caches, slab, (uintptr_t)ptr, &index)
               ? push(lane, slab, make_ticket((uintptr_t)ptr, slab, index), batch)
               : tarn_refuse_free(ptr);
}

tarn_status disjoint_lane_free(void *handle, tarn_region *region, void *ptr, uint64_t batch)
{
    struct disjoint_lane *lane = handle;
    struct area *area = CONTAINER_OF(region, struct area, region);
    size_t index = 0;

    if (!area->pages)
        return free_large(lane, area, ptr, batch);

    struct slab *slab = slab_at(area, (uintptr_t)ptr);
    return LIKELY(slab) && small_retire_privately(area, slab, ptr, &index)
               ? push(lane, slab, make_ticket((uintptr_t)ptr, slab, index), batch)
               : free_shared(lane, slab, ptr, batch);
}

/* Passes the blocks up to `batch` to the heir's stack, or else to their slabs. */
static bool settle_stack(struct slabs *slabs, struct stack *stack, uint64_t batch,
                         struct stack *heir, uint64_t heir_batch)
{
    size_t count = 0;

    while (count < stack->count && stack->blocks[count].batch <= batch)
        count++;
    if (count == 0 || (heir && !stack_make_room(heir, count)))
        return false;
    for (size_t i = 0; i < count; i++) {
        if (heir)
            heir->blocks[heir->count++] = (struct waiting){stack->blocks[i].ticket, heir_batch};
        else
            slabs_return(slabs, &stack->blocks[i].ticket, 1, nullptr, 0);
    }
    stack->count -= (uint32_t)count;
    memmove(stack->blocks, stack->blocks + count, stack->count * sizeof *stack->blocks);
    return true;
}

bool disjoint_lane_settle(void *handle, uint64_t batch, void *heirs_handle, uint64_t heir_batch)
{
    struct disjoint_lane *lane = handle;
    struct disjoint_lane *heir = heirs_handle == handle ? nullptr : heirs_handle;
    struct disjoint *pool = lane->pool;
    bool has_settled = false;

    /* Only the holder of the rank's global lock takes two of its locks, so no order is needed. */
    if (heir) {
        lock_take(global_lock(RANK_LANE));
        lock_take(&heir->lock);
    }
    lock_take(&lane->lock);
    for (size_t i = 0; i < CLASS_COUNT; i++)
        has_settled |= settle_stack(&pool->caches.slabs, &lane->stacks[i], batch,
                                    heir ? &heir->stacks[i] : nullptr, heir_batch);
    lock_drop(&lane->lock);
    if (heir) {
        lock_drop(&heir->lock);
        lock_drop(global_lock(RANK_LANE));
    }

    /* Its extents merge and split in the lane as well as they would outside. Leaving them makes the
     * layout independent of the device's timing. */
    if (heirs_handle == handle)
        return has_settled;
    for (struct heap *heap = nullptr; (heap = next_heap(pool, heap));) {
        struct bins *bins = LOAD(lane->bins[heap->number], acquire);
        struct bins *heirs_bins = bins && heir ? bins_for(heir, heap) : nullptr;

        if (!bins || (heir && !heirs_bins))
            continue;
        lock_take(&heap->lock);
        has_settled |= heap_settle(heap, bins, batch, heirs_bins, heir_batch);
        lock_drop(&heap->lock);
    }
    return has_settled;
}

struct lane_bytes disjoint_lane_bytes(struct disjoint *pool)
{
    struct lane_bytes bytes = {};

    lock_take(global_lock(RANK_LANE));
    LIST_FOR_EACH (struct disjoint_lane, lane, &pool->lanes, in_pool) {
        bytes.allocations += LOAD(lane->allocations, relaxed);
        lock_take(&lane->lock);
        for (size_t size_class = 0; size_class < CLASS_COUNT; size_class++)
            bytes.small += lane->stacks[size_class].count * class_size(size_class);
        lock_drop(&lane->lock);
        for (struct heap *heap = nullptr; (heap = next_heap(pool, heap));) {
            const struct bins *bins = LOAD(lane->bins[heap->number], acquire);

            lock_take(&heap->lock);
            bytes.large += bins ? bins->bytes : 0;
            lock_drop(&heap->lock);
        }
    }
    lock_drop(global_lock(RANK_LANE));
    return bytes;
}
