/* Sets of NUMA nodes, in the form that the kernel takes. */
#ifndef TARN_BASE_NODE_SET_H
#define TARN_BASE_NODE_SET_H

#include "base/util.h"

constexpr int MAX_NODES = 1024; /* the most that Linux can be built for */

struct node_set {
    uint64_t words[MAX_NODES / 64];
};

static inline void node_set_add(struct node_set *set, size_t node)
{
    set->words[node / 64] |= (uint64_t)1 << node % 64;
}

static inline bool node_set_has(const struct node_set *set, size_t node)
{
    return set->words[node / 64] >> node % 64 & 1;
}

static inline size_t node_set_count(const struct node_set *set)
{
    size_t count = 0;

    for (size_t i = 0; i < COUNT_OF(set->words); i++)
        count += (size_t)__builtin_popcountll(set->words[i]);
    return count;
}

#endif
