/* What the files of statistics share. */
#ifndef TARN_API_STATS_H
#define TARN_API_STATS_H

#include "base/writer.h"
#include "pool/pool.h"

/* The pools of a provider or of a device. What is NULL, or the default kind, allows any. */
struct selection {
    const tarn_provider *provider;
    const tarn_device *device;
    tarn_memory_kind kind;
};

/* As pool_visit_next, over the selected pools. */
tarn_pool *selection_next(struct selection selection, tarn_pool *current);

/* The pool as a JSON object on one line. */
void stats_write_pool(struct writer *out, tarn_pool *pool);

/* Writes what the settings `stats` and `leaks` ask for. */
void stats_report_end(tarn_pool *pool);

#endif
