/* Byte counts with peaks, which any thread may move without a lock. They order nothing. */
#ifndef TARN_BASE_GAUGE_H
#define TARN_BASE_GAUGE_H

#include "base/util.h"

struct gauge {
    atomic_size_t bytes;
    atomic_size_t peak_bytes;
};

[[gnu::always_inline]] static inline void raise_peak(atomic_size_t *peak, size_t bytes)
{
    size_t known = LOAD(*peak, relaxed);

    while (UNLIKELY(bytes > known) && !atomic_compare_exchange_weak(peak, &known, bytes))
        continue;
}

/* For a count that has one writer at a time, and that statistics read. */
[[gnu::always_inline]] static inline void count_one(_Atomic uint64_t *count)
{
    STORE(*count, LOAD(*count, relaxed) + 1, relaxed);
}

static inline void gauge_add(struct gauge *gauge, size_t bytes)
{
    raise_peak(&gauge->peak_bytes, atomic_fetch_add(&gauge->bytes, bytes) + bytes);
}

static inline void gauge_subtract(struct gauge *gauge, size_t bytes)
{
    atomic_fetch_sub(&gauge->bytes, bytes);
}

/* In this order, a racing gauge_add is not lost. */
static inline void gauge_reset_peak(struct gauge *gauge)
{
    atomic_store(&gauge->peak_bytes, 0);
    raise_peak(&gauge->peak_bytes, atomic_load(&gauge->bytes));
}

#endif
