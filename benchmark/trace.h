/* Reads allocation traces: lines of `a ID BYTES` and `f ID`, plain or gzipped. Needs only zlib. */
#ifndef BENCH_TRACE_H
#define BENCH_TRACE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The most bytes in a line, not counting its comment. */
#define TRACE_LINE_LIMIT 1024

/* A block's id is replaced by a slot: a small number that no other live block has. */
typedef struct trace_event {
    size_t size; /* of the block, in a free too */
    uint32_t slot;
    bool is_free;
} trace_event;

/* Blocks that the file leaves live are freed by events added at the end. */
typedef struct trace {
    trace_event *events;
    size_t event_count;
    size_t slot_count;
    size_t peak_live_bytes;
} trace;

typedef struct trace_error {
    size_t line; /* from 1; 0 if the cause is not on any line */
    char cause[160];
} trace_error;

/* On failure, fills `error` and leaves nothing to destroy. */
bool trace_read(const char *path, trace *result, trace_error *error);

void trace_destroy(trace *recording);

#endif
