/* Handles whose checksums are right, but whose fields are not. */
#include "ipc/handle.h"
#include "support/host.h"

#include <unistd.h>

static void check_refused(struct handle forged, tarn_status status)
{
    tarn_ipc_handle bytes;
    void *ptr = nullptr;

    handle_write(forged, &bytes);
    CHECK_STATUS(tarn_ipc_open(&bytes, sizeof bytes, nullptr, &ptr), status);
}

#define CHECK_FORGERY(field, value, status) \
    do {                                    \
        struct handle forged = real;        \
        forged.field = (value);             \
        check_refused(forged, status);      \
    } while (0)

static void try_forgeries(void *bytes)
{
    struct handle real;
    void *ptr = nullptr;

    REQUIRE_OK(handle_read(bytes, sizeof real, &real));
    for (int is_cached = 0; is_cached <= 1; is_cached++) {
        CHECK_FORGERY(size, GIB, TARN_ERROR_INVALID_ARGUMENT);
        CHECK_FORGERY(size, 0, TARN_ERROR_INVALID_ARGUMENT);
        CHECK_FORGERY(offset, GIB, TARN_ERROR_INVALID_ARGUMENT);
        CHECK_FORGERY(offset, UINT64_MAX, TARN_ERROR_INVALID_ARGUMENT);
        CHECK_FORGERY(chain.part_count, 0, TARN_ERROR_INVALID_ARGUMENT);
        CHECK_FORGERY(chain.part_count, LEDGER_SLOTS, TARN_ERROR_INVALID_ARGUMENT);
        CHECK_FORGERY(chain.first_slot, LEDGER_SLOTS, TARN_ERROR_INVALID_ARGUMENT);
        CHECK_FORGERY(chain.first_slot, LEDGER_SLOTS - 1, TARN_ERROR_STALE_HANDLE);
        CHECK_FORGERY(chain.newest, 0, TARN_ERROR_STALE_HANDLE);
        CHECK_FORGERY(chain.process, -1, TARN_ERROR_INVALID_ARGUMENT);
        CHECK_FORGERY(chain.ledger_key, ~real.chain.ledger_key, TARN_ERROR_STALE_HANDLE);
        CHECK_FORGERY(chain.origin.backend, TARN_BACKEND_CUDA, TARN_ERROR_INVALID_ARGUMENT);
        if (real.chain.process != getpid())
            CHECK_FORGERY(chain.ledger_descriptor, STDERR_FILENO, TARN_ERROR_STALE_HANDLE);
        REQUIRE_OK(tarn_ipc_open(bytes, sizeof real, nullptr, &ptr));
        CHECK_OK(tarn_ipc_close(ptr));
    }
}

TEST(a_handle_reaches_only_what_was_exported)
{
    tarn_ipc_handle handle;

    REQUIRE_OK(tarn_ipc_export(tarn_alloc(pool_open("host,mapping=shared"), MIB), &handle));
    try_forgeries(&handle);
    run_forked(try_forgeries, &handle);
}
