/* One lock guards the spans and the enabled pairs, so a span is covered either by the call that
 * adds it or by the one that enables the pair. The lock is held across driver calls, so it is one
 * that sleeps. Fork need not take it: a child cannot use its parent's GPUs. */
#include "peer/access.h"

#include "base/error.h"
#include "base/meta.h"
#include "peer/pair.h"

#include <pthread.h>
#include <tarn/peer.h>

/* With 100,000 spans a search takes far less than the driver call that follows it. */
enum { SPAN_BUCKET_BITS = 10 };

struct span {
    struct link in_bucket;
    struct link in_all;
    const void *holder;
    tarn_device *owner;
    void *base;
    size_t size;
    bool is_piece;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct list buckets[1 << SPAN_BUCKET_BITS];
static struct list spans;
static struct list enabled_pairs;

static struct list *bucket_of(const void *base)
{
    return &buckets[hash_address(base, SPAN_BUCKET_BITS)];
}

/* A driver's switch, where there is one, covers its grants but not its virtual memory. */
static tarn_status set_access(const struct pair *pair, const struct span *span, bool is_allowed)
{
    tarn_device *accessor = pair->accessor;

    if (!device_is_alias(pair->owner, span->owner) ||
        (!span->is_piece && accessor->driver->peer_enable))
        return TARN_OK;
    return is_allowed ? DEVICE_CALL(accessor, allow, span->base, span->size)
                      : unless_shut_down(DEVICE_CALL(accessor, forbid, span->base, span->size));
}

/* On failure the caller frees the memory, and with it what access was given. */
static tarn_status add_span(struct span *span)
{
    LIST_FOR_EACH (struct pair, pair, &enabled_pairs, in_enabled)
        TRY(set_access(pair, span, true));
    list_push(bucket_of(span->base), &span->in_bucket);
    list_push(&spans, &span->in_all);
    return TARN_OK;
}

tarn_status peer_cover(const void *holder, tarn_device *owner, void *base, size_t size,
                       bool is_piece)
{
    struct span *span = META_NEW(struct span);

    if (!span)
        return TARN_ERROR_OUT_OF_MEMORY;
    *span = (struct span){
        .holder = holder, .owner = owner, .base = base, .size = size, .is_piece = is_piece};
    pthread_mutex_lock(&lock);
    tarn_status status = add_span(span);
    pthread_mutex_unlock(&lock);
    if (status != TARN_OK)
        META_DELETE(span);
    return status;
}

bool peer_uncover(void *base)
{
    pthread_mutex_lock(&lock);
    struct span *span = LIST_FIRST(bucket_of(base), struct span, in_bucket);
    while (span && span->base != base)
        span = LIST_NEXT(span, struct span, in_bucket);
    if (span) {
        list_remove(&span->in_bucket);
        list_remove(&span->in_all);
    }
    pthread_mutex_unlock(&lock);
    if (!span)
        return false;
    META_DELETE(span);
    return true;
}

void peer_uncover_all(const void *holder)
{
    pthread_mutex_lock(&lock);
    LIST_FOR_EACH (struct span, span, &spans, in_all) {
        if (span->holder == holder) {
            list_remove(&span->in_bucket);
            list_remove(&span->in_all);
            META_DELETE(span);
        }
    }
    pthread_mutex_unlock(&lock);
}

bool peer_covers(const void *ptr)
{
    bool is_covered = false;

    pthread_mutex_lock(&lock);
    LIST_FOR_EACH (struct span, span, &spans, in_all)
        is_covered |= (uintptr_t)ptr - (uintptr_t)span->base < span->size;
    pthread_mutex_unlock(&lock);
    return is_covered;
}

/* Access to a piece goes by GPU, so another context on the same one may rely on it too. */
static bool has_enabled_twin(const struct pair *pair)
{
    LIST_FOR_EACH (struct pair, other, &enabled_pairs, in_enabled)
        if (other != pair && device_is_alias(other->owner, pair->owner) &&
            device_is_same(other->accessor, pair->accessor) &&
            other->accessor->info.sub_device == pair->accessor->info.sub_device)
            return true;
    return false;
}

/* Changes all of the owner's spans, or none. */
static tarn_status set_all_access(const struct pair *pair, bool is_allowed)
{
    struct saved_error error;
    struct span *failed = LIST_FIRST(&spans, struct span, in_all);

    if (has_enabled_twin(pair))
        return TARN_OK;
    while (failed && set_access(pair, failed, is_allowed) == TARN_OK)
        failed = LIST_NEXT(failed, struct span, in_all);
    if (!failed)
        return TARN_OK;
    error_save(&error);
    for (struct span *span = LIST_FIRST(&spans, struct span, in_all); span != failed;
         span = LIST_NEXT(span, struct span, in_all))
        set_access(pair, span, !is_allowed);
    return error_restore(&error);
}

static tarn_status turn_switch(struct pair *pair, bool is_on)
{
    bool was_on = true;

    if (!is_on)
        return pair->owns_switch
                   ? unless_shut_down(DEVICE_CALL(pair->accessor, peer_disable, pair->owner))
                   : TARN_OK;
    if (pair->accessor->driver->peer_enable)
        TRY(DEVICE_CALL(pair->accessor, peer_enable, pair->owner, &was_on));
    pair->owns_switch = !was_on;
    return TARN_OK;
}

static tarn_status turn_pair(struct pair *pair, bool is_on)
{
    struct saved_error error;

    TRY(turn_switch(pair, is_on));
    if (set_all_access(pair, is_on) == TARN_OK)
        return TARN_OK;
    error_save(&error);
    turn_switch(pair, !is_on);
    return error_restore(&error);
}

static tarn_status enable(struct pair *pair, tarn_device *accessor, tarn_device *owner)
{
    if (LOAD(pair->enables, relaxed) == 0) {
        pair->accessor = accessor;
        pair->owner = owner;
        TRY(turn_pair(pair, true));
        device_retain(accessor);
        device_retain(owner);
        list_push(&enabled_pairs, &pair->in_enabled);
    }
    atomic_fetch_add(&pair->enables, 1);
    return TARN_OK;
}

static tarn_status disable(struct pair *pair)
{
    if (LOAD(pair->enables, relaxed) == 1) {
        TRY(turn_pair(pair, false));
        list_remove(&pair->in_enabled);
        device_release(pair->accessor);
        device_release(pair->owner);
    }
    atomic_fetch_sub(&pair->enables, 1);
    return TARN_OK;
}

/* The acquire pairs with the count in `enable`, which comes after the memory has been opened. */
static bool is_enabled(const struct pair *pair)
{
    return pair && LOAD(pair->enables, acquire) > 0;
}

bool peer_is_enabled(const tarn_device *accessor, const tarn_device *owner)
{
    return is_enabled(pair_find(accessor, owner));
}

tarn_status tarn_peer_query(const tarn_device *device, const tarn_device *owner,
                            tarn_peer_info *info)
{
    struct pair *pair = nullptr;

    REQUIRE(device);
    REQUIRE(owner);
    REQUIRE(info);
    if (device_is_alias(device, owner)) {
        *info = (tarn_peer_info){.can_access = true, .has_atomics = true, .is_enabled = true};
        return TARN_OK;
    }
    TRY(pair_get(device, owner, &pair));
    *info = (tarn_peer_info){.can_access = pair->link.has_access,
                             .has_atomics = pair->link.has_atomics,
                             .is_enabled = is_enabled(pair)};
    return TARN_OK;
}

tarn_status tarn_peer_enable(tarn_device *device, tarn_device *owner)
{
    struct pair *pair = nullptr;

    REQUIRE(device);
    REQUIRE(owner);
    if (device_is_alias(device, owner))
        return TARN_OK;
    TRY(pair_get(device, owner, &pair));
    if (!pair->link.has_access)
        return tarn_fail(TARN_ERROR_UNSUPPORTED, "%s cannot access the memory of %s", device->label,
                         owner->label);
    pthread_mutex_lock(&lock);
    tarn_status status = enable(pair, device, owner);
    pthread_mutex_unlock(&lock);
    return status;
}

tarn_status tarn_peer_disable(tarn_device *device, tarn_device *owner)
{
    REQUIRE(device);
    REQUIRE(owner);
    if (device_is_alias(device, owner))
        return TARN_OK;

    pthread_mutex_lock(&lock);
    struct pair *pair = pair_find(device, owner);
    tarn_status status = is_enabled(pair) ? disable(pair)
                                          : tarn_fail(TARN_ERROR_INVALID_ARGUMENT,
                                                      "the access of %s to %s has not been enabled",
                                                      device->label, owner->label);
    pthread_mutex_unlock(&lock);
    return status;
}
