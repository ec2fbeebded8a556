#include "pools/disjoint/small.h"

#include "pools/disjoint/large.h"

void *small_alloc_slowly(struct disjoint *pool, size_t last_byte, size_t alignment)
{
    void *block = cache_refill_and_pop(&pool->caches, class_of(last_byte));

    if (block)
        decay_look(pool);
    else if (self.status == TARN_ERROR_OUT_OF_MEMORY) /* a block may fit where a slab does not */
        block = large_alloc(pool, last_byte + 1, alignment, NULL);
    return block;
}

tarn_status small_free_slowly(struct area *area, size_t size_class, struct ticket ticket)
{
    struct disjoint *pool = disjoint_of(area);

    decay_look(pool);
    cache_spill_and_push(&pool->caches, size_class, ticket);
    return TARN_OK;
}
