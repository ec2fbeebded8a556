/* Statistics beyond tarn_pool_stats: peaks, providers and devices, sizes, and JSON. */
#ifndef TARN_STATS_H
#define TARN_STATS_H

#include <tarn/pool.h>

#define TARN_SIZE_BINS 49

/* A pool's blocks at one moment, by usable size. */
typedef struct tarn_census {
    size_t live_blocks;
    size_t largest_free_bytes;    /* the largest idle run that is backed; 0 if none or unknown */
    size_t sizes[TARN_SIZE_BINS]; /* bin N counts live blocks above 2^(N-1) and up to 2^N bytes */
    uint64_t reserved[8];
} tarn_census;

/* Walks all the pool's blocks, holding up its slow paths meanwhile. Blocks that wait behind a fence
 * count as live. TARN_ERROR_UNSUPPORTED for a pool type that cannot. */
TARN_API tarn_status tarn_pool_census(tarn_pool *pool, tarn_census *census);

/* Sums over the open pools of a provider, or of a device: those of one kind, or with
 * TARN_KIND_DEFAULT all. peak_reserved_bytes is the true peak of the sum, and covers pools that are
 * gone. peak_live_bytes is at least the true peak of the open ones. */
TARN_API tarn_status tarn_provider_stats(tarn_provider *provider, tarn_stats *stats);
TARN_API tarn_status tarn_device_stats(tarn_device *device, tarn_memory_kind kind,
                                       tarn_stats *stats);

/* Each starts both peaks again from the present figures, and empties the threads' caches. The last
 * two do so for all their pools as well. */
TARN_API tarn_status tarn_pool_reset_peaks(tarn_pool *pool);
TARN_API tarn_status tarn_provider_reset_peaks(tarn_provider *provider);
TARN_API tarn_status tarn_device_reset_peaks(tarn_device *device);

/* Writes a JSON object for the pool, or with NULL one that lists all pools, their providers and
 * their devices. Like snprintf it returns the whole length, writes at most `size` bytes, ends them
 * with a null, and takes a NULL buffer to measure. The next call may need more. */
TARN_API size_t tarn_stats_json(tarn_pool *pool, char *buffer, size_t size);

#endif
