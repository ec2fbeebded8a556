/* A UMF pool: any table, built in or a user's, with its state. */
#ifndef TARN_UMF_POOL_H
#define TARN_UMF_POOL_H

#include "bridge.h"

struct pool {
    bool is_native; /* the table is a built-in one, unchanged */
    void *state;
    umf_memory_pool_ops_t ops; /* NULL where the table's version has no such field */
    umf_pool_create_flags_t flags;
    struct provider *provider;
    struct bridge *bridge; /* NULL for a user's pool that is not tracked */
    struct provider *view; /* what a user's table was given for its provider, if it is tracked */
    void *_Atomic tag;
    atomic_size_t live_blocks; /* counted only for a user's table */
    struct pool *next;
};

/* A Tarn pool's tag names its UMF pool. Other pools in the process have tags of their own, so ours
 * carry a mark in the bits that no address has. */
constexpr uintptr_t TAG_MARK = (uintptr_t)0x554d << ADDRESS_BITS;

static inline void pool_claim(struct pool *pool, const struct bridge *bridge)
{
    tarn_pool_set_tag(bridge->pool, (void *)((uintptr_t)pool ^ TAG_MARK));
}

[[gnu::always_inline]] static inline struct pool *pool_with_tag(const void *tag)
{
    uintptr_t word = (uintptr_t)tag ^ TAG_MARK;

    return LIKELY(word >> ADDRESS_BITS == 0) ? (struct pool *)word : nullptr;
}

/* Calls `visit` for each pool, oldest first, and returns its first failure. It must not create or
 * destroy one. */
umf_result_t pools_visit(umf_result_t (*visit)(struct pool *pool, void *context), void *context);

umf_result_t pool_count_blocks(struct pool *pool, size_t *count);

#endif
