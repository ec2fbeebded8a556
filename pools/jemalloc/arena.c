/* The extent hooks. jemalloc calls some under its own locks, so none calls the provider: the alloc
 * hook notes what is wanted and fails, and the allocation is repeated with those pages on offer. */
#include "arena.h"

#include "base/thread.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <tarn/pointer.h>
#include <unistd.h>

/* The build renames jemalloc's public symbols, so that it is nobody's malloc. */
extern typeof(mallocx) private_mallocx;
extern typeof(dallocx) private_dallocx;
extern typeof(mallctl) private_mallctl;
extern bool je_opt_cache_oblivious;
extern const char *private_malloc_conf_2_conf_harder;

/* It also sends these calls of jemalloc's here. */
typeof(secure_getenv) private_secure_getenv;
typeof(readlink) private_readlink;
typeof(pthread_key_create) private_pthread_key_create;

/* MALLOC_CONF and /etc/malloc.conf are meant for the program's own jemalloc. */
char *private_secure_getenv(const char *)
{
    return nullptr;
}

/* NOLINTNEXTLINE(readability-non-const-parameter) */
ssize_t private_readlink(const char *, char *, size_t)
{
    errno = ENOENT;
    return -1;
}

static void (*jemalloc_destructor)(void *);
static thread_local bool has_left_thread TLS_MODEL;

static void on_thread_exit(void *value)
{
    has_left_thread = true;
    jemalloc_destructor(value);
}

/* jemalloc makes one key, as it starts. */
int private_pthread_key_create(pthread_key_t *key, void (*destructor)(void *))
{
    jemalloc_destructor = destructor;
    return pthread_key_create(key, on_thread_exit);
}

bool arena_serves_thread(void)
{
    return !has_left_thread;
}

const char *private_malloc_conf_2_conf_harder =
    /* Never touch, guard or sample a block. */
    "junk:false,zero:false,san_guard_small:0,san_guard_large:0,"
#ifdef TARN_JEMALLOC_PROFILES
    "prof:false,prof_leak_error:false,"
#endif
    /* Ask for exact extents, and hand them back. */
    "retain:false,"
    /* Keep freed extents, and split any of them, until told to purge. */
    "dirty_decay_ms:-1,muzzy_decay_ms:0,oversize_threshold:0,lg_extent_max_active_fit:64,"
    /* Threads get slabs of their own where blocks' states would share a cache line. */
    "bin_shards:1-1024:16,"
    /* No caches, threads, reports or aborts of its own, and small metadata. */
    "tcache:false,background_thread:false,stats_print:false,stats_interval:-1,abort:false,"
    "abort_conf:false,narenas:1,percpu_arena:disabled,hpa:false,thp:never,metadata_thp:disabled";

/* What experimental.arenas_create_ext takes. jemalloc's header leaves it out. */
struct arena_config {
    extent_hooks_t *hooks;
    bool metadata_use_hooks;
};

/* Between a thread's call to jemalloc and the alloc hook. */
static thread_local struct {
    struct span offer;
    size_t wanted_size; /* 0 unless the hook has failed */
    size_t wanted_alignment;
} exchange TLS_MODEL;

/* Before lock.c registers its fork handlers: fork must take our locks first, then jemalloc's. */
[[gnu::constructor(101)]] static void start_jemalloc(void)
{
    /* Large blocks must start on a page, with none added. 5.3.0 does not parse this option. */
    je_opt_cache_oblivious = false;
    private_mallctl("version", nullptr, nullptr, nullptr, 0);
}

void arena_greet_thread(void)
{
    unsigned home = 0;

    /* jemalloc picks a thread's shard only along with its default arena, which this asks for. */
    private_mallctl("thread.arena", &home, &(size_t){sizeof home}, nullptr, 0);
}

/* Turns a real address into jemalloc's, or back. */
static uintptr_t translate(const struct arena *arena, uintptr_t address)
{
    return address ^ LOAD(arena->pages.disguise, relaxed);
}

static struct arena *arena_of(extent_hooks_t *hooks)
{
    return CONTAINER_OF(hooks, struct arena, hooks);
}

static void *on_alloc(extent_hooks_t *hooks, void *at, size_t size, size_t alignment, bool *zero,
                      bool *commit, unsigned)
{
    struct span offer = exchange.offer;

    if (at || offer.size != size || offer.base % alignment != 0) {
        exchange.wanted_size = size;
        exchange.wanted_alignment = alignment;
        return nullptr;
    }
    exchange.offer.size = 0;
    *zero = false;
    *commit = true;
    return (void *)translate(arena_of(hooks), offer.base);
}

/* From here on, false means success. */
static bool on_dalloc(extent_hooks_t *hooks, void *base, size_t size, bool, unsigned)
{
    struct arena *arena = arena_of(hooks);

    pages_put(&arena->pages, (struct span){translate(arena, (uintptr_t)base), size});
    return false;
}

static bool on_split(extent_hooks_t *, void *, size_t, size_t, size_t, bool, unsigned)
{
    return false;
}

/* Regions may touch, but never merge. Unlike the pool's own list, the tracker needs no lock. */
static bool on_merge(extent_hooks_t *hooks, void *, size_t, void *second, size_t, bool, unsigned)
{
    struct arena *arena = arena_of(hooks);
    tarn_pointer_info info;

    if (arena->is_closing)
        return true;

    void *seam = (void *)translate(arena, (uintptr_t)second);
    return tarn_query(seam, &info) != TARN_OK || info.region_base == seam;
}

tarn_status arena_init(struct arena *arena, tarn_pool *pool, const tarn_provider_info *memory)
{
    struct arena_config config = {.hooks = &arena->hooks, .metadata_use_hooks = false};
    size_t page_bytes = 0;

    arena->hooks = (extent_hooks_t){
        .alloc = on_alloc, .dalloc = on_dalloc, .split = on_split, .merge = on_merge};

    int code =
        private_mallctl("arenas.page", &page_bytes, &(size_t){sizeof page_bytes}, nullptr, 0);
    if (code == 0)
        code = private_mallctl("experimental.arenas_create_ext", &arena->index,
                               &(size_t){sizeof arena->index}, &config, sizeof config);
    if (code == EAGAIN)
        return tarn_fail(TARN_ERROR_OUT_OF_MEMORY,
                         "jemalloc cannot create another arena: each pool takes one, and a "
                         "process has about 4,000");
    if (code != 0)
        return tarn_fail(TARN_ERROR_UNSUPPORTED, "jemalloc cannot create an arena (errno %d)",
                         code);
    pages_init(&arena->pages, pool, memory, page_bytes);
    lock_init(&arena->purging, RANK_SHARD);
    return TARN_OK;
}

/* Runs a command that hands jemalloc's free extents to on_dalloc. */
static void empty(struct arena *arena, const char *command)
{
    char name[32];

    snprintf(name, sizeof name, "arena.%u.%s", arena->index, command);
    lock_take(&arena->purging);
    private_mallctl(name, nullptr, nullptr, nullptr, 0);
    lock_drop(&arena->purging);
}

void arena_destroy(struct arena *arena)
{
    arena->is_closing = true;
    empty(arena, "destroy");
    lock_destroy(&arena->purging, RANK_SHARD);
    pages_destroy(&arena->pages);
}

/* MALLOCX_ARENA, whose signed shift overflows from arena 2,047 on. */
static int arena_flag(const struct arena *arena)
{
    return (int)((arena->index + 1) * (unsigned)MALLOCX_ARENA(0));
}

uintptr_t arena_alloc_at_hand(struct arena *arena, size_t size, size_t alignment)
{
    int flags = arena_flag(arena) | MALLOCX_TCACHE_NONE | MALLOCX_LG_ALIGN(lowest_bit(alignment));
    int saved_errno = errno;

    exchange.wanted_size = 0;
    void *block = private_mallocx(size, flags);
    errno = saved_errno;
    return block ? translate(arena, (uintptr_t)block) : 0;
}

uintptr_t arena_take_pages(struct arena *arena, size_t size, size_t alignment)
{
    uintptr_t base = pages_take_spare(&arena->pages, size, alignment);

    if (base)
        return base;

    /* jemalloc's free extents may fit once they are joined to the spare pages around them. */
    tarn_pool_collect(arena->pages.pool, nullptr);
    empty(arena, "purge");
    base = pages_take_spare(&arena->pages, size, alignment);
    return base ? base : pages_grow(&arena->pages, size, alignment);
}

uintptr_t arena_alloc(struct arena *arena, size_t size, size_t alignment)
{
    uintptr_t block = arena_alloc_at_hand(arena, size, alignment);

    if (!block && exchange.wanted_size > 0) {
        struct span offer = {.size = exchange.wanted_size};

        offer.base = arena_take_pages(arena, offer.size, exchange.wanted_alignment);
        if (!offer.base)
            return 0;
        exchange.offer = offer;
        block = arena_alloc_at_hand(arena, size, alignment);

        /* Another thread may have freed a block meanwhile. */
        if (exchange.offer.size > 0 || !block)
            pages_put(&arena->pages, offer);
        exchange.offer.size = 0;
    }
    if (!block)
        tarn_fail(TARN_ERROR_OUT_OF_MEMORY, "jemalloc has no memory for its own records");
    return block;
}

void arena_free(struct arena *arena, uintptr_t block)
{
    private_dallocx((void *)translate(arena, block), MALLOCX_TCACHE_NONE);
}

tarn_status arena_release(struct arena *arena, size_t bytes)
{
    empty(arena, "purge");
    return pages_release(&arena->pages, bytes);
}
