#include "base/names.h"

#include "base/util.h"

#include <tarn/status.h>

const char *const backend_names[] = {"host", "cuda", "hip", "level_zero", nullptr};
const char *const kind_names[] = {"default",          "host", "pinned", "device", "shared",
                                  "shared_read_only", nullptr};

const char *tarn_backend_name(tarn_backend backend)
{
    return (unsigned)backend < BACKEND_COUNT ? backend_names[backend] : "unknown";
}

const char *tarn_kind_name(tarn_memory_kind kind)
{
    return (unsigned)kind < KIND_COUNT ? kind_names[kind] : "unknown";
}

const char *tarn_status_name(tarn_status status)
{
    static const char *const names[] = {
        [TARN_OK] = "success",
        [TARN_ERROR_INVALID_ARGUMENT] = "invalid argument",
        [TARN_ERROR_OUT_OF_MEMORY] = "out of memory",
        [TARN_ERROR_UNKNOWN_POINTER] = "unknown pointer",
        [TARN_ERROR_UNSUPPORTED] = "unsupported",
        [TARN_ERROR_NO_DRIVER] = "no driver",
        [TARN_ERROR_BUSY] = "busy",
        [TARN_ERROR_PROVIDER] = "provider failure",
        [TARN_ERROR_STALE_HANDLE] = "stale handle",
    };

    return (unsigned)status < COUNT_OF(names) ? names[status] : "unknown status";
}
