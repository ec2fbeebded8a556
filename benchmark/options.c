/* Parses the command line, and holds its help text. */
#include "options.h"

#include "support.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tarn/types.h>

static const char help[] =
    "Usage: tarn-bench [OPTION]... [WORKLOAD]...\n"
    "Times Tarn beside the other allocators that are installed. With no workload or trace\n"
    "named, it runs all but the sweep.\n"
    "\n"
    "Workloads:\n"
    "  block                 free and allocate one 4 KiB block\n"
    "  small, medium, large  replace random blocks of a live set\n"
    "  cross                 free small blocks that another thread allocated\n"
    "  hit, miss             look up addresses in and outside the pool; 'lookup' is both\n"
    "  scale                 a million blocks and 100,000 regions, against a tenth of that\n"
    "  repeat                reopen a cached IPC handle, and ask about a device again\n"
    "  replay                replay traces of real programs\n"
    "  fit                   replay under a limit of 1.02 x peak live bytes + 128 MiB\n"
    "  sweep                 all of these:\n"
    "    threads             producers and consumers, and more threads than cores\n"
    "    shapes              bursts, and ten times the live blocks\n"
    "    sources             aligned blocks, calloc, realloc and the C++ types\n"
    "    pools               many pools in turn, and a new pool's first block\n"
    "    calls               queries, fences, marks, copies, tuner, statistics and trim\n"
    "\n"
    "Options:\n"
    "  -s, --spec SPEC          the pool, such as cuda:0 (default: host); repeat to compare\n"
    "  -t, --trace FILE         a trace file, or a bundled trace's name; may be repeated\n"
    "  -p, --peers NAME,...     only these peers, or 'none': glibc, jemalloc, tcmalloc,\n"
    "                           mimalloc, umf-default, umf-tuned, umf-on-tarn, cuMemAlloc,\n"
    "                           cuMemAllocAsync, cuPointerGetAttribute\n"
    "      --peer-library FILE  add the peer in this plug-in; may be repeated\n"
    "  -j, --threads N          threads for churn and lookup (default: 1, and up to 16 as well\n"
    "                           for small and hit)\n"
    "      --stream             allocate and free on a stream\n"
    "      --fit                run 'fit' in place of 'replay'\n"
    "  -r, --rounds N           turns for each allocator in a row (default: 5)\n"
    "      --time MS            measured time in a turn (default: 20)\n"
    "      --timeout SECONDS    give up on a turn after this long (default: 60)\n"
    "      --json               print JSON in place of the table\n"
    "      --save FILE          also write the JSON to this file\n"
    "  -q, --quiet              show no progress\n"
    "  -h, --help               show this text\n"
    "      --version            show the version\n";

enum { PEER_LIBRARY = 256, STREAM, FIT, TIME, TIMEOUT, JSON, SAVE, VERSION };

static const struct option long_options[] = {
    {"spec", required_argument, nullptr, 's'},
    {"trace", required_argument, nullptr, 't'},
    {"peers", required_argument, nullptr, 'p'},
    {"peer-library", required_argument, nullptr, PEER_LIBRARY},
    {"threads", required_argument, nullptr, 'j'},
    {"stream", no_argument, nullptr, STREAM},
    {"fit", no_argument, nullptr, FIT},
    {"rounds", required_argument, nullptr, 'r'},
    {"time", required_argument, nullptr, TIME},
    {"timeout", required_argument, nullptr, TIMEOUT},
    {"json", no_argument, nullptr, JSON},
    {"save", required_argument, nullptr, SAVE},
    {"quiet", no_argument, nullptr, 'q'},
    {"help", no_argument, nullptr, 'h'},
    {"version", no_argument, nullptr, VERSION},
    {0},
};

void text_list_add(text_list *list, const char *text, size_t length)
{
    char **items = reallocarray(list->items, list->count + 1, sizeof *items);

    if (!items)
        fail("out of memory");
    items[list->count++] = new_text("%.*s", (int)length, text);
    list->items = items;
}

bool text_list_has(const text_list *list, const char *text)
{
    for (size_t i = 0; i < list->count; i++)
        if (strcmp(list->items[i], text) == 0)
            return true;
    return false;
}

static void add_names(text_list *list, const char *names)
{
    do {
        size_t length = strcspn(names, ",");

        text_list_add(list, names, length);
        names += length;
    } while (*names++ == ',');
}

static unsigned parse_count(const char *option, const char *text, unsigned most)
{
    char *end = nullptr;
    long value = strtol(text, &end, 10);

    if (*end || value < 1 || value > (long)most)
        fail("%s takes a whole number from 1 to %u, not '%s'", option, most, text);
    return (unsigned)value;
}

static void apply(options *chosen, int option, const char *value)
{
    switch (option) {
    case 's':
        text_list_add(&chosen->specs, value, strlen(value));
        break;
    case 't':
        text_list_add(&chosen->traces, value, strlen(value));
        break;
    case 'p':
        add_names(&chosen->peers, value);
        break;
    case PEER_LIBRARY:
        text_list_add(&chosen->peer_libraries, value, strlen(value));
        break;
    case 'j':
        chosen->threads = parse_count("--threads", value, 1024);
        break;
    case STREAM:
        chosen->on_stream = true;
        break;
    case FIT:
        chosen->fit = true;
        break;
    case 'r':
        chosen->rounds = parse_count("--rounds", value, MAX_ROUNDS);
        break;
    case TIME:
        chosen->time_ms = parse_count("--time", value, 600000);
        break;
    case TIMEOUT:
        chosen->timeout_s = parse_count("--timeout", value, 86400);
        break;
    case JSON:
        chosen->json = true;
        break;
    case SAVE:
        chosen->save_path = value;
        break;
    case 'q':
        chosen->quiet = true;
        break;
    case 'h':
        fputs(help, stdout);
        exit(EXIT_SUCCESS);
    case VERSION:
        printf("tarn-bench %d.%d.%d\n", TARN_VERSION_MAJOR, TARN_VERSION_MINOR, TARN_VERSION_PATCH);
        exit(EXIT_SUCCESS);
    default:
        fail("see 'tarn-bench --help'");
    }
}

options options_parse(int argc, char **argv)
{
    options chosen = {.rounds = 5, .time_ms = 20, .timeout_s = 60};
    int option;

    while ((option = getopt_long(argc, argv, "s:t:p:j:r:qh", long_options, nullptr)) != -1)
        apply(&chosen, option, optarg);
    for (int i = optind; i < argc; i++)
        add_names(&chosen.workloads, argv[i]);
    if (chosen.specs.count == 0)
        add_names(&chosen.specs, "host");
    return chosen;
}

static void text_list_destroy(text_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i]);
    free(list->items);
}

void options_destroy(options *chosen)
{
    text_list_destroy(&chosen->specs);
    text_list_destroy(&chosen->workloads);
    text_list_destroy(&chosen->traces);
    text_list_destroy(&chosen->peers);
    text_list_destroy(&chosen->peer_libraries);
}
