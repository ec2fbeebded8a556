/* Intrusive doubly linked lists. A zeroed list is empty; the caller does the locking. */
#ifndef TARN_BASE_LIST_H
#define TARN_BASE_LIST_H

#include "base/util.h"

struct link {
    struct link *next;
    struct link **back; /* the pointer that points here */
};

struct list {
    struct link *first;
};

static inline void *link_owner(struct link *link, size_t offset)
{
    return link ? (char *)link - offset : nullptr;
}

/* Items hold their link in a member of the given name. Both give NULL at the end. */
#define LIST_FIRST(list, type, member) ((type *)link_owner((list)->first, offsetof(type, member)))
#define LIST_NEXT(item, type, member) \
    ((type *)link_owner((item)->member.next, offsetof(type, member)))

/* The body may unlink or free `item`. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `type` and `item` form a declaration. */
#define LIST_FOR_EACH(type, item, list, member)                     \
    for (type *item = LIST_FIRST(list, type, member), *item##_next; \
         item && (item##_next = LIST_NEXT(item, type, member), true); item = item##_next)
/* NOLINTEND(bugprone-macro-parentheses) */

/* `place` is a list's `first` or a link's `next`. */
static inline void list_insert(struct link **place, struct link *link)
{
    link->next = *place;
    link->back = place;
    if (link->next)
        link->next->back = &link->next;
    *place = link;
}

static inline void list_push(struct list *list, struct link *link)
{
    list_insert(&list->first, link);
}

static inline void list_remove(struct link *link)
{
    *link->back = link->next;
    if (link->next)
        link->next->back = link->back;
}

#endif
