/* The malloc family. A call tries the thread's cache, and otherwise chooses between the pool and
 * glibc. Only that slow path can disturb errno or the last error, and it puts both back. */
#include "errors.h"
#include "glibc.h"
#include "heap.h"

#include <malloc.h>
#include <stdckdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define CALLER __builtin_return_address(0)
constexpr size_t LEAST_ALIGNMENT = alignof(max_align_t);

/* Up to this size, zeroing a cached block is cheaper than asking what is zero already. */
constexpr size_t SMALL_CALLOC = 4 * KIB;

/* A block this large gives up its pages while realloc moves it, a step at a time. */
constexpr size_t HUGE_MOVE = 4 * MIB;
constexpr size_t MOVE_STEP = MIB;
constexpr int ROOM_FACTOR = 32;

/* NULL if glibc is to serve. A forked child writes to glibc's own blocks, such as its FILE locks,
 * before any handler runs, so those must not lie in memory that the parent shares. */
[[gnu::always_inline]] static inline tarn_pool *pool_for(size_t size, const void *caller)
{
    tarn_pool *pool = LOAD(heap.serving, acquire);

    if (pool && size >= heap.info.threshold && (heap.info.is_private || !glibc_has_code_at(caller)))
        return pool;
    glibc_note_start();
    return nullptr;
}

[[gnu::always_inline]] static inline void *finish(const struct errors *errors, void *block)
{
    errors_restore(errors);
    if (UNLIKELY(!block))
        errno = ENOMEM;
    return block;
}

[[gnu::noinline]] static void *allocate(size_t size, size_t alignment, const void *caller)
{
    tarn_pool *pool = pool_for(size, caller);
    struct errors errors;

    if (!pool)
        return alignment > LEAST_ALIGNMENT ? __libc_memalign(alignment, size) : __libc_malloc(size);
    errors_save(&errors);
    return finish(&errors, alignment > LEAST_ALIGNMENT ? tarn_alloc_aligned(pool, size, alignment)
                                                       : tarn_alloc(pool, size));
}

static void *allocate_uncached(size_t size)
{
    return allocate(size, LEAST_ALIGNMENT, nullptr);
}

[[gnu::always_inline]] static inline void *allocate_plain(size_t size, const void *caller)
{
    tarn_pool *pool = LOAD(heap.cached, acquire);

    return LIKELY(pool) ? tarn_alloc_cached(pool, size, allocate_uncached)
                        : allocate(size, LEAST_ALIGNMENT, caller);
}

EXPORT void *malloc(size_t size)
{
    return allocate_plain(size, CALLER);
}

[[gnu::always_inline]] static inline bool is_in_pool(const void *ptr)
{
    tarn_pool *pool = LOAD(heap.pool, acquire);

    return pool && tarn_pool_of(ptr) == pool;
}

/* For a pointer outside the pool. Reports it unless it may be glibc's. */
static bool is_for_glibc(const char *function, const void *ptr)
{
    const tarn_pool *other = tarn_pool_of(ptr);

    if (other)
        report("%s(%p) is ignored: it lies in pool '%s'", function, ptr, tarn_pool_name(other));
    else if (!glibc_may_own(ptr))
        report("%s(%p) is ignored: malloc did not return it, or it is still wrapped", function,
               ptr);
    else
        return true;
    return false;
}

static void free_uncached(void *ptr)
{
    struct errors errors;

    if (!is_in_pool(ptr)) {
        if (is_for_glibc("free", ptr))
            __libc_free(ptr);
        return;
    }
    errors_save(&errors);
    if (UNLIKELY(tarn_free(ptr) != TARN_OK))
        report("free is ignored: %s", tarn_last_error());
    errors_restore(&errors);
}

[[gnu::always_inline]] static inline void release(void *ptr)
{
    tarn_pool *pool = LOAD(heap.pool, acquire);

    if (UNLIKELY(!ptr))
        return;
    if (LIKELY(pool))
        tarn_free_cached(pool, ptr, free_uncached);
    else
        free_uncached(ptr);
}

EXPORT void free(void *ptr)
{
    release(ptr);
}

/* The names that C23 and old programs have for it. */
EXPORT void free_sized(void *ptr, size_t size);
EXPORT void free_aligned_sized(void *ptr, size_t alignment, size_t size);
EXPORT void cfree(void *ptr);

void free_sized(void *ptr, size_t)
{
    release(ptr);
}

void free_aligned_sized(void *ptr, size_t, size_t size)
{
    free_sized(ptr, size);
}

void cfree(void *ptr)
{
    release(ptr);
}

/* No allocator can serve SIZE_MAX, so an overflow fails like any other request. */
[[gnu::always_inline]] static inline size_t product(size_t count, size_t size)
{
    size_t bytes = 0;

    return ckd_mul(&bytes, count, size) ? SIZE_MAX : bytes;
}

[[gnu::noinline]] static void *allocate_zeroed(size_t size, const void *caller)
{
    tarn_pool *pool = pool_for(size, caller);
    struct errors errors;

    if (!pool)
        return __libc_calloc(1, size);
    errors_save(&errors);
    return finish(&errors, tarn_calloc(pool, 1, size));
}

EXPORT void *calloc(size_t nmemb, size_t size)
{
    size_t bytes = product(nmemb, size);

    if (bytes > SMALL_CALLOC)
        return allocate_zeroed(bytes, CALLER);

    void *block = allocate_plain(bytes, CALLER);
    return LIKELY(block) ? memset(block, 0, bytes) : nullptr;
}

/* Copies a block that is about to be freed, so that the process never holds it twice. */
static void move_huge(char *to, char *from, size_t size)
{
    size_t done = align_up((uintptr_t)from, MOVE_STEP) - (uintptr_t)from;
    int saved = errno;

    memcpy(to, from, done);
    for (; done + MOVE_STEP <= size; done += MOVE_STEP) {
        memcpy(to + done, from + done, MOVE_STEP);
        madvise(from + done, MOVE_STEP, MADV_DONTNEED);
    }
    memcpy(to + done, from + done, size - done);
    errno = saved;
}

/* A wide alignment leaves unbacked addresses around a growing block. Other blocks fill the gap
 * below it first, so it can mostly grow in place from then on. */
static void *allocate_with_room(size_t size, const void *caller)
{
    int saved = errno;
    void *block = allocate(size, (size_t)ROOM_FACTOR << highest_bit(min_size(size, GIB)), caller);

    errno = saved;
    return block;
}

static void *move(void *ptr, size_t old_size, size_t size, const void *caller)
{
    size_t kept = min_size(old_size, size);
    bool is_huge = kept >= HUGE_MOVE && pool_for(size, caller) && heap.info.is_private;
    void *block = is_huge && size > old_size ? allocate_with_room(size, caller) : nullptr;

    if (LIKELY(!block))
        block = allocate_plain(size, caller);
    if (UNLIKELY(!block))
        return size <= old_size ? ptr : nullptr;
    if (UNLIKELY(is_huge))
        move_huge(block, ptr, kept);
    else
        memcpy(block, ptr, kept);
    release(ptr);
    return block;
}

static void *refuse_realloc(void)
{
    errno = EINVAL;
    return nullptr;
}

[[gnu::always_inline]] static inline void *reallocate(void *ptr, size_t size, const void *caller)
{
    struct errors errors;
    size_t old_size = 0;

    if (!ptr)
        return allocate_plain(size, caller);
    if (UNLIKELY(size == 0)) {
        release(ptr);
        return nullptr;
    }
    if (UNLIKELY(!is_in_pool(ptr))) {
        if (!is_for_glibc("realloc", ptr))
            return refuse_realloc();
        return pool_for(size, caller) ? move(ptr, glibc_usable_size(ptr), size, caller)
                                      : __libc_realloc(ptr, size);
    }

    /* Growing in place could reach pages that a child still shares with its parent. */
    bool is_resized = false;
    errors_save(&errors);
    if (LIKELY(LOAD(heap.serving, acquire)))
        is_resized = tarn_resize(ptr, size, &old_size);
    else
        old_size = tarn_usable_size(ptr);
    if (UNLIKELY(old_size == 0))
        report("realloc is ignored: %s", tarn_last_error());
    errors_restore(&errors);
    if (is_resized)
        return ptr;
    return LIKELY(old_size > 0) ? move(ptr, old_size, size, caller) : refuse_realloc();
}

EXPORT void *realloc(void *ptr, size_t size)
{
    return reallocate(ptr, size, CALLER);
}

EXPORT void *reallocarray(void *ptr, size_t nmemb, size_t size)
{
    return reallocate(ptr, product(nmemb, size), CALLER);
}

EXPORT size_t malloc_usable_size(void *ptr)
{
    struct errors errors;

    if (!is_in_pool(ptr))
        return ptr && is_for_glibc("malloc_usable_size", ptr) ? glibc_usable_size(ptr) : 0;
    errors_save(&errors);
    size_t size = tarn_usable_size(ptr);
    errors_restore(&errors);
    return size;
}

EXPORT int posix_memalign(void **memptr, size_t alignment, size_t size)
{
    int saved = errno;

    if (!is_power_of_two(alignment) || alignment < sizeof(void *))
        return EINVAL;

    void *block = allocate(size, alignment, CALLER);
    errno = saved;
    if (!block)
        return ENOMEM;
    *memptr = block;
    return 0;
}

EXPORT void *aligned_alloc(size_t alignment, size_t size)
{
    if (is_power_of_two(alignment))
        return allocate(size, alignment, CALLER);
    errno = EINVAL;
    return nullptr;
}

/* As in glibc, any alignment is rounded up to a power of two. */
EXPORT void *memalign(size_t alignment, size_t size)
{
    if (alignment <= SIZE_MAX / 2 + 1)
        return allocate(size, (size_t)2 << highest_bit(max_size(alignment, 2) - 1), CALLER);
    errno = EINVAL;
    return nullptr;
}

EXPORT void *valloc(size_t size)
{
    return allocate(size, (size_t)getpagesize(), CALLER);
}

EXPORT void *pvalloc(size_t size)
{
    size_t page = (size_t)getpagesize();

    return allocate(align_up(clamp_size(size, 1, SIZE_MAX - page), page), page, CALLER);
}

EXPORT int malloc_trim(size_t pad)
{
    tarn_pool *pool = LOAD(heap.serving, acquire);
    tarn_stats before = {};
    tarn_stats after = {};
    struct errors errors;

    if (pool) {
        errors_save(&errors);
        tarn_pool_stats(pool, &before);
        tarn_pool_trim(pool, before.live_bytes + min_size(pad, SIZE_LIMIT));
        tarn_pool_stats(pool, &after);
        errors_restore(&errors);
    }
    return glibc_trim(pad) || after.reserved_bytes < before.reserved_bytes;
}
