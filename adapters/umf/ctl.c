#include "ctl.h"

#include "logger.h"
#include "pool.h"
#include "provider.h"

#include <ctype.h>

constexpr size_t ALL_POOLS = SIZE_MAX;
constexpr int PATH_LIMIT = 1024;

/* A query on its way down the tree. Each "{}" in the path takes the next argument. */
struct walk {
    struct query query;
    va_list arguments;
};

static bool step(struct walk *walk, const char *prefix)
{
    bool is_next = strncmp(walk->query.path, prefix, strlen(prefix)) == 0;

    if (is_next)
        walk->query.path += strlen(prefix);
    return is_next;
}

static bool step_over_wildcard(struct walk *walk)
{
    return walk->query.source == CTL_QUERY_PROGRAMMATIC && step(walk, "{}.");
}

static umf_result_t ask_table(struct walk *walk, ctl_function *function, void *state)
{
    struct query query = walk->query;
    va_list rest;

    if (!function)
        return NO_SUCH_PATH;
    va_copy(rest, walk->arguments);

    umf_result_t result =
        function(state, query.source, query.path, query.value, query.size, query.type, rest);
    va_end(rest);
    return result;
}

static umf_result_t ask_pool(struct walk *walk, struct pool *pool)
{
    size_t count = 0;

    NEED(pool);
    if (!query_is(walk->query, "stats.alloc_count"))
        return ask_table(walk, pool->ops.ext_ctl, pool->state);
    TRY(pool_count_blocks(pool, &count));
    return query_figure(walk->query, count);
}

struct search {
    struct walk *walk; /* NULL to count only */
    const char *name;
    size_t length;
    size_t index;
    size_t count;
};

static umf_result_t ask_if_named(struct pool *pool, void *context)
{
    struct search *search = context;
    const char *name = nullptr;

    if (umfPoolGetName(pool, &name) != SUCCESS || !name || strlen(name) != search->length ||
        memcmp(name, search->name, search->length) != 0)
        return SUCCESS;

    bool is_chosen = search->count++ == search->index || search->index == ALL_POOLS;
    return is_chosen && search->walk ? ask_pool(search->walk, pool) : SUCCESS;
}

/* NAME[.INDEX].PATH */
static umf_result_t ask_pools_by_name(struct walk *walk)
{
    struct search search = {.name = walk->query.path, .index = ALL_POOLS};
    char *end = nullptr;

    if (step_over_wildcard(walk)) {
        search.name = va_arg(walk->arguments, const char *);
        NEED(search.name);
        search.length = strlen(search.name);
    } else {
        search.length = strcspn(search.name, ".");
        walk->query.path += search.length;
        NEED(step(walk, "."));
    }
    if (step_over_wildcard(walk)) {
        search.index = va_arg(walk->arguments, unsigned); /* callers pass an int or a size_t */
    } else if (isdigit((unsigned char)walk->query.path[0])) {
        search.index = strtoul(walk->query.path, &end, 10);
        walk->query.path = end;
        NEED(step(walk, ".") && search.index != ALL_POOLS);
    }

    pools_visit(ask_if_named, &search);
    NEED(search.index == ALL_POOLS ? search.count > 0 : search.index < search.count);
    if (query_is(walk->query, "count"))
        return search.index == ALL_POOLS ? query_figure(walk->query, search.count) : INVALID;
    NEED(walk->query.type != CTL_QUERY_READ || search.index != ALL_POOLS || search.count == 1);
    search.walk = walk;
    search.count = 0;
    return pools_visit(ask_if_named, &search);
}

static umf_result_t walk_tree(struct walk *walk)
{
    NEED(strnlen(walk->query.path, PATH_LIMIT + 1) <= PATH_LIMIT);
    if (step(walk, "umf.logger."))
        return logger_query(walk->query);
    if (step(walk, "umf.pool.default."))
        return defaults_query(FOR_POOLS, walk->query);
    if (step(walk, "umf.provider.default."))
        return defaults_query(FOR_PROVIDERS, walk->query);
    if (step(walk, "umf.pool.by_name."))
        return ask_pools_by_name(walk);
    if (step(walk, "umf.pool.by_handle.")) {
        NEED(step_over_wildcard(walk));
        return ask_pool(walk, va_arg(walk->arguments, struct pool *));
    }
    if (!step(walk, "umf.provider.by_handle."))
        return NO_SUCH_PATH;
    NEED(step_over_wildcard(walk));

    struct provider *provider = va_arg(walk->arguments, struct provider *);
    NEED(provider);
    return ask_table(walk, provider->ops.ext_ctl, provider->state);
}

/* The body of a variadic function whose last named parameter is `last`. */
#define RETURN_WALK(last, ...)                       \
    do {                                             \
        struct walk walk = {.query = {__VA_ARGS__}}; \
                                                     \
        va_start(walk.arguments, last);              \
        umf_result_t result = walk_tree(&walk);      \
        va_end(walk.arguments);                      \
        return result;                               \
    } while (0)

umf_result_t ctl_configure(const char *path, char *text, ...)
{
    RETURN_WALK(text, CTL_QUERY_CONFIG_INPUT, path, text, strlen(text) + 1, CTL_QUERY_WRITE);
}

umf_result_t umfCtlGet(const char *path, void *value, size_t size, ...)
{
    NEED(path && value && size > 0);
    umfInit();
    RETURN_WALK(size, CTL_QUERY_PROGRAMMATIC, path, value, size, CTL_QUERY_READ);
}

umf_result_t umfCtlSet(const char *path, void *value, size_t size, ...)
{
    NEED(path && value && size > 0);
    umfInit();
    RETURN_WALK(size, CTL_QUERY_PROGRAMMATIC, path, value, size, CTL_QUERY_WRITE);
}

umf_result_t umfCtlExec(const char *path, void *value, size_t size, ...)
{
    NEED(path && !value == (size == 0));
    umfInit();
    RETURN_WALK(size, CTL_QUERY_PROGRAMMATIC, path, value, size, CTL_QUERY_RUNNABLE);
}
