/* A forked child, and the pools whose memory it does not get a copy of. */
#include "support/host.h"

static const char *const shared_specs[] = {"host,mapping=shared", "host,mapping=shared,pool=proxy",
                                           "host,mapping=shared,growth=regions", "host,file=."};

TEST(a_child_can_neither_take_nor_drop_shared_memory)
{
    for (size_t i = 0; i < COUNT_OF(shared_specs); i++)
        check_stays_with_parent(pool_open("%s", shared_specs[i]));
}

static tarn_pool *pool_inside(const char *outer_spec)
{
    void *buffer = NOT_NULL(tarn_alloc(pool_open("%s", outer_spec), 32 * MIB));
    return pool_create(fixed_provider(buffer, 32 * MIB), (tarn_pool_options){});
}

TEST(a_pool_inside_shared_memory_stays_with_the_parent_too)
{
    for (size_t i = 0; i < COUNT_OF(shared_specs); i++)
        check_stays_with_parent(pool_inside(shared_specs[i]));
}

static tarn_status take_block(void *pool, size_t size, size_t alignment, void **base)
{
    *base = tarn_alloc_aligned(pool, size, alignment);
    return *base ? TARN_OK : tarn_last_status();
}

static tarn_status give_block(void *, void *base, size_t)
{
    return tarn_free(base);
}

TEST(so_does_one_whose_provider_hands_out_shared_blocks)
{
    static const tarn_provider_ops ops = {.version = TARN_PROVIDER_OPS_VERSION,
                                          .name = "blocks",
                                          .alloc = take_block,
                                          .free = give_block};
    tarn_provider *provider = nullptr;

    REQUIRE_OK(
        tarn_provider_create_custom(&ops, pool_open("host,mapping=shared"), nullptr, &provider));
    tarn_pool *pool = pool_create(provider, (tarn_pool_options){});
    CHECK_OK(tarn_provider_destroy(provider));
    check_stays_with_parent(pool);
}

static void use_pools(void *inherited)
{
    leave_idle(inherited, 64);
    leave_idle(pool_open("host,mapping=shared"), 64);
}

TEST(a_child_may_use_private_pools_and_open_shared_ones)
{
    run_forked(use_pools, pool_inside("host"));
}
