/* How calls report failure. */
#ifndef TARN_STATUS_H
#define TARN_STATUS_H

#include <tarn/types.h>

typedef enum tarn_status {
    TARN_OK = 0,
    TARN_ERROR_INVALID_ARGUMENT = 1, /* also a double or interior free, and a bad setting */
    TARN_ERROR_OUT_OF_MEMORY = 2,
    TARN_ERROR_UNKNOWN_POINTER = 3, /* the address lies in no region that Tarn tracks */
    TARN_ERROR_UNSUPPORTED = 4,
    TARN_ERROR_NO_DRIVER = 5,    /* not built in, not installed, or it finds no device at all */
    TARN_ERROR_BUSY = 6,         /* something still depends on the object */
    TARN_ERROR_PROVIDER = 7,     /* the driver or the system failed; the message has its code */
    TARN_ERROR_STALE_HANDLE = 8, /* an IPC handle names memory that its exporter has released */
} tarn_status;

/* This thread's latest failure as a sentence, or "" if it has had none. Like errno, it
 * means something only after a call has failed. The text is valid until the thread's next call to
 * Tarn. */
TARN_API const char *tarn_last_error(void);

/* The status of that failure: the way to learn why an allocation returned NULL. */
TARN_API tarn_status tarn_last_status(void);

/* The code of this thread's latest failed call to a GPU driver, such as a CUresult, or 0 if there
 * has been none since this was last called. */
TARN_API int tarn_take_driver_code(void);

/* A few words for a status, such as "out of memory". */
TARN_API const char *tarn_status_name(tarn_status status);

#endif
