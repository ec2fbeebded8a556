/* Memory that another library allocated, and copies between memory of every sort. */
#include "support/gpu.h"
#include "support/pools.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

/* More than a copy through the host moves at once, and odd. */
constexpr size_t SIZE = 4 * MIB + 3;

static const tarn_memory_kind gpu_kinds[] = {TARN_KIND_DEVICE, TARN_KIND_PINNED, TARN_KIND_SHARED};

struct foreign {
    tarn_memory_kind kind;
    void *base;
};

static void free_foreign(void *foreign)
{
    gpu.vendor->free(((struct foreign *)foreign)->kind, ((struct foreign *)foreign)->base);
}

static void close_device(void *device)
{
    CHECK_OK(tarn_device_close(device));
}

/* Straight from the driver, until the test ends. */
static char *foreign_block(tarn_memory_kind kind, size_t size)
{
    struct foreign *foreign = test_scratch(sizeof *foreign);
    *foreign = (struct foreign){kind, NOT_NULL(gpu.vendor->alloc(kind, size))};
    test_defer(free_foreign, foreign);
    if (gpu.vendor->adopt)
        test_defer(close_device, gpu.vendor->adopt());
    return foreign->base;
}

static void check_only_the_driver_knows(const char *base, size_t size, tarn_memory_kind kind)
{
    tarn_pointer_info info = {};
    CHECK_STATUS(tarn_query(base, &info), TARN_ERROR_UNKNOWN_POINTER);
    REQUIRE_OK(tarn_query_driver(base + 57, &info));
    CHECK_EQ(info.kind, kind);
    CHECK_CONTAINS(gpu.name, tarn_backend_name(info.backend));
    CHECK_EQ(info.cpu_accessible, kind != TARN_KIND_DEVICE);
    CHECK_EQ(info.region_base, base);
    CHECK_EQ(info.region_size, size);
    CHECK(!info.pool && !info.device);
}

ISOLATED_TEST(asking_loads_no_driver)
{
    const char *const drivers[] = {"libcuda.so.1", "libamdhip64.so.5", "libamdhip64.so.6",
                                   "libamdhip64.so.7", "libze_loader.so.1"};
    tarn_pointer_info info = {};
    char copy[sizeof drivers];
    CHECK_STATUS(tarn_query_driver(&info, &info), TARN_ERROR_UNKNOWN_POINTER);
    CHECK_OK(tarn_copy(copy, drivers, sizeof copy));
    for (size_t i = 0; i < COUNT_OF(drivers); i++)
        CHECK(!dlopen(drivers[i], RTLD_LAZY | RTLD_NOLOAD));
}

ISOLATED_TEST(device_memory_from_before_tarn_started_is_never_taken_for_the_hosts)
{
    tarn_pointer_info info = {};
    char byte = 0;
    CHECK_STATUS(tarn_query_driver(&byte, &info), TARN_ERROR_UNKNOWN_POINTER);
    gpu_load();
    char *early = foreign_block(TARN_KIND_DEVICE, MIB);
    check_only_the_driver_knows(early, MIB, TARN_KIND_DEVICE);
    CHECK_OK(tarn_fill(early, 9, MIB));
    CHECK_OK(tarn_copy(&byte, early + MIB - 1, 1));
    CHECK_EQ(byte, 9);

    gpu_require();
    char *late = NOT_NULL(gpu.vendor->alloc(TARN_KIND_DEVICE, MIB));
    check_only_the_driver_knows(late, MIB, TARN_KIND_DEVICE);
    gpu.vendor->free(TARN_KIND_DEVICE, late);
    /* A real driver keeps its addresses to itself. */
    if (gpu.fake) {
        REQUIRE(mmap(late, MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1,
                     0) == late);
        CHECK_OK(tarn_fill(late, 5, MIB));
        CHECK_EQ(late[MIB - 1], 5);
    }
    CHECK_STATUS(tarn_query_driver(late, &info), TARN_ERROR_UNKNOWN_POINTER);
}

TEST(the_driver_names_each_kind_and_disowns_ordinary_memory)
{
    tarn_pointer_info info = {};
    gpu_require();
    for (size_t i = 0; i < COUNT_OF(gpu_kinds); i++)
        check_only_the_driver_knows(foreign_block(gpu_kinds[i], 2 * MIB), 2 * MIB, gpu_kinds[i]);
    CHECK_STATUS(tarn_query_driver(&info, &info), TARN_ERROR_UNKNOWN_POINTER);
    CHECK_STATUS(tarn_query_driver(test_scratch(MIB), &info), TARN_ERROR_UNKNOWN_POINTER);
    CHECK_STATUS(tarn_query_driver(nullptr, &info), TARN_ERROR_UNKNOWN_POINTER);

    REQUIRE_OK(tarn_query_driver(NOT_NULL(tarn_alloc(pool_open("%s", gpu.name), MIB)), &info));
    CHECK_EQ(info.kind, TARN_KIND_DEVICE);
}

/* Sends a new pattern along the way, and returns how it arrived. */
static bool arrives(char *to, char *from, char *sent, char *received, const test_stream *stream)
{
    static unsigned char round;
    memset(sent, ++round, SIZE);
    sent[SIZE - 1] = (char)~round;
    CHECK_OK(tarn_copy(from, sent, SIZE));
    CHECK_OK(stream ? tarn_copy_async(to, from, SIZE, stream->handle) : tarn_copy(to, from, SIZE));
    if (stream)
        gpu.vendor->stream_synchronize(stream->native);
    CHECK_OK(tarn_copy(received, to, SIZE));
    return memcmp(sent, received, SIZE) == 0;
}

static void check_every_direction(char **blocks, size_t count, const test_stream *stream)
{
    char *sent = test_scratch(SIZE);
    char *received = test_scratch(SIZE);
    for (size_t to = 0; to < count; to++)
        for (size_t from = 0; from < count; from++)
            if (to != from && !CHECK(arrives(blocks[to], blocks[from], sent, received, stream)))
                fprintf(stderr, "  from block %zu to block %zu\n", from, to);
}

static size_t add_own_blocks(char **blocks)
{
    size_t count = 0;
    blocks[count++] = test_scratch(SIZE);
    blocks[count++] = NOT_NULL(tarn_alloc(pool_open("host"), SIZE));
    blocks[count++] = NOT_NULL(tarn_alloc(pool_open("%s,growth=regions", gpu.name), SIZE));
    for (size_t i = 0; i < COUNT_OF(gpu_kinds); i++)
        blocks[count++] = NOT_NULL(
            tarn_alloc(pool_open("%s,kind=%s", gpu.name, tarn_kind_name(gpu_kinds[i])), SIZE));
    return count;
}

TEST(copies_and_fills_work_on_every_sort_of_memory)
{
    char *blocks[16];
    gpu_require();
    size_t count = add_own_blocks(blocks);
    for (size_t i = 0; i < COUNT_OF(gpu_kinds); i++)
        blocks[count++] = foreign_block(gpu_kinds[i], SIZE);
    check_every_direction(blocks, count, nullptr);
    for (size_t i = 0; i < count; i++) {
        char seen[3] = "";
        CHECK_OK(tarn_fill(blocks[i], 'a', SIZE));
        CHECK_OK(tarn_fill(blocks[i] + SIZE - 2, 'b', 1));
        CHECK_OK(tarn_copy(seen, blocks[i] + SIZE - 3, sizeof seen));
        CHECK(memcmp(seen, "aba", sizeof seen) == 0);
    }
}

TEST(stream_copies_work_in_every_direction)
{
    char *blocks[16];
    gpu_require();
    size_t count = add_own_blocks(blocks);
    test_stream stream = gpu_stream();
    check_every_direction(blocks, count, &stream);
}

TEST(copying_or_filling_nothing_needs_no_memory)
{
    gpu_require();
    test_stream stream = gpu_stream();
    CHECK_OK(tarn_fill(nullptr, 0, 0));
    CHECK_OK(tarn_fill_async(nullptr, 0, 0, stream.handle));
    CHECK_OK(tarn_copy_async(nullptr, nullptr, 0, stream.handle));
    CHECK_STATUS(tarn_fill_async(nullptr, 0, 1, stream.handle), TARN_ERROR_INVALID_ARGUMENT);
}

TEST(stream_forms_queue_behind_earlier_work)
{
    gpu_require();
    char *on_device = NOT_NULL(tarn_alloc(pool_open("%s", gpu.name), 64));
    char *pinned = NOT_NULL(tarn_alloc(pool_open("%s,kind=pinned", gpu.name), 64));
    test_stream stream = gpu_stream();
    *pinned = 0;
    if (gpu.fake)
        gpu.fake->launch(stream.native, on_device, 64);
    CHECK_OK(tarn_fill_async(on_device, 3, 64, stream.handle));
    CHECK_OK(tarn_copy_async(pinned, on_device, 64, stream.handle));
    if (gpu.fake)
        CHECK_EQ(*pinned, 0);
    gpu.vendor->stream_synchronize(stream.native);
    CHECK_EQ(*pinned, 3);
    CHECK_STATUS(tarn_fill_async(test_scratch(64), 0, 64, stream.handle), TARN_ERROR_UNSUPPORTED);
}

TEST(a_range_that_leaves_its_memory_is_refused)
{
    gpu_require();
    char *plain = test_scratch(4 * MIB);
    tarn_pool *pool = pool_open("%s", gpu.name);
    char *blocks[] = {NOT_NULL(tarn_alloc(pool, 2 * MIB)),
                      foreign_block(TARN_KIND_DEVICE, 2 * MIB)};
    for (size_t i = 0; i < COUNT_OF(blocks); i++) {
        CHECK_STATUS(tarn_copy(blocks[i] + 1, plain, 2 * MIB), TARN_ERROR_INVALID_ARGUMENT);
        CHECK_ERROR_SAYS("leave their");
        CHECK_STATUS(tarn_copy(plain, blocks[i] + 1, 2 * MIB), TARN_ERROR_INVALID_ARGUMENT);
        CHECK_STATUS(tarn_fill(blocks[i] + 1, 0, 2 * MIB), TARN_ERROR_INVALID_ARGUMENT);
        CHECK_STATUS(tarn_copy(blocks[i] + 1, blocks[i], 2), TARN_ERROR_INVALID_ARGUMENT);
        CHECK_ERROR_SAYS("overlap");
    }
    CHECK_STATUS(tarn_fill(leave_idle(pool, MIB), 0, 1), TARN_ERROR_INVALID_ARGUMENT);
    CHECK_STATUS(tarn_fill(plain, 0, SIZE_MAX), TARN_ERROR_INVALID_ARGUMENT);
    CHECK_STATUS(tarn_copy(plain, nullptr, 1), TARN_ERROR_INVALID_ARGUMENT);
    CHECK_OK(tarn_copy(nullptr, nullptr, 0));
}

TEST(wrapped_memory_is_copied_within_its_bounds_and_with_no_question_to_the_driver)
{
    gpu_require();
    char *base = foreign_block(TARN_KIND_DEVICE, MIB);
    char *host = NOT_NULL(tarn_alloc(pool_open("host"), 100));
    tarn_device *home = gpu.vendor->adopt ? gpu.vendor->adopt() : nullptr;
    REQUIRE_OK(tarn_wrap(base, 100, &(tarn_wrap_options){.device = home ? home : gpu.device}));
    close_device(home);
    uint64_t questions = gpu.fake ? gpu_calls(FAKE_CALL_POINTER) : 0;
    CHECK_OK(tarn_fill(base, 4, 100));
    CHECK_OK(tarn_copy(host, base, 100));
    CHECK_EQ(host[99], 4);
    CHECK_STATUS(tarn_fill(base, 4, 101), TARN_ERROR_INVALID_ARGUMENT);
    if (gpu.fake)
        CHECK_EQ(gpu_calls(FAKE_CALL_POINTER), questions);
    CHECK_OK(tarn_unwrap(base));
}

TEST(host_memory_that_the_cpu_must_not_touch_is_left_to_its_provider)
{
    char plain[64];
    fake_provider *fake = fake_provider_create((fake_provider_options){.inaccessible = true});
    tarn_pool *pool = pool_on_fake(fake, "");
    char *first = NOT_NULL(tarn_alloc(pool, sizeof plain));
    CHECK_OK(tarn_fill(first, 1, sizeof plain));
    CHECK_OK(tarn_copy(NOT_NULL(tarn_alloc(pool, sizeof plain)), first, sizeof plain));
    CHECK_EQ(fake_provider_read(fake).data_calls, 2);
    CHECK_STATUS(tarn_copy(plain, first, sizeof plain), TARN_ERROR_UNSUPPORTED);
}

TEST(copies_cross_between_vendors)
{
    char *blocks[4];
    int count = 0;
    if (tarn_device_count(TARN_BACKEND_CUDA, &count) != TARN_OK ||
        tarn_device_count(TARN_BACKEND_HIP, &count) != TARN_OK)
        test_skip("needs both CUDA and HIP");
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        blocks[i] = NOT_NULL(tarn_alloc(
            pool_open("%s:0,kind=%s", i % 2 ? "hip" : "cuda", i < 2 ? "device" : "shared"), SIZE));
    check_every_direction(blocks, COUNT_OF(blocks), nullptr);
}

static void check_capabilities(const char *name, tarn_device *device)
{
    tarn_capabilities has;
    tarn_provider *provider = nullptr;
    tarn_provider_info memory;
    REQUIRE_OK(tarn_device_get_capabilities(device, &has));
    CHECK_EQ(has.streams, strcmp(name, "host") != 0);
    for (tarn_memory_kind kind = TARN_KIND_HOST; kind <= TARN_KIND_SHARED_READ_ONLY; kind++) {
        provider = nullptr;
        CHECK_STATUS(
            tarn_provider_create(device, &(tarn_provider_options){.kind = kind}, &provider),
            has.kinds[kind] ? TARN_OK : TARN_ERROR_UNSUPPORTED);
        CHECK_OK(tarn_provider_destroy(provider));
    }
    REQUIRE_OK(tarn_provider_get_info(tarn_pool_provider(pool_open("%s", name)), &memory));
    CHECK_EQ(has.virtual_memory, memory.granule > 0);
}

TEST(capabilities_match_what_can_be_created)
{
    gpu_require();
    check_capabilities(gpu.name, gpu.device);
    check_capabilities("host", tarn_pool_device(pool_open("host")));
}
