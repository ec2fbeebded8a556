/* Reading one key's value from text, and writing it back. */
#include "base/settings_key.h"

#include <inttypes.h>
#include <string.h>

static const char *const unlimited_words[] = {"none", "never", "unlimited", "off", nullptr};
static const char *const off_words[] = {"0", "no", "false", "none", nullptr};
static const char *const on_words[] = {"1", "yes", "true", nullptr};

static tarn_status refuse_value(const struct key *key, struct text value, const char *problem)
{
    return tarn_fail(TARN_ERROR_INVALID_ARGUMENT, "setting %s: '%.*s' %s", key->name,
                     TEXT_ARGS(value), problem);
}

static void write_words(struct writer *out, const char *const *words)
{
    for (; *words; words++)
        write_format(out, "%s%s", *words, words[1] ? ", " : "");
}

/* A choice that is a size may be spelled as any size may. */
static int find_size(struct text value, const char *const *choices)
{
    uint64_t typed = 0;
    uint64_t offered = 0;

    for (int i = 0; choices[i] && !text_to_bytes(value, &typed); i++)
        if (!text_to_bytes(text_of(choices[i]), &offered) && offered == typed)
            return i;
    return -1;
}

static tarn_status read_choice(const struct key *key, struct text value, uint64_t *field)
{
    struct text word = value;
    char problem[MESSAGE_BYTES / 2];
    struct writer out = WRITER(problem);

    if (text_find(value, key->choices) < 0 && text_find(value, off_words) >= 0)
        word = text_of("off");
    else if (text_find(value, key->choices) < 0 && text_find(value, on_words) >= 0)
        word = text_of("on");

    int choice = text_find(word, key->choices);
    if (choice >= 0 || (choice = find_size(value, key->choices)) >= 0) {
        *field = (uint64_t)choice;
        return TARN_OK;
    }
    write_format(&out, "is not one of ");
    write_words(&out, key->choices);
    return refuse_value(key, value, problem);
}

static tarn_status read_quantity(const struct key *key, struct text value, uint64_t *field)
{
    uint64_t number = UNLIMITED;

    if (memchr(value.start, ',', value.length))
        return refuse_value(key, value,
                            "has a comma: write a fraction as 1.5, and thousands as 1500");
    if (key->maximum != UNLIMITED || text_find(value, unlimited_words) < 0) {
        const char *problem = key->type == TYPE_BYTES ? text_to_bytes(value, &number)
                                                      : text_to_milliseconds(value, &number);
        if (problem)
            return refuse_value(key, value, problem);
    }
    if (number > key->maximum)
        return tarn_fail(TARN_ERROR_INVALID_ARGUMENT, "setting %s: '%.*s' is above its maximum, %s",
                         key->name, TEXT_ARGS(value), size_text(key->maximum).text);
    *field = number;
    return TARN_OK;
}

static tarn_status read_name(const struct key *key, struct text value, char *field)
{
    if (value.length >= NAME_BYTES)
        return refuse_value(key, value, "is longer than 63 bytes");
    memcpy(field, value.start, value.length);
    field[value.length] = '\0';
    return TARN_OK;
}

/* Whoever writes record=off or record=1 does not mean a file of that name. */
static tarn_status read_path(const struct key *key, struct text value, struct text *field)
{
    if (text_is(value, "on") || text_find(value, on_words) >= 0)
        return refuse_value(key, value, "is not a path: name a file or a folder, such as '.'");
    *field = text_is(value, "off") || text_find(value, off_words) >= 0 ? text_of(nullptr) : value;
    return TARN_OK;
}

static tarn_status read_nodes(const struct key *key, struct text value, struct node_wish *field)
{
    int rule = text_find(value, node_rule_names);
    struct node_wish wish = {.rule = rule < 0 ? NODES_LISTED : (enum node_rule)rule};

    for (struct text rest = value; rule < 0 && rest.start;) {
        struct text to = text_split(&rest, ",");
        struct text from = text_split(&to, "-");
        uint64_t first = 0;
        uint64_t last = 0;

        if (text_to_count(from, &first) || text_to_count(to.start ? text_trim(to) : from, &last) ||
            first > last || last >= MAX_NODES)
            return refuse_value(key, value,
                                "is not all, capacity, bandwidth, latency, or a list such as 0,2-3 "
                                "of numbers below 1024");
        for (; first <= last; first++)
            node_set_add(&wish.listed, first);
    }
    *field = wish;
    return TARN_OK;
}

struct text take_value(const struct key *key, struct text value, struct text *rest)
{
    bool is_numeric = key->type == TYPE_NODES || key->type == TYPE_BYTES || key->type == TYPE_TIME;

    while (is_numeric && value.start && rest->start && rest->start[-1] == ',') {
        struct text after = *rest;
        struct text more = text_split(&after, SETTING_SEPARATORS);

        if (more.length == 0 || more.start[0] < '0' || more.start[0] > '9' ||
            memchr(more.start, '=', more.length))
            break;
        value.length = (size_t)(more.start + more.length - value.start);
        *rest = after;
    }
    return text_trim(value);
}

/* Whether the value runs into another entry, as in "name=a limit=1G" or "file=a host.limit=1G". */
static bool lacks_separator(struct text value)
{
    struct text before = text_split(&value, "=");
    struct text word = {};

    if (!value.start ||
        (!memchr(before.start, ' ', before.length) && !memchr(before.start, '\t', before.length)))
        return false;
    while (before.start)
        word = text_split(&before, " \t.");
    for (const struct key *key = keys; key < keys_end; key++)
        if (text_is(word, key->name))
            return true;
    return false;
}

tarn_status assign(struct settings *settings, const struct key *key, struct text value)
{
    void *field = key_field(key, settings);

    if (value.length == 0)
        return tarn_fail(TARN_ERROR_INVALID_ARGUMENT, "setting %s has no value: write %s=VALUE",
                         key->name, key->name);
    if (lacks_separator(value))
        return refuse_value(key, value, "runs into the next setting: put a comma between them");
    switch (key->type) {
    case TYPE_CHOICE:
        return read_choice(key, value, field);
    case TYPE_NAME:
        return read_name(key, value, field);
    case TYPE_NODES:
        return read_nodes(key, value, field);
    case TYPE_PATH:
        return read_path(key, value, field);
    default:
        return read_quantity(key, value, field);
    }
}

static const char *unlimited_word(const struct key *key)
{
    return key->type == TYPE_TIME ? "never" : "none";
}

/* In the largest unit that keeps it exact. */
static void write_quantity(struct writer *out, const struct key *key, uint64_t number)
{
    static const char *const prefixes[] = {"", "K", "M", "G", "T"};
    size_t power = number ? min_size(lowest_bit(number) / 10, COUNT_OF(prefixes) - 1) : 0;

    if (number == UNLIMITED)
        write_format(out, "%s", unlimited_word(key));
    else if (key->type == TYPE_BYTES || number == 0)
        write_format(out, "%" PRIu64 "%s", number >> 10 * power, prefixes[power]);
    else if (number % 1000 == 0)
        write_format(out, "%" PRIu64 "s", number / 1000);
    else
        write_format(out, "%" PRIu64 "ms", number);
}

static void write_nodes(struct writer *out, const struct node_wish *wish)
{
    const char *separator = "";

    if (wish->rule != NODES_LISTED)
        write_format(out, "%s", node_rule_names[wish->rule]);
    for (size_t node = 0; node < MAX_NODES; node++) {
        size_t first = node;

        while (node < MAX_NODES && node_set_has(&wish->listed, node))
            node++;
        if (node == first)
            continue;
        write_format(out, "%s%zu", separator, first);
        if (node > first + 1)
            write_format(out, "-%zu", node - 1);
        separator = ",";
    }
}

void write_value(struct writer *out, const struct key *key, const struct settings *settings)
{
    const void *field = key_field(key, settings);
    const struct text *path = field;

    switch (key->type) {
    case TYPE_CHOICE:
        write_format(out, "%s", key->choices[*(const uint64_t *)field]);
        break;
    case TYPE_NAME:
        write_format(out, "%s", (const char *)field);
        break;
    case TYPE_NODES:
        write_nodes(out, field);
        break;
    case TYPE_PATH:
        write_format(out, "%.*s", (int)path->length, path->start ? path->start : "");
        break;
    default:
        write_quantity(out, key, *(const uint64_t *)field);
    }
}

void write_accepted(struct writer *out, const struct key *key)
{
    if (key->type == TYPE_CHOICE) {
        write_words(out, key->choices);
    } else if (key->type == TYPE_NODES) {
        write_words(out, node_rule_names);
        write_format(out, ", or a list such as 0,2-3");
    } else if (key->type == TYPE_NAME || key->type == TYPE_PATH) {
        write_format(out, key->type == TYPE_NAME ? "a name" : "a path, or off");
    } else {
        write_format(out, key->type == TYPE_BYTES ? "a size" : "a time");
        if (key->maximum == UNLIMITED) {
            write_format(out, ", or %s", unlimited_word(key));
        } else if (key->maximum < SIZE_LIMIT) {
            write_format(out, " up to ");
            write_quantity(out, key, key->maximum);
        }
    }
}
