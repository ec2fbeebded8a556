/* What Tarn asks of a GPU vendor: a thin table of driver calls, each of which reports a failure
 * with the driver's own code and text. The host has only the first three. */
#ifndef TARN_DEVICE_DRIVER_H
#define TARN_DEVICE_DRIVER_H

#include "base/settings.h"

#include <tarn/device.h>

/* The id of a capture that has failed but not yet ended. It will never be launched. */
constexpr uint64_t RUINED_CAPTURE = UINT64_MAX;

/* What `enter` changed on the calling thread. */
struct driver_scope {
    int capture_mode;
    int previous_device;
};

/* What one device can do. */
struct device_features {
    size_t granule; /* of virtual memory; 0 if it has none */
    bool has_shared_memory;
    bool exports_grants;
    bool exports_pieces;
    bool has_timers;
    bool shares_across_devices; /* its shared memory also migrates to the vendor's other GPUs */
    bool pins_in_place;      /* host memory can be registered, and keeps its address on the GPU */
    uint32_t creation_flags; /* the driver's own, for new pieces */

    /* Its own pinned pages follow a policy that binds or prefers, but none that interleaves. */
    bool ignores_interleave;
    /* One thread at a time may queue work on a stream, and there is no default stream. */
    bool has_exclusive_streams;
    /* `alloc` and `free` follow a sort's free policy and residency, which pieces cannot. */
    bool heeds_whole_sort;
};

/* What sort of memory a provider asks its driver for. */
struct memory_sort {
    tarn_memory_kind kind;
    enum free_policy free_policy;
    bool is_resident; /* where the driver leaves that to the program */
};

/* What another process needs to open one of a driver's own allocations. */
struct exported_grant {
    uint8_t bytes[64];
    int descriptor; /* that must reach the importer too, or -1; the exporter's stays the driver's */
};

/* What one device can do with another's memory. */
struct peer_link {
    bool has_access;
    bool has_atomics;
};

/* A driver's description of an allocation. */
struct foreign_memory {
    tarn_memory_kind kind;
    void *base;
    size_t size; /* 0 if the driver gives no bounds */
    int ordinal;
    void *native_context; /* NULL if it belongs to none */
    void *native_device;
};

struct driver {
    /* Loads the driver if need be. */
    tarn_status (*count)(int *count);
    /* Completes device->info, which has an ordinal or, if adopted, native handles. */
    tarn_status (*open)(tarn_device *device);
    void (*close)(tarn_device *device);

    /* Whether the address is the driver's. Never loads the driver. With `has_private_contexts`,
     * only memory of the context of `asker` is found; otherwise `asker` is NULL. */
    bool (*identify)(const tarn_device *asker, const void *ptr, struct foreign_memory *memory);
    bool has_private_contexts;

    /* Makes the device current, and the thread's calls harmless to other threads' graph captures.
     * Everything below runs between the two. */
    tarn_status (*enter)(const tarn_device *device, struct driver_scope *scope);
    void (*leave)(const tarn_device *device, const struct driver_scope *scope);

    tarn_status (*free_bytes)(const tarn_device *device, size_t *bytes); /* optional */
    tarn_status (*alloc)(const tarn_device *device, const struct memory_sort *sort, size_t size,
                         size_t alignment, void **base);
    tarn_status (*free)(const tarn_device *device, const struct memory_sort *sort, void *base);
    tarn_status (*pin)(const tarn_device *device, void *base, size_t size);
    tarn_status (*unpin)(const tarn_device *device, void *base);

    tarn_status (*reserve)(const tarn_device *device, size_t size, size_t alignment, void **base);
    tarn_status (*unreserve)(const tarn_device *device, void *base, size_t size);
    tarn_status (*piece_create)(const tarn_device *device, size_t size, uint64_t *piece);
    tarn_status (*piece_destroy)(const tarn_device *device, uint64_t piece);
    tarn_status (*map)(const tarn_device *device, void *base, size_t size, uint64_t piece);
    tarn_status (*unmap)(const tarn_device *device, void *base, size_t size);
    tarn_status (*allow)(const tarn_device *device, void *base, size_t size);

    /* Between devices. `allow` and `forbid` also work on another device's pieces and, if there is
     * no `peer_enable`, on its grants. `peer_link` may be given no more than an ordinal. */
    tarn_status (*forbid)(const tarn_device *device, void *base, size_t size);
    tarn_status (*peer_link)(const tarn_device *device, const tarn_device_info *owner,
                             struct peer_link *link);
    tarn_status (*peer_enable)(const tarn_device *device, const tarn_device *owner,
                               bool *was_enabled);
    tarn_status (*peer_disable)(const tarn_device *device, const tarn_device *owner);

    /* Between processes. `export_end` is optional. A piece's descriptor is the caller's to close.
     */
    tarn_status (*export_grant)(const tarn_device *device, void *base,
                                struct exported_grant *grant);
    tarn_status (*export_end)(const tarn_device *device, const struct exported_grant *grant);
    tarn_status (*import_grant)(const tarn_device *device, const struct exported_grant *grant,
                                void **base);
    tarn_status (*import_end)(const tarn_device *device, void *base);
    tarn_status (*piece_export)(const tarn_device *device, uint64_t piece, int *descriptor);
    tarn_status (*piece_import)(const tarn_device *device, int descriptor, size_t size,
                                uint64_t *piece);

    /* Streams of Tarn's own are ordered with no other. */
    tarn_status (*stream_create)(const tarn_device *device, void **stream);
    tarn_status (*stream_destroy)(const tarn_device *device, void *stream);
    tarn_status (*stream_sync)(const tarn_device *device, void *stream);
    tarn_status (*stream_wait)(const tarn_device *device, void *stream, void *event);
    tarn_status (*fill)(const tarn_device *device, void *stream, void *base, int byte, size_t size);
    tarn_status (*copy)(const tarn_device *device, void *stream, void *to, const void *from,
                        size_t size);

    /* A number that tells a stream from an earlier one with its handle; 0 if there is none. Refuses
     * a handle that names a different stream on each thread. */
    tarn_status (*stream_identity)(const tarn_device *device, void *stream, uint64_t *identity);
    /* False only if the stream is surely not capturing. Called without `enter`, and sets no error.
     */
    bool (*may_capture)(void *stream);
    /* 0 unless the stream is capturing. */
    tarn_status (*capture_id)(const tarn_device *device, void *stream, uint64_t *id);

    tarn_status (*event_create)(const tarn_device *device, void **event);
    tarn_status (*event_destroy)(const tarn_device *device, void *event);
    tarn_status (*event_record)(const tarn_device *device, void *event, void *stream);
    tarn_status (*event_query)(const tarn_device *device, void *event, bool *is_done);
    tarn_status (*event_sync)(const tarn_device *device, void *event);

    /* Optional. A timer is an event that notes when it completes; the calls above work on it.
     * `timer_elapsed` gives TARN_ERROR_BUSY until both have completed. */
    tarn_status (*timer_create)(const tarn_device *device, void **timer);
    tarn_status (*timer_elapsed)(const tarn_device *device, void *start, void *end,
                                 uint64_t *nanoseconds);
};

#endif
