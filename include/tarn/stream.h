/* Freeing memory that a device may still be using. Such a block is neither reused elsewhere nor
 * unmapped before that work ends. Later calls poll for completion: there is no thread and no host
 * callback. */
#ifndef TARN_STREAM_H
#define TARN_STREAM_H

#include <tarn/status.h>

/* Work of the caller's that Tarn can only ask about. Both functions are called from later calls to
 * Tarn, on any thread, with no lock held. */
typedef struct tarn_fence {
    bool (*is_done)(void *context); /* must not block */
    void (*release)(void *context); /* optional; called once, after is_done has said yes */
    void *context;
    uint64_t reserved[3];
} tarn_fence;

/* Tells Tarn of a runtime's stream (a CUstream on CUDA; NULL is the default stream) and promises
 * that it lives until it is detached. Attaching it again gives the same handle, counted. */
TARN_API tarn_status tarn_stream_attach(tarn_device *device, void *native_stream,
                                        tarn_stream **stream);

/* Call before destroying the stream. Does not wait: pending frees finish on their own.
 * TARN_ERROR_BUSY while the stream is capturing. NULL is fine. */
TARN_API tarn_status tarn_stream_detach(tarn_stream *stream);

/* Returns a block for work queued on `stream` from now on, or NULL. Earlier work on that stream may
 * still be using it, so the CPU and other streams must order themselves after the stream. */
TARN_API void *tarn_alloc_async(tarn_pool *pool, size_t size, tarn_stream *stream);

/* Frees a block after the work already queued on `stream`, and on the streams that it was marked
 * as used on. Never waits for that work, though returning a finished block to a driver may wait for
 * its device. NULL is fine. */
TARN_API tarn_status tarn_free_async(void *ptr, tarn_stream *stream);

/* Makes the block's free, of whatever kind, also wait for the work that `stream` has queued by
 * then. If the stream is capturing, the graph holds the block. `ptr` may be interior. */
TARN_API tarn_status tarn_mark_used(const void *ptr, tarn_stream *stream);

/* A Level Zero command list is not thread-safe, so Tarn appends to one only in calls that name it,
 * and those count as appends of the caller's. A block that was marked as used on a list, and freed
 * in another way, therefore waits until the list's next free, flush or detach. Does not wait, and
 * does nothing on other backends. */
TARN_API tarn_status tarn_stream_flush(tarn_stream *stream);

/* As tarn_free_async, for a stream of the block's device that is not attached and may be destroyed
 * at once. It records an event each time, and the block is not reused before that completes. */
TARN_API tarn_status tarn_free_after_native(void *ptr, void *native_stream);

/* Frees a block once the fence is done. The fence is copied. Tarn never waits for it. */
TARN_API tarn_status tarn_free_after(void *ptr, const tarn_fence *fence);

/* A graph holds every block that was allocated, freed or marked as used on a stream while that
 * stream captured it. This gives the driver's id of the capture in progress, or 0 if none is. */
TARN_API tarn_status tarn_stream_capture_id(tarn_stream *stream, uint64_t *capture_id);

/* Ends that hold: the graph, and the work queued before its capture, have finished, and it will not
 * be launched again. Its blocks that are still live stay live. An id that holds nothing is fine. */
TARN_API tarn_status tarn_capture_release(tarn_device *device, uint64_t capture_id);

#endif
