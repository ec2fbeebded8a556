#include "base/writer.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/uio.h>
#include <unistd.h>

void write_format(struct writer *out, const char *format, ...)
{
    size_t room = out->size - min_size(out->length, out->size);
    va_list arguments;

    va_start(arguments, format);
    out->length +=
        (size_t)vsnprintf(room ? out->buffer + out->length : nullptr, room, format, arguments);
    va_end(arguments);
}

/* The length of the character at the start, or 0 if it is not well-formed UTF-8. */
static int decode(const char *text, uint32_t *code)
{
    static const uint32_t least_of_length[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;
    int length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;

    *code = bytes[0];
    if (*code < 0xc0 || *code >= 0xf8)
        return *code < 0x80;
    *code &= 0x7fU >> length;
    for (int i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        *code = *code << 6 | (bytes[i] & 0x3f);
    }

    bool is_surrogate = *code >= 0xd800 && *code < 0xe000;
    return *code >= least_of_length[length] && *code <= 0x10ffff && !is_surrogate ? length : 0;
}

static bool is_control(uint32_t code)
{
    return code < ' ' || (code >= 0x7f && code < 0xa0);
}

void write_printable(struct writer *out, const char *text)
{
    while (*text) {
        uint32_t code = 0;
        int length = decode(text, &code);

        if (length == 0 || is_control(code)) {
            write_format(out, "\\x%02x", (unsigned char)*text++);
        } else {
            write_format(out, "%.*s", length, text);
            text += length;
        }
    }
}

void write_quoted(struct writer *out, const char *text)
{
    write_format(out, "\"");
    while (*text) {
        uint32_t code = 0;
        int length = decode(text, &code);

        if (length == 0 || is_control(code))
            write_format(out, "\\u%04x", length ? code : 0xfffd);
        else
            write_format(out, "%s%.*s", code == '"' || code == '\\' ? "\\" : "", length, text);
        text += length ? length : 1;
    }
    write_format(out, "\"");
}

void write_out_line(const struct writer *text)
{
    struct iovec parts[] = {{text->buffer, min_size(text->length, text->size - 1)}, {"\n", 1}};
    int earlier = errno;

    while (writev(STDERR_FILENO, parts, COUNT_OF(parts)) < 0 && errno == EINTR)
        continue;
    errno = earlier;
}
