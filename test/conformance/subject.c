/* Opens the pool under test, and reaches its memory. */
#include "subject.h"

#include "benchmark/stand_in.h"
#include "support/gpu.h"
#include "support/ranges.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

constexpr size_t FIXED_BUFFER_SIZE = 2 * GIB;

subject_pool subject;
static fake_provider *fake;

static bool device_is(const char *spec, const char *name)
{
    return strcspn(spec, ",:") == strlen(name) && strncmp(spec, name, strlen(name)) == 0;
}

static void unmap_buffer(void *buffer)
{
    munmap(buffer, FIXED_BUFFER_SIZE);
}

static tarn_pool *open_by_device(const char *spec)
{
    const char *settings = strchr(spec, ',');
    settings = settings ? settings + 1 : nullptr;
    fake = nullptr;
    if (device_is(spec, "fixed")) {
        void *buffer = NOT_NULL(pages_map(FIXED_BUFFER_SIZE, 0, true));
        test_defer(unmap_buffer, buffer);
        return pool_create(fixed_provider(buffer, FIXED_BUFFER_SIZE),
                           (tarn_pool_options){.settings = settings});
    }
    if (device_is(spec, "inaccessible") || device_is(spec, "unreserving")) {
        fake = fake_provider_create((fake_provider_options){
            .inaccessible = true, .reserves = device_is(spec, "inaccessible")});
        return pool_on_fake(fake, settings);
    }
    if (!device_is(spec, "host"))
        gpu_require();

    tarn_pool *pool = nullptr;
    REQUIRE_OK(open_pool_sparing_file(spec, &pool));
    return pool_keep(pool);
}

tarn_pool *subject_open(const char *settings)
{
    char spec[2048];
    snprintf(spec, sizeof spec, "%s%s%s", test_spec("host"), *settings ? "," : "", settings);
    subject.pool = open_by_device(spec);
    subject.is_proxy = strstr(spec, "pool=proxy") != nullptr;
    REQUIRE_OK(tarn_provider_get_info(tarn_pool_provider(subject.pool), &subject.provider));

    tarn_memory_kind kind = subject.provider.kind;
    subject.alignment = kind == TARN_KIND_HOST ? 16 : kind == TARN_KIND_PINNED ? 256 : 512;
    subject.largest_shift = kind == TARN_KIND_HOST || kind == TARN_KIND_DEVICE ? 23 : 20;
    return subject.pool;
}

size_t subject_rounds(size_t count)
{
    bool on_gpu = subject.provider.kind != TARN_KIND_HOST;
    if (on_gpu && !gpu.fake && (subject.is_proxy || subject.provider.kind != TARN_KIND_DEVICE))
        return count / 100 + 1;
    return subject.is_proxy ? count / 20 + 1 : ROUNDS(count);
}

size_t subject_size(size_t index)
{
    static const size_t sizes[] = {
        1,       16,          17,           100,       513,           4096,
        5000,    64 * KIB,    64 * KIB + 1, 256 * KIB, 256 * KIB + 1, MIB - 1,
        2 * MIB, 2 * MIB + 1, 5 * MIB + 3};
    return index < COUNT_OF(sizes) && sizes[index] >> subject.largest_shift == 0 ? sizes[index] : 0;
}

static void transfer(void *to, const void *from, size_t size)
{
    if (fake)
        CHECK(fake_provider_copy(fake, to, from, size));
    else if (subject.provider.kind == TARN_KIND_DEVICE)
        gpu.vendor->copy(to, from, size);
    else
        memcpy(to, from, size);
}

/* The period is a prime, so contents that have shifted by a power of two do not match. */
static unsigned char *pattern(size_t size, unsigned seed)
{
    enum { PERIOD = 251 };
    unsigned char *bytes = NOT_NULL(malloc(size + PERIOD));
    for (unsigned i = 0; i < PERIOD; i++)
        bytes[i] = seed ? (unsigned char)(1 + (seed + i * (1 + seed / PERIOD % 7)) % PERIOD) : 0;
    for (size_t done = PERIOD; done < size; done *= 2)
        memcpy(bytes + done, bytes, size - done < done ? size - done : done);
    return bytes;
}

void subject_write(void *block, size_t size, unsigned seed)
{
    unsigned char *bytes = pattern(size, seed);
    transfer(block, bytes, size);
    free(bytes);
}

bool subject_holds(const void *block, size_t size, unsigned seed)
{
    unsigned char *wanted = pattern(size, seed);
    unsigned char *found = NOT_NULL(malloc(size + 1));
    transfer(found, block, size);
    bool same = memcmp(wanted, found, size) == 0;
    free(wanted);
    free(found);
    return same;
}
