/* What an observer knows of blocks, by address. The caller does the locking. */
#ifndef TARN_OBSERVE_BLOCKS_H
#define TARN_OBSERVE_BLOCKS_H

#include "base/address_table.h"

#include <tarn/plugin.h>

struct seen_block {
    struct address_item item;
    size_t size; /* as it was asked for */
    union {
        struct { /* for recording */
            uint64_t id;
            size_t alignment;
        };
        struct { /* for checking */
            tarn_region *region;
            size_t padded_size;
            struct seen_block *freed_next;
            bool is_nested; /* inside another pool's block */
        };
    };
};

typedef void (*block_visitor)(void *context, const struct seen_block *block);

/* Adds a copy of `block`. False with the error set. */
bool blocks_add(struct address_table *table, struct seen_block block);

struct seen_block *blocks_find(const struct address_table *table, const void *ptr);

/* Removes a block's entry, which the caller then deletes. NULL if there is none. */
struct seen_block *blocks_take(struct address_table *table, const void *ptr);

void blocks_visit(const struct address_table *table, block_visitor visit, void *context);

/* Visits each entry, and leaves the table empty. */
void blocks_clear(struct address_table *table, block_visitor visit, void *context);

#endif
