/* One turn of each kind of work: open an empty pool, warm up, measure for about `time_ns`, take
 * the tail in a pass of its own, and close the pool. */
#ifndef BENCH_WORKLOADS_H
#define BENCH_WORKLOADS_H

#include "contenders/contender.h"

sample run_churn(const contender *who, const row *work, int64_t time_ns);
sample run_lookup(const contender *who, const row *work, int64_t time_ns);
sample run_replay(const contender *who, const row *work, int64_t time_ns);

#endif
