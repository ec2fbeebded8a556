#include "observe/blocks.h"

#include "base/meta.h"

static_assert(offsetof(struct seen_block, item) == 0, "an item, or NULL, is cast to its block");

bool blocks_add(struct address_table *table, struct seen_block block)
{
    struct seen_block *added =
        address_table_make_room(table) ? META_NEW(struct seen_block) : nullptr;

    if (!added)
        return false;
    *added = block;
    address_table_add(table, &added->item);
    return true;
}

struct seen_block *blocks_find(const struct address_table *table, const void *ptr)
{
    return (struct seen_block *)address_table_find(table, ptr);
}

struct seen_block *blocks_take(struct address_table *table, const void *ptr)
{
    struct seen_block *block = blocks_find(table, ptr);

    if (block)
        address_table_remove(table, &block->item);
    return block;
}

void blocks_visit(const struct address_table *table, block_visitor visit, void *context)
{
    for (struct address_item *item = address_table_step(table, nullptr), *next; item; item = next) {
        next = address_table_step(table, item);
        visit(context, (struct seen_block *)item);
    }
}

static void delete_entry(void *, const struct seen_block *block)
{
    meta_free((void *)block, sizeof *block);
}

void blocks_clear(struct address_table *table, block_visitor visit, void *context)
{
    blocks_visit(table, visit, context);
    blocks_visit(table, delete_entry, nullptr);
    address_table_clear(table);
}
