/* Importers that see other devices than the exporter, or the same in another order. */
#include "remote.h"
#include "support/gpu.h"
#include "support/pools.h"

#include <stdlib.h>
#include <string.h>

/* The memory is on the first device of an exporter that sees two. */
static message import_seeing(const char *devices)
{
    if (!is_on_gpu())
        test_skip("needs a GPU");
    setenv(FAKE_GPU_VISIBLE_VARIABLE, "0,1", 1);
    remote_start("");
    setenv(FAKE_GPU_VISIBLE_VARIABLE, devices, 1);
    gpu_require_fake();
    return remote_share(remote_alloc(MIB), MIB, 8);
}

ISOLATED_TEST(the_owner_is_found_by_its_uuid)
{
    message exported = import_seeing("1,0");
    char *ptr = must_open(&exported);
    tarn_device_info device;
    tarn_ipc_info info;

    REQUIRE_OK(tarn_ipc_describe(&exported.handle, sizeof exported.handle, &info));
    REQUIRE_OK(tarn_device_get_info(region_of(ptr).device, &device));
    CHECK_EQ(device.ordinal, 1);
    CHECK(memcmp(device.uuid, info.uuid, sizeof info.uuid) == 0);
    CHECK_OK(tarn_ipc_close(ptr));
    CHECK_OK(tarn_ipc_purge(nullptr));
}

ISOLATED_TEST(a_peer_of_the_owner_may_be_named_instead)
{
    message exported = import_seeing("1,0");
    tarn_ipc_options options = {.device = gpu.device,
                                .descriptors = exported.descriptors,
                                .descriptor_count = exported.descriptor_count};
    void *ptr = nullptr;

    REQUIRE_OK(tarn_ipc_open(&exported.handle, sizeof exported.handle, &options, &ptr));
    CHECK(region_of(ptr).device == gpu.device);
    CHECK(pattern_is_at(ptr, MIB, 8));
    CHECK_OK(tarn_ipc_close(ptr));
    CHECK_OK(tarn_ipc_purge(nullptr));
}

ISOLATED_TEST(an_owner_that_is_hidden_is_a_clean_error)
{
    message exported = import_seeing("1");
    void *ptr = nullptr;

    CHECK_STATUS(try_open(&exported, &ptr), TARN_ERROR_UNSUPPORTED);
    CHECK_ERROR_SAYS("UUID");
}

TEST(a_driver_that_fails_midway_leaves_nothing_mapped)
{
    if (!is_on_gpu())
        test_skip("needs a GPU");
    gpu_require_fake();
    remote_start("limit=1G");

    message exported = remote_export(remote_alloc(5 * MIB));
    size_t descriptors = count_descriptors();
    bool has_pieces = exported.descriptor_count > 2;
    void *ptr = nullptr;

    gpu.fake->fail(has_pieces ? FAKE_CALL_MAP : FAKE_CALL_IMPORT, has_pieces, 1,
                   FAKE_OUT_OF_MEMORY);
    CHECK_STATUS(open_carrying(&exported, &ptr), TARN_ERROR_OUT_OF_MEMORY);
    CHECK_EQ(gpu.fake->read().imported_bytes, 0);
    CHECK_EQ(count_descriptors(), descriptors);
    CHECK_OK(tarn_ipc_close(must_open(&exported)));
}

TEST(a_full_device_empties_the_cache_but_a_pools_limit_does_not)
{
    if (!is_on_gpu())
        test_skip("needs a GPU");
    gpu_require_fake();
    remote_start("");

    message exported = remote_export(remote_alloc(MIB));
    tarn_pool *limited = pool_open("%s,limit=64M", memory_spec());
    tarn_pool *pool = pool_open("%s", memory_spec());

    CHECK_OK(tarn_ipc_close(must_open(&exported)));
    NOT_NULL(tarn_alloc(limited, 40 * MIB));
    CHECK_FAILS(tarn_alloc(limited, 40 * MIB), TARN_ERROR_OUT_OF_MEMORY);
    CHECK_LE(MIB, cache_stats().idle_bytes);
    gpu.fake->set_capacity(0, 64 * MIB);
    CHECK_FAILS(tarn_alloc(pool, 40 * MIB), TARN_ERROR_OUT_OF_MEMORY);
    CHECK_EQ(cache_stats().idle_bytes, 0);
}
