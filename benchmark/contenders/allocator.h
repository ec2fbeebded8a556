/* An open pool, as the workloads call it.
 *
 * The function pointers are the allocator's own entry points, so that none pays for a wrapper.
 * Their signatures differ, so each timed loop is compiled once for each style of call. */
#ifndef BENCH_ALLOCATOR_H
#define BENCH_ALLOCATOR_H

#include "peer.h"

typedef enum call_style { CALL_MALLOC, CALL_POOL, CALL_STREAM, CALL_SIZED } call_style;

/* Any function. A pointer is cast to it to be stored, and back to be called. */
typedef void (*entry_point)(void);

typedef struct allocator {
    call_style style;
    entry_point alloc, free;             /* with the signatures that are used below */
    entry_point aligned, zeroed, resize; /* if it has the traits; CALL_MALLOC or CALL_POOL */
    void *pool;
    void *stream;

    /* At most one. `describe` returns 0 if it knows the address. */
    void *(*owner_of)(const void *address);
    int (*describe)(const void *address, void *answer);

    /* Each may be NULL. */
    void (*usage)(void *pool, tarn_bench_usage *usage);
    void (*close)(void *pool);
    const char *(*last_error)(void);
} allocator;

/* Runs `loop(STYLE, ...)` with the style as a constant. */
#define WITH_CALL_STYLE(style, loop, ...)                      \
    ((style) == CALL_MALLOC   ? loop(CALL_MALLOC, __VA_ARGS__) \
     : (style) == CALL_POOL   ? loop(CALL_POOL, __VA_ARGS__)   \
     : (style) == CALL_STREAM ? loop(CALL_STREAM, __VA_ARGS__) \
                              : loop(CALL_SIZED, __VA_ARGS__))

[[gnu::cold, noreturn]] void allocator_fail(const allocator *heap, const char *call, size_t size);

tarn_bench_usage allocator_usage(const allocator *heap);
void allocator_close(const allocator *heap);

[[gnu::always_inline]] static inline void *allocator_alloc(call_style style, const allocator *heap,
                                                           size_t size)
{
    void *block;

    if (style == CALL_MALLOC)
        block = ((void *(*)(size_t))heap->alloc)(size);
    else if (style == CALL_STREAM)
        block = ((void *(*)(void *, size_t, void *))heap->alloc)(heap->pool, size, heap->stream);
    else
        block = ((void *(*)(void *, size_t))heap->alloc)(heap->pool, size);
    if (!block)
        allocator_fail(heap, "allocate", size);
    return block;
}

[[gnu::always_inline]] static inline void *allocator_aligned(const allocator *heap, size_t size,
                                                             size_t alignment)
{
    return heap->style == CALL_MALLOC
               ? ((void *(*)(size_t, size_t))heap->aligned)(alignment, size)
               : ((void *(*)(void *, size_t, size_t))heap->aligned)(heap->pool, size, alignment);
}

[[gnu::always_inline]] static inline void *allocator_zeroed(const allocator *heap, size_t size)
{
    return heap->style == CALL_MALLOC
               ? ((void *(*)(size_t, size_t))heap->zeroed)(1, size)
               : ((void *(*)(void *, size_t, size_t))heap->zeroed)(heap->pool, 1, size);
}

[[gnu::always_inline]] static inline void *allocator_resize(const allocator *heap, void *block,
                                                            size_t size)
{
    return heap->style == CALL_MALLOC
               ? ((void *(*)(void *, size_t))heap->resize)(block, size)
               : ((void *(*)(void *, void *, size_t))heap->resize)(heap->pool, block, size);
}

/* Only CALL_SIZED reads `size`. */
[[gnu::always_inline]] static inline void allocator_free(call_style style, const allocator *heap,
                                                         void *block, size_t size)
{
    int status = 0;

    if (style == CALL_MALLOC)
        ((void (*)(void *))heap->free)(block);
    else if (style == CALL_POOL)
        status = ((int (*)(void *))heap->free)(block);
    else if (style == CALL_STREAM)
        status = ((int (*)(void *, void *))heap->free)(block, heap->stream);
    else
        ((void (*)(void *, void *, size_t))heap->free)(heap->pool, block, size);
    if (status != 0)
        allocator_fail(heap, "free", 0);
}

#endif
