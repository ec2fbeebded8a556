/* An intrusive hash table of items by address, which doubles when it is full. A zeroed table is
 * empty; the caller does the locking. */
#ifndef TARN_BASE_ADDRESS_TABLE_H
#define TARN_BASE_ADDRESS_TABLE_H

#include "base/util.h"

struct address_item {
    struct address_item *next;
    void *ptr;
};

struct address_table {
    struct address_item **buckets;
    size_t bucket_count;
    size_t count;
};

/* Makes sure that one more item can be added. False with the error set. */
bool address_table_make_room(struct address_table *table);

void address_table_add(struct address_table *table, struct address_item *item);
void address_table_remove(struct address_table *table, struct address_item *item);

/* NULL if there is none. */
struct address_item *address_table_find(const struct address_table *table, const void *ptr);

/* Steps through the items, from NULL to NULL. */
struct address_item *address_table_step(const struct address_table *table,
                                        const struct address_item *current);

/* Leaves the table empty. Its items are the caller's to delete. */
void address_table_clear(struct address_table *table);

#endif
