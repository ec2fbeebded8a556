#include "pools/disjoint/decay.h"

#include "base/os.h"
#include "pool/account.h"
#include "pools/disjoint/side.h"
#include "pools/disjoint/youth.h"

/* Reading the clock costs a fifth of a large allocation, so a busy pool does it this seldom. */
constexpr int LONGEST_STRIDE = 64;

/* Beyond idle_limit, a heap may keep this fraction of what is in use, for the holes that churn
 * makes. Large blocks also get room for what the program has shown that it reuses, up to twice
 * REUSABLE_BYTES, so that buffers made and dropped in a loop are not faulted in each time. */
constexpr int IDLE_SHARES = 8;
constexpr size_t REUSABLE_BYTES = 32 * MIB;

static size_t bytes_in_use(const struct heap *heap)
{
    return heap->address_bytes - heap->idle.bytes;
}

static size_t backed_idle_bytes(const struct heap *heap)
{
    return heap->grown_bytes - min_size(bytes_in_use(heap), heap->grown_bytes);
}

/* Entered with the lock. Returns how much the pool's budget lets this heap keep idle. */
static size_t share_idle(struct heap *heap)
{
    return budget_share_idle(heap->pool->budget, &heap->shared_idle_bytes, backed_idle_bytes(heap));
}

static tarn_status release_from(struct heap *heap, size_t *bytes, bool only_aged)
{
    tarn_status status = heap_release(heap, bytes, only_aged);

    lock_take(&heap->lock);
    share_idle(heap);
    lock_drop(&heap->lock);
    return status;
}

tarn_status release_idle(struct disjoint *pool, size_t bytes, bool only_aged)
{
    for (struct heap *heap = nullptr; (heap = next_heap(pool, heap));)
        TRY(release_from(heap, &bytes, only_aged));
    return release_from(&pool->caches.slabs.heap, &bytes, only_aged);
}

/* Memory goes when it has been unused from one ageing to the next, or when the whole pool has been
 * quiet for that long. */
COLD static void decay(struct disjoint *pool, bool was_quiet)
{
    self.reclaiming = true;
    tarn_pool_collect(pool->pool, nullptr);
    caches_flush(&pool->caches, true);
    release_idle(pool, SIZE_MAX, !was_quiet);
    sides_forget_queues(pool);
    for (struct heap *heap = nullptr; (heap = next_heap(pool, heap));)
        heap_age(heap);
    heap_age(&pool->caches.slabs.heap);
    self.reclaiming = false;
}

bool decay_look(struct disjoint *pool)
{
    uint64_t decay_ms = LOAD(pool->pool->settings.decay_ms, relaxed);
    uint64_t last_look = LOAD(pool->last_look_ms, relaxed);
    uint64_t last_ageing = LOAD(pool->last_ageing_ms, relaxed);
    uint64_t now = os_milliseconds(); /* read last, so that it is the latest of the three */

    if (now != last_look) {
        STORE(pool->last_look_ms, now, relaxed);
        sides_watch_queues(pool, now - last_look);
    }
    if (now - last_ageing >= decay_ms && !self.reclaiming && self.transfer_depth == 0 &&
        atomic_compare_exchange_strong(&pool->last_ageing_ms, &last_ageing, now))
        decay(pool, now - last_look >= decay_ms);
    return now != last_look;
}

void decay_look_and_pace(struct heap *heap)
{
    struct pace *pace = &heap->pace;
    bool is_slow = decay_look(heap->owner);
    atomic_uint *taken = lock_take_briefly(&heap->lock);

    pace->stride = is_slow ? 0 : (int32_t)min_size(2 * (size_t)pace->stride + 1, LONGEST_STRIDE);
    pace->left = pace->stride;
    youth_end_if_due(heap);
    lock_drop_briefly(taken);
}

/* Entered with the lock, and drops it. */
static void release_above(struct heap *heap, atomic_uint *taken, size_t extra)
{
    size_t allowed = min_size(heap->pool->settings.idle_limit, SIZE_LIMIT) +
                     bytes_in_use(heap) / IDLE_SHARES + extra;
    size_t idle = backed_idle_bytes(heap);

    allowed = min_size(allowed, share_idle(heap));

    /* Holes too small to go back would otherwise be searched again at every free. */
    heap->stuck_bytes = min_size(heap->stuck_bytes, idle);
    bool is_over = idle > heap->stuck_bytes + allowed;
    lock_drop_briefly(taken);
    if (!is_over || self.reclaiming || self.transfer_depth > 0)
        return;

    size_t excess = idle - allowed / 2;
    size_t left = excess;
    heap_release(heap, &left, false);
    lock_take(&heap->lock);
    heap->stuck_bytes = left;
    heap->shed_bytes += excess - left;
    heap->grown_after_shedding = heap->grown_bytes;
    share_idle(heap);
    lock_drop(&heap->lock);
}

void limit_idle_after_free(struct heap *heap, atomic_uint *taken, size_t size)
{
    size_t grown = heap->grown_bytes - min_size(heap->grown_after_shedding, heap->grown_bytes);
    size_t regrown = min_size(grown, heap->shed_bytes);
    size_t extra = 2 * heap->reusable_bytes;

    heap->shed_bytes -= regrown;
    heap->grown_after_shedding += regrown;
    if (size <= REUSABLE_BYTES)
        heap->reusable_bytes = clamp_size(heap->reusable_bytes + regrown / 2, size, REUSABLE_BYTES);
    release_above(heap, taken, extra);
}

void limit_idle_after_growth(struct disjoint *pool, struct heap *other, size_t reserved_before)
{
    if (pool->has_idle_limit && LOAD(pool->pool->reserved_bytes, relaxed) > reserved_before)
        release_above(other, lock_take_briefly(&other->lock), 0);
}

void limit_idle_after_spill(struct disjoint *pool)
{
    struct heap *heap = &pool->caches.slabs.heap;

    if (pool->shares_idle_limit)
        release_above(heap, lock_take_briefly(&heap->lock), 0);
}
