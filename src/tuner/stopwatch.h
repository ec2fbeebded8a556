/* A pair of device events around some work on a stream. One thread at a time uses a stopwatch,
 * holding no lock. A zeroed one is ready. */
#ifndef TARN_TUNER_STOPWATCH_H
#define TARN_TUNER_STOPWATCH_H

#include "stream/timeline.h"

struct stopwatch {
    tarn_device *device; /* that the events belong to */
    void *start;         /* NULL if only the end is wanted */
    void *end;
    tarn_stream *stream; /* NULL unless started. Once stopped it may be gone: only compare it. */
};

/* Whether recording on the stream now would enter a graph, or harm one. */
bool stream_is_capturing(const tarn_stream *stream);

/* Each returns whether it could. Without `is_timed`, the stopwatch only tells when the work ends.
 */
bool stopwatch_start(struct stopwatch *watch, tarn_stream *stream, bool is_timed);
bool stopwatch_stop(struct stopwatch *watch);

/* Returns false while the work is running. The time is 0 if it cannot be had. */
bool stopwatch_read(struct stopwatch *watch, uint64_t *nanoseconds);

/* Gives the events and the device back, which leaves it ready. */
void stopwatch_clear(struct stopwatch *watch);

#endif
