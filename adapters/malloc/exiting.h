/* Threads that are exiting, where the jemalloc pool is loaded. Once jemalloc's own destructor has
 * run, it ignores the arena that it is asked for, so glibc serves the destructors that follow. */
#ifndef TARN_MALLOC_EXITING_H
#define TARN_MALLOC_EXITING_H

#include "base/util.h"

/* Called right after jemalloc has started: destructors run in the order of their keys. */
void exiting_follow(void);

bool exiting_check(void);

extern __attribute__((visibility("hidden"))) atomic_bool exiting_is_followed;

static ALWAYS_INLINE bool thread_is_exiting(void)
{
    return UNLIKELY(LOAD(exiting_is_followed, acquire)) && exiting_check();
}

#endif
