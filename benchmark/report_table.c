/* The table on standard output. */
#include "report.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static void print_text(const char *before, int width, const char *text)
{
    char *printable = new_printable(text);

    printf("%s%-*s", before, width, printable);
    free(printable);
}

static int name_width(const contest *match)
{
    size_t width = 0;

    for (size_t i = 0; i < match->entrant_count; i++)
        if (strlen(match->entrants[i].name) > width)
            width = strlen(match->entrants[i].name);
    return (int)width;
}

static void print_trouble(const verdict *result)
{
    printf("  %s", outcome_name(result->status));
    print_text(": ", 0, result->cause);
}

static void print_figure(int width, int decimals, double value, const char *unit)
{
    if (isnan(value))
        printf(" %*s", width, "-");
    else
        printf(" %*.*f%s", width - (int)strlen(unit), decimals, value, unit);
}

void table_print_head(const contest *match)
{
    for (const entrant *each = match->entrants; each < match->entrants + match->entrant_count;
         each++) {
        print_text("", name_width(match), each->name);
        if (each->start.status == OK)
            print_text("  ", 0, each->child.about.origin);
        else
            print_trouble(&each->start);
        putchar('\n');
    }
    printf("\nns: a free and an allocation, or a lookup, on each thread. "
           "ratio: above 1, Tarn is faster.\n"
           "res/live: peak reserved over peak live bytes. calls: to the provider, once warm.\n\n");
    printf("  %*s %10s %6s %8s %9s %8s %6s %8s\n", name_width(match), "", "median ns", "spread",
           "p99 ns", "ratio", "res/live", "calls", "first ms");
}

static void print_figures(const cell *result)
{
    print_figure(10, 1, result->figures.ns, "");
    print_figure(6, 0, 100 * result->spread, "%");
    print_figure(8, 0, result->figures.p99_ns, "");
    print_figure(9, 2, result->ratio, "x");
    print_figure(8, 3, result->figures.reserved_over_live, "");
    print_figure(6, 0, result->figures.provider_calls, "");
    print_figure(8, 1, result->figures.first_pass_ms, "");
    if (!isnan(result->growth))
        printf("  %.2fx the time at a tenth", result->growth);
    if (result->result.cause[0])
        print_text("  ", 0, result->result.cause);
}

void table_print_row(const contest *match, size_t index)
{
    const row *work = &match->schedule->rows[index];

    print_text("", 0, work->title);
    if (work->recording)
        printf(": peak live %zu MiB", (work->recording->peak_live_bytes + MIB / 2) / MIB);
    if (work->limit)
        printf(", limit %zu MiB", work->limit / MIB);
    putchar('\n');
    for (size_t i = 0; i < match->entrant_count; i++) {
        const cell *result = &match->entrants[i].cells[index];

        if (result->result.status == NOT_RUN)
            continue;
        print_text("  ", name_width(match), match->entrants[i].name);
        if (result->result.status == OK)
            print_figures(result);
        else
            print_trouble(&result->result);
        putchar('\n');
    }
    fflush(stdout);
}
