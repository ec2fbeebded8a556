/* Reading words and numbers as people type them. Nothing here allocates or uses the locale. */
#ifndef TARN_BASE_TEXT_H
#define TARN_BASE_TEXT_H

#include "base/util.h"

/* Part of a string. */
struct text {
    const char *start;
    size_t length;
};

/* The arguments for "%.*s", cut short enough to leave a message room for its cause. */
#define TEXT_ARGS(text) (int)min_size((text).length, 96), (text).start

struct text text_of(const char *string);

/* Drops the white space around the text, then a pair of quotes. */
struct text text_trim(struct text text);

/* Returns the trimmed text before the first of `separators` outside double quotes, and leaves what
 * follows in `rest`. With no separator it returns everything, and rest->start becomes NULL. */
struct text text_split(struct text *rest, const char *separators);

/* Ignores letter case, and takes '-' for '_'. */
bool text_is(struct text text, const char *word);

/* The index of the text among `words`, which end in NULL, or -1. */
int text_find(struct text text, const char *const *words);

/* How many letters must be added, dropped, changed or swapped with the next to reach `word`. */
size_t text_distance(struct text text, const char *word);

/* Each returns NULL, or what is wrong with the text, to follow it in a sentence. */
const char *text_to_count(struct text text, uint64_t *count);
const char *text_to_bytes(struct text text, uint64_t *bytes);
const char *text_to_milliseconds(struct text text, uint64_t *milliseconds);

/* Reads bare hexadecimal digits. `maximum` fits in 32 bits. */
bool text_to_hex(struct text text, uint64_t maximum, uint64_t *number);

#endif
