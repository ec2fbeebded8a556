/* The writers' side of the tracker. No node has all its slots equal: it would have been folded
 * into the slot above. So a region's edges are always slot edges, and removal needs no memory. */
#include "tracker/tracker.h"

#include "base/error.h"
#include "base/lock.h"
#include "base/meta.h"

/* Reusing objects in batches keeps the version's cache line still. */
constexpr int RECYCLE_BATCH = 64;
constexpr int RECORDS =
    0; /* the stock of records; that of each level's nodes has the level's number */

tracker_slot tracker_root[(size_t)1 << (ADDRESS_BITS - ROOT_SHIFT)];
alignas(128) _Atomic uint64_t tracker_version;

/* Unused objects of one type, chained through a word past their end, which readers never see. */
struct stock {
    void *ready;
    void *retired; /* a reader may still be on these */
    size_t ready_count;
    size_t retired_count;
};

static alignas(128) struct stock stocks[TRACKER_LEVELS];
static struct record untracked; /* the parent of the outermost regions */

struct span {
    uintptr_t base;
    uintptr_t end;
};

static size_t slot_count(size_t level)
{
    return (size_t)1 << (level_shift[level - 1] - level_shift[level]);
}

static size_t object_bytes(size_t type)
{
    return type == RECORDS ? sizeof(struct record) : slot_count(type) * sizeof(tracker_slot);
}

static void **chain_of(void *object, size_t type)
{
    return (void **)((char *)object + object_bytes(type));
}

static void stock_add(size_t type, void *object)
{
    *chain_of(object, type) = stocks[type].ready;
    stocks[type].ready = object;
    stocks[type].ready_count++;
}

static tarn_status stock_up(size_t type, size_t count)
{
    struct stock *stock = &stocks[type];

    if (stock->ready_count < count && stock->retired_count >= RECYCLE_BATCH) {
        atomic_fetch_add(&tracker_version, 1);
        for (; stock->retired; stock->retired_count--) {
            void *object = stock->retired;

            stock->retired = *chain_of(object, type);
            stock_add(type, object);
        }
    }
    while (stock->ready_count < count) {
        void *object = meta_alloc(object_bytes(type) + sizeof(void *));

        if (!object)
            return self.status;
        stock_add(type, object);
    }
    return TARN_OK;
}

static void *stock_take(size_t type)
{
    void *object = stocks[type].ready;

    stocks[type].ready = *chain_of(object, type);
    stocks[type].ready_count--;
    return object;
}

static void stock_retire(size_t type, void *object)
{
    *chain_of(object, type) = stocks[type].retired;
    stocks[type].retired = object;
    stocks[type].retired_count++;
}

size_t tracker_spare_bytes(void)
{
    size_t bytes = 0;

    lock_take(global_lock(RANK_TRACKER));
    for (size_t type = 0; type < TRACKER_LEVELS; type++)
        bytes += (stocks[type].ready_count + stocks[type].retired_count) *
                 (object_bytes(type) + sizeof(void *));
    lock_drop(global_lock(RANK_TRACKER));
    return bytes;
}

static uintptr_t slot_naming(const struct record *record)
{
    return record == &untracked ? 0 : (uintptr_t)record;
}

static tracker_slot *node_in(uintptr_t slot, size_t level)
{
    return level + 1 < TRACKER_LEVELS && slot & SLOT_IS_NODE ? (tracker_slot *)(slot - SLOT_IS_NODE)
                                                             : nullptr;
}

static struct span span_of(const struct record *record)
{
    tarn_pointer_info info;

    record_read(record, &info);
    return (struct span){(uintptr_t)info.region_base,
                         (uintptr_t)info.region_base + info.region_size};
}

/* The part of a span that falls in one slot, counted from that slot's start. */
static struct span within_slot(struct span span, size_t index, size_t level)
{
    uintptr_t start = index << level_shift[level];

    return (struct span){max_size(span.base, start) - start,
                         min_size(span.end - start, (size_t)1 << level_shift[level])};
}

static bool is_uniform(tracker_slot *node, size_t level)
{
    /* Each slot against the next. Only the lock's holder writes them, so plain reads do. */
    return memcmp(node, node + 1, (slot_count(level) - 1) * sizeof *node) == 0;
}

/* An unused node is uniform, being new or folded, and most often holds the value already. */
static void fill_unused(tracker_slot *node, size_t level, uintptr_t value)
{
    if (LOAD(node[0], relaxed) != value)
        for (size_t i = 0, count = slot_count(level); i < count; i++)
            STORE(node[i], value, release);
}

/* Some value under the span other than `expected`, or `expected` if there is none. */
/* NOLINTNEXTLINE(misc-no-recursion): one call a level. */
static uintptr_t find_other(tracker_slot *node, size_t level, struct span span, uintptr_t expected)
{
    for (size_t i = span.base >> level_shift[level]; i << level_shift[level] < span.end; i++) {
        uintptr_t slot = LOAD(node[i], relaxed);

        if (node_in(slot, level))
            slot =
                find_other(node_in(slot, level), level + 1, within_slot(span, i, level), expected);
        if (slot != expected)
            return slot;
    }
    return expected;
}

/* Replaces `from` with `to` under the span. Splits at most two slots a level. */
/* NOLINTNEXTLINE(misc-no-recursion): one call a level. */
static void repaint(tracker_slot *node, size_t level, struct span span, uintptr_t from,
                    uintptr_t to)
{
    unsigned shift = level_shift[level];

    for (size_t i = span.base >> shift;; i++) {
        if (i << shift >= span.base) /* the slots that the span covers wholly */
            for (; i < span.end >> shift && LOAD(node[i], relaxed) == from; i++)
                STORE(node[i], to, release);
        if (i << shift >= span.end)
            return;

        uintptr_t slot = LOAD(node[i], relaxed);
        tracker_slot *below = node_in(slot, level);
        if (slot == from && level + 1 < TRACKER_LEVELS) {
            below = stock_take(level + 1);
            fill_unused(below, level + 1, from);
            STORE(node[i], (uintptr_t)below + SLOT_IS_NODE, release);
        }
        if (!below)
            continue;
        repaint(below, level + 1, within_slot(span, i, level), from, to);
        if (slot != from && is_uniform(below, level + 1)) {
            STORE(node[i], LOAD(below[0], relaxed), release);
            stock_retire(level + 1, below);
        }
    }
}

static tarn_status refuse_overlap(struct span span, const struct record *other)
{
    struct span taken = span_of(other);
    const char *unpooled = record_is_import(other) ? "import" : "wrapped range";

    return tarn_fail(TARN_ERROR_INVALID_ARGUMENT,
                     "the range at %p (%zu bytes) overlaps the %s at %p (%zu bytes)",
                     (void *)span.base, span.end - span.base,
                     record_pool(other) ? "pool region" : unpooled, (void *)taken.base,
                     taken.end - taken.base);
}

static tarn_status check_placement(struct span span, tarn_pool *pool, const struct record *parent)
{
    uintptr_t other = find_other(tracker_root, 0, span, slot_naming(parent));

    if (other != slot_naming(parent))
        return refuse_overlap(span, other ? (struct record *)other : parent);
    if (parent == &untracked || record_pool(parent) != pool || record_is_import(parent))
        return TARN_OK;

    /* A pool cannot lie in itself, and unwrapping could not tell two equal wraps apart. */
    struct span outer = span_of(parent);
    bool is_same = outer.base == span.base && outer.end == span.end;
    return pool || is_same ? refuse_overlap(span, parent) : TARN_OK;
}

static tarn_status insert_locked(const tarn_pointer_info *info, tarn_region *region, void *owner,
                                 struct record **result)
{
    struct span span = {(uintptr_t)info->region_base,
                        (uintptr_t)info->region_base + info->region_size};
    struct record *parent = tracker_walk(span.base);

    if (!parent)
        parent = &untracked;
    TRY(check_placement(span, info->pool, parent));
    TRY(stock_up(RECORDS, 1));
    for (size_t level = 1; level < TRACKER_LEVELS; level++)
        TRY(stock_up(level, 2));

    struct record *record = stock_take(RECORDS);
    for (size_t i = 0; i < INFO_WORDS; i++) {
        uint64_t word;

        memcpy(&word, (const char *)info + i * sizeof word, sizeof word);
        STORE(record->info[i], word, release);
    }
    STORE(record->region, region, release);
    record->owner = owner;
    record->parent = parent;
    list_push(&parent->children, &record->in_parent);
    *result = record;
    repaint(tracker_root, 0, span, slot_naming(parent), slot_naming(record));
    return TARN_OK;
}

/* Recording an error may map the thread's state, which calls out. Do that before locking. */
static void take_lock(void)
{
    thread_get();
    lock_take(global_lock(RANK_TRACKER));
}

static void drop_lock(void)
{
    lock_drop(global_lock(RANK_TRACKER));
}

tarn_status tracker_insert(const tarn_pointer_info *info, tarn_region *region, void *owner,
                           struct record **record)
{
    uintptr_t base = (uintptr_t)info->region_base;

    if (base >= SIZE_LIMIT || info->region_size > SIZE_LIMIT - base)
        return tarn_fail(TARN_ERROR_UNSUPPORTED,
                         "the range at %p (%zu bytes) does not fit in %d address bits",
                         info->region_base, info->region_size, ADDRESS_BITS);

    take_lock();
    tarn_status status = insert_locked(info, region, owner, record);
    drop_lock();
    return status;
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as wraps are nested. */
static bool is_built_on(const struct record *record)
{
    LIST_FOR_EACH (struct record, child, &record->children, in_parent)
        if (record_pool(child) || is_built_on(child))
            return true;
    return record->pins > 0;
}

static tarn_status check_unused_locked(const struct record *record)
{
    if (!is_built_on(record))
        return TARN_OK;
    return tarn_fail(TARN_ERROR_BUSY,
                     "another pool or a fixed provider is built on the region at %p: destroy "
                     "that first",
                     (void *)span_of(record).base);
}

/* Entered with the lock held, which it drops. */
static tarn_status remove_and_unlock(struct record *record)
{
    tarn_status status = check_unused_locked(record);

    if (status == TARN_OK) {
        repaint(tracker_root, 0, span_of(record), slot_naming(record), slot_naming(record->parent));
        list_remove(&record->in_parent);
        LIST_FOR_EACH (struct record, child, &record->children, in_parent) {
            list_remove(&child->in_parent);
            child->parent = record->parent;
            list_push(&child->parent->children, &child->in_parent);
        }
    }
    drop_lock();
    if (status != TARN_OK)
        return status;

    /* The exchange that takes the threads' lock orders the repaint before reading the hazards. */
    thread_await_hazards(record);
    take_lock();
    stock_retire(RECORDS, record);
    drop_lock();
    return TARN_OK;
}

tarn_status tracker_remove(struct record *record)
{
    take_lock();
    return remove_and_unlock(record);
}

tarn_status refuse_import(const void *ptr)
{
    return tarn_fail(TARN_ERROR_INVALID_ARGUMENT,
                     "%p is imported from another process: see tarn_ipc_close", ptr);
}

tarn_status tracker_remove_wrap(uintptr_t base, void **owner)
{
    take_lock();
    struct record *innermost = tracker_walk(base);
    for (struct record *record = innermost; record && record != &untracked;
         record = record->parent) {
        if (!record_pool(record) && !record_is_import(record) && span_of(record).base == base) {
            *owner = record->owner;
            return remove_and_unlock(record);
        }
    }
    bool is_import = innermost && record_is_import(innermost);
    drop_lock();

    if (!innermost)
        return fail_unknown_pointer((void *)base);
    if (is_import)
        return refuse_import((void *)base);
    return tarn_fail(TARN_ERROR_INVALID_ARGUMENT, "no wrapped range starts at %p", (void *)base);
}

tarn_status tracker_check_unused(struct record *record)
{
    take_lock();
    tarn_status status = check_unused_locked(record);
    drop_lock();
    return status;
}

struct record *tracker_pin(uintptr_t address)
{
    take_lock();
    struct record *record = tracker_walk(address);
    if (record)
        record->pins++;
    drop_lock();
    return record;
}

void tracker_unpin(struct record *record)
{
    take_lock();
    record->pins--;
    drop_lock();
}

struct record *tracker_hold(uintptr_t address)
{
    struct thread *thread = thread_get();
    struct record *record = tracker_find(address);

    if (!thread) {
        fail_errno("mapping this thread's state");
        return nullptr;
    }
    /* Either the remover sees the hazard, or the second look sees the removal. */
    for (const struct record *held = nullptr; record != held; record = tracker_find(address)) {
        held = record;
        atomic_exchange(&thread->hazard, held);
    }
    if (!record)
        fail_unknown_pointer((void *)address);
    return record;
}

void tracker_let_go(void)
{
    STORE(self.thread->hazard, nullptr, release);
}

uint64_t tracker_new_id(void)
{
    static _Atomic uint64_t last_id;

    return atomic_fetch_add_explicit(&last_id, 1, memory_order_relaxed) + 1;
}

/* NOLINTNEXTLINE(misc-no-recursion): one call a level. */
static const char *verify_slot(uintptr_t slot, size_t level, uintptr_t base)
{
    uintptr_t end = base + ((size_t)1 << level_shift[level]);
    tracker_slot *node = node_in(slot, level);
    const char *problem = nullptr;

    if (node) {
        if (is_uniform(node, level + 1))
            return "a node should have been folded";
        for (size_t i = 0; i < slot_count(level + 1) && !problem; i++)
            problem = verify_slot(LOAD(node[i], relaxed), level + 1,
                                  base + (i << level_shift[level + 1]));
        return problem;
    }
    for (const struct record *r = (struct record *)slot; r && r != &untracked; r = r->parent)
        if (span_of(r).base > base || span_of(r).end < end)
            return "a slot is not covered by its record and all of that one's ancestors";
    return nullptr;
}

const char *tracker_verify(void)
{
    const char *problem = nullptr;

    take_lock();
    LIST_FOR_EACH (struct record, record, &untracked.children, in_parent) {
        struct span span = span_of(record);

        for (size_t i = span.base >> ROOT_SHIFT; i << ROOT_SHIFT < span.end && !problem; i++)
            problem = verify_slot(LOAD(tracker_root[i], relaxed), 0, i << ROOT_SHIFT);
    }
    drop_lock();
    return problem;
}
