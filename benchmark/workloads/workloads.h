/* One turn of each kind of work: open an empty pool, warm up, measure for about `time_ns`, take
 * the tail in a pass of its own, and close the pool. */
#ifndef BENCH_WORKLOADS_H
#define BENCH_WORKLOADS_H

#include "contenders/contender.h"

sample run_churn(const contender *who, const row *work, int64_t time_ns);
sample run_lookup(const contender *who, const row *work, int64_t time_ns);
sample run_repeat(const contender *who, const row *work, int64_t time_ns);
sample run_call(const contender *who, const row *work, int64_t time_ns);
sample run_pools(const contender *who, const row *work, int64_t time_ns);
sample run_replay(const contender *who, const row *work, int64_t time_ns);

struct caller;

typedef struct named_call {
    const char *title;
    void (*call)(struct caller *self);
    bool needs_stream;
} named_call;

/* What run_call can time. Ends with a NULL title. */
extern const named_call named_calls[];

/* The other process of the IPC row: writes a handle to the socket on its standard input, and keeps
 * the block until that closes. */
#define EXPORTER_OPTION "--be-exporter"
int export_until_closed(const char *spec);

#endif
