/* IPC through a user's own provider. */
#include "support/pools.h"
#include "support/workers.h"

#include <stdlib.h>
#include <string.h>

/* It "maps" a grant by copying it, which only works within one process. */
typedef struct counts {
    unsigned exports, revokes, opens, closes;
    bool fails_to_open;
    bool closes_slowly;
    atomic_bool is_closing, may_close;
} counts;

static tarn_status get(void *, size_t size, size_t alignment, void **base)
{
    return posix_memalign(base, alignment, size) == 0 ? TARN_OK : TARN_ERROR_OUT_OF_MEMORY;
}

static tarn_status put(void *, void *base, size_t)
{
    free(base);
    return TARN_OK;
}

static tarn_status describe(void *state, void *base, const uint64_t *piece, tarn_ipc_part *part)
{
    CHECK(!piece);
    ((counts *)state)->exports++;
    memcpy(part->bytes, &base, sizeof base);
    return TARN_OK;
}

static void forget(void *state, const tarn_ipc_part *)
{
    ((counts *)state)->revokes++;
}

static tarn_status open_copy(void *state, const tarn_ipc_part *part, void **base, uint64_t *handle)
{
    void *original = nullptr;

    if (((counts *)state)->fails_to_open)
        return tarn_fail(TARN_ERROR_PROVIDER, "out of windows");
    ((counts *)state)->opens++;
    memcpy(&original, part->bytes, sizeof original);
    *base = memcpy(NOT_NULL(malloc(part->size)), original, part->size);
    *handle = part->size;
    return TARN_OK;
}

static tarn_status close_copy(void *state, void *base, size_t size, uint64_t handle)
{
    CHECK_EQ(handle, size);
    ((counts *)state)->is_closing = true;
    if (((counts *)state)->closes_slowly) {
        flag_wait(&((counts *)state)->may_close);
        sleep_ms(50);
    }
    ((counts *)state)->closes++;
    return put(state, base, size);
}

static const tarn_provider_ops copying_ops = {.version = TARN_PROVIDER_OPS_VERSION,
                                              .name = "copying",
                                              .alloc = get,
                                              .free = put,
                                              .ipc_export = describe,
                                              .ipc_revoke = forget,
                                              .ipc_open = open_copy,
                                              .ipc_close = close_copy};

TEST(one_export_and_one_open_serve_every_handle_of_a_grant)
{
    counts calls = {.fails_to_open = true};
    tarn_ipc_options options = {};
    tarn_ipc_handle handle;
    void *ptr = nullptr;

    REQUIRE_OK(tarn_provider_create_custom(&copying_ops, &calls, nullptr, &options.provider));

    tarn_pool *pool = pool_create(options.provider, (tarn_pool_options){.type = "proxy"});
    char *block = memcpy(NOT_NULL(tarn_alloc(pool, 8)), "abcdefg", 8);
    REQUIRE_OK(tarn_ipc_export(block, &handle));
    CHECK_STATUS(tarn_ipc_open(&handle, sizeof handle, &options, &ptr), TARN_ERROR_PROVIDER);
    CHECK_ERROR_SAYS("out of windows");
    calls.fails_to_open = false;
    for (size_t i = 0; i < 8; i++) {
        REQUIRE_OK(tarn_ipc_export(block + i, &handle));
        REQUIRE_OK(tarn_ipc_open(&handle, sizeof handle, &options, &ptr));
        CHECK(ptr != block + i && *(char *)ptr == block[i]);
        CHECK(region_of(ptr).provider == options.provider);
        CHECK_OK(tarn_ipc_close(ptr));
    }

    tarn_ipc_options other = {.provider = tarn_pool_provider(pool_open("host"))};
    CHECK_STATUS(tarn_ipc_open(&handle, sizeof handle, &other, &ptr), TARN_ERROR_INVALID_ARGUMENT);
    CHECK_OK(tarn_ipc_purge(other.provider));
    CHECK(calls.exports == 1 && calls.opens == 1 && calls.revokes == 0 && calls.closes == 0);
    CHECK_OK(tarn_ipc_purge(options.provider));
    CHECK_OK(pool_destroy(pool));
    CHECK(calls.revokes == 1 && calls.closes == 1);
    CHECK_STATUS(tarn_ipc_open(&handle, sizeof handle, &options, &ptr), TARN_ERROR_STALE_HANDLE);
    CHECK_OK(tarn_provider_destroy(options.provider));
}

static void close_import(void *ptr, unsigned)
{
    CHECK_OK(tarn_ipc_close(ptr));
}

TEST(a_purge_waits_for_the_stale_import_that_another_thread_is_closing)
{
    counts calls = {.closes_slowly = true};
    tarn_ipc_options options = {};
    tarn_ipc_handle handle;
    void *ptr = nullptr;

    REQUIRE_OK(tarn_provider_create_custom(&copying_ops, &calls, nullptr, &options.provider));

    tarn_pool *pool = pool_create(options.provider, (tarn_pool_options){.type = "proxy"});
    REQUIRE_OK(tarn_ipc_export(NOT_NULL(tarn_alloc(pool, 8)), &handle));
    REQUIRE_OK(tarn_ipc_open(&handle, sizeof handle, &options, &ptr));
    CHECK_OK(pool_destroy(pool));

    tarn_provider *other = tarn_pool_provider(pool_open("host"));
    thread_group closer = threads_start(1, close_import, ptr);
    flag_wait(&calls.is_closing);
    CHECK_OK(tarn_ipc_purge(other)); /* would hang if it waited for this provider */
    calls.may_close = true;
    CHECK_OK(tarn_ipc_purge(nullptr));
    CHECK_EQ(calls.closes, 1);
    threads_join(closer);
    CHECK_OK(tarn_provider_destroy(options.provider));
}

TEST(a_table_with_only_some_of_the_operations_is_refused)
{
    tarn_provider_ops ops = copying_ops;
    tarn_provider *provider = nullptr;

    ops.ipc_close = nullptr;
    CHECK_STATUS(tarn_provider_create_custom(&ops, nullptr, nullptr, &provider),
                 TARN_ERROR_INVALID_ARGUMENT);
    CHECK_ERROR_SAYS("ipc_close");
}
