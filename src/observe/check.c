/* Each block gets a forbidden zone behind it, and is held back, forbidden, for a while after its
 * free. Only memory that the inner pool takes for live is ever forbidden, so that pool may keep
 * data in its free memory, and nothing forbidden reaches a provider. */
#include "observe/check.h"

#include "base/checkers.h"
#include "base/meta.h"
#include "observe/observer.h"
#include "pool/holding.h"
#include "tracker/tracker.h"

/* ASan's own least and greatest zones are 16 and 2,048 bytes, and it holds back 256 MiB in all. */
constexpr int LEAST_ZONE = 32;
constexpr int GREATEST_ZONE = 2048;
constexpr size_t HELD_BYTES = 64 * MIB;

struct checker {
    tarn_pool *pool;
    const tarn_pool_ops *inner;
    void *state;

    struct lock lock; /* RANK_OBSERVER; guards the rest */
    struct address_table live;
    size_t live_bytes;
    struct seen_block *oldest_held;
    struct seen_block *newest_held;
    size_t held_bytes;
};

bool check_is_wanted(const tarn_pool *pool)
{
    const tarn_provider_info *info = &pool->provider->info;
    bool is_on_host = info->kind == TARN_KIND_HOST || info->kind == TARN_KIND_PINNED;

    return pool->settings.check == CHECK_AUTO && is_on_host && !info->no_cpu_access &&
           checker_is_present();
}

static struct checker *checker_of(const tarn_region *region)
{
    return region_pool(region)->state;
}

/* Valgrind's leak search gives up if it is told of one block inside another. */
static const void *owner_to_tell(const struct checker *checker, const struct seen_block *block)
{
    return block->is_nested ? nullptr : checker;
}

/* Forbidding memory fills an eighth as much of ASan's shadow, hence the bound. */
static size_t held_span(const struct seen_block *block)
{
    return min_size(block->size, HELD_BYTES);
}

/* Opens all that was forbidden in a block, live or held. */
static void allow(void *, const struct seen_block *block)
{
    checker_allow(block->item.ptr, held_span(block));
    checker_allow((char *)block->item.ptr + block->size, block->padded_size - block->size);
}

static struct seen_block *take_held(struct checker *checker, bool all)
{
    lock_take(&checker->lock);
    struct seen_block *block = checker->oldest_held;
    if (block && (all || (checker->held_bytes > HELD_BYTES && block->freed_next))) {
        checker->oldest_held = block->freed_next;
        checker->held_bytes -= block->padded_size;
    } else {
        block = nullptr;
    }
    lock_drop(&checker->lock);
    return block;
}

/* Frees all held blocks, or the oldest until the rest are few enough. The newest may be any size.
 */
static void let_go(struct checker *checker, bool all)
{
    for (struct seen_block *block; (block = take_held(checker, all));) {
        allow(nullptr, block);
        checker->inner->free(block->region, block->item.ptr);
        META_DELETE(block);
    }
}

static tarn_status check_create(tarn_pool *pool, void *argument, void **state)
{
    struct checker *checker = META_NEW(struct checker);

    if (!checker)
        return self.status;
    checker->pool = pool;
    checker->inner = pool->observer->inner;

    tarn_status status = checker->inner->create(pool, argument, &checker->state);
    if (status != TARN_OK) {
        META_DELETE(checker);
        return status;
    }
    lock_init(&checker->lock, RANK_OBSERVER);
    checker_add_owner(checker);
    *state = checker;
    return TARN_OK;
}

static void abandon_live(void *checker, const struct seen_block *block)
{
    checker_note_free(owner_to_tell(checker, block), block->item.ptr, block->size);
    allow(nullptr, block);
}

static void check_destroy(void *state)
{
    struct checker *checker = state;

    blocks_clear(&checker->live, abandon_live, checker);
    for (struct seen_block *block; (block = take_held(checker, true));) {
        allow(nullptr, block);
        META_DELETE(block);
    }
    checker_remove_owner(checker);
    checker->inner->destroy(checker->state);
    lock_destroy(&checker->lock, RANK_OBSERVER);
    META_DELETE(checker);
}

static bool is_short_with_nothing_held(struct checker *checker)
{
    lock_take(&checker->lock);
    bool holds_nothing = !checker->oldest_held;
    lock_drop(&checker->lock);
    return holds_nothing && self.status == TARN_ERROR_OUT_OF_MEMORY;
}

/* Fills in the rest of a block that the inner pool has just given. */
static bool admit(struct checker *checker, struct seen_block *block, const struct record *record)
{
    block->region = LOAD(record->region, acquire);
    lock_take(global_lock(RANK_TRACKER));
    block->is_nested = record->parent->parent != nullptr; /* the outermost have a stand-in */
    lock_drop(global_lock(RANK_TRACKER));

    thread_get(); /* an error is recorded there, and making it calls out */
    lock_take(&checker->lock);
    bool is_added = blocks_add(&checker->live, *block);
    checker->live_bytes += is_added ? block->size : 0;
    raise_peak(&checker->pool->observer->checked_peak, checker->live_bytes);
    lock_drop(&checker->lock);
    return is_added;
}

static void *check_alloc(void *state, size_t size, size_t alignment)
{
    struct checker *checker = state;
    struct seen_block block = {.size = max_size(size, 1)};

    if (size >= SIZE_LIMIT)
        return fail_too_large(size);
    block.padded_size = align_up(block.size + clamp_size(size / 8, LEAST_ZONE, GREATEST_ZONE), 16);
    block.item.ptr = checker->inner->alloc(checker->state, block.padded_size, alignment);

    /* A block that exactly fills a limit still has to fit. */
    if (!block.item.ptr && is_short_with_nothing_held(checker)) {
        self.status = TARN_OK;
        block.padded_size = block.size;
        block.item.ptr = checker->inner->alloc(checker->state, block.size, alignment);
    }
    if (!block.item.ptr)
        return nullptr;

    /* A pool may pass on another's block, whose free never comes here. */
    const struct record *record = tracker_find((uintptr_t)block.item.ptr);
    if (!record || record_pool(record) != checker->pool)
        return block.item.ptr;
    if (!admit(checker, &block, record)) {
        checker->inner->free(block.region, block.item.ptr);
        return nullptr;
    }
    checker_note_alloc(owner_to_tell(checker, &block), block.item.ptr, block.size);
    checker_forbid((char *)block.item.ptr + block.size, block.padded_size - block.size);
    return block.item.ptr;
}

static tarn_status check_free(tarn_region *region, void *ptr)
{
    struct checker *checker = checker_of(region);

    lock_take(&checker->lock);
    struct seen_block *block = blocks_take(&checker->live, ptr);
    if (block) {
        checker_note_free(owner_to_tell(checker, block), ptr, block->size);
        checker_forbid(ptr, held_span(block));
        *(checker->oldest_held ? &checker->newest_held->freed_next : &checker->oldest_held) = block;
        checker->newest_held = block;
        checker->held_bytes += block->padded_size;
        checker->live_bytes -= block->size;
    }
    lock_drop(&checker->lock);

    if (!block)
        return tarn_refuse_free(ptr);
    let_go(checker, false);
    return TARN_OK;
}

static size_t check_usable_size(tarn_region *region, const void *ptr)
{
    struct checker *checker = checker_of(region);

    lock_take(&checker->lock);
    const struct seen_block *block = blocks_find(&checker->live, ptr);
    size_t size = block ? block->size : 0;
    lock_drop(&checker->lock);
    return size;
}

static void *check_find_block(tarn_region *region, const void *ptr, size_t *size)
{
    char *base = checker_of(region)->inner->find_block(region, ptr, size);

    *size = base ? check_usable_size(region, base) : 0;
    return (uintptr_t)ptr - (uintptr_t)base < *size ? base : nullptr;
}

static void check_flush(void *state, bool all_threads)
{
    struct checker *checker = state;

    let_go(checker, true);
    if (checker->inner->flush)
        checker->inner->flush(checker->state, all_threads);
}

static tarn_status check_release(void *state, size_t bytes)
{
    struct checker *checker = state;

    return checker->inner->release(checker->state, bytes);
}

static void check_stats(void *state, tarn_stats *stats)
{
    struct checker *checker = state;

    if (checker->inner->stats)
        checker->inner->stats(checker->state, stats);
    lock_take(&checker->lock);
    stats->live_bytes = checker->live_bytes;
    stats->cached_bytes += checker->held_bytes;
    lock_drop(&checker->lock);
}

static void count_block(void *census, const struct seen_block *block)
{
    tarn_census_add(census, block->size, 1);
}

/* The inner pool would count zones and held blocks, but only it knows its free memory. */
static void check_census(void *state, tarn_census *census)
{
    struct checker *checker = state;

    if (checker->inner->census)
        checker->inner->census(checker->state, census);
    *census = (tarn_census){.largest_free_bytes = census->largest_free_bytes};
    lock_take(&checker->lock);
    blocks_visit(&checker->live, count_block, census);
    lock_drop(&checker->lock);
}

tarn_pool_ops check_ops_around(const tarn_pool_ops *inner)
{
    return (tarn_pool_ops){
        .version = TARN_POOL_OPS_VERSION,
        .name = inner->name,
        .create = check_create,
        .destroy = check_destroy,
        .alloc = check_alloc,
        .free = check_free,
        .usable_size = check_usable_size,
        .find_block = inner->find_block ? check_find_block : nullptr,
        .flush = check_flush,
        .release = inner->release ? check_release : nullptr,
        .stats = check_stats,
        .settings = inner->settings,
        .census = check_census,
    };
}
