/* What a driver's own checker needs of pool=exact. */
#include "support/gpu.h"
#include "support/pools.h"

TEST(the_driver_gets_each_size_as_asked_and_each_free_at_once)
{
    gpu_require();

    tarn_pool *pool = pool_open("%s,pool=exact", gpu.name);
    void *block = NOT_NULL(tarn_alloc(pool, 100));
    CHECK_EQ(stats_of(pool).reserved_bytes, 100);
    CHECK_EQ(tarn_usable_size(block), 100);
    CHECK_OK(tarn_free(block));
    CHECK_EQ(stats_of(pool).reserved_bytes, 0);
    CHECK_EQ(stats_of(pool).provider_calls, 2);
}
