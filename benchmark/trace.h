/* Reads allocation traces, plain or gzipped. docs/traces.md has the format. Link tarn_trace. */
#ifndef BENCH_TRACE_H
#define BENCH_TRACE_H

#include <stddef.h>
#include <stdint.h>

/* The newest version of the format. Every older one stays readable. */
constexpr int TRACE_VERSION = 1;

/* The most bytes in a line, not counting its comment. */
constexpr int TRACE_LINE_LIMIT = 1024;

/* The most bytes of text, and the most events and pools together. These bound time and memory. */
constexpr size_t TRACE_BYTE_LIMIT = (size_t)1 << 30;
constexpr size_t TRACE_ENTRY_LIMIT = (size_t)1 << 24;

/* Past its first bytes, gzip data may unpack to this many times its size. The bundled traces reach
 * 4, and deflate can reach 1,030. */
constexpr int TRACE_PACKING_LIMIT = 100;
constexpr size_t TRACE_PACKING_GRACE = (size_t)1 << 20;

/* A block's id is replaced by a slot: a small number that no other live block has. */
typedef struct trace_event {
    size_t size; /* of the block, in a free too */
    uint32_t slot;
    bool is_free;
} trace_event;

/* The rest of an event, kept apart so that a timed replay does not read it. */
typedef struct trace_detail {
    size_t alignment; /* of the block, in a free too; 0 for the pool's own */
    uint32_t pool;    /* an index into `pools`, in a free too */
    uint32_t thread;  /* from 0, in order of appearance */
    uint32_t stream;  /* from 1, in order of appearance; 0 for none */
} trace_detail;

/* Both strings may hold any bytes but zero, so escape them wherever they are shown. */
typedef struct trace_pool {
    char *spec; /* empty if the trace declares no pool */
    char *name; /* may be empty */
} trace_pool;

typedef struct trace {
    trace_event *events;
    trace_detail *details; /* one for each event */
    size_t event_count;
    size_t recorded_count; /* the events after these free the blocks that the file leaves live */
    size_t slot_count;
    size_t peak_live_bytes; /* of all pools together */
    trace_pool *pools;
    size_t pool_count; /* at least 1 */
    size_t thread_count;
    size_t stream_count;
    uint64_t last_ms;     /* 0 if the trace states no time */
    uint64_t peak_ms;     /* when peak_live_bytes was first reached */
    size_t refusal_count; /* requests that ran out of memory, which are not among the events */
    size_t last_refused_bytes;
    unsigned version; /* 0 without a version line */
    size_t cut_line;  /* the unfinished last line, which was left out; 0 if there is none */
} trace;

typedef struct trace_error {
    size_t line;     /* from 1; 0 if the cause is not on any line */
    char cause[160]; /* may quote any bytes of the file */
} trace_error;

/* On failure, fills `error` and leaves nothing to destroy. */
bool trace_read(const char *path, trace *result, trace_error *error);

void trace_destroy(trace *recording);

#endif
