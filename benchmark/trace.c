/* The trace reader: bytes to lines, lines to events, ids to slots. */
#include "trace.h"

#include <errno.h>
#include <inttypes.h>
#include <search.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#define BLANKS " \t"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* One for each slot. It is in the reader's tree while live, and on its idle list otherwise. */
typedef struct block {
    uint64_t id;
    size_t size;
    uint32_t slot;
    bool live;
    struct block *next, *next_idle;
} block;

typedef struct reader {
    gzFile file;
    size_t line;
    bool at_end;
    trace *result;
    trace_error *error;
    size_t event_capacity;
    size_t live_bytes;
    void *live_by_id;
    block *blocks, *idle;
} reader;

__attribute__((format(printf, 2, 3))) static bool refuse(reader *in, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(in->error->cause, sizeof in->error->cause, format, arguments);
    va_end(arguments);
    in->error->line = in->line;
    return false;
}

static bool check_stream(reader *in)
{
    int code = Z_OK;

    gzerror(in->file, &code);
    switch (code) {
    case Z_OK:
        return true;
    case Z_ERRNO:
        return refuse(in, "%s", strerror(errno));
    case Z_BUF_ERROR:
        return refuse(in, "the gzip data is cut short");
    default:
        return refuse(in, "cannot unpack the gzip data: %s", zError(code));
    }
}

/* Reads up to an LF, a CRLF or a lone CR, and drops any comment. */
static bool read_line(reader *in, char text[TRACE_LINE_LIMIT + 1])
{
    size_t length = 0;
    bool in_comment = false;
    int byte;

    in->line++;
    while ((byte = gzgetc(in->file)) != -1 && byte != '\n' && byte != '\r') {
        if (byte == '\0')
            return refuse(in, "found a zero byte: a trace is ASCII or UTF-8 text, not UTF-16");
        in_comment |= byte == '#';
        if (in_comment)
            continue;
        if (length == TRACE_LINE_LIMIT)
            return refuse(in, "the line is longer than %d bytes", TRACE_LINE_LIMIT);
        text[length++] = (char)byte;
    }
    text[length] = '\0';
    if (byte == '\r' && (byte = gzgetc(in->file)) != '\n' && byte != -1)
        gzungetc(byte, in->file);
    in->at_end = byte == -1;
    return !in->at_end || check_stream(in);
}

static bool read_number(reader *in, char **rest, const char *what, uint64_t *value)
{
    const char *word = strtok_r(NULL, BLANKS, rest);

    if (!word)
        return refuse(in, "the %s is missing", what);
    if (word[strspn(word, "0123456789")] != '\0')
        return refuse(in, "the %s must be decimal digits, not '%.40s'", what, word);
    errno = 0;
    *value = strtoull(word, NULL, 10);
    return errno == 0 || refuse(in, "the %s %.40s does not fit in 64 bits", what, word);
}

static int compare_ids(const void *left, const void *right)
{
    uint64_t a = ((const block *)left)->id, b = ((const block *)right)->id;

    return (a > b) - (a < b);
}

static bool add_event(reader *in, const block *subject)
{
    trace *result = in->result;

    if (result->event_count == in->event_capacity) {
        size_t capacity = in->event_capacity ? 2 * in->event_capacity : 1024;
        trace_event *events = reallocarray(result->events, capacity, sizeof *events);

        if (!events)
            return refuse(in, "out of memory");
        result->events = events;
        in->event_capacity = capacity;
    }
    result->events[result->event_count++] =
        (trace_event){.size = subject->size, .slot = subject->slot, .is_free = !subject->live};
    return true;
}

static block *take_slot(reader *in)
{
    block *taken = in->idle;

    if (taken) {
        in->idle = taken->next_idle;
        return taken;
    }
    if (in->result->slot_count == UINT32_MAX || !(taken = calloc(1, sizeof *taken)))
        return NULL;
    taken->slot = (uint32_t)in->result->slot_count++;
    taken->next = in->blocks;
    in->blocks = taken;
    return taken;
}

static bool add_allocation(reader *in, uint64_t id, size_t size)
{
    if (__builtin_add_overflow(in->live_bytes, size, &in->live_bytes))
        return refuse(in, "the live blocks add up to more than 64 bits can count");
    if (in->live_bytes > in->result->peak_live_bytes)
        in->result->peak_live_bytes = in->live_bytes;

    block *fresh = take_slot(in);
    if (!fresh)
        return refuse(in, "out of memory");
    fresh->id = id;
    fresh->size = size;

    block **found = tsearch(fresh, &in->live_by_id, compare_ids);
    if (!found)
        return refuse(in, "out of memory");
    if (*found != fresh)
        return refuse(in, "block %" PRIu64 " is allocated again while it is live", id);
    fresh->live = true;
    return add_event(in, fresh);
}

static void retire(reader *in, block *freed)
{
    tdelete(freed, &in->live_by_id, compare_ids);
    freed->live = false;
    freed->next_idle = in->idle;
    in->idle = freed;
    in->live_bytes -= freed->size;
}

static bool add_free(reader *in, uint64_t id)
{
    block **found = tfind(&(block){.id = id}, &in->live_by_id, compare_ids);

    if (!found)
        return refuse(in, "block %" PRIu64 " is freed but is not live", id);

    block *freed = *found;
    retire(in, freed);
    return add_event(in, freed);
}

static bool parse_line(reader *in, char *text)
{
    uint64_t id = 0, size = 0;
    char *rest = NULL;

    /* On any line, since traces may have been joined end to end. */
    if (strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
        text += strlen(BYTE_ORDER_MARK);

    const char *word = strtok_r(text, BLANKS, &rest);
    if (!word)
        return true;

    bool allocates = strcmp(word, "a") == 0;
    if (!allocates && strcmp(word, "f") != 0)
        return refuse(in, "expected 'a ID BYTES' or 'f ID', not '%.40s'", word);
    if (!read_number(in, &rest, "id", &id) || (allocates && !read_number(in, &rest, "size", &size)))
        return false;
    if ((word = strtok_r(NULL, BLANKS, &rest)))
        return refuse(in, "unexpected '%.40s' at the end of the line", word);
    return allocates ? add_allocation(in, id, size) : add_free(in, id);
}

bool trace_read(const char *path, trace *result, trace_error *error)
{
    reader in = {.file = gzopen(path, "rb"), .result = result, .error = error};
    char text[TRACE_LINE_LIMIT + 1] = "";
    bool ok = true;

    *result = (trace){0};
    if (!in.file)
        return refuse(&in, "%s", strerror(errno));
    while (ok && !in.at_end)
        ok = read_line(&in, text) && parse_line(&in, text);
    gzclose(in.file);

    in.line = 0;
    if (ok && result->event_count == 0)
        ok = refuse(&in, "the trace has no allocations");
    for (block *each = in.blocks, *next; each; each = next) {
        next = each->next;
        if (each->live) {
            retire(&in, each);
            ok = ok && add_event(&in, each);
        }
        free(each);
    }
    if (!ok)
        trace_destroy(result);
    return ok;
}

void trace_destroy(trace *recording)
{
    free(recording->events);
    *recording = (trace){0};
}
