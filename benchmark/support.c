/* Giving up, memory, text and medians. */
#include "support.h"

#include <errno.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#include <wchar.h>
#include <wctype.h>

static void (*failure_handler)(const char *message);

void set_failure_handler(void (*handler)(const char *message))
{
    failure_handler = handler;
}

static void write_printable(FILE *out, const char *text)
{
    while (*text) {
        wchar_t character = 0;
        size_t length = mbrtowc(&character, text, strnlen(text, 4), &(mbstate_t){});

        if (length <= 4 && iswprint((wint_t)character)) {
            fwrite(text, 1, length, out);
            text += length;
        } else {
            fprintf(out, "\\x%02x", (unsigned char)*text++);
        }
    }
}

void fail(const char *format, ...)
{
    char message[8 * KIB];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    if (failure_handler) {
        failure_handler(message);
    } else {
        fprintf(stderr, "%s: ", program_invocation_short_name);
        write_printable(stderr, message);
        fputc('\n', stderr);
    }
    _exit(EXIT_BAD_INPUT);
}

void *new_array(size_t count, size_t size)
{
    void *array = calloc(count ? count : 1, size);

    if (!array)
        fail("out of memory");
    return array;
}

char *new_text(const char *format, ...)
{
    char *text = nullptr;
    va_list arguments;

    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0)
        fail("out of memory");
    return text;
}

char *new_printable(const char *text)
{
    char *copy = nullptr;
    size_t length = 0;
    FILE *out = open_memstream(&copy, &length);

    if (out)
        write_printable(out, text);
    if (!out || fclose(out) != 0)
        fail("out of memory");
    return copy;
}

void finish_file(FILE *file, const char *name)
{
    bool failed = ferror(file);

    if (fclose(file) != 0 || failed)
        fail("cannot write %s: %s", name, strerror(errno));
}

int64_t now_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

static int compare_doubles(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;

    return (a > b) - (a < b);
}

double quantile(double *values, size_t count, double fraction)
{
    if (count == 0)
        return NAN;
    qsort(values, count, sizeof *values, compare_doubles);

    double position = fraction * (double)(count - 1);
    double below = values[(size_t)position], above = values[(size_t)ceil(position)];
    return below + (above - below) * (position - floor(position));
}
