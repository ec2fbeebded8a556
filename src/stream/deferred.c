/* A hash table of entries under the ordering's lock. Each wait counts as a user of its lane. */
#include "stream/deferred.h"

#include "base/meta.h"
#include "observe/record.h"
#include "pool/holding.h"

struct entry {
    struct address_item item; /* first, so that an item, or NULL, is cast to its entry */
    struct entry *next_due;
    tarn_region *region;
    struct wait *marks;
    size_t size;     /* 0 until it is freed */
    size_t blockers; /* waits that are queued on lanes */
};

/* First one of an entry's marks, then in its lane's queue. */
struct wait {
    struct wait *next;
    struct entry *entry;
    struct lane *lane;
    uint64_t batch;
    bool is_birthplace;
};

static struct ordering *lock_ordering(tarn_pool *pool)
{
    struct ordering *ordering = LOAD(pool->ordering, acquire);

    thread_get(); /* an error is recorded there, and making it calls out */
    lock_take(&ordering->lock);
    return ordering;
}

static struct entry *find(struct ordering *ordering, const void *ptr)
{
    return (struct entry *)address_table_find(&ordering->entries, ptr);
}

static void count_entry(struct ordering *ordering, const void *ptr, int change)
{
    atomic_fetch_add(&ordering->filter[hash_address(ptr, FILTER_BITS)], (uint32_t)change);
}

static void unlink_entry(struct ordering *ordering, struct entry *entry)
{
    address_table_remove(&ordering->entries, &entry->item);
    count_entry(ordering, entry->item.ptr, -1);
    ordering->deferred_bytes -= entry->size;
}

/* The way in for every free of a pool that has had an entry. */
static tarn_status free_with_marks(tarn_region *region, void *ptr)
{
    tarn_pool *pool = region_pool(region);

    if (is_recorded(pool))
        record_free(pool, ptr, NO_STREAM);
    if (deferred_state(pool, ptr) == BLOCK_PLAIN)
        return pool->ops->free(region, ptr);
    return deferred_free(pool, region, ptr, nullptr, nullptr);
}

static struct entry *find_or_add(tarn_pool *pool, struct ordering *ordering, tarn_region *region,
                                 void *ptr)
{
    struct entry *entry = find(ordering, ptr);

    if (entry && entry->size > 0) {
        tarn_refuse_free(ptr);
        return nullptr;
    }
    if (entry || !address_table_make_room(&ordering->entries))
        return entry;
    entry = META_NEW(struct entry);
    if (!entry)
        return nullptr;
    entry->item.ptr = ptr;
    entry->region = region;
    address_table_add(&ordering->entries, &entry->item);
    count_entry(ordering, ptr, 1);
    STORE(pool->free, free_with_marks, relaxed);
    return entry;
}

/* Uses up `*spare` unless the entry has that lane already. */
static void add_mark(struct entry *entry, struct lane *lane, struct wait **spare,
                     bool is_birthplace)
{
    for (struct wait *mark = entry->marks; mark; mark = mark->next)
        if (mark->lane == lane)
            return;
    **spare = (struct wait){entry->marks, entry, lane, .is_birthplace = is_birthplace};
    entry->marks = *spare;
    *spare = nullptr;
    lane->users++;
}

enum block_state deferred_state(tarn_pool *pool, const void *ptr)
{
    if (!deferred_may_hold(pool, ptr))
        return BLOCK_PLAIN;

    struct ordering *ordering = lock_ordering(pool);
    struct entry *entry = find(ordering, ptr);
    enum block_state state = BLOCK_PLAIN;
    if (entry)
        state = entry->size > 0 ? BLOCK_DEFERRED : BLOCK_MARKED;
    lock_drop(&ordering->lock);
    return state;
}

static void drop_waits(struct wait *wait)
{
    for (struct wait *next; wait; wait = next) {
        next = wait->next;
        lane_put(wait->lane);
        META_DELETE(wait);
    }
}

/* Takes out the marks whose timelines have ended, and returns them. */
static struct wait *take_ended_marks(struct entry *entry)
{
    struct wait *ended = nullptr;

    for (struct wait **link = &entry->marks, *mark; (mark = *link);) {
        if (LOAD(mark->lane->line->finished_batch, acquire) != EVERY_BATCH) {
            link = &mark->next;
            continue;
        }
        *link = mark->next;
        mark->next = ended;
        ended = mark;
    }
    return ended;
}

tarn_status deferred_mark(struct lane *lane, tarn_region *region, void *ptr, bool is_birthplace)
{
    tarn_pool *pool = LOAD(lane->pool, relaxed);
    struct wait *spare = META_NEW(struct wait);

    if (!spare)
        return self.status;

    struct ordering *ordering = lock_ordering(pool);
    struct entry *entry = find_or_add(pool, ordering, region, ptr);
    struct wait *ended = entry ? take_ended_marks(entry) : nullptr;
    if (entry)
        add_mark(entry, lane, &spare, is_birthplace);
    lock_drop(&ordering->lock);

    drop_waits(ended);
    META_DELETE(spare);
    return entry ? TARN_OK : self.status;
}

bool deferred_clear_for(struct lane *lane, const void *ptr)
{
    /* Each launch of a graph may expect to find an older block's contents, so a capture reuses only
     * what it allocated. */
    bool may_reuse = lane->line->kind == TIMELINE_STREAM;
    bool has_other_marks = false;

    struct ordering *ordering = lock_ordering(LOAD(lane->pool, relaxed));
    struct entry *entry = find(ordering, ptr);
    for (struct wait *mark = entry ? entry->marks : nullptr; mark; mark = mark->next) {
        if (mark->lane == lane)
            may_reuse |= mark->is_birthplace;
        else
            has_other_marks |= LOAD(mark->lane->line->finished_batch, acquire) != EVERY_BATCH;
    }
    may_reuse &= !has_other_marks && !(entry && entry->size > 0);
    if (entry && may_reuse)
        unlink_entry(ordering, entry);
    lock_drop(&ordering->lock);

    if (entry && may_reuse) {
        drop_waits(entry->marks);
        META_DELETE(entry);
    }
    return may_reuse;
}

static void queue_marks(struct entry *entry)
{
    while (entry->marks) {
        struct wait *wait = entry->marks;
        struct lane *lane = wait->lane;

        entry->marks = wait->next;
        wait->next = nullptr;
        wait->batch = LOAD(lane->line->open_batch, seq_cst);
        lane->needed_batch = wait->batch;
        *(lane->oldest ? &lane->newest->next : &lane->oldest) = wait;
        lane->newest = wait;
        STORE(lane->has_new, true, release);
        entry->blockers++;
    }
}

tarn_status deferred_free(tarn_pool *pool, tarn_region *region, void *ptr, struct lane *first,
                          struct lane *second)
{
    struct lane *lanes[] = {first, second};
    struct wait *spares[] = {first ? META_NEW(struct wait) : nullptr,
                             second ? META_NEW(struct wait) : nullptr};
    size_t size = pool->ops->usable_size(region, ptr);
    struct wait *ended = nullptr;
    struct entry *entry = nullptr;

    if (first && is_recorded(pool))
        record_free(pool, ptr,
                    first->line->kind == TIMELINE_FENCE ? NO_STREAM
                                                        : (uintptr_t)first->line->native);

    struct ordering *ordering = lock_ordering(pool);
    if (size == 0)
        tarn_refuse_free(ptr);
    else if (!first == !spares[0] && !second == !spares[1])
        entry = find_or_add(pool, ordering, region, ptr);
    if (entry) {
        for (size_t i = 0; i < COUNT_OF(lanes); i++)
            if (lanes[i])
                add_mark(entry, lanes[i], &spares[i], false);
        entry->size = size;
        ordering->deferred_bytes += size;
        ended = take_ended_marks(entry);
        queue_marks(entry);
    }
    bool is_due = entry && entry->blockers == 0;
    if (is_due)
        unlink_entry(ordering, entry);
    lock_drop(&ordering->lock);

    tarn_status status = entry ? TARN_OK : self.status;
    META_DELETE(spares[0]);
    META_DELETE(spares[1]);
    drop_waits(ended);
    if (!is_due)
        return status;
    META_DELETE(entry);
    return pool->ops->free(region, ptr);
}

/* Takes the lane's finished waits. Entries that nothing else blocks leave the table for `*due`. */
static struct wait *take_finished(struct ordering *ordering, struct lane *lane, uint64_t batch,
                                  struct entry **due)
{
    struct wait *finished = nullptr;

    while (lane->oldest && lane->oldest->batch <= batch) {
        struct wait *wait = lane->oldest;

        lane->oldest = wait->next;
        wait->next = finished;
        finished = wait;
        if (--wait->entry->blockers == 0) {
            unlink_entry(ordering, wait->entry);
            wait->entry->next_due = *due;
            *due = wait->entry;
        }
    }
    return finished;
}

static bool end_waits(struct lane *lane, uint64_t batch, bool frees_blocks)
{
    tarn_pool *pool = LOAD(lane->pool, relaxed);
    struct entry *due = nullptr;

    struct ordering *ordering = lock_ordering(pool);
    bool has_finished = lane->oldest && lane->oldest->batch <= batch;
    lock_drop(&ordering->lock);
    if (!has_finished)
        return false;

    /* Between the table and the pool, a block is in transit like memory from the provider. */
    pool_begin_transfer(pool);
    lock_ordering(pool);
    struct wait *finished = take_finished(ordering, lane, batch, &due);
    lock_drop(&ordering->lock);

    bool has_freed = due != nullptr;
    for (struct entry *next; due; due = next) {
        next = due->next_due;
        if (frees_blocks)
            pool->ops->free(due->region, due->item.ptr);
        META_DELETE(due);
    }
    pool_end_transfer(pool);
    drop_waits(finished);
    return has_freed;
}

bool deferred_settle(struct lane *lane, uint64_t batch)
{
    return end_waits(lane, batch, true);
}

size_t deferred_bytes(tarn_pool *pool)
{
    if (!LOAD(pool->ordering, acquire))
        return 0;

    struct ordering *ordering = lock_ordering(pool);
    size_t bytes = ordering->deferred_bytes;
    lock_drop(&ordering->lock);
    return bytes;
}

void deferred_destroy(tarn_pool *pool)
{
    struct ordering *ordering = LOAD(pool->ordering, acquire);

    if (!ordering)
        return;
    for (struct lane *lane = nullptr; (lane = lane_next(pool, lane));)
        end_waits(lane, EVERY_BATCH, false);

    struct address_item *next = address_table_step(&ordering->entries, nullptr);
    while (next) {
        struct entry *entry = (struct entry *)next;

        next = address_table_step(&ordering->entries, next);
        drop_waits(entry->marks);
        META_DELETE(entry);
    }
    address_table_clear(&ordering->entries);
}
