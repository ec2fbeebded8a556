/* The results as a table, printed a row at a time, or as JSON. */
#ifndef BENCH_REPORT_H
#define BENCH_REPORT_H

#include "contest.h"

#include <stdio.h>

void table_print_head(const contest *match);
void table_print_row(const contest *match, size_t index);

void json_write(const contest *match, FILE *out);

#endif
