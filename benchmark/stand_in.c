#include "stand_in.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* A setting's value has quotes around a path that needs them. */
static char *unquote(char *value)
{
    size_t length = strlen(value);

    if (length < 2 || value[0] != '"' || value[length - 1] != '"')
        return value;
    value[length - 1] = '\0';
    return value + 1;
}

static tarn_status open_on(const char *spec, const char *path, tarn_pool **pool)
{
    char *changed = nullptr;
    tarn_setting file;

    if (asprintf(&changed, "%s,file=\"%s\"", spec, path) < 0)
        return tarn_fail(TARN_ERROR_OUT_OF_MEMORY, "no memory for a spec");

    tarn_status status = tarn_setting_preview(changed, "file", &file);
    if (status == TARN_OK && file.source == TARN_SOURCE_ENVIRONMENT)
        status = tarn_fail(TARN_ERROR_INVALID_ARGUMENT,
                           "TARN_CONF gives this pool the file %s by name: put it in the spec",
                           file.value);
    if (status == TARN_OK)
        status = tarn_pool_open(changed, pool);
    free(changed);
    return status;
}

tarn_status open_pool_sparing_file(const char *spec, tarn_pool **pool)
{
    tarn_setting file;
    struct stat found;
    char path[PATH_MAX];

    if (tarn_setting_preview(spec, "file", &file) != TARN_OK)
        return tarn_last_status();

    const char *named = unquote(file.value);
    if (!file.has_effect || !*named || (stat(named, &found) == 0 && !S_ISREG(found.st_mode)))
        return tarn_pool_open(spec, pool);

    (void)snprintf(path, sizeof path, "%.*starn-XXXXXX", (int)(basename(named) - named), named);
    int descriptor = mkstemp(path);
    if (descriptor < 0)
        return tarn_fail(TARN_ERROR_PROVIDER, "cannot make a file beside '%s': %s", named,
                         strerror(errno));
    close(descriptor);

    tarn_status status = open_on(spec, path, pool);
    unlink(path);
    return status;
}
