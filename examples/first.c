/* Opens a pool, allocates a block, and asks Tarn about a pointer into it.
 * Run it as `first`, or with a spec such as `first cuda:0`. */
#include <stdio.h>
#include <tarn/tarn.h>

static int report_failure(void)
{
    (void)fprintf(stderr, "first: %s\n", tarn_last_error());
    return 1;
}

int main(int argc, char **argv)
{
    tarn_pool *pool;
    tarn_pointer_info info;
    tarn_block_info block;

    if (tarn_pool_open(argc > 1 ? argv[1] : "host", &pool) != TARN_OK)
        return report_failure();

    char *buffer = tarn_alloc(pool, 1000);
    if (!buffer || tarn_query(buffer + 57, &info) != TARN_OK ||
        tarn_query_block(buffer + 57, 100, &block) != TARN_OK)
        return report_failure();
    printf("%p is %s memory of pool '%s', in a block of %zu bytes at %p\n", (void *)(buffer + 57),
           tarn_kind_name(info.kind), tarn_pool_name(info.pool), block.size, block.base);

    if (tarn_free(buffer) != TARN_OK || tarn_pool_destroy(pool) != TARN_OK)
        return report_failure();
    return 0;
}
