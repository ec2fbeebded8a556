#include "base/address_table.h"

#include "base/meta.h"

constexpr int LEAST_BUCKETS = 64;

static struct address_item **bucket_of(const struct address_table *table, const void *ptr)
{
    return &table->buckets[hash_address(ptr, highest_bit(table->bucket_count))];
}

bool address_table_make_room(struct address_table *table)
{
    if (table->count < table->bucket_count)
        return true;

    struct address_table larger = {.bucket_count =
                                       max_size(2 * table->bucket_count, LEAST_BUCKETS)};
    larger.buckets = meta_alloc(larger.bucket_count * sizeof(void *));
    if (!larger.buckets)
        return false;
    for (struct address_item *item = address_table_step(table, nullptr), *next; item; item = next) {
        next = address_table_step(table, item);
        address_table_add(&larger, item);
    }
    address_table_clear(table);
    *table = larger;
    return true;
}

void address_table_add(struct address_table *table, struct address_item *item)
{
    struct address_item **bucket = bucket_of(table, item->ptr);

    item->next = *bucket;
    *bucket = item;
    table->count++;
}

void address_table_remove(struct address_table *table, struct address_item *item)
{
    struct address_item **link = bucket_of(table, item->ptr);

    while (*link != item)
        link = &(*link)->next;
    *link = item->next;
    table->count--;
}

struct address_item *address_table_find(const struct address_table *table, const void *ptr)
{
    struct address_item *item = table->count > 0 ? *bucket_of(table, ptr) : nullptr;

    while (item && item->ptr != ptr)
        item = item->next;
    return item;
}

struct address_item *address_table_step(const struct address_table *table,
                                        const struct address_item *current)
{
    struct address_item *next = current ? current->next : nullptr;
    size_t index = current ? (size_t)(bucket_of(table, current->ptr) - table->buckets) + 1 : 0;

    while (!next && index < table->bucket_count)
        next = table->buckets[index++];
    return next;
}

void address_table_clear(struct address_table *table)
{
    meta_free(table->buckets, table->bucket_count * sizeof(void *));
    *table = (struct address_table){};
}
