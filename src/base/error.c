#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void set_error(tarn_status status, const char *message)
{
    struct thread *thread = thread_get();

    self.status = status;
    self.message = thread ? MESSAGE_WRITTEN : MESSAGE_LOST;
    if (thread)
        memcpy(thread->message, message, strlen(message) + 1);
}

tarn_status tarn_fail(tarn_status status, const char *format, ...)
{
    char message[MESSAGE_BYTES]; /* apart, since an argument may be the last error */
    va_list arguments;

    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    set_error(status, message);
    return status;
}

const char *tarn_last_error(void)
{
    if (self.message == MESSAGE_UNKNOWN_POINTER)
        tarn_fail(self.status, "unknown pointer %p: it lies in no region that Tarn tracks",
                  self.unknown_pointer);
    if (self.status == TARN_OK)
        return "";
    return self.message == MESSAGE_WRITTEN ? self.thread->message : tarn_status_name(self.status);
}

tarn_status tarn_last_status(void)
{
    return self.status;
}

int tarn_take_driver_code(void)
{
    int code = self.driver_code;

    self.driver_code = 0;
    return code;
}

tarn_status tarn_refuse_free(const void *ptr)
{
    return tarn_fail(TARN_ERROR_INVALID_ARGUMENT,
                     "%p is not the start of a live block: it was freed already (a double free), "
                     "or is an interior pointer",
                     ptr);
}

void *fail_null(const char *function, const char *argument)
{
    tarn_fail(TARN_ERROR_INVALID_ARGUMENT, "%s: %s is NULL", function, argument);
    return nullptr;
}

tarn_status fail_errno(const char *action)
{
    int code = errno;
    bool is_exhausted = code == ENOMEM || code == ENOSPC || code == EDQUOT;

    /* strerror may allocate while it looks for a translation. */
    return tarn_fail(is_exhausted ? TARN_ERROR_OUT_OF_MEMORY : TARN_ERROR_PROVIDER,
                     "%s failed: %s (errno %d)", action, strerrordesc_np(code), code);
}

void *fail_too_large(size_t size)
{
    tarn_fail(TARN_ERROR_OUT_OF_MEMORY, "%zu bytes is more than the address space holds", size);
    return nullptr;
}

tarn_status plugin_outcome(const char *name, const char *operation, tarn_status earlier_status,
                           tarn_status status)
{
    if (status != TARN_OK && self.status != status)
        return tarn_fail(status, "'%s' failed to %s: %s", name, operation,
                         tarn_status_name(status));
    if (self.status == TARN_OK)
        self.status = earlier_status;
    return status;
}

void error_save(struct saved_error *saved)
{
    (void)snprintf(saved->message, sizeof saved->message, "%s", tarn_last_error());
    saved->status = self.status;
}

tarn_status error_restore(const struct saved_error *saved)
{
    set_error(saved->status, saved->message);
    return saved->status;
}

struct size_text size_text(size_t bytes)
{
    static const char prefixes[] = " KMGTPE";
    struct size_text result;
    unsigned power = highest_bit(bytes | 1) / 10;
    size_t unit = (size_t)1 << (10 * power);

    if (power == 0)
        (void)snprintf(result.text, sizeof result.text, "%zu B", bytes);
    else if (bytes % unit == 0)
        (void)snprintf(result.text, sizeof result.text, "%u %ciB", (unsigned)(bytes / unit),
                       prefixes[power]);
    else
        (void)snprintf(
            result.text, sizeof result.text, "%u.%02u %ciB", (unsigned)(bytes / unit),
            (unsigned)min_size((size_t)((double)(bytes % unit) * 100 / (double)unit), 99),
            prefixes[power]);
    return result;
}
