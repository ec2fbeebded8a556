/* A timeline is work that finishes in order: a stream's, a graph's or a fence's. Frees are numbered
 * by the batch that is open when they are made. One event, recorded only when someone needs the
 * memory, closes the batch and covers them all. */
#ifndef TARN_STREAM_TIMELINE_H
#define TARN_STREAM_TIMELINE_H

#include "base/lock.h"
#include "device/device.h"

#include <tarn/stream.h>

constexpr uint64_t EVERY_BATCH = UINT64_MAX;
constexpr int LANE_BUCKETS = 8;

enum timeline_kind { TIMELINE_STREAM, TIMELINE_CAPTURE, TIMELINE_FENCE };

/* What one pool has waiting on one timeline: blocks that the pool keeps for reuse on that stream,
 * and blocks that Tarn defers for it.
 *
 * The timeline owns the memory of its lanes and keeps an unused one for the next pool, so they can
 * be searched with no lock. A lane in use holds a reference on its timeline. */
struct lane {
    tarn_pool *_Atomic pool; /* NULL if unused */
    struct lane *next_in_bucket;
    tarn_stream *line;
    void *_Atomic own;       /* the pool's side, made on first use */
    void *_Atomic quick_own; /* the same, but NULL if the pool is observed */
    atomic_uint has_new;     /* a block has come since the lane last closed a batch */

    /* Guarded by the lock of the pool's ordering. */
    struct link in_pool;
    size_t users;
    atomic_size_t coverers; /* threads between clearing has_new and raising awaited_batch */
    uint64_t awaited_batch; /* covers every block but the new ones */
    uint64_t settled_batch;
    uint64_t needed_batch; /* has_new stays set until this one is closed */
    struct wait *oldest;
    struct wait *newest;
};

struct tarn_stream {
    enum timeline_kind kind;
    bool is_exclusive;   /* only a call that names the stream may record on it */
    tarn_device *device; /* NULL for a fence */
    void *native;
    _Atomic uint64_t open_batch;
    _Atomic uint64_t finished_batch;
    struct lane *_Atomic first_lane;          /* tried before the buckets */
    struct lane *_Atomic lanes[LANE_BUCKETS]; /* by pool */

    uint64_t identity; /* the driver's id of the stream or the capture */
    tarn_fence fence;
    atomic_bool is_fence_in_use;

    /* Guarded by the RANK_TIMELINES lock. */
    struct link in_process;    /* while it can be found: attached, or captured and not released */
    atomic_size_t attachments; /* may be read without the lock */
    size_t references;

    struct lock lock; /* RANK_TIMELINE; guards the rest */
    bool is_sealed;   /* the native stream must not be used any more */
    struct marker *oldest;
    struct marker *newest;
    struct marker *spares;
    size_t waiters; /* while there are any, no event is recorded a second time */
};

typedef struct tarn_stream timeline;

/* With one reference, and not to be found by others. NULL with the error set. */
timeline *timeline_create(enum timeline_kind kind, tarn_device *device, void *native);
void timeline_release(timeline *line);

/* 0 unless the stream is capturing. */
tarn_status timeline_capture_id(const timeline *line, uint64_t *id);

/* Records one of the device's events on the stream, unless that is capturing. */
tarn_status timeline_record(const timeline *line, void *event);

/* Closes the open batch and returns its number, or 0 if that cannot be done now. An exclusive
 * stream is left alone, and gives its last closed batch. */
uint64_t timeline_close_batch(timeline *line);

/* Closes the open batch of an exclusive stream, from a call that names it. */
tarn_status timeline_flush(timeline *line);

/* Covers all its work with a last event, and never uses the native stream again. */
tarn_status timeline_seal(timeline *line);

/* Waits for a stream on which no event could be recorded. TARN_ERROR_BUSY if it is capturing. */
tarn_status timeline_drain(timeline *line);

/* The last batch that has finished. Does not wait. */
uint64_t timeline_poll(timeline *line);

/* Makes the host, or the stream `waiter` if one is given, wait for a closed batch of a stream. */
tarn_status timeline_await(timeline *line, uint64_t batch, const timeline *waiter);

#endif
