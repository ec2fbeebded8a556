/* The calls on an open pool that are not timed. */
#include "contenders/allocator.h"

#include "support.h"

void allocator_fail(const allocator *heap, const char *call, size_t size)
{
    const char *cause = heap->last_error ? heap->last_error() : "no cause given";

    if (size)
        fail("cannot %s %zu bytes: %s", call, size, cause);
    fail("cannot %s: %s", call, cause);
}

tarn_bench_usage allocator_usage(const allocator *heap)
{
    tarn_bench_usage usage = {.peak_reserved_bytes = -1, .provider_calls = -1};

    if (heap->usage)
        heap->usage(heap->pool, &usage);
    return usage;
}

void allocator_close(const allocator *heap)
{
    if (heap->close)
        heap->close(heap->pool);
}
