/* The traces that a run replays: the user's files, or those installed with the command. */
#ifndef BENCH_TRACE_SET_H
#define BENCH_TRACE_SET_H

#include "options.h"
#include "trace.h"

typedef struct named_trace {
    char *name;
    trace recording;
} named_trace;

typedef struct trace_set {
    named_trace *items;
    size_t count;
} trace_set;

/* Each name is a file or a bundled trace; with none, all the bundled ones. Exits on a bad one. */
trace_set trace_set_load(const text_list *names);
void trace_set_destroy(trace_set *set);

#endif
