/* Finds traces, reads them and readies them for replay. */
#include "trace_set.h"

#include "support.h"

#include <dirent.h>
#include <errno.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define BUNDLED_SUFFIX ".trace.gz"

/* The length of a file's name without the bundled suffix. */
static int stem_length(const char *name)
{
    size_t length = strlen(name), suffix = strlen(BUNDLED_SUFFIX);
    bool has_suffix = length > suffix && strcmp(name + length - suffix, BUNDLED_SUFFIX) == 0;

    return (int)(has_suffix ? length - suffix : length);
}

static int is_bundled(const struct dirent *entry)
{
    return entry->d_name[stem_length(entry->d_name)] != '\0';
}

static char *bundled_folder(void)
{
    char *program = realpath("/proc/self/exe", nullptr);

    if (!program)
        fail("cannot find the bundled traces: /proc/self/exe: %s", strerror(errno));

    /* The install layout may differ from the build tree's. */
    const char *bin = dirname(program);
    char *folder = new_text("%s/%s", bin, INSTALLED_TRACES);
    if (access(folder, F_OK) != 0) {
        free(folder);
        folder = new_text("%s/%s", bin, BUILT_TRACES);
    }
    free(program);
    return folder;
}

static named_trace load(const char *folder, const char *name)
{
    char *bundled = new_text("%s/%.*s" BUNDLED_SUFFIX, folder, stem_length(name), name);
    const char *path = access(name, F_OK) != 0 && access(bundled, F_OK) == 0 ? bundled : name;
    const char *slash = strrchr(name, '/'), *file = slash ? slash + 1 : name;
    named_trace loaded = {.name = new_text("%.*s", stem_length(file), file)};
    trace_error error;

    if (!trace_read(path, &loaded.recording, &error)) {
        if (error.line)
            fail("%s:%zu: %s", path, error.line, error.cause);
        fail("%s: %s", path, error.cause);
    }
    if (loaded.recording.cut_line) {
        char *shown = new_printable(path);

        fprintf(stderr, "%s:%zu: the trace is cut short; leaving out this unfinished line\n", shown,
                loaded.recording.cut_line);
        free(shown);
    }
    free(bundled);

    /* Several peers refuse an empty block, so all are asked for one byte. */
    for (size_t i = 0; i < loaded.recording.event_count; i++)
        if (loaded.recording.events[i].size == 0)
            loaded.recording.events[i].size = 1;
    return loaded;
}

static trace_set load_bundled(const char *folder)
{
    struct dirent **entries = nullptr;
    int count = scandir(folder, &entries, is_bundled, alphasort);

    if (count <= 0)
        fail("no bundled traces in %s; name one with --trace", folder);

    trace_set set = {new_array((size_t)count, sizeof *set.items), (size_t)count};
    for (size_t i = 0; i < set.count; i++) {
        char *path = new_text("%s/%s", folder, entries[i]->d_name);

        set.items[i] = load(folder, path);
        free(path);
        free(entries[i]);
    }
    free(entries);
    return set;
}

trace_set trace_set_load(const text_list *names)
{
    char *folder = bundled_folder();
    trace_set set = {.count = names->count};

    if (names->count == 0)
        set = load_bundled(folder);
    else
        set.items = new_array(names->count, sizeof *set.items);
    for (size_t i = 0; i < names->count; i++)
        set.items[i] = load(folder, names->items[i]);
    free(folder);
    return set;
}

void trace_set_destroy(trace_set *set)
{
    for (size_t i = 0; i < set->count; i++) {
        free(set->items[i].name);
        trace_destroy(&set->items[i].recording);
    }
    free(set->items);
}
