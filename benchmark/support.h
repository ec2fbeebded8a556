/* What every part of the commands needs: giving up, memory, text and medians. */
#ifndef BENCH_SUPPORT_H
#define BENCH_SUPPORT_H

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
constexpr int MESSAGE_SIZE = 512;

enum { EXIT_TARN_FAILED = 1, EXIT_BAD_INPUT = 2 };

/* Ends the process: with a message and EXIT_BAD_INPUT, or through the handler if one is set. */
[[gnu::format(printf, 1, 2), gnu::cold, noreturn]] void fail(const char *format, ...);
void set_failure_handler(void (*handler)(const char *message));

/* These fail rather than return NULL. */
void *new_array(size_t count, size_t size);
[[gnu::format(printf, 1, 2)]] char *new_text(const char *format, ...);

/* A new copy in which whatever is not printable UTF-8 is spelled \xNN. */
char *new_printable(const char *text);

/* Closes the file, and fails if any write to it did. */
void finish_file(FILE *file, const char *name);

int64_t now_ns(void);

/* Sorts `values`, then interpolates at `fraction` of the way through. NAN if there are none. */
double quantile(double *values, size_t count, double fraction);

#endif
