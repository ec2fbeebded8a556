/* Reporting misuse, and keeping the heap's own failures out of the program's errno and
 * tarn_last_error. */
#ifndef TARN_MALLOC_ERRORS_H
#define TARN_MALLOC_ERRORS_H

#include "base/util.h"

#include <errno.h>
#include <string.h>
#include <tarn/tarn.h>

constexpr int LINE_BYTES = 1024; /* more than any message of Tarn's */

/* Writes "tarn: " and one line to stderr. It allocates nothing and leaves errno alone. */
[[gnu::cold, gnu::format(printf, 1, 2)]] void report(const char *format, ...);

struct errors {
    int number;
    tarn_status status;
    char message[LINE_BYTES];
};

[[gnu::always_inline]] static inline void errors_save(struct errors *saved)
{
    saved->number = errno;
    saved->status = tarn_last_status();
    saved->message[0] = '\0';
    if (UNLIKELY(saved->status != TARN_OK))
        memccpy(saved->message, tarn_last_error(), '\0', sizeof saved->message);
}

[[gnu::always_inline]] static inline void errors_restore(const struct errors *saved)
{
    if (UNLIKELY(tarn_last_status() != saved->status ||
                 (saved->status != TARN_OK && strcmp(tarn_last_error(), saved->message) != 0)))
        tarn_fail(saved->status, "%s", saved->message);
    errno = saved->number;
}

#endif
