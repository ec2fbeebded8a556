/* Writing text into a buffer of fixed size. What does not fit is counted and dropped. */
#ifndef TARN_BASE_WRITER_H
#define TARN_BASE_WRITER_H

#include "base/util.h"

struct writer {
    char *buffer; /* ends in a null after any write, unless its size is 0 */
    size_t size;
    size_t length; /* as if everything had fitted */
};

#define WRITER(array) ((struct writer){array, sizeof(array), 0})

[[gnu::format(printf, 2, 3)]] void write_format(struct writer *out, const char *format, ...);

/* Spells control characters, and bytes that are not UTF-8, as \xNN. */
void write_printable(struct writer *out, const char *text);

/* A JSON string, with U+FFFD for each byte that is not UTF-8. */
void write_quoted(struct writer *out, const char *text);

/* Writes the text to standard error as one line, in one call. stdio might allocate. */
void write_out_line(const struct writer *text);

#endif
