/* tarn: picks the subcommand, and reads the arguments that several have in common. */
#include "command.h"

#include <getopt.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>

typedef struct command {
    const char *name;
    const char *synopsis;
    const char *summary;
    int (*run)(int argc, char **argv);
} command;

static const command commands[] = {
    {"info", "[--json]", "The devices and what they can do, or why a backend has none.", run_info},
    {"affinity", "[--json] DEVICE|PCI-ADDRESS", "The NUMA nodes, CPUs and NICs near a device.",
     run_affinity},
    {"config", "[--json] [SPEC] | --manual",
     "Each setting's meaning, value and source, for a pool opened as SPEC (default: host).",
     run_config},
    {"report", "TRACE [--spec SPEC] [-o FILE]",
     "A page of pictures of a trace, and the settings that suit it best.", run_report},
};

static void print_usage(FILE *out, const char *only)
{
    fputs("Usage:\n", out);
    for (const command *each = commands; each < commands + COUNT_OF(commands); each++)
        if (!only || strcmp(only, each->name) == 0)
            fprintf(out, "  tarn %s %s\n      %s\n", each->name, each->synopsis, each->summary);
    if (!only)
        fputs("  tarn --help | --version\n", out);
}

void exit_with_usage(const char *name, bool is_error)
{
    print_usage(is_error ? stderr : stdout, name);
    exit(is_error ? EXIT_BAD_INPUT : EXIT_SUCCESS);
}

void require_ok(tarn_status status)
{
    if (status != TARN_OK)
        fail("%s", tarn_last_error());
}

arguments read_arguments(int argc, char **argv, int least_operands, int most_operands)
{
    static const struct option options[] = {
        {"json", no_argument, nullptr, 'j'}, {"help", no_argument, nullptr, 'h'}, {0}};
    arguments given = {};

    for (int option; (option = getopt_long(argc, argv, "h", options, nullptr)) != -1;) {
        if (option != 'j')
            exit_with_usage(argv[0], option != 'h');
        given.json = true;
    }
    if (argc - optind < least_operands || argc - optind > most_operands)
        exit_with_usage(argv[0], true);
    given.operand = argv[optind];
    return given;
}

static int run(int argc, char **argv)
{
    if (strcmp(argv[0], "--help") == 0 || strcmp(argv[0], "-h") == 0)
        exit_with_usage(nullptr, false);
    if (strcmp(argv[0], "--version") == 0) {
        printf("tarn %d.%d.%d\n", TARN_VERSION_MAJOR, TARN_VERSION_MINOR, TARN_VERSION_PATCH);
        return EXIT_SUCCESS;
    }
    for (const command *each = commands; each < commands + COUNT_OF(commands); each++)
        if (strcmp(argv[0], each->name) == 0)
            return each->run(argc, argv);
    fail("unknown command '%s': tarn --help lists them", argv[0]);
}

int main(int argc, char **argv)
{
    setlocale(LC_CTYPE, "C.UTF-8"); /* the output is UTF-8, whatever the user's locale */
    if (argc < 2)
        exit_with_usage(nullptr, true);

    int status = run(argc - 1, argv + 1);
    finish_file(stdout, "the output");
    return status;
}
