/* The subcommands of tarn, and what they share. Each gets the arguments from its own name on, and
 * returns the exit status. */
#ifndef TOOLS_COMMAND_H
#define TOOLS_COMMAND_H

#include "json_fields.h"
#include "support.h"

#include <tarn/tarn.h>

int run_affinity(int argc, char **argv);
int run_config(int argc, char **argv);
int run_info(int argc, char **argv);
int run_report(int argc, char **argv);

/* Ends the process with Tarn's own message unless the call succeeded. */
void require_ok(tarn_status status);

/* Prints a subcommand's usage and ends the process: as an answer to --help, or as an error. */
[[noreturn]] void exit_with_usage(const char *name, bool is_error);

/* What is typed after a subcommand that has no options of its own. */
typedef struct arguments {
    bool json;
    const char *operand; /* NULL if there is none */
} arguments;

arguments read_arguments(int argc, char **argv, int least_operands, int most_operands);

#endif
