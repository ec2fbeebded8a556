/* The trace reader: bytes to lines, lines to events, ids to slots. */
#include "trace.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <search.h>
#include <stdarg.h>
#include <stdckdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <zlib.h>

constexpr int BYTES_BETWEEN_CHECKS = 65536;
#define BLANKS " \t"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* One for each slot. It is in the reader's tree while live, and on its idle list otherwise. */
typedef struct block {
    uint64_t id;
    size_t size;
    size_t alignment;
    uint32_t pool;
    uint32_t slot;
    bool live;
    struct block *next, *next_idle;
} block;

/* What the file calls a thread or a stream, and its place in the order of appearance. */
typedef struct label {
    uint64_t id;
    uint32_t index;
} label;

enum field { POOL, ALIGNMENT, THREAD, STREAM, TIME, FIELD_COUNT };

static const char *const field_names[FIELD_COUNT] = {"p=", "align=", "t=", "s=", "ms="};

typedef struct reader {
    gzFile file;
    size_t line;
    size_t bytes_read;
    bool at_end;
    bool is_unfinished; /* the line has no line end */
    trace *result;
    trace_error *error;
    size_t event_capacity;
    size_t live_bytes;
    void *live_by_id, *threads, *streams;
    block *blocks, *idle;
} reader;

[[gnu::format(printf, 2, 3)]] static bool refuse(reader *in, const char *format, ...)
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

static bool check_size(reader *in, size_t bytes)
{
    return bytes <= TRACE_BYTE_LIMIT ||
           refuse(in, "the trace is longer than %zu MiB", TRACE_BYTE_LIMIT >> 20);
}

static bool count_byte(reader *in)
{
    if (++in->bytes_read % BYTES_BETWEEN_CHECKS != 0)
        return true;

    z_off_t packed = gzoffset(in->file); /* a pipe has no offset */
    if (packed >= 0 && in->bytes_read > TRACE_PACKING_GRACE + (size_t)packed * TRACE_PACKING_LIMIT)
        return refuse(in, "the gzip data unpacks to more than %d times its size: unpack it first",
                      TRACE_PACKING_LIMIT);
    return check_size(in, in->bytes_read);
}

/* Reads up to an LF, a CRLF or a lone CR, and drops any comment. */
static bool read_line(reader *in, char text[TRACE_LINE_LIMIT + 1])
{
    size_t length = 0;
    bool in_comment = false;
    int byte;

    in->line++;
    while ((byte = gzgetc(in->file)) != -1 && byte != '\n' && byte != '\r') {
        if (!count_byte(in))
            return false;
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
    in->is_unfinished = byte == -1;
    if (byte == '\r' && (byte = gzgetc(in->file)) != '\n' && byte != -1)
        gzungetc(byte, in->file);
    in->at_end = byte == -1;
    return in->at_end ? check_stream(in) : count_byte(in);
}

static bool parse_number(reader *in, const char *word, const char *what, uint64_t *value)
{
    if (!word || !word[0])
        return refuse(in, "the %s is missing", what);
    if (word[strspn(word, "0123456789")] != '\0')
        return refuse(in, "the %s must be decimal digits, not '%.40s'", what, word);
    errno = 0;
    *value = strtoull(word, nullptr, 10);
    return errno == 0 || refuse(in, "the %s %.40s does not fit in 64 bits", what, word);
}

static bool read_number(reader *in, char **rest, const char *what, uint64_t *value)
{
    return parse_number(in, strtok_r(nullptr, BLANKS, rest), what, value);
}

static bool expect_nothing(reader *in, const char *word)
{
    return !word || refuse(in, "unexpected '%.40s' at the end of the line", word);
}

/* For blocks and labels, which both start with their id. */
static int compare_ids(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;

    return (a > b) - (a < b);
}

static bool add_event(reader *in, const block *subject, trace_detail detail)
{
    trace *result = in->result;

    if (result->event_count == in->event_capacity) {
        size_t capacity = in->event_capacity ? 2 * in->event_capacity : 1024;
        trace_event *events = reallocarray(result->events, capacity, sizeof *events);

        if (!events)
            return refuse(in, "out of memory");
        result->events = events;

        trace_detail *details = reallocarray(result->details, capacity, sizeof *details);
        if (!details)
            return refuse(in, "out of memory");
        result->details = details;
        in->event_capacity = capacity;
    }
    detail.pool = subject->pool;
    detail.alignment = subject->alignment;
    result->details[result->event_count] = detail;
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
        return nullptr;
    taken->slot = (uint32_t)in->result->slot_count++;
    taken->next = in->blocks;
    in->blocks = taken;
    return taken;
}

static bool add_allocation(reader *in, uint64_t id, size_t size, trace_detail detail)
{
    if (ckd_add(&in->live_bytes, in->live_bytes, size))
        return refuse(in, "the live blocks add up to more than 64 bits can count");
    if (in->live_bytes > in->result->peak_live_bytes) {
        in->result->peak_live_bytes = in->live_bytes;
        in->result->peak_ms = in->result->last_ms;
    }

    block *fresh = take_slot(in);
    if (!fresh)
        return refuse(in, "out of memory");
    fresh->id = id;
    fresh->size = size;
    fresh->pool = detail.pool;
    fresh->alignment = detail.alignment;

    block **found = tsearch(fresh, &in->live_by_id, compare_ids);
    if (!found)
        return refuse(in, "out of memory");
    if (*found != fresh)
        return refuse(in, "block %" PRIu64 " is allocated again while it is live", id);
    fresh->live = true;
    return add_event(in, fresh, detail);
}

static void retire(reader *in, block *freed)
{
    tdelete(freed, &in->live_by_id, compare_ids);
    freed->live = false;
    freed->next_idle = in->idle;
    in->idle = freed;
    in->live_bytes -= freed->size;
}

static bool add_free(reader *in, uint64_t id, trace_detail detail)
{
    block **found = tfind(&(block){.id = id}, &in->live_by_id, compare_ids);

    if (!found)
        return refuse(in, "block %" PRIu64 " is freed but is not live", id);

    block *freed = *found;
    retire(in, freed);
    return add_event(in, freed, detail);
}

static bool index_of(reader *in, void **labels, size_t *count, uint64_t id, uint32_t *index)
{
    label **found = tfind(&id, labels, compare_ids);

    if (!found) {
        label *fresh = *count < UINT32_MAX ? malloc(sizeof *fresh) : nullptr;

        if (fresh)
            *fresh = (label){id, (uint32_t)(*count)++};
        if (!fresh || !(found = tsearch(fresh, labels, compare_ids))) {
            free(fresh);
            return refuse(in, "out of memory");
        }
    }
    *index = (*found)->index;
    return true;
}

/* Reads the rest of an event's line, allowing each field from `first` on once. */
static bool read_detail(reader *in, char **rest, enum field first, trace_detail *detail)
{
    static const char *const meanings[FIELD_COUNT] = {"pool", "alignment", "thread", "stream",
                                                      "time"};
    trace *result = in->result;
    uint64_t values[FIELD_COUNT] = {};
    bool given[FIELD_COUNT] = {false};

    for (const char *word; (word = strtok_r(nullptr, BLANKS, rest));) {
        size_t at = first;

        while (at < FIELD_COUNT && strncmp(word, field_names[at], strlen(field_names[at])) != 0)
            at++;
        if (at == FIELD_COUNT || given[at])
            return expect_nothing(in, word);
        if (!parse_number(in, word + strlen(field_names[at]), meanings[at], &values[at]))
            return false;
        given[at] = true;
    }
    if (given[POOL] && values[POOL] >= result->pool_count)
        return refuse(in, "pool %" PRIu64 " has not been declared", values[POOL]);
    if (given[ALIGNMENT] && __builtin_popcountll(values[ALIGNMENT]) != 1)
        return refuse(in, "the alignment %" PRIu64 " is not a power of two", values[ALIGNMENT]);

    if (given[TIME] && values[TIME] < result->last_ms)
        return refuse(in, "the time goes back from %" PRIu64 " ms to %" PRIu64, result->last_ms,
                      values[TIME]);
    if (given[TIME])
        result->last_ms = values[TIME];

    *detail = (trace_detail){.alignment = values[ALIGNMENT], .pool = (uint32_t)values[POOL]};
    if (given[STREAM] &&
        !index_of(in, &in->streams, &result->stream_count, values[STREAM], &detail->stream))
        return false;
    detail->stream += given[STREAM];
    return index_of(in, &in->threads, &result->thread_count, values[THREAD], &detail->thread);
}

static bool parse_event(reader *in, char **rest, bool allocates)
{
    uint64_t id = 0, size = 0;
    trace_detail detail = {};

    if (!read_number(in, rest, "id", &id) || (allocates && !read_number(in, rest, "size", &size)) ||
        !read_detail(in, rest, allocates ? POOL : THREAD, &detail))
        return false;
    return allocates ? add_allocation(in, id, size, detail) : add_free(in, id, detail);
}

static bool parse_refusal(reader *in, char **rest)
{
    uint64_t size = 0;
    trace_detail detail;

    if (!read_number(in, rest, "size", &size) || !read_detail(in, rest, POOL, &detail))
        return false;
    in->result->refusal_count++;
    in->result->last_refused_bytes = size;
    return true;
}

/* Copies a word, with each %XX turned into its byte. */
static bool unescape(reader *in, const char *word, char **text)
{
    char *out = *text = calloc(strlen(word) + 1, 1);

    if (!out)
        return refuse(in, "out of memory");
    for (const char *at = word; *at; at++, out++) {
        *out = *at;
        if (*at != '%')
            continue;
        if (!isxdigit((unsigned char)at[1]) || !isxdigit((unsigned char)at[2]) ||
            !(*out = (char)strtoul((char[]){at[1], at[2], '\0'}, nullptr, 16)))
            return refuse(in, "a %% in '%.40s' needs two hexadecimal digits, other than 00", word);
        at += 2;
    }
    return true;
}

static bool add_pool(reader *in, const char *spec, const char *name)
{
    trace *result = in->result;
    trace_pool *pools = reallocarray(result->pools, result->pool_count + 1, sizeof *pools);

    if (!pools)
        return refuse(in, "out of memory");
    result->pools = pools;

    trace_pool *added = &pools[result->pool_count++];
    *added = (trace_pool){};
    return unescape(in, spec, &added->spec) && unescape(in, name, &added->name);
}

static bool parse_pool(reader *in, char **rest)
{
    uint64_t number = 0;

    if (!read_number(in, rest, "pool's number", &number))
        return false;
    if (number != in->result->pool_count)
        return refuse(in, "expected pool %zu next, not pool %" PRIu64, in->result->pool_count,
                      number);

    const char *spec = strtok_r(nullptr, BLANKS, rest);
    if (!spec)
        return refuse(in, "the pool's spec is missing");

    const char *name = strtok_r(nullptr, BLANKS, rest);
    return add_pool(in, spec, name ? name : "") &&
           expect_nothing(in, strtok_r(nullptr, BLANKS, rest));
}

static bool parse_version(reader *in, char **rest)
{
    uint64_t version = 0;

    if (!read_number(in, rest, "version", &version))
        return false;
    if (version == 0)
        return refuse(in, "versions start at 1");
    if (version > TRACE_VERSION)
        return refuse(in,
                      "the trace has version %" PRIu64
                      ", and this Tarn reads up to version %d: use a newer release",
                      version, TRACE_VERSION);
    if (in->result->version || in->result->event_count || in->result->pool_count)
        return refuse(in, "the version line must come first, and only once");
    in->result->version = (unsigned)version;
    return expect_nothing(in, strtok_r(nullptr, BLANKS, rest));
}

static bool parse_line(reader *in, char *text)
{
    char *rest = nullptr;

    /* On any line, since traces may have been joined end to end. */
    if (strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
        text += strlen(BYTE_ORDER_MARK);

    const char *word = strtok_r(text, BLANKS, &rest);
    if (!word)
        return true;
    if (in->is_unfinished && in->result->version > 0) {
        in->result->cut_line = in->line; /* even if it parses: `f 1` may be the start of `f 12` */
        return true;
    }
    if (in->result->event_count + in->result->pool_count >= TRACE_ENTRY_LIMIT)
        return refuse(in, "the trace has more than %zu events and pools", TRACE_ENTRY_LIMIT);
    if (strcmp(word, "a") == 0 || strcmp(word, "f") == 0)
        return parse_event(in, &rest, word[0] == 'a');
    if (strcmp(word, "x") == 0)
        return parse_refusal(in, &rest);
    if (strcmp(word, "pool") == 0)
        return parse_pool(in, &rest);
    if (strcmp(word, "tarn-trace") == 0)
        return parse_version(in, &rest);
    return refuse(in, "expected 'a ID BYTES' or 'f ID', not '%.40s'", word);
}

bool trace_read(const char *path, trace *result, trace_error *error)
{
    reader in = {.file = gzopen(path, "rb"), .result = result, .error = error};
    char text[TRACE_LINE_LIMIT + 1] = "";
    struct stat file;

    *result = (trace){};
    if (!in.file)
        return refuse(&in, "%s", strerror(errno));

    bool ok = stat(path, &file) != 0 || check_size(&in, (size_t)file.st_size);
    while (ok && !in.at_end)
        ok = read_line(&in, text) && parse_line(&in, text);
    gzclose(in.file);
    tdestroy(in.threads, free);
    tdestroy(in.streams, free);

    in.line = 0;
    if (ok && result->event_count == 0)
        ok = refuse(&in, "the trace has no allocations");
    ok = ok && (result->pool_count > 0 || add_pool(&in, "", ""));
    result->recorded_count = result->event_count;
    for (block *each = in.blocks, *next; each; each = next) {
        next = each->next;
        if (each->live) {
            retire(&in, each);
            ok = ok && add_event(&in, each, (trace_detail){});
        }
        free(each);
    }
    if (!ok)
        trace_destroy(result);
    return ok;
}

void trace_destroy(trace *recording)
{
    for (size_t i = 0; i < recording->pool_count; i++) {
        free(recording->pools[i].spec);
        free(recording->pools[i].name);
    }
    free(recording->pools);
    free(recording->details);
    free(recording->events);
    *recording = (trace){};
}
