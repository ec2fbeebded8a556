/* Watchers hear of every backed byte once, and of its release once. */
#include "support/pools.h"
#include "support/random.h"
#include "support/ranges.h"
#include "support/workers.h"

/* Registrations, as a network library would keep them. */
typedef struct registry {
    pthread_mutex_t lock;
    range_set ranges; /* the tag is the backing id */
    size_t bytes;
    tarn_pool *pool;
    fake_provider *fake; /* NULL for host memory, which may be released in parts */
} registry;

static void on_backed(void *base, size_t size, uint64_t id, void *context)
{
    registry *known = context;
    CHECK(tarn_pool_of(base) == known->pool);
    stats_of(known->pool);
    if (known->fake)
        CHECK(fake_provider_is_backed(known->fake, base, size));

    pthread_mutex_lock(&known->lock);
    CHECK(ranges_insert(&known->ranges, (range){.base = (uintptr_t)base, .size = size, .tag = id}));
    known->bytes += size;
    pthread_mutex_unlock(&known->lock);
}

static void cut_out(range_set *ranges, range *item, uintptr_t base, size_t size)
{
    range before = {.base = item->base, .size = base - item->base, .tag = item->tag};
    range after = {.base = base + size, .size = item->size - before.size - size, .tag = item->tag};
    ranges_remove(ranges, item);
    if (before.size)
        ranges_insert(ranges, before);
    if (after.size)
        ranges_insert(ranges, after);
}

static void on_released(void *base, size_t size, uint64_t id, void *context)
{
    registry *known = context;
    if (known->fake)
        CHECK(fake_provider_is_backed(known->fake, base, size));

    pthread_mutex_lock(&known->lock);
    range *item = ranges_around(&known->ranges, (uintptr_t)base, size);
    CHECK(item != nullptr);
    if (item) {
        CHECK_EQ(item->tag, id);
        CHECK(!known->fake || item->size == size);
        cut_out(&known->ranges, item, (uintptr_t)base, size);
        known->bytes -= size;
    }
    pthread_mutex_unlock(&known->lock);
}

static void check_empty(void *argument)
{
    registry *known = argument;
    CHECK_EQ(known->bytes, 0);
    ranges_clear(&known->ranges);
}

/* Made before its pool, so that the pool's end is heard too. */
static registry *registry_create(void)
{
    registry *known = test_scratch(sizeof *known);
    pthread_mutex_init(&known->lock, nullptr);
    test_defer(check_empty, known);
    return known;
}

static void watch(registry *known)
{
    tarn_watcher watcher = {.backed = on_backed, .released = on_released, .context = known};
    CHECK_OK(tarn_pool_watch(known->pool, &watcher));
}

static void churn(void *context, unsigned index)
{
    registry *known = context;
    uint64_t random = test_seed() + index;
    void *blocks[16] = {};
    for (size_t round = 0; round < ROUNDS(2000); round++) {
        void **slot = &blocks[random_below(&random, COUNT_OF(blocks))];
        size_t size = random_size(&random, 24);
        CHECK_OK(tarn_free(*slot));
        *slot = NOT_NULL(tarn_alloc(known->pool, size));

        pthread_mutex_lock(&known->lock);
        CHECK(ranges_cover(&known->ranges, (uintptr_t)*slot, size));
        pthread_mutex_unlock(&known->lock);
        if (round % 16 == 0)
            CHECK_OK(tarn_pool_trim(known->pool, 0));
    }
}

static void follow_a_pool(registry *known)
{
    NOT_NULL(tarn_alloc(known->pool, 100));
    NOT_NULL(tarn_alloc(known->pool, 70 * MIB));
    watch(known);
    CHECK_EQ(known->bytes, stats_of(known->pool).reserved_bytes);
    threads_run(3, churn, known);
    CHECK_EQ(known->bytes, stats_of(known->pool).reserved_bytes);
}

static const char *const pool_shapes[] = {"growth=range", "growth=regions", "pool=proxy"};

TEST(a_watcher_follows_whole_pieces)
{
    for (size_t i = 0; i < COUNT_OF(pool_shapes); i++) {
        registry *known = registry_create();
        known->fake =
            fake_provider_create((fake_provider_options){.inaccessible = true, .reserves = true});
        known->pool = pool_on_fake(known->fake, pool_shapes[i]);
        follow_a_pool(known);
    }
}

TEST(a_watcher_follows_host_memory)
{
    for (size_t i = 0; i < COUNT_OF(pool_shapes); i++) {
        registry *known = registry_create();
        known->pool = pool_open("host,%s", pool_shapes[i]);
        follow_a_pool(known);
    }
}

TEST(unwatching_releases_everything_and_leaves_other_watchers)
{
    registry *leaving = registry_create();
    registry *staying = registry_create();
    tarn_pool *pool = leaving->pool = staying->pool = pool_open("host");
    watch(leaving);
    watch(staying);
    NOT_NULL(tarn_alloc(pool, MIB));
    CHECK_LE(MIB, leaving->bytes);

    CHECK_OK(tarn_pool_unwatch(pool, leaving));
    CHECK_STATUS(tarn_pool_unwatch(pool, leaving), TARN_ERROR_INVALID_ARGUMENT);
    NOT_NULL(tarn_alloc(pool, 100 * MIB));
    CHECK_EQ(leaving->bytes, 0);
    CHECK_EQ(staying->bytes, stats_of(pool).reserved_bytes);
}

TEST(watchers_may_come_and_go_while_the_pool_is_busy)
{
    registry *steady = registry_create();
    registry *fickle = registry_create();
    steady->pool = fickle->pool = pool_open("host");
    watch(steady);
    thread_group busy = threads_start(2, churn, steady);
    for (size_t round = 0; round < ROUNDS(500); round++) {
        watch(fickle);
        CHECK_OK(tarn_pool_unwatch(fickle->pool, fickle));
        CHECK_EQ(fickle->bytes, 0);
    }
    threads_join(busy);
}

/* A watcher of one pool frees a block of another, just while that one reports to a new watcher. */
typedef struct crossing {
    tarn_pool *pools[2];
    void *record;
    atomic_bool is_in_first;
    atomic_bool is_replaying;
    atomic_bool has_freed;
} crossing;

static void free_the_record(void *, size_t, uint64_t, void *context)
{
    crossing *cross = context;
    cross->is_in_first = true;
    flag_wait(&cross->is_replaying);
    CHECK_OK(tarn_free(cross->record));
    cross->has_freed = true;
}

static void linger_in_replay(void *base, size_t, uint64_t, void *context)
{
    crossing *cross = context;
    cross->is_replaying = true;
    sleep_ms(20);
    CHECK(!cross->has_freed && base == cross->record);
}

static void grow_the_first(void *context, unsigned)
{
    NOT_NULL(tarn_alloc(((crossing *)context)->pools[0], KIB));
}

TEST(a_watcher_of_another_pool_waits_for_a_replay)
{
    crossing *cross = test_scratch(sizeof *cross);
    for (size_t i = 0; i < 2; i++)
        cross->pools[i] = pool_open("host,pool=proxy,check=off");
    cross->record = NOT_NULL(tarn_alloc(cross->pools[1], KIB));
    REQUIRE_OK(tarn_pool_watch(cross->pools[0],
                               &(tarn_watcher){.backed = free_the_record, .context = cross}));

    thread_group grower = threads_start(1, grow_the_first, cross);
    flag_wait(&cross->is_in_first);
    CHECK_OK(tarn_pool_watch(cross->pools[1],
                             &(tarn_watcher){.backed = linger_in_replay, .context = cross}));
    threads_join(grower);
}

static void try_to_unwatch(void *base, size_t size, uint64_t id, void *context)
{
    CHECK_STATUS(tarn_pool_unwatch(((registry *)context)->pool, context), TARN_ERROR_BUSY);
    CHECK_ERROR_SAYS("inside a watcher");
    on_backed(base, size, id, context);
}

TEST(a_watcher_cannot_remove_itself)
{
    registry *known = registry_create();
    tarn_watcher watcher = {.backed = try_to_unwatch, .released = on_released, .context = known};

    known->pool = pool_open("host");
    REQUIRE_OK(tarn_pool_watch(known->pool, &watcher));
    NOT_NULL(tarn_alloc(known->pool, MIB));
    CHECK_LE(MIB, known->bytes);
}
