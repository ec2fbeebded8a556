/* Mistakes that are rare enough to have no other test. */
#include "support/gpu.h"
#include "support/pools.h"

#include <tarn/plugin.h>

static void check_invalid(tarn_status status, const char *cause)
{
    CHECK_STATUS(status, TARN_ERROR_INVALID_ARGUMENT);
    CHECK_ERROR_SAYS(cause);
}

TEST(a_region_of_an_impossible_shape_is_refused)
{
    tarn_pool *pool = pool_open("host");
    tarn_pool *unreserving = pool_on_fake(fake_provider_create((fake_provider_options){}), "");
    tarn_region region = {};

    check_invalid(tarn_region_acquire(pool, 0, 16, &region), "needs a size");
    check_invalid(tarn_region_acquire(pool, MIB, 24, &region), "power of two");
    check_invalid(tarn_region_reserve(pool, MIB + 1, &region), "multiple of the granule");
    CHECK_STATUS(tarn_region_acquire(pool, SIZE_MAX, 16, &region), TARN_ERROR_OUT_OF_MEMORY);
    CHECK_STATUS(tarn_region_reserve(unreserving, GIB, &region), TARN_ERROR_UNSUPPORTED);
    CHECK_STATUS(tarn_region_reserve(pool_open("host,growth=regions"), GIB, &region),
                 TARN_ERROR_UNSUPPORTED);
    check_drains(pool);
}

TEST(memory_of_a_kind_that_its_device_lacks_is_refused)
{
    static char buffer[64];

    check_invalid(tarn_wrap(buffer, sizeof buffer, &(tarn_wrap_options){.kind = 99}),
                  "not a memory kind");
    CHECK_STATUS(tarn_wrap(buffer, sizeof buffer, &(tarn_wrap_options){.kind = TARN_KIND_DEVICE}),
                 TARN_ERROR_UNSUPPORTED);
    CHECK_STATUS(tarn_unwrap(buffer), TARN_ERROR_UNKNOWN_POINTER);
}

TEST(the_host_has_no_streams)
{
    tarn_pool *pool = pool_open("host");
    void *block = NOT_NULL(tarn_alloc(pool, 64));

    CHECK_STATUS(tarn_free_after_native(block, nullptr), TARN_ERROR_UNSUPPORTED);
    CHECK_ERROR_SAYS("fence");
    CHECK_OK(tarn_free(block));
}

ISOLATED_TEST(blocks_of_a_stream_that_was_destroyed_while_attached_stay_out_of_use)
{
    gpu_require_fake();
    gpu_waive_audit();

    tarn_pool *pool = nullptr;
    test_stream lost = gpu_stream_open();
    REQUIRE_OK(tarn_pool_open(gpu.name, &pool));

    void *block = NOT_NULL(tarn_alloc_async(pool, MIB, lost.handle));
    gpu.fake->launch(lost.native, block, MIB);
    CHECK_OK(tarn_free_async(block, lost.handle));
    gpu.vendor->stream_destroy(lost.native);

    test_stream successor = gpu_stream();
    REQUIRE(successor.native == lost.native && successor.handle != lost.handle);
    check_withheld(pool, block, MIB);
    CHECK_STATUS(tarn_pool_destroy(pool), TARN_ERROR_BUSY);
    CHECK_ERROR_SAYS("without being detached");
    gpu.fake->complete_all();
    CHECK_OK(tarn_stream_detach(lost.handle));
    CHECK_OK(tarn_pool_destroy(pool));
}
