/* Statistics as JSON. A JSON library would call malloc, which may be Tarn. */
#include "api/stats.h"

#include <inttypes.h>
#include <unistd.h>

static void write_text(struct writer *out, const char *key, const char *text)
{
    write_format(out, "\"%s\":", key);
    write_quoted(out, text);
    write_format(out, ",");
}

static void write_figures(struct writer *out, const tarn_stats *stats)
{
    write_format(out,
                 "\"live_bytes\":%zu,\"peak_live_bytes\":%zu,\"reserved_bytes\":%zu,"
                 "\"peak_reserved_bytes\":%zu,\"pending_bytes\":%zu,\"cached_bytes\":%zu,",
                 stats->live_bytes, stats->peak_live_bytes, stats->reserved_bytes,
                 stats->peak_reserved_bytes, stats->pending_bytes, stats->cached_bytes);
    write_format(out,
                 "\"allocations\":%" PRIu64 ",\"cache_hits\":%" PRIu64 ",\"cache_misses\":%" PRIu64
                 ",\"provider_calls\":%" PRIu64,
                 stats->allocations, stats->cache_hits, stats->cache_misses, stats->provider_calls);
}

static void write_census(struct writer *out, const tarn_census *census)
{
    const char *separator = "";

    write_format(out, ",\"live_blocks\":%zu,\"largest_free_bytes\":%zu,\"sizes\":[",
                 census->live_blocks, census->largest_free_bytes);
    for (size_t bin = 0; bin < TARN_SIZE_BINS; bin++) {
        if (census->sizes[bin] == 0)
            continue;
        write_format(out, "%s{\"up_to_bytes\":%zu,\"blocks\":%zu}", separator, (size_t)1 << bin,
                     census->sizes[bin]);
        separator = ",";
    }
    write_format(out, "]");
}

/* Leaves the census out unless each selected pool has one. */
static void write_summed_census(struct writer *out, struct selection selection)
{
    tarn_census sum = {};

    for (tarn_pool *pool = nullptr; (pool = selection_next(selection, pool));) {
        tarn_census census;

        if (!pool->ops->census || tarn_pool_census(pool, &census) != TARN_OK) {
            pool_leave(pool);
            return;
        }
        sum.largest_free_bytes = max_size(sum.largest_free_bytes, census.largest_free_bytes);
        for (size_t bin = 0; bin < TARN_SIZE_BINS; bin++)
            tarn_census_add(&sum, (size_t)1 << bin, census.sizes[bin]);
    }
    write_census(out, &sum);
}

static void write_memory(struct writer *out, const tarn_provider *provider)
{
    write_text(out, "provider", provider->ops->name);
    write_text(out, "device", provider->info.device->label);
    write_text(out, "kind", tarn_kind_name(provider->info.kind));
}

void stats_write_pool(struct writer *out, tarn_pool *pool)
{
    tarn_stats stats;
    tarn_census census;

    tarn_pool_stats(pool, &stats);
    write_format(out, "{\"pid\":%d,", (int)getpid());
    write_text(out, "name", tarn_pool_name(pool));
    write_text(out, "type", pool->ops->name);
    write_memory(out, pool->provider);
    write_figures(out, &stats);
    if (pool->ops->census && tarn_pool_census(pool, &census) == TARN_OK)
        write_census(out, &census);
    write_format(out, "}");
}

/* A provider or a device is listed where its first pool is met. */
static bool is_first(struct selection selection, const tarn_pool *pool)
{
    tarn_pool *first = selection_next(selection, nullptr);

    if (first)
        pool_leave(first);
    return first == pool;
}

static void write_owners(struct writer *out, bool are_devices)
{
    const char *separator = "";

    for (tarn_pool *pool = nullptr; (pool = pool_visit_next(pool));) {
        struct selection selection = {are_devices ? nullptr : pool->provider, pool_device(pool),
                                      TARN_KIND_DEFAULT};
        tarn_stats stats;

        if (!is_first(selection, pool))
            continue;
        write_format(out, "%s{", separator);
        if (are_devices) {
            write_text(out, "device", pool_device(pool)->label);
            tarn_device_stats(pool_device(pool), TARN_KIND_DEFAULT, &stats);
        } else {
            write_memory(out, pool->provider);
            tarn_provider_stats(pool->provider, &stats);
        }
        write_figures(out, &stats);
        write_summed_census(out, selection);
        write_format(out, "}");
        separator = ",";
    }
}

static void write_process(struct writer *out)
{
    const char *separator = "";

    write_format(out, "{\"pools\":[");
    for (tarn_pool *pool = nullptr; (pool = pool_visit_next(pool)); separator = ",") {
        write_format(out, "%s", separator);
        stats_write_pool(out, pool);
    }
    write_format(out, "],\"providers\":[");
    write_owners(out, false);
    write_format(out, "],\"devices\":[");
    write_owners(out, true);
    write_format(out, "]}");
}

size_t tarn_stats_json(tarn_pool *pool, char *buffer, size_t size)
{
    struct writer out = {buffer, buffer ? size : 0, 0};

    if (pool)
        stats_write_pool(&out, pool);
    else
        write_process(&out);
    return out.length;
}
