/* Reading UMF_LOG, UMF_CONF and UMF_CONF_FILE, once. */
#include "ctl.h"
#include "logger.h"

#include <ctype.h>
#include <pthread.h>
#include <stdio.h>

/* The most bytes in a variable or a file. */
constexpr size_t TEXT_LIMIT = 64 * KIB;

static bool is_within_limit(const char *origin, size_t length)
{
    if (length > TEXT_LIMIT)
        (void)fprintf(stderr, "libumf: %s: ignored, since it is over the limit of %zu KiB\n",
                      origin, TEXT_LIMIT / KIB);
    return length <= TEXT_LIMIT;
}

/* Drops white space, and comments from '#' to the end of the line. */
static void squeeze(char *text)
{
    char *kept = text;

    while (*text) {
        if (*text == '#')
            text += strcspn(text, "\n");
        else if (!isspace((unsigned char)*text++))
            *kept++ = text[-1];
    }
    *kept = '\0';
}

/* "PATH=VALUE;..." */
static void apply_entries(const char *origin, char *text)
{
    for (char *entry; (entry = strsep(&text, ";"));) {
        const char *path = strsep(&entry, "=");

        if (path[0] && (!entry || ctl_configure(path, entry) != SUCCESS))
            (void)fprintf(stderr, "libumf: %s: cannot set '%s'\n", origin, path);
    }
}

static void apply_file(const char *path)
{
    FILE *file = fopen(path, "re");

    if (!file) {
        (void)fprintf(stderr, "libumf: UMF_CONF_FILE: cannot open '%s'\n", path);
        return;
    }

    char *text = calloc(TEXT_LIMIT + 1, 1);
    if (text && is_within_limit(path, fread(text, 1, TEXT_LIMIT + 1, file))) {
        squeeze(text);
        apply_entries(path, text);
    }
    free(text);
    (void)fclose(file);
}

/* A copy to free, or NULL if it is unset, empty or too long. */
static char *variable(const char *name)
{
    const char *text = secure_getenv(name);

    return text && text[0] && is_within_limit(name, strlen(text)) ? strdup(text) : nullptr;
}

static void read_environment(void)
{
    char *log = variable("UMF_LOG");
    char *entries = variable("UMF_CONF");
    char *path = variable("UMF_CONF_FILE");

    logger_configure(log);
    apply_entries("UMF_CONF", entries);
    if (path)
        apply_file(path);
    free(log);
    free(entries);
    free(path);
}

umf_result_t umfInit(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, read_environment);
    return SUCCESS;
}

/* The tracker is Tarn's and outlives UMF's users, so there is nothing to take down. */
umf_result_t umfTearDown(void)
{
    return SUCCESS;
}

int umfGetCurrentVersion(void)
{
    return UMF_VERSION_CURRENT;
}
