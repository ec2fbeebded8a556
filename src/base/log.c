#include "base/log.h"

#include "base/error.h"
#include "base/lock.h"
#include "base/writer.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

constexpr int LINE_BYTES = 2 * MESSAGE_BYTES;

const char *const log_level_names[] = {"off", "error", "warning", "info", "debug", nullptr};

static _Atomic tarn_log_level most_detailed;

/* Guarded by the RANK_SETTINGS lock. */
static struct sink {
    tarn_log_callback callback;
    void *context;
} sink;

bool log_is_on(tarn_log_level level)
{
    /* A callback that calls Tarn, perhaps as malloc, would otherwise recurse. */
    return level <= LOAD(most_detailed, relaxed) && !self.logging;
}

void log_set_level(tarn_log_level level)
{
    STORE(most_detailed, level, relaxed);
}

static void call_back(struct sink to, tarn_log_level level, const char *line)
{
    struct saved_error error;
    int earlier = errno;
    unsigned shortage = self.shortage;

    error_save(&error);
    self.logging = true;
    to.callback(level, line, to.context);
    self.logging = false;
    error_restore(&error);
    self.shortage = shortage;
    errno = earlier;
}

void log_write(tarn_log_level level, const char *format, ...)
{
    char message[MESSAGE_BYTES];
    char line[LINE_BYTES] = "";
    struct writer out = WRITER(line);
    va_list arguments;

    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);

    lock_take(global_lock(RANK_SETTINGS));
    struct sink to = sink;
    lock_drop(global_lock(RANK_SETTINGS));

    if (!to.callback)
        write_format(&out, "tarn: %s: ", log_level_names[level]);
    write_printable(&out, message);
    if (to.callback)
        call_back(to, level, line);
    else
        write_out_line(&out);
}

void tarn_log_to(tarn_log_callback callback, void *context)
{
    lock_take(global_lock(RANK_SETTINGS));
    sink = (struct sink){callback, context};
    lock_drop(global_lock(RANK_SETTINGS));
}
