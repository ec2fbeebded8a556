/* The imports of this process: counting opens, and keeping closed ones within a limit.
 *
 * The RANK_IPC lock guards everything here. Imports are mapped before it is taken, and unmapped
 * after it is dropped. */
#include "ipc/cache.h"

#include "base/lock.h"
#include "ipc/import.h"
#include "ipc/importer.h"
#include "ipc/local.h"
#include "provider/provider.h"
#include "tracker/tracker.h"

#include <pthread.h>

/* However small they are, each takes some of the process's 65,530 mappings. */
constexpr int MOST_IDLE = 4096;

static struct {
    struct list by_chain[BUCKET_COUNT];
    struct list by_base[BUCKET_COUNT];
    struct list open;
    struct list idle;    /* the latest closed first */
    struct list leaving; /* evicted, and not yet unmapped */
    size_t idle_count;
    bool has_idle_limit;
    tarn_ipc_cache_stats stats;
} cache;

static void take_lock(void)
{
    lock_take(global_lock(RANK_IPC));
}

static void drop_lock(void)
{
    lock_drop(global_lock(RANK_IPC));
}

static struct list *bucket_for(const struct chain *chain)
{
    return &cache.by_chain[bucket_of(chain->ledger_key + chain->newest + chain->part_count)];
}

static bool is_live(struct import *import)
{
    uint64_t releases = LOAD(import->view->ledger->releases, acquire);

    if (releases != import->checked_releases &&
        !chain_is_live(import->view->ledger, &import->chain))
        return false;
    import->checked_releases = releases;
    return true;
}

/* A context must map a driver's handle only once, whichever device handle or provider names it. */
static bool suits(const struct import *import, const tarn_ipc_options *options)
{
    const tarn_device *mapped = import->provider->info.device;
    const tarn_device *wanted =
        options->provider ? options->provider->info.device : options->device;

    if (import->chain.origin.provider[0])
        return import->provider == options->provider;
    if (!wanted)
        return import->is_on_own_device;
    return device_is_alias(mapped, wanted);
}

static struct import *find(const struct chain *chain, const tarn_ipc_options *options)
{
    LIST_FOR_EACH (struct import, import, bucket_for(chain), by_chain)
        if (memcmp(&import->chain, chain, sizeof *chain) == 0 && suits(import, options))
            return import;
    return nullptr;
}

static void enter_state(struct import *import)
{
    list_push(import->opens ? &cache.open : &cache.idle, &import->in_state);
    *(import->opens ? &cache.stats.open_bytes : &cache.stats.idle_bytes) += import->size;
    cache.idle_count += !import->opens;
}

static void leave_state(struct import *import)
{
    list_remove(&import->in_state);
    *(import->opens ? &cache.stats.open_bytes : &cache.stats.idle_bytes) -= import->size;
    cache.idle_count -= !import->opens;
}

static void set_opens(struct import *import, size_t opens)
{
    leave_state(import);
    import->opens = opens;
    enter_state(import);
}

static tarn_status serve(struct import *import, const struct handle *handle, void **ptr)
{
    if (!is_live(import))
        return refuse_stale(&handle->chain);
    TRY(handle_check_bounds(handle, import->size));
    set_opens(import, import->opens + 1);
    *ptr = (void *)(import->base + handle->offset);
    return TARN_OK;
}

/* A custom provider may open its own process's memory in place, and then the pool's record stands.
 */
static tarn_status track(struct import *import)
{
    tarn_provider_info memory = import->provider->info;

    if (is_local(&import->chain) && tracker_find(import->base))
        return TARN_OK;

    tarn_pointer_info info = describe_region(&memory, (void *)import->base, import->size);
    info.provider = import->provider;
    return tracker_insert(&info, nullptr, nullptr, &import->record);
}

/* Moves an idle import to the list of those to unmap. One that a pool is built on stays. */
static void evict(struct import *import, struct list *evicted)
{
    if (import->record && tracker_remove(import->record) != TARN_OK)
        return;
    leave_state(import);
    list_remove(&import->by_chain);
    list_remove(&import->by_base);
    list_push(evicted, &import->in_state);
    list_push(&cache.leaving, &import->by_chain);
    import->evictor = thread_identity();
    import->eviction = ++cache.stats.unmaps;
}

/* Keeps the latest closed that fit. */
static void evict_over_limit(struct list *evicted)
{
    size_t bytes = 0;
    size_t count = 0;

    if (cache.stats.idle_bytes <= cache.stats.idle_limit && cache.idle_count <= MOST_IDLE)
        return;
    LIST_FOR_EACH (struct import, import, &cache.idle, in_state) {
        if (count < MOST_IDLE && import->size <= cache.stats.idle_limit - bytes) {
            bytes += import->size;
            count++;
        } else {
            evict(import, evicted);
        }
    }
}

static tarn_status unlock_and_destroy(const struct list *evicted)
{
    tarn_status status = TARN_OK;
    int cancel_state = 0;

    drop_lock();
    if (!evicted->first)
        return TARN_OK;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state); /* others may be waiting */
    LIST_FOR_EACH (struct import, import, evicted, in_state) {
        if (import_unmap(import) != TARN_OK)
            status = tarn_fail(TARN_ERROR_PROVIDER, "%s", tarn_last_error());
        take_lock();
        list_remove(&import->by_chain);
        drop_lock();
        import_destroy(import);
    }
    pthread_setcancelstate(cancel_state, &cancel_state);
    return status;
}

typedef bool (*import_test)(struct import *import, const tarn_provider *provider);

static bool is_to_be_purged(struct import *import, const tarn_provider *provider)
{
    return !provider || import->provider == provider;
}

/* Other custom providers are not waited for: their ipc_close may need a lock of the caller's. */
static bool may_block_opening(struct import *import, const tarn_provider *provider)
{
    return (!import->chain.origin.provider[0] || import->provider == provider) && !is_live(import);
}

/* False for a thread that is inside a provider's ipc_close, since others may be waiting for it. */
static bool has_unmapping_to_await(uint64_t last_eviction, import_test matters,
                                   const tarn_provider *provider)
{
    bool has_any = false;

    LIST_FOR_EACH (struct import, import, &cache.leaving, by_chain) {
        if (import->evictor == thread_identity())
            return false;
        has_any |= import->eviction <= last_eviction && matters(import, provider);
    }
    return has_any;
}

/* Waits for what other threads have evicted so far. */
static void await_unmapping(import_test matters, const tarn_provider *provider)
{
    take_lock();

    uint64_t last_eviction = cache.stats.unmaps;
    for (unsigned round = 0; has_unmapping_to_await(last_eviction, matters, provider); round++)
        lock_pause(global_lock(RANK_IPC), round);
    drop_lock();
}

static void in_forked_child(void)
{
    LIST_FOR_EACH (struct import, import, &cache.leaving, by_chain)
        if (import->evictor != thread_identity())
            list_remove(&import->by_chain);
}

[[gnu::constructor(101)]] static void follow_forks(void)
{
    pthread_atfork(nullptr, nullptr, in_forked_child);
}

/* They hold their exporter's memory, and CUDA will not map an address that it has reused while the
 * old mapping stands. */
static void drop_stale(void)
{
    struct list evicted = {};

    take_lock();
    views_note_endings();
    LIST_FOR_EACH (struct import, import, &cache.idle, in_state)
        if (import->view->has_ended || !is_live(import))
            evict(import, &evicted);
    unlock_and_destroy(&evicted);
}

static tarn_status read_idle_limit(void)
{
    struct settings settings;
    tarn_status status = settings_of_process(&settings);

    take_lock();
    if (cache.has_idle_limit) {
        status = TARN_OK;
    } else if (status == TARN_OK) {
        cache.stats.idle_limit = settings.ipc_cache;
        cache.has_idle_limit = true;
    }
    drop_lock();
    return status;
}

static tarn_status add(struct import *import)
{
    TRY(track(import));
    list_push(bucket_for(&import->chain), &import->by_chain);
    list_push(&cache.by_base[bucket_of(import->base)], &import->by_base);
    enter_state(import);
    cache.stats.maps++;
    return TARN_OK;
}

/* Opens the cache's import that is like `*made`, if there is one. Otherwise, once `*made` is
 * mapped, the cache takes it over. `*ptr` stays NULL if neither happens. */
static tarn_status settle(struct import **made, const struct handle *handle, void **ptr)
{
    tarn_status status = TARN_OK;

    take_lock();

    struct import *import =
        find(&handle->chain, &(tarn_ipc_options){.provider = (*made)->provider});
    if (import)
        import->is_on_own_device |= (*made)->is_on_own_device;
    else if ((*made)->mapped_count > 0 && (status = add(*made)) == TARN_OK)
        import = *made;
    if (import == *made)
        *made = nullptr;
    if (import)
        status = serve(import, handle, ptr);
    drop_lock();
    return status;
}

[[gnu::noinline]] static tarn_status open_anew(const struct handle *handle,
                                               const tarn_ipc_options *options, void **ptr)
{
    struct source source = {handle->chain.process, options->descriptors, options->descriptor_count};
    struct import *made = nullptr;
    struct saved_error error;
    void *opened = nullptr;

    TRY(read_idle_limit());
    drop_stale();
    await_unmapping(may_block_opening, options->provider);
    TRY(import_create(handle, options, &source, &made));
    made->is_on_own_device = !options->device && !options->provider;

    tarn_status status = settle(&made, handle, &opened);
    if (status == TARN_OK && made && !opened && (status = import_map(made, &source)) == TARN_OK)
        status = settle(&made, handle, &opened);
    error_save(&error);
    if (made)
        import_destroy(made);
    error_restore(&error);
    if (status == TARN_OK)
        *ptr = opened;
    return status;
}

tarn_status tarn_ipc_open(const void *handle, size_t size, const tarn_ipc_options *options,
                          void **ptr)
{
    static const tarn_ipc_options defaults;
    struct handle read;
    struct import *import = nullptr;
    tarn_status status = TARN_OK;

    REQUIRE(handle);
    REQUIRE(ptr);
    TRY(handle_read(handle, size, &read));
    if (options)
        TRY(importer_check(&read.chain.origin, options));
    else
        options = &defaults;

    /* A custom provider that is named gets its calls, even in the exporter. */
    bool is_custom = options->provider && read.chain.origin.provider[0];
    take_lock();
    bool is_own = !is_custom && is_local(&read.chain);
    if (is_own)
        status = local_open(&read, ptr);
    else if ((import = find(&read.chain, options)))
        status = serve(import, &read, ptr);
    drop_lock();
    if (!is_own && !import)
        return open_anew(&read, options, ptr);
    if (status == TARN_ERROR_STALE_HANDLE) {
        drop_stale();
        refuse_stale(&read.chain);
    }
    return status;
}

static bool is_open_at(const struct import *import, uintptr_t address)
{
    return import->opens > 0 && address - import->base < import->size;
}

/* The tracker leads straight to the import, unless something has been wrapped or built in it. */
static struct import *find_open(uintptr_t address)
{
    const struct record *record = tracker_find(address);
    uintptr_t base = 0;

    if (record)
        base = LOAD(record->info[offsetof(tarn_pointer_info, region_base) / sizeof base], relaxed);
    LIST_FOR_EACH (struct import, import, &cache.by_base[bucket_of(base)], by_base)
        if (is_open_at(import, address))
            return import;
    LIST_FOR_EACH (struct import, import, &cache.open, in_state)
        if (is_open_at(import, address))
            return import;
    return nullptr;
}

tarn_status tarn_ipc_close(void *ptr)
{
    struct list evicted = {};

    if (!ptr)
        return TARN_OK;
    take_lock();
    if (local_close((uintptr_t)ptr))
        return unlock_and_destroy(&evicted);

    struct import *import = find_open((uintptr_t)ptr);
    if (!import) {
        drop_lock();
        return tarn_fail(TARN_ERROR_INVALID_ARGUMENT,
                         "%p is not open: tarn_ipc_open did not give it, or it was closed already",
                         ptr);
    }
    set_opens(import, import->opens - 1);
    if (import->opens == 0 && !is_live(import))
        evict(import, &evicted);
    evict_over_limit(&evicted);
    return unlock_and_destroy(&evicted);
}

tarn_status tarn_ipc_purge(const tarn_provider *provider)
{
    struct list evicted = {};

    take_lock();
    LIST_FOR_EACH (struct import, import, &cache.idle, in_state)
        if (is_to_be_purged(import, provider))
            evict(import, &evicted);

    tarn_status status = unlock_and_destroy(&evicted);
    await_unmapping(is_to_be_purged, provider);
    return status;
}

bool imports_release(const tarn_device *device)
{
    struct list evicted = {};

    take_lock();
    LIST_FOR_EACH (struct import, import, &cache.idle, in_state) {
        const struct origin *origin = &import->chain.origin;

        if (origin->backend == device->info.backend &&
            memcmp(origin->uuid, device->info.uuid, sizeof origin->uuid) == 0)
            evict(import, &evicted);
    }

    bool had_any = LIST_FIRST(&evicted, struct import, in_state) != nullptr;
    unlock_and_destroy(&evicted);
    return had_any;
}

tarn_status tarn_ipc_limit_idle(size_t bytes)
{
    struct list evicted = {};

    take_lock();
    cache.stats.idle_limit = bytes;
    cache.has_idle_limit = true;
    evict_over_limit(&evicted);
    return unlock_and_destroy(&evicted);
}

tarn_status tarn_ipc_stats(tarn_ipc_cache_stats *stats)
{
    REQUIRE(stats);
    TRY(read_idle_limit());
    take_lock();
    *stats = cache.stats;
    drop_lock();
    return TARN_OK;
}
