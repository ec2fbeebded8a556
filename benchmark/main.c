/* tarn-bench: times Tarn beside other allocators. */
#include "report.h"
#include "workloads/workloads.h"

#include <errno.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#define TLS_TUNABLE "glibc.rtld.optional_static_tls"

/* Distributions' jemalloc needs more static TLS than dlopen has by default, and glibc reads that
 * setting only as a program starts. If the restart fails, jemalloc is reported as absent. */
static void restart_with_tls_room(char **argv)
{
    const char *tunables = getenv("GLIBC_TUNABLES");

    /* A privileged program loses the variable, and would restart for ever. */
    if ((tunables && strstr(tunables, TLS_TUNABLE)) || getauxval(AT_SECURE))
        return;

    char *value = new_text(TLS_TUNABLE "=16384%s%s", tunables ? ":" : "", tunables ? tunables : "");
    char *program = realpath("/proc/self/exe", nullptr);
    if (program && setenv("GLIBC_TUNABLES", value, 1) == 0)
        execv(program, argv);
    free(program);
    free(value);
}

/* On a terminal, the line is replaced by whatever comes next. */
static void run_with_progress(contest *match, size_t index)
{
    const plan *schedule = match->schedule;
    bool shown = !schedule->chosen->quiet, in_place = isatty(STDERR_FILENO);
    char *title = new_printable(schedule->rows[index].title);

    if (shown)
        fprintf(stderr, "[%zu/%zu] %s%s", index + 1, schedule->row_count, title,
                in_place ? "" : "\n");
    free(title);
    contest_run_row(match, index);
    if (shown && in_place)
        fputs("\r\033[K", stderr);
}

int main(int argc, char **argv)
{
    if (argc == 3 && strcmp(argv[1], EXPORTER_OPTION) == 0)
        return export_until_closed(argv[2]);

    restart_with_tls_room(argv);
    setlocale(LC_CTYPE, "C.UTF-8"); /* the reports are UTF-8, whatever the user's locale */

    options chosen = options_parse(argc, argv);
    plan schedule = plan_prepare(&chosen);
    contest match = contest_open(&schedule);
    FILE *saved = chosen.save_path ? fopen(chosen.save_path, "we") : nullptr;

    if (chosen.save_path && !saved)
        fail("cannot write %s: %s", chosen.save_path, strerror(errno));
    if (!chosen.json)
        table_print_head(&match);
    fflush(stdout);
    for (size_t i = 0; i < schedule.row_count; i++) {
        run_with_progress(&match, i);
        if (!chosen.json)
            table_print_row(&match, i);
    }
    if (chosen.json)
        json_write(&match, stdout);
    if (saved) {
        json_write(&match, saved);
        finish_file(saved, chosen.save_path);
    }
    finish_file(stdout, "the report");

    int status = contest_tarn_failed(&match) ? EXIT_TARN_FAILED : EXIT_SUCCESS;
    contest_close(&match);
    plan_destroy(&schedule);
    options_destroy(&chosen);
    return status;
}
