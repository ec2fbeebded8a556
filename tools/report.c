/* tarn report: the arguments and the files. */
#include "report.h"

#include <errno.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* Returns the file that -o names, or NULL. */
static const char *read_report_arguments(int argc, char **argv, report *self)
{
    static const struct option options[] = {{"spec", required_argument, nullptr, 's'},
                                            {"output", required_argument, nullptr, 'o'},
                                            {"help", no_argument, nullptr, 'h'},
                                            {0}};
    const char *output = nullptr;

    for (int option; (option = getopt_long(argc, argv, "o:h", options, nullptr)) != -1;) {
        if (option == 's')
            self->given_spec = optarg;
        else if (option == 'o')
            output = optarg;
        else
            exit_with_usage(argv[0], option != 'h');
    }
    if (argc - optind != 1)
        exit_with_usage(argv[0], true);
    self->path = argv[optind];
    return output;
}

static void drop_suffix(char *text, const char *suffix)
{
    char *dot = strrchr(text, '.');

    if (dot && dot != text && strcmp(dot, suffix) == 0)
        *dot = '\0';
}

static char *new_default_output(const char *path)
{
    char *stem = new_text("%s", basename(path));

    drop_suffix(stem, ".gz");
    drop_suffix(stem, ".trace");

    char *output = new_text("%s.html", stem);
    free(stem);
    return output;
}

static bool is_same_file(const char *one, const char *other)
{
    struct stat a, b;

    return stat(one, &a) == 0 && stat(other, &b) == 0 && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}

static void read_trace(report *self)
{
    trace_error error;

    if (trace_read(self->path, &self->trace, &error))
        return;
    if (error.line)
        fail("%s:%zu: %s", self->path, error.line, error.cause);
    fail("%s: %s", self->path, error.cause);
}

static void save(const report *self, const char *output, bool may_replace)
{
    FILE *out = fopen(output, may_replace ? "w" : "wx");

    if (!out && errno == EEXIST)
        fail("%s exists: name it with -o to replace it", output);
    if (!out)
        fail("cannot write %s: %s", output, strerror(errno));
    write_page(out, self);
    finish_file(out, output);

    char *shown = new_printable(output);
    char *conf = new_best_conf(self);
    printf("Wrote %s\n%s%s\n", shown, strstr(conf, JEMALLOC_ENTRY) ? JEMALLOC_NOTE "\n" : "", conf);
    free(conf);
    free(shown);
}

static void destroy(report *self)
{
    for (pool_group *group = self->groups; group < self->groups + self->group_count; group++) {
        for (size_t i = 0; i < group->outcome_count; i++)
            free(group->outcomes[i].failure);
        free(group->scope);
    }
    for (size_t i = 0; i < self->trace.pool_count; i++)
        free(self->specs[i].storage);
    free(self->groups);
    free(self->places);
    free(self->specs);
    trace_destroy(&self->trace);
}

int run_report(int argc, char **argv)
{
    report self = {};
    const char *named = read_report_arguments(argc, argv, &self);
    char *output = named ? new_text("%s", named) : new_default_output(self.path);

    if (is_same_file(output, self.path))
        fail("%s is the trace itself: name another file with -o", output);
    /* It would win over every setting that is being compared. */
    unsetenv("TARN_CONF");
    read_trace(&self);
    form_groups(&self);
    for (size_t i = 0; i < self.group_count; i++)
        replay_group(&self, &self.groups[i]);
    save(&self, output, named != nullptr);
    destroy(&self);
    free(output);
    return EXIT_SUCCESS;
}
