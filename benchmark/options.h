/* The command line. */
#ifndef BENCH_OPTIONS_H
#define BENCH_OPTIONS_H

#include <stddef.h>

constexpr int MAX_ROUNDS = 1000;

typedef struct text_list {
    char **items;
    size_t count;
} text_list;

typedef struct options {
    text_list specs;                                    /* never empty */
    text_list workloads, traces, peers, peer_libraries; /* empty for the default */
    unsigned threads;                                   /* 0 for each workload's own */
    unsigned rounds, time_ms, timeout_s;
    bool on_stream, fit, json, quiet;
    const char *save_path;
} options;

/* Exits after --help, --version or a mistake. */
options options_parse(int argc, char **argv);
void options_destroy(options *chosen);

/* Appends a copy of the first `length` bytes. */
void text_list_add(text_list *list, const char *text, size_t length);
bool text_list_has(const text_list *list, const char *text);

#endif
