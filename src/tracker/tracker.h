/* The process-wide map from an address to the innermost region that holds it.
 *
 * It is a radix table of fixed depth. A slot is empty, names the record that covers it wholly, or
 * points to a node of finer slots, down to single bytes:
 *
 *     address bits   47..30   29..21   20..12   11..6   5..0
 *     slot covers    1 GiB    2 MiB    4 KiB    64 B    1 B
 *
 * Writers hold the RANK_TRACKER lock. Readers hold nothing: records and nodes are never unmapped
 * and never change type, and `tracker_version` moves before any of them is used again. So a reader
 * that sees the same version before and after has read what was true at some moment between. */
#ifndef TARN_TRACKER_TRACKER_H
#define TARN_TRACKER_TRACKER_H

#include "base/list.h"

#include <string.h>
#include <tarn/plugin.h>
#include <tarn/pointer.h>

constexpr int ROOT_SHIFT = 30;
constexpr int TRACKER_LEVELS = 5;
constexpr uintptr_t SLOT_IS_NODE = (uintptr_t)1
                                   << 63; /* the sign, so one test tells the three sorts apart */
constexpr size_t INFO_WORDS = offsetof(tarn_pointer_info, reserved) / sizeof(uint64_t);

typedef _Atomic uintptr_t tracker_slot;

struct record {
    /* Constant while the record is in the table. */
    tarn_region *_Atomic region; /* NULL if no pool owns it */
    _Atomic uint64_t info[INFO_WORDS];
    void *owner;

    /* Guarded by the lock. */
    struct record *parent;
    struct list children;
    struct link in_parent;
    size_t pins;
};

/* Hidden, so that they are addressed directly. */
[[gnu::visibility(
    "hidden")]] extern tracker_slot tracker_root[(size_t)1 << (ADDRESS_BITS - ROOT_SHIFT)];
[[gnu::visibility("hidden")]] extern _Atomic uint64_t tracker_version;

static const unsigned char level_shift[TRACKER_LEVELS] = {ROOT_SHIFT, 21, 12, 6, 0};

/* Adds the region that `info` describes. It must lie in untracked space, or wholly inside one
 * region and clear of that one's children. */
tarn_status tracker_insert(const tarn_pointer_info *info, tarn_region *region, void *owner,
                           struct record **record);

/* Removes a region, and returns once no thread holds it. Its children pass to its parent.
 * TARN_ERROR_BUSY while a pool or a pin is on it. */
tarn_status tracker_remove(struct record *record);

/* Removes the innermost wrapped range that starts at `base`, and gives its owner. */
tarn_status tracker_remove_wrap(uintptr_t base, void **owner);

/* For an import that was passed as a block or a wrapped range. */
tarn_status refuse_import(const void *ptr);

/* TARN_ERROR_BUSY if tracker_remove would say so. */
tarn_status tracker_check_unused(struct record *record);

/* Keeps the region around an address from being removed, for as long as the caller likes. NULL if
 * there is none. */
struct record *tracker_pin(uintptr_t address);
void tracker_unpin(struct record *record);

/* The same for a moment, without a lock: a removal waits instead of failing. A thread holds one
 * record at a time. On NULL the error is set. */
struct record *tracker_hold(uintptr_t address);
void tracker_let_go(void);

/* An id that the process has not used before, and higher than all that it has. */
uint64_t tracker_new_id(void);

/* Checks the whole table against the records. Returns NULL, or the invariant that is broken. */
const char *tracker_verify(void);

/* All loads below acquire, and pair with the writer's releases: one that sees a reused object also
 * sees the new version. */

[[gnu::always_inline]] static inline bool slot_is_record(uintptr_t slot)
{
    return (intptr_t)slot > 0;
}

[[gnu::always_inline]] static inline uintptr_t tracker_root_slot(uintptr_t address)
{
    size_t index = address >> ROOT_SHIFT;

    return LIKELY(index < COUNT_OF(tracker_root)) ? LOAD(tracker_root[index], acquire) : 0;
}

/* `slot` points to a node of the given level. */
[[gnu::always_inline]] static inline uintptr_t tracker_slot_below(uintptr_t slot, size_t level,
                                                                  uintptr_t address)
{
    size_t mask = ((size_t)1 << (level_shift[level - 1] - level_shift[level])) - 1;
    tracker_slot *node = (tracker_slot *)(slot - SLOT_IS_NODE);

    return LOAD(node[address >> level_shift[level] & mask], acquire);
}

/* The answer counts only if the version has not moved. */
[[gnu::always_inline]] static inline struct record *tracker_walk(uintptr_t address)
{
    uintptr_t slot = tracker_root_slot(address);

#pragma GCC unroll 4
    for (size_t level = 1; level < TRACKER_LEVELS; level++) {
        if (LIKELY(!(slot & SLOT_IS_NODE)))
            break;
        slot = tracker_slot_below(slot, level, address);
    }
    return (struct record *)slot;
}

/* The record may be reused as soon as its region is removed, so this is for addresses that the
 * caller keeps alive. */
[[gnu::always_inline]] static inline struct record *tracker_find(uintptr_t address)
{
    for (;;) {
        uint64_t version = LOAD(tracker_version, acquire);
        struct record *record = tracker_walk(address);

        if (LIKELY(version == LOAD(tracker_version, acquire)))
            return record;
    }
}

[[gnu::always_inline]] static inline tarn_pool *record_pool(const struct record *record)
{
    static_assert(offsetof(tarn_pointer_info, pool) == 0, "the pool is the first word");
    return (tarn_pool *)LOAD(record->info[0], acquire);
}

/* A wrapped range has no pool either, but nor has it a provider. */
static inline bool record_is_import(const struct record *record)
{
    return !record_pool(record) &&
           LOAD(record->info[offsetof(tarn_pointer_info, provider) / sizeof(uint64_t)], acquire);
}

[[gnu::always_inline]] static inline uint64_t record_id(const struct record *record)
{
    return LOAD(record->info[offsetof(tarn_pointer_info, region_id) / sizeof(uint64_t)], acquire);
}

[[gnu::always_inline]] static inline void record_read(const struct record *record,
                                                      tarn_pointer_info *info)
{
#pragma GCC unroll 16
    for (size_t i = 0; i < INFO_WORDS; i++) {
        uint64_t word = LOAD(record->info[i], acquire);

        memcpy((char *)info + i * sizeof word, &word, sizeof word);
    }
    memset(info->reserved, 0, sizeof info->reserved);
}

/* The part of meta_live_bytes that is kept for reuse: a reader may be on it, so it never goes. */
size_t tracker_spare_bytes(void);

#endif
