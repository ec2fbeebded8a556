/* A row is one piece of work that each contender does in turn; a sample is one turn's figures. */
#ifndef BENCH_ROW_H
#define BENCH_ROW_H

#include "trace.h"

#include <tarn/types.h>

/* The memory under test. */
typedef struct target {
    tarn_backend backend;
    int ordinal;
    tarn_memory_kind kind;
} target;

typedef enum row_work {
    WORK_CHURN,
    WORK_LOOKUP,
    WORK_REPEAT,
    WORK_CALL,
    WORK_POOLS,
    WORK_REPLAY,
    WORK_MEAN_OF_TRACES
} row_work;

typedef enum repeated_call { REPEAT_IPC_OPEN, REPEAT_AFFINITY, REPEAT_PEER } repeated_call;

typedef enum churn_order {
    ORDER_RANDOM,
    ORDER_RING,     /* each thread replaces a whole set, and passes it on */
    ORDER_HANDOVER, /* of each two threads, one fills sets and the other empties them */
    ORDER_BURST     /* a thread fills its set, then empties it */
} churn_order;

/* How churn gets its blocks. The last two are Tarn's C++ types. */
typedef enum block_source {
    FROM_ALLOC,
    FROM_ALIGNED,
    FROM_CALLOC,
    FROM_REALLOC,
    FROM_RESOURCE,
    FROM_CONTAINER
} block_source;

typedef struct row {
    char *title;
    const char *workload; /* the name that selects it */
    row_work work;
    unsigned threads;
    bool on_stream;
    bool tarn_only;
    bool tenfold; /* the row before it is the same work at a tenth of the scale */

    /* Churn and lookup. */
    size_t min_size, max_size;
    size_t live_count; /* in churn, for each thread */
    churn_order order;
    block_source source;
    size_t alignment;
    bool wrapped;    /* the blocks are regions, made by tarn_wrap */
    bool miss;       /* look up addresses that are in no block */
    bool full_query; /* tarn_query in place of tarn_pool_of */

    repeated_call repeated;
    size_t call_index; /* in named_calls */
    size_t pool_count; /* used in turn; 0 to open a new one each time */

    /* Replay. */
    const trace *recording;
    size_t limit;       /* of Tarn's pool; 0 for none */
    size_t trace_count; /* a mean is over this many rows before it */
} row;

/* NAN marks a figure that was not measured. */
typedef struct sample {
    double ns;
    double p99_ns;
    double first_pass_ms;
    double reserved_over_live;
    double provider_calls;
} sample;

#endif
