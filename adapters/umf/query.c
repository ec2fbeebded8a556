#include "query.h"

#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>

/* Never freed, so that it can be read unlocked. A later one for the same path hides it. */
struct preset {
    struct preset *_Atomic next;
    atomic_bool is_hidden;
    atomic_bool is_reported;
    umf_ctl_query_source_t source;
    char *path;
    size_t size;
    alignas(max_align_t) char value[]; /* then a null, and the path */
};

static struct preset *_Atomic presets[2];
static pthread_mutex_t preset_writers = PTHREAD_MUTEX_INITIALIZER;

umf_result_t query_figure(struct query query, size_t figure)
{
    NEED(query.type == CTL_QUERY_READ);
    return query_number(query, &figure, sizeof figure);
}

static umf_result_t parse_number(const char *text, void *field, size_t field_size)
{
    char *end = nullptr;

    if (field_size == sizeof(bool)) {
        NEED(text[0] && strchr("yYtT1nNfF0", text[0]));
        *(bool *)field = strchr("yYtT1", text[0]) != nullptr;
        return SUCCESS;
    }
    errno = 0;

    unsigned long long number = strtoull(text, &end, 0);
    NEED(errno == 0 && end != text && *end == '\0' && text[0] != '-');
    if (field_size == sizeof(size_t)) {
        *(size_t *)field = number;
        return SUCCESS;
    }
    NEED(number <= INT_MAX);
    *(int *)field = (int)number;
    return SUCCESS;
}

umf_result_t query_number(struct query query, void *field, size_t field_size)
{
    NEED(query.value && query.type != CTL_QUERY_RUNNABLE);
    if (query.source == CTL_QUERY_CONFIG_INPUT)
        return parse_number(query.value, field, field_size);
    NEED(query.size >= field_size);
    if (query.type == CTL_QUERY_READ)
        memcpy(query.value, field, field_size);
    else
        memcpy(field, query.value, field_size);
    return SUCCESS;
}

umf_result_t query_text(struct query query, char *field, size_t field_size)
{
    NEED(query.value && query.size > 0 && query.type != CTL_QUERY_RUNNABLE);
    if (query.type == CTL_QUERY_READ)
        (void)snprintf(query.value, query.size, "%s", field);
    else
        (void)snprintf(field, field_size, "%.*s", (int)min_size(query.size, field_size),
                       (const char *)query.value);
    return SUCCESS;
}

umf_result_t query_table(ctl_function *function, void *state, struct query query, ...)
{
    va_list none;

    if (!function)
        return NO_SUCH_PATH;
    va_start(none, query);

    umf_result_t result =
        function(state, query.source, query.path, query.value, query.size, query.type, none);
    va_end(none);
    return result;
}

static umf_result_t add_preset(enum owner owner, struct query query)
{
    size_t path_bytes = strlen(query.path) + 1;
    struct preset *preset =
        query.size < SIZE_LIMIT ? calloc(1, sizeof *preset + query.size + 1 + path_bytes) : nullptr;
    struct preset *_Atomic *link = &presets[owner];

    if (!preset)
        return NO_MEMORY;
    preset->source = query.source;
    preset->size = query.size;
    preset->path = memcpy(preset->value + query.size + 1, query.path, path_bytes);
    memcpy(preset->value, query.value, query.size);

    pthread_mutex_lock(&preset_writers);
    while (*link)
        link = &(*link)->next;
    *link = preset;
    for (struct preset *older = presets[owner]; older != preset; older = older->next)
        if (query_is(query, older->path))
            older->is_hidden = true;
    pthread_mutex_unlock(&preset_writers);
    return SUCCESS;
}

umf_result_t defaults_query(enum owner owner, struct query query)
{
    if (strstr(query.path, "{}"))
        return UNSUPPORTED;
    NEED(query.type != CTL_QUERY_RUNNABLE);
    if (query.type == CTL_QUERY_WRITE)
        return add_preset(owner, query);
    for (const struct preset *preset = presets[owner]; preset; preset = preset->next) {
        if (preset->is_hidden || !query_is(query, preset->path))
            continue;
        NEED(preset->size <= query.size);
        memcpy(query.value, preset->value, preset->size);
        return SUCCESS;
    }
    return NO_SUCH_PATH;
}

/* A default may be meant for another sort of object with this name, so a refusal is no error. But
 * a mistyped entry of the environment can be found out no sooner than here. */
static void apply_preset(struct preset *preset, const char *path, ctl_function *function,
                         void *state)
{
    struct query query = {preset->source, path, preset->value, preset->size, CTL_QUERY_WRITE};

    if (query_table(function, state, query) != SUCCESS && query.source == CTL_QUERY_CONFIG_INPUT &&
        !atomic_exchange(&preset->is_reported, true))
        (void)fprintf(stderr, "libumf: cannot set the default '%s' to '%s'\n", preset->path,
                      preset->value);
}

umf_result_t defaults_apply(enum owner owner, const char *name, uint32_t version,
                            ctl_function *function, void *state)
{
    size_t length = name ? strlen(name) : 0;

    for (struct preset *preset = presets[owner]; name && preset; preset = preset->next)
        if (!preset->is_hidden && strncmp(preset->path, name, length) == 0 &&
            preset->path[length] == '.')
            apply_preset(preset, preset->path + length + 1, function, state);
    if (version < UMF_MAKE_VERSION(1, 1))
        return SUCCESS;

    umf_result_t result = query_table(
        function, state,
        (struct query){CTL_QUERY_PROGRAMMATIC, "post_initialize", nullptr, 0, CTL_QUERY_RUNNABLE});
    return result == NO_SUCH_PATH ? SUCCESS : result;
}
