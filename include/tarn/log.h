/* The log. It is silent until the setting `log` names a level: TARN_CONF=log=info, or
 * tarn_setting_set(NULL, "log", "info"). */
#ifndef TARN_LOG_H
#define TARN_LOG_H

#include <tarn/types.h>

typedef enum tarn_log_level {
    TARN_LOG_OFF = 0,
    TARN_LOG_ERROR = 1,   /* a pool could not be created, or ran out of memory */
    TARN_LOG_WARNING = 2, /* a setting has no effect on a pool */
    TARN_LOG_INFO = 3,    /* a pool was created or destroyed, or a setting changed */
    TARN_LOG_DEBUG = 4,   /* a pool got memory from its provider, or returned some */
} tarn_log_level;

/* Gets one line with no control characters and no line end, on the thread that caused it and with
 * no lock held. It may allocate, free and query, which logs nothing, but must not destroy a pool.
 */
typedef void (*tarn_log_callback)(tarn_log_level level, const char *message, void *context);

/* Sends the log to the callback, or with NULL to standard error, as at first. Another thread may
 * still be calling the earlier callback when this returns. */
TARN_API void tarn_log_to(tarn_log_callback callback, void *context);

#endif
