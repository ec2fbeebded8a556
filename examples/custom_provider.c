/* A provider of your own: memory that is left out of core dumps, under the default pool. */
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <tarn/tarn.h>

/* It can ignore the alignment: if a page is not enough, Tarn asks again for a larger grant. */
static tarn_status undumped_alloc(void *, size_t size, size_t, void **base)
{
    void *memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) /* this status makes Tarn reclaim idle memory and try again */
        return tarn_fail(TARN_ERROR_OUT_OF_MEMORY, "mmap failed: %s", strerror(errno));
    if (madvise(memory, size, MADV_DONTDUMP) != 0) {
        tarn_status status = tarn_fail(TARN_ERROR_PROVIDER, "madvise failed: %s", strerror(errno));
        munmap(memory, size);
        return status;
    }
    *base = memory;
    return TARN_OK;
}

static tarn_status undumped_free(void *, void *base, size_t size)
{
    if (munmap(base, size) != 0)
        return tarn_fail(TARN_ERROR_PROVIDER, "munmap failed: %s", strerror(errno));
    return TARN_OK;
}

static const tarn_provider_ops undumped_ops = {
    .version = TARN_PROVIDER_OPS_VERSION,
    .name = "undumped",
    .alloc = undumped_alloc,
    .free = undumped_free,
};

int main(void)
{
    tarn_provider *provider = nullptr;
    tarn_pool *pool = nullptr;
    tarn_pointer_info info;
    char *secret = nullptr;

    /* With no info, the memory is taken for ordinary host memory. */
    bool worked =
        tarn_provider_create_custom(&undumped_ops, nullptr, nullptr, &provider) == TARN_OK &&
        tarn_pool_create(provider, nullptr, &pool) == TARN_OK &&
        (secret = tarn_calloc(pool, 1, 32)) && tarn_query(secret, &info) == TARN_OK;
    if (worked)
        printf("%p lies in %zu bytes that no core dump will show\n", (void *)secret,
               info.region_size);
    else
        fprintf(stderr, "custom_provider: %s\n", tarn_last_error());

    tarn_pool_destroy(pool);
    tarn_provider_destroy(provider);
    return worked ? 0 : 1;
}
