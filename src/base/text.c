#include "base/text.h"

#include <string.h>

constexpr int LONGEST_WORD = 32;

struct unit {
    const char *name;
    uint64_t factor;
};

static bool is_space(char c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
}

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static int fold(char c)
{
    if (c == '-')
        return '_';
    return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
}

static struct text skip(struct text text, size_t count)
{
    return (struct text){text.start + count, text.length - count};
}

struct text text_of(const char *string)
{
    return (struct text){string, string ? strlen(string) : 0};
}

struct text text_trim(struct text text)
{
    while (text.length > 0 && is_space(text.start[0]))
        text = skip(text, 1);
    while (text.length > 0 && is_space(text.start[text.length - 1]))
        text.length--;
    if (text.length >= 2 && (text.start[0] == '"' || text.start[0] == '\'') &&
        memchr(text.start + 1, text.start[0], text.length - 1) == text.start + text.length - 1)
        return (struct text){text.start + 1, text.length - 2};
    return text;
}

struct text text_split(struct text *rest, const char *separators)
{
    struct text head = {rest->start, 0};
    bool is_quoted = false;

    for (; head.length < rest->length; head.length++) {
        char c = head.start[head.length];

        is_quoted ^= c == '"';
        if (!is_quoted && strchr(separators, c))
            break;
    }
    *rest = head.length < rest->length ? skip(*rest, head.length + 1) : text_of(nullptr);
    return text_trim(head);
}

bool text_is(struct text text, const char *word)
{
    if (strlen(word) != text.length)
        return false;
    for (size_t i = 0; i < text.length; i++)
        if (fold(text.start[i]) != fold(word[i]))
            return false;
    return true;
}

int text_find(struct text text, const char *const *words)
{
    for (int i = 0; words[i]; i++)
        if (text_is(text, words[i]))
            return i;
    return -1;
}

size_t text_distance(struct text text, const char *word)
{
    size_t height = min_size(text.length, LONGEST_WORD);
    size_t width = min_size(strlen(word), LONGEST_WORD);
    uint8_t costs[LONGEST_WORD + 1][LONGEST_WORD + 1]; /* between each pair of prefixes */

    for (size_t i = 0; i <= height; i++) {
        for (size_t j = 0; j <= width; j++) {
            size_t cost = i + j;

            if (i > 0 && j > 0)
                cost =
                    min_size(costs[i - 1][j - 1] + (fold(text.start[i - 1]) != fold(word[j - 1])),
                             min_size(costs[i - 1][j], costs[i][j - 1]) + 1);
            if (i > 1 && j > 1 && fold(text.start[i - 1]) == fold(word[j - 2]) &&
                fold(text.start[i - 2]) == fold(word[j - 1]))
                cost = min_size(cost, costs[i - 2][j - 2] + 1);
            costs[i][j] = (uint8_t)cost;
        }
    }
    return costs[height][width];
}

/* Reads a decimal number and one of `units`. A fraction of the smallest unit rounds down. */
static const char *to_quantity(struct text text, const struct unit *units, const char *expected,
                               uint64_t *result)
{
    __extension__ unsigned __int128 digits = 0;
    uint64_t divisor = 1;
    bool has_digit = false;
    bool has_point = false;

    for (; text.length > 0; text = skip(text, 1)) {
        char c = text.start[0];

        if (c == '.' && !has_point) {
            has_point = true;
        } else if (!is_digit(c)) {
            break;
        } else if (!has_point || (divisor < UINT64_MAX / 10 && digits < UINT64_MAX / 10)) {
            has_digit = true;
            digits = digits * 10 + (unsigned)(c - '0');
            divisor *= has_point ? 10 : 1;
            if (digits > UINT64_MAX)
                return "is too large";
        }
    }

    for (text = text_trim(text); has_digit && units->name; units++) {
        if (!text_is(text, units->name))
            continue;
        if (units->factor == 1 && digits % divisor != 0)
            break;
        if (units->factor == 0 && digits != 0)
            return "needs a unit: ms, s, min or h";
        digits = digits * units->factor / divisor;
        *result = (uint64_t)digits;
        return digits > UINT64_MAX ? "is too large" : nullptr;
    }
    return expected;
}

const char *text_to_count(struct text text, uint64_t *count)
{
    static const struct unit units[] = {{"", 1}, {0}};

    return to_quantity(text, units, "is not a whole number", count);
}

const char *text_to_bytes(struct text text, uint64_t *bytes)
{
    static const struct unit units[] = {
        {"", 1},      {"b", 1},         {"byte", 1},       {"bytes", 1},      {"k", KIB},
        {"kb", KIB},  {"ki", KIB},      {"kib", KIB},      {"m", MIB},        {"mb", MIB},
        {"mi", MIB},  {"mib", MIB},     {"g", GIB},        {"gb", GIB},       {"gi", GIB},
        {"gib", GIB}, {"t", GIB << 10}, {"tb", GIB << 10}, {"ti", GIB << 10}, {"tib", GIB << 10},
        {0},
    };

    return to_quantity(text, units, "is not a size such as 4096, 64M or 0.5GiB", bytes);
}

const char *text_to_milliseconds(struct text text, uint64_t *milliseconds)
{
    static const struct unit units[] = {
        {"", 0},      {"ms", 1},      {"s", 1000},    {"sec", 1000},
        {"m", 60000}, {"min", 60000}, {"h", 3600000}, {0},
    };

    return to_quantity(text, units, "is not a time such as 500ms or 10s", milliseconds);
}

bool text_to_hex(struct text text, uint64_t maximum, uint64_t *number)
{
    *number = 0;
    for (size_t i = 0; i < text.length; i++) {
        int c = fold(text.start[i]);

        if (!is_digit(text.start[i]) && (c < 'a' || c > 'f'))
            return false;
        *number = *number * 16 + (unsigned)(c < 'a' ? c - '0' : c - 'a' + 10);
        if (*number > maximum)
            return false;
    }
    return text.length > 0;
}
