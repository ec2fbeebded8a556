/* Stories of exporting and importing. They need a --spec whose memory can be shared. */
#include "sweep.h"

#include "ipc/remote.h"

static void export_blocks(tarn_pool *pool)
{
    void *block = NOT_NULL(tarn_alloc(pool, 5 * MIB));
    tarn_ipc_handle handle;
    int descriptors[8];
    size_t count = 0;
    void *opened = nullptr;

    STEP(tarn_ipc_export(block, &handle));
    STEP(tarn_ipc_descriptors(&handle, descriptors, COUNT_OF(descriptors), &count));
    STEP(tarn_ipc_open(&handle, sizeof handle, nullptr, &opened));
    CHECK(opened == block);
    STEP(tarn_ipc_close(opened));
    STEP(tarn_free(block));
    STEP(tarn_pool_trim(pool, 0));
}

ISOLATED_TEST(exporting_survives)
{
    sweep_first_uses_too();
    sweep(export_blocks);
}

static message exported;

static void import_a_block(tarn_pool *)
{
    void *opened = nullptr;

    STEP(open_carrying(&exported, &opened));
    CHECK(pattern_is_at(opened, KIB, 3));
    STEP(tarn_ipc_close(opened));
    STEP(tarn_ipc_purge(nullptr));
    CHECK_EQ(cache_stats().open_bytes + cache_stats().idle_bytes, 0);
}

ISOLATED_TEST(importing_survives)
{
    remote_start("limit=1G");
    exported = remote_share(remote_alloc(5 * MIB), KIB, 3);
    sweep_first_uses_too();
    sweep(import_a_block);
}
