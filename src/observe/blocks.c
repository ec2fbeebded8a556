/* A chained hash table that doubles when it is full. */
#include "observe/blocks.h"

#include "base/meta.h"

#define LEAST_BUCKETS 256

static struct list *bucket_of(const struct block_table *table, const void *ptr)
{
    return &table->buckets[hash_address(ptr, highest_bit(table->bucket_count))];
}

static bool grow(struct block_table *table)
{
    struct block_table old = *table;
    size_t count = max_size(2 * old.bucket_count, LEAST_BUCKETS);
    struct list *buckets = meta_alloc(count * sizeof *buckets);

    if (!buckets)
        return false;
    *table = (struct block_table){buckets, count, old.count};
    for (size_t i = 0; i < old.bucket_count; i++)
        LIST_FOR_EACH (struct seen_block, block, &old.buckets[i], in_bucket)
            list_push(bucket_of(table, block->ptr), &block->in_bucket);
    meta_free(old.buckets, old.bucket_count * sizeof *buckets);
    return true;
}

bool blocks_add(struct block_table *table, struct seen_block block)
{
    struct seen_block *added =
        table->count < table->bucket_count || grow(table) ? META_NEW(struct seen_block) : NULL;

    if (!added)
        return false;
    *added = block;
    list_push(bucket_of(table, block.ptr), &added->in_bucket);
    table->count++;
    return true;
}

struct seen_block *blocks_find(const struct block_table *table, const void *ptr)
{
    if (table->count == 0)
        return NULL;
    LIST_FOR_EACH (struct seen_block, block, bucket_of(table, ptr), in_bucket)
        if (block->ptr == ptr)
            return block;
    return NULL;
}

struct seen_block *blocks_take(struct block_table *table, const void *ptr)
{
    struct seen_block *block = blocks_find(table, ptr);

    if (block) {
        list_remove(&block->in_bucket);
        table->count--;
    }
    return block;
}

void blocks_visit(const struct block_table *table, block_visitor visit, void *context)
{
    for (size_t i = 0; i < table->bucket_count; i++)
        LIST_FOR_EACH (struct seen_block, block, &table->buckets[i], in_bucket)
            visit(context, block);
}

static void delete_entry(void *context, const struct seen_block *block)
{
    (void)context;
    meta_free((void *)block, sizeof *block);
}

void blocks_clear(struct block_table *table, block_visitor visit, void *context)
{
    blocks_visit(table, visit, context);
    blocks_visit(table, delete_entry, NULL);
    meta_free(table->buckets, table->bucket_count * sizeof *table->buckets);
    *table = (struct block_table){0};
}
