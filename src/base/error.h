/* Recording this thread's last failure. Each call returns the status that it records. */
#ifndef TARN_BASE_ERROR_H
#define TARN_BASE_ERROR_H

#include "base/thread.h"

#include <tarn/plugin.h>

#define TRY(call)                   \
    do {                            \
        tarn_status tried = (call); \
        if (tried != TARN_OK)       \
            return tried;           \
    } while (0)

/* Refuses a NULL argument of a public call that returns a status. */
#define REQUIRE(argument)                       \
    do {                                        \
        if (UNLIKELY(!(argument))) {            \
            fail_null(__func__, #argument);     \
            return TARN_ERROR_INVALID_ARGUMENT; \
        }                                       \
    } while (0)

/* Returns NULL, for calls that return a pointer. */
[[gnu::cold]] void *fail_null(const char *function, const char *argument);

/* `action` reads as in "<action> failed". */
tarn_status fail_errno(const char *action);

/* For a request at or above SIZE_LIMIT. Returns NULL. */
void *fail_too_large(size_t size);

/* A miss is a common answer, so its sentence is written only if someone asks for it. */
static inline tarn_status fail_unknown_pointer(const void *ptr)
{
    self.unknown_pointer = ptr;
    self.message = MESSAGE_UNKNOWN_POINTER;
    return self.status = TARN_ERROR_UNKNOWN_POINTER;
}

/* Makes a call to a plug-in's operation, and makes sure that a failure leaves its own message. */
#define PLUGIN_CALL(name, operation, call)                     \
    __extension__({                                            \
        tarn_status earlier_status = self.status;              \
        self.status = TARN_OK;                                 \
        plugin_outcome(name, operation, earlier_status, call); \
    })

tarn_status plugin_outcome(const char *name, const char *operation, tarn_status earlier_status,
                           tarn_status status);

/* Carries a failure across clean-up that may fail too. */
struct saved_error {
    tarn_status status;
    char message[MESSAGE_BYTES];
};

void error_save(struct saved_error *saved);
tarn_status error_restore(const struct saved_error *saved);

/* A byte count for people, such as "1.50 GiB". The text lives to the end of the expression. */
struct size_text {
    char text[24];
};

struct size_text size_text(size_t bytes);

#endif
