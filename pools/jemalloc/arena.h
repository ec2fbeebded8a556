/* One arena of the library's private jemalloc, which gets its extents from a pool's pages. */
#ifndef TARN_JEMALLOC_ARENA_H
#define TARN_JEMALLOC_ARENA_H

#include "pages.h"

#include <jemalloc/jemalloc.h>

struct arena {
    struct pages pages;
    extent_hooks_t hooks;
    unsigned index;
    bool is_closing;
    struct lock purging; /* RANK_SHARD. jemalloc skips a purge while another is under way. */
};

/* The arena must be zeroed, and stay put. */
tarn_status arena_init(struct arena *arena, tarn_pool *pool, const tarn_provider_info *memory);
void arena_destroy(struct arena *arena);

/* Gives this thread a shard of every arena's smallest classes. Threads otherwise share the first.
 */
void arena_greet_thread(void);

/* False once jemalloc's destructor has run in this thread. It then ignores the arena that it is
 * asked for, so the thread may only free blocks and take pages. */
bool arena_serves_thread(void);

/* Claims backed pages that jemalloc knows nothing of, or gives 0 with the error set. */
uintptr_t arena_take_pages(struct arena *arena, size_t size, size_t alignment);

/* Gives a block, or 0 with the error set. Call it with no lock held. */
uintptr_t arena_alloc(struct arena *arena, size_t size, size_t alignment);

/* Gives a block from the pages that jemalloc already has, or 0. */
uintptr_t arena_alloc_at_hand(struct arena *arena, size_t size, size_t alignment);

void arena_free(struct arena *arena, uintptr_t block);

/* Returns idle memory to the provider until `bytes` are gone or none is left. */
tarn_status arena_release(struct arena *arena, size_t bytes);

#endif
