#include "errors.h"

#include <stdarg.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

void report(const char *format, ...)
{
    char line[LINE_BYTES] = "tarn: ";
    size_t length = strlen(line);
    int saved = errno;
    va_list arguments;

    va_start(arguments, format);
    (void)vsnprintf(line + length, sizeof line - length, format, arguments);
    va_end(arguments);
    length = strlen(line);
    line[length] = '\n';

    /* write itself is a cancellation point, which free must not be. */
    syscall(SYS_write, STDERR_FILENO, line, length + 1);
    errno = saved;
}
