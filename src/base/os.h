/* What Tarn needs from Linux. Failures leave errno set and report nothing. */
#ifndef TARN_BASE_OS_H
#define TARN_BASE_OS_H

#include "base/util.h"

constexpr size_t HUGE_PAGE = 2 * MIB;

size_t os_page_size(void);

/* Main memory plus swap. */
size_t os_total_bytes(void);
size_t os_free_bytes(void);

/* The most addresses that a new range should take on speculation, given those that are counted. */
size_t os_address_share(void);

/* `change` may have wrapped round. */
void os_count_addresses(size_t change);

/* Maps private anonymous pages at a multiple of `alignment`, or returns NULL. */
void *os_map(size_t size, size_t alignment, int protection, int extra_flags);

/* A cheap monotonic clock that ticks every few milliseconds. */
uint64_t os_milliseconds(void);

/* Waits a little, and longer as `round` grows. */
void os_backoff(unsigned round);

/* Makes every running thread of the process execute a full memory barrier. */
bool os_can_fence_threads(void);
bool os_fence_threads(void);

/* Whether even the first such barrier takes only microseconds. */
bool os_can_fence_threads_quickly(void);

#endif
