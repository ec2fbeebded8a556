/* The leaves of CTL queries, and the defaults that new pools and providers are given. */
#ifndef TARN_UMF_QUERY_H
#define TARN_UMF_QUERY_H

#include "common.h"

struct query {
    umf_ctl_query_source_t source; /* from configuration, the value is text */
    const char *path;              /* what is left of it */
    void *value;
    size_t size;
    umf_ctl_query_type_t type;
};

/* The signature of a table's ext_ctl, and its parameters as a query. */
#define CTL_PARAMETERS                                                                      \
    void *state, umf_ctl_query_source_t source, const char *path, void *value, size_t size, \
        umf_ctl_query_type_t type, [[maybe_unused]] va_list arguments
#define CTL_QUERY ((struct query){source, path, value, size, type})

static inline bool query_is(struct query query, const char *path)
{
    return strcmp(query.path, path) == 0;
}

/* A figure that can only be read. */
umf_result_t query_figure(struct query query, size_t figure);

/* Reads or writes a bool, an int or a size_t, told apart by their size. */
umf_result_t query_number(struct query query, void *field, size_t field_size);
umf_result_t query_text(struct query query, char *field, size_t field_size);

/* Runs the query with no further arguments. `function` may be NULL. */
umf_result_t query_table(ctl_function *function, void *state, struct query query, ...);

enum owner { FOR_POOLS, FOR_PROVIDERS };

/* Reads or writes a default. The path starts with the name that it is for. */
umf_result_t defaults_query(enum owner owner, struct query query);

/* Writes the defaults for `name` to a new object, and runs its post_initialize if it knows of that
 * step, as tables do from version 1.1. */
umf_result_t defaults_apply(enum owner owner, const char *name, uint32_t version,
                            ctl_function *function, void *state);

#endif
