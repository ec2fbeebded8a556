/* The descriptor and offset behind shared and file memory. */
#include "providers/host/mapping.h"
#include "registry.h"
#include "support/pools.h"

#include <unistd.h>

TEST(the_descriptor_holds_a_blocks_bytes_at_its_offset)
{
    static const char *const variants[] = {"mapping=shared", "mapping=shared,pool=proxy", "file=."};
    struct file_location location;
    for (size_t i = 0; i < COUNT_OF(variants); i++) {
        tarn_pool *pool = pool_open("host,%s", variants[i]);
        for (size_t size = 64; size <= 4 * MIB; size *= 256) {
            char *last = (char *)NOT_NULL(tarn_alloc(pool, size)) + size - 1;
            char found = 0;
            *last = 'x';
            REQUIRE_OK(registry_locate(tarn_pool_provider(pool), last, &location));
            CHECK_EQ(pread(location.descriptor, &found, 1, (off_t)location.offset), 1);
            CHECK_EQ(found, 'x');
        }
    }

    tarn_pool *pool = pool_open("host");
    CHECK_STATUS(registry_locate(tarn_pool_provider(pool), tarn_alloc(pool, 8), &location),
                 TARN_ERROR_UNSUPPORTED);
    CHECK_ERROR_SAYS("mapping=shared");
}
