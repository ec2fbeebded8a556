/* The statistics and leak summary of a pool, when it is destroyed or the process exits. They go to
 * standard error and never to the log's callback, whose owner may be gone by then. */
#include "api/stats.h"

#include <inttypes.h>
#include <unistd.h>

constexpr size_t LINE_BYTES = 4 * KIB;

static void write_heading(struct writer *out, const char *topic, const tarn_pool *pool)
{
    write_format(out, "tarn: %s: pool '", topic);
    write_printable(out, tarn_pool_name(pool));
    write_format(out, "' (%s, %s memory, process %d): ", pool_device(pool)->label,
                 tarn_kind_name(pool->provider->info.kind), (int)getpid());
}

static void write_summary(struct writer *out, tarn_pool *pool, const tarn_stats *stats)
{
    write_heading(out, "stats", pool);
    write_format(out,
                 "live %s (peak %s), reserved %s (peak %s), allocations %" PRIu64
                 ", cache hits %" PRIu64 ", provider calls %" PRIu64,
                 size_text(stats->live_bytes).text, size_text(stats->peak_live_bytes).text,
                 size_text(stats->reserved_bytes).text, size_text(stats->peak_reserved_bytes).text,
                 stats->allocations, stats->cache_hits, stats->provider_calls);
}

static void write_leaks(struct writer *out, tarn_pool *pool, const tarn_stats *stats)
{
    tarn_census census;
    const char *separator = ":";

    write_heading(out, "leaks", pool);
    write_format(out, "%s never freed", size_text(stats->live_bytes).text);
    if (!pool->ops->census || tarn_pool_census(pool, &census) != TARN_OK)
        return;
    write_format(out, ", in %zu block%s", census.live_blocks, census.live_blocks == 1 ? "" : "s");
    for (size_t bin = TARN_SIZE_BINS; bin-- > 0;) {
        if (census.sizes[bin] == 0)
            continue;
        write_format(out, "%s %zu of up to %s", separator, census.sizes[bin],
                     size_text((size_t)1 << bin).text);
        separator = ",";
    }
}

COLD static void report(tarn_pool *pool, const struct settings *settings)
{
    char line[LINE_BYTES];
    struct writer out = WRITER(line);
    tarn_stats stats;

    tarn_pool_stats(pool, &stats);
    if (settings->stats == STATS_JSON)
        stats_write_pool(&out, pool);
    else if (settings->stats == STATS_TEXT)
        write_summary(&out, pool, &stats);
    if (out.length > 0)
        write_out_line(&out);

    if (settings->leaks && stats.live_bytes > 0) {
        out = WRITER(line);
        write_leaks(&out, pool, &stats);
        write_out_line(&out);
    }
}

static bool is_asked_for(struct settings *settings)
{
    return settings_of_process(settings) == TARN_OK && (settings->stats || settings->leaks);
}

void stats_report_end(tarn_pool *pool)
{
    struct settings settings;

    if (is_asked_for(&settings))
        report(pool, &settings);
}

/* Late, so that it follows the destructors that free blocks. */
[[gnu::destructor(101)]] static void report_at_exit(void)
{
    struct settings settings;

    if (is_asked_for(&settings))
        for (tarn_pool *pool = nullptr; (pool = pool_visit_next(pool));)
            report(pool, &settings);
}
