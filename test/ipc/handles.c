/* Handles: what they give, and what is refused. */
#include "remote.h"
#include "support/gpu.h"
#include "support/pools.h"

#include <string.h>

constexpr int VERSION_AT = 4;
constexpr int BACKEND_AT = 60;

ISOLATED_TEST(opening_may_be_the_first_call_of_a_process)
{
    remote_start("");

    message exported = remote_share(remote_alloc(1000), 1000, 7);
    char unaligned[1 + sizeof exported.handle];
    tarn_ipc_info info;
    char *ptr = must_open(&exported);

    memory_require();
    CHECK(pattern_is_at(ptr, 1000, 7));
    memcpy(unaligned + 1, &exported.handle, sizeof exported.handle);
    REQUIRE_OK(tarn_ipc_describe(unaligned + 1, sizeof exported.handle, &info));
    CHECK_LE(1000, info.size);
    CHECK_EQ(info.backend, region_of(ptr).backend);
    CHECK_OK(tarn_ipc_close(ptr));
    CHECK_OK(tarn_ipc_purge(nullptr));
    gpu_waive_audit(); /* it began with the import mapped */
}

TEST(both_sides_see_each_others_writes_in_blocks_of_any_size)
{
    remote_require("");
    for (size_t size = 1; size <= 16 * MIB; size *= 16) {
        remote_alloc(size);

        char *block = remote_alloc(size);
        message exported = remote_share(block, size, 1);
        char *ptr = must_open(&exported);

        CHECK(pattern_is_at(ptr, size, 1));
        pattern_write(ptr, size, 2);
        remote_ask((message){ACTION_VERIFY, block, size, .seed = 2});
        CHECK_OK(tarn_ipc_close(ptr));
    }
}

TEST(a_block_that_spans_pieces_is_whole_from_an_odd_offset)
{
    remote_require("limit=1G"); /* a limit makes the pieces small */
    remote_alloc(MIB / 2);

    message exported = remote_share(remote_alloc(5 * MIB + 333) + 333, 5 * MIB, 3);
    char *ptr = must_open(&exported);

    if (strstr(memory_spec(), "growth=range"))
        CHECK_LE(1 + 3, exported.descriptor_count);
    CHECK(pattern_is_at(ptr, 5 * MIB, 3));
    CHECK_OK(tarn_ipc_close(ptr));
}

TEST(blocks_that_share_a_piece_are_open_together_and_outlive_each_other)
{
    remote_require("limit=1G");

    char *first = remote_alloc(3 * MIB);
    char *second = remote_alloc(3 * MIB);
    message exported = remote_share(first, 3 * MIB, 1);
    char *one = must_open(&exported);
    exported = remote_share(second, 3 * MIB, 2);
    char *other = must_open(&exported);

    CHECK(pattern_is_at(one, 3 * MIB, 1));
    CHECK_OK(tarn_ipc_close(one));
    remote_release(first);
    CHECK(must_open(&exported) == other);
    CHECK(pattern_is_at(other, 3 * MIB, 2));
    CHECK_OK(tarn_ipc_close(other));
    CHECK_OK(tarn_ipc_close(other));
}

TEST(two_exports_of_a_block_are_the_same_bytes)
{
    remote_require("");

    char *block = remote_alloc(5 * MIB);
    tarn_ipc_handle first = remote_export(block).handle;
    tarn_ipc_handle other = remote_export(remote_alloc(5 * MIB)).handle;
    tarn_ipc_handle second = remote_export(block).handle;

    CHECK(memcmp(&first, &second, sizeof first) == 0);
    CHECK(memcmp(&first, &other, sizeof first) != 0);
}

TEST(an_import_resolves_but_is_no_block_or_wrap)
{
    remote_require("");

    message exported = remote_export(remote_alloc(MIB));
    char *ptr = must_open(&exported);
    tarn_pointer_info info = region_of(ptr + MIB - 1);
    tarn_ipc_handle again;

    CHECK(!info.pool && info.provider);
    CHECK_EQ(info.kind, is_on_gpu() ? TARN_KIND_DEVICE : TARN_KIND_HOST);
    CHECK(!is_on_gpu() || info.device == gpu.device);
    CHECK_STATUS(tarn_free(ptr), TARN_ERROR_INVALID_ARGUMENT);
    CHECK_ERROR_SAYS("tarn_ipc_close");
    CHECK_OK(tarn_wrap(info.region_base, info.region_size, nullptr));
    CHECK_OK(tarn_unwrap(info.region_base));
    CHECK_STATUS(tarn_unwrap(info.region_base), TARN_ERROR_INVALID_ARGUMENT);
    CHECK_ERROR_SAYS("tarn_ipc_close");
    CHECK_STATUS(tarn_ipc_export(ptr, &again), TARN_ERROR_UNSUPPORTED);
    CHECK_OK(tarn_ipc_close(ptr));
    CHECK_STATUS(tarn_ipc_close(ptr), TARN_ERROR_INVALID_ARGUMENT);
    CHECK_OK(tarn_ipc_purge(nullptr));
    CHECK_STATUS(tarn_query(ptr, &info), TARN_ERROR_UNKNOWN_POINTER);
}

TEST(damaged_handles_are_refused)
{
    remote_require("");

    const message exported = remote_export(remote_alloc(MIB));
    message damaged = exported;
    void *ptr = nullptr;

    for (size_t size = 0; size <= sizeof exported.handle + 1; size++)
        if (size != sizeof exported.handle)
            CHECK_STATUS(tarn_ipc_open(&exported.handle, size, nullptr, &ptr),
                         TARN_ERROR_INVALID_ARGUMENT);
    for (size_t bit = 0; bit < 8 * sizeof exported.handle; bit++) {
        damaged = exported;
        damaged.handle.bytes[bit / 8] ^= (uint8_t)(1U << bit % 8);
        CHECK(try_open(&damaged, &ptr) != TARN_OK);
    }
    damaged = exported;
    damaged.handle.bytes[VERSION_AT] = 9;
    CHECK_STATUS(try_open(&damaged, &ptr), TARN_ERROR_UNSUPPORTED);
    CHECK_ERROR_SAYS("version 9");
    damaged = exported;
    damaged.handle.bytes[BACKEND_AT] = 9;
    CHECK_STATUS(try_open(&damaged, &ptr), TARN_ERROR_UNSUPPORTED);
    CHECK_ERROR_SAYS("unknown backend");
    CHECK(!ptr);
}

TEST(a_device_of_another_backend_is_refused)
{
    if (!is_on_gpu())
        test_skip("needs a GPU");
    remote_require("");

    tarn_pool *host = pool_open("host,mapping=shared");
    tarn_ipc_handle handle = remote_export(remote_alloc(MIB)).handle;
    tarn_ipc_options options = {.device = tarn_pool_device(host)};
    void *ptr = nullptr;

    CHECK_STATUS(tarn_ipc_open(&handle, sizeof handle, &options, &ptr),
                 TARN_ERROR_INVALID_ARGUMENT);
    CHECK_ERROR_SAYS("backend");
}

static void check_unexportable(const void *ptr, const char *remedy)
{
    tarn_ipc_handle handle;

    CHECK_STATUS(tarn_ipc_export(ptr, &handle), TARN_ERROR_UNSUPPORTED);
    CHECK_ERROR_SAYS(remedy);
}

TEST(memory_that_cannot_be_shared_is_refused_with_the_remedy)
{
    char foreign[64] = "";
    tarn_ipc_handle handle;

    memory_require();
    check_unexportable(tarn_alloc(pool_open("host"), 64), "mapping=shared");
    if (is_on_gpu()) {
        check_unexportable(tarn_alloc(pool_open("%s,kind=shared", gpu.name), 64), "kind=device");
        check_unexportable(tarn_alloc(pool_open("%s,kind=pinned", gpu.name), 64), "kind=device");
    }
    CHECK_STATUS(tarn_ipc_export(foreign, &handle), TARN_ERROR_UNKNOWN_POINTER);
    REQUIRE_OK(tarn_wrap(foreign, sizeof foreign, nullptr));
    check_unexportable(foreign, "block of a pool");
    CHECK_OK(tarn_unwrap(foreign));
    CHECK(tarn_ipc_export(leave_idle(pool_open("%s", memory_spec()), 64), &handle) != TARN_OK);
}

TEST(the_exporter_opens_its_own_handle_in_place)
{
    memory_require();

    tarn_pool *outer = pool_open("%s", memory_spec());
    char *buffer = NOT_NULL(tarn_alloc(outer, 8 * MIB));
    tarn_pool *inner = pool_create(fixed_provider(buffer, 8 * MIB), (tarn_pool_options){});
    char *blocks[] = {NOT_NULL(tarn_alloc(outer, 100)), NOT_NULL(tarn_alloc(inner, 100))};
    tarn_ipc_handle handle;
    void *ptr = nullptr;

    for (size_t i = 0; i < COUNT_OF(blocks); i++) {
        REQUIRE_OK(tarn_ipc_export(blocks[i] + 5, &handle));
        REQUIRE_OK(tarn_ipc_open(&handle, sizeof handle, nullptr, &ptr));
        CHECK(ptr == blocks[i] + 5);
        CHECK_OK(tarn_ipc_close(ptr));
        CHECK_STATUS(tarn_ipc_close(ptr), TARN_ERROR_INVALID_ARGUMENT);
    }

    tarn_pool *brief = pool_open("%s", memory_spec());
    REQUIRE_OK(tarn_ipc_export(tarn_alloc(brief, MIB), &handle));
    REQUIRE_OK(pool_destroy(brief));
    CHECK_STATUS(tarn_ipc_open(&handle, sizeof handle, nullptr, &ptr), TARN_ERROR_STALE_HANDLE);
}
