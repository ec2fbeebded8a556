/* The hooks, called as PyTorch and CuPy call them, on the fake driver. Pools never close, so each
 * test has its own process. */
#include "../hooks/cupy.h"
#include "../hooks/graphs.h"
#include "../hooks/pools.h"
#include "../hooks/torch.h"

#include "fakes/control.h"
#include "support/harness.h"

#include <cuda.h>

extern const fake_gpu_control fake_gpu_controls;
static const fake_gpu_control *const fake = &fake_gpu_controls;

static const size_t block = 64 * MIB;

static void check_no_violation(void *)
{
    CHECK_EQ(fake->read().violations, 0);
}

static void start(int gpus, const char *settings)
{
    fake->set_device_count(gpus);
    REQUIRE(cuInit(0) == CUDA_SUCCESS);
    REQUIRE_OK(tarn_python_configure(settings));
    test_defer(check_no_violation, nullptr);
}

static CUstream new_stream(int device)
{
    CUcontext context = nullptr;
    CUstream stream = nullptr;
    REQUIRE(cuDevicePrimaryCtxRetain(&context, device) == CUDA_SUCCESS);
    REQUIRE(cuCtxPushCurrent(context) == CUDA_SUCCESS);
    REQUIRE(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING) == CUDA_SUCCESS);
    REQUIRE(cuCtxPopCurrent(&context) == CUDA_SUCCESS);
    return stream;
}

static size_t reserved_after_trim(void)
{
    tarn_stats stats;
    REQUIRE_OK(tarn_python_trim());
    REQUIRE_OK(tarn_python_stats(0, &stats));
    return stats.reserved_bytes;
}

static char *torch_alloc(CUstream stream)
{
    return NOT_NULL(tarn_torch_try_alloc(block, 0, stream));
}

static void torch_free(void *ptr, CUstream stream)
{
    tarn_torch_free(ptr, block, 0, stream);
}

static bool apart(const char *a, const char *b)
{
    return (uintptr_t)a + block <= (uintptr_t)b || (uintptr_t)b + block <= (uintptr_t)a;
}

static void begin_capture(CUstream stream, mempool_id id)
{
    tarn_torch_begin_capture(0, id, nullptr);
    REQUIRE(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL) == CUDA_SUCCESS);
}

static void end_capture(CUstream stream, mempool_id id)
{
    CUgraph graph = nullptr;
    CHECK_EQ(cuStreamEndCapture(stream, &graph), CUDA_SUCCESS);
    tarn_torch_end_capture(0, id);
}

/* Captures a graph with one temporary block, and returns that block. */
static char *capture_graph(CUstream stream, mempool_id id)
{
    begin_capture(stream, id);
    char *temporary = torch_alloc(stream);
    torch_free(temporary, stream);
    end_capture(stream, id);
    return temporary;
}

ISOLATED_TEST(a_tensor_is_reused_on_its_own_stream_only)
{
    start(1, "");
    CUstream own = new_stream(0);
    char *ptr = torch_alloc(own);
    fake->launch(own, ptr, block);
    torch_free(ptr, own);
    CHECK(apart(torch_alloc(nullptr), ptr));
    CHECK(torch_alloc(own) == ptr);
}

static void check_record_stream_delays_reuse(CUstream side)
{
    char *ptr = torch_alloc(nullptr);
    fake->launch(side, ptr, block);
    CHECK_OK(tarn_torch_try_record_stream(ptr + 512, side));
    torch_free(ptr, nullptr);
    char *other = torch_alloc(nullptr);
    CHECK(apart(other, ptr));
    torch_free(other, nullptr);
    CHECK_EQ(reserved_after_trim(), 0);
}

ISOLATED_TEST(record_stream_delays_reuse)
{
    start(1, "");
    check_record_stream_delays_reuse(new_stream(0));
}

ISOLATED_TEST(record_stream_follows_a_stream_of_another_gpu)
{
    start(2, "");
    check_record_stream_delays_reuse(new_stream(1));
}

ISOLATED_TEST(record_stream_leaves_foreign_memory_alone)
{
    start(1, "");
    int foreign = 0;
    CHECK_OK(tarn_torch_try_record_stream(&foreign, nullptr));
    CHECK_OK(tarn_torch_try_record_stream(nullptr, nullptr));
}

ISOLATED_TEST(a_deleted_graph_is_released_after_its_work)
{
    start(1, "");
    const mempool_id id = {1, 0};
    char *temporary = capture_graph(new_stream(0), id);
    CHECK_LE(block, reserved_after_trim());
    fake_work replay = fake->launch(new_stream(0), temporary, block);
    tarn_torch_release_graph(0, id);
    CHECK(fake->is_done(replay));
    CHECK_EQ(reserved_after_trim(), 0);
}

ISOLATED_TEST(graphs_that_share_a_mempool_are_released_together)
{
    start(1, "");
    const mempool_id id = {0, 1};
    CUstream stream = new_stream(0);
    capture_graph(stream, id);
    char *temporary = capture_graph(stream, id);
    tarn_torch_release_graph(0, id);
    CHECK_LE(block, reserved_after_trim());
    CHECK(fake->is_mapped(temporary, block));
    tarn_torch_release_graph(0, id);
    CHECK_EQ(reserved_after_trim(), 0);
}

ISOLATED_TEST(deleting_a_graph_or_trimming_does_not_ruin_a_capture)
{
    start(1, "");
    const mempool_id old = {1, 0};
    const mempool_id new = {2, 0};
    CUstream stream = new_stream(0);
    capture_graph(stream, old);
    begin_capture(stream, new);
    tarn_torch_release_graph(0, old);
    CHECK_LE(block, reserved_after_trim());
    end_capture(stream, new);
    CHECK_EQ(reserved_after_trim(), 0);
}

ISOLATED_TEST(one_gpu_grows_by_virtual_memory)
{
    start(1, "");
    torch_alloc(nullptr);
    CHECK(fake->read().calls[FAKE_CALL_MAP] > 0);
}

ISOLATED_TEST(several_gpus_get_plain_regions)
{
    start(2, "limit=1G");
    torch_alloc(nullptr);
    tarn_pointer_info info;
    REQUIRE_OK(tarn_query(tarn_torch_try_alloc(block, 1, nullptr), &info));
    CHECK_EQ(info.device_ordinal, 1);
    CHECK_EQ(fake->read().calls[FAKE_CALL_MAP], 0);
}

ISOLATED_TEST(settings_can_change_until_a_pool_opens)
{
    start(1, "limmit=1G");
    CHECK_FAILS(tarn_torch_try_alloc(block, 0, nullptr), TARN_ERROR_INVALID_ARGUMENT);
    CHECK_ERROR_SAYS("limmit");
    CHECK_OK(tarn_python_configure("limit=1G"));
    CHECK_FAILS(tarn_torch_try_alloc(2 * GIB, 0, nullptr), TARN_ERROR_OUT_OF_MEMORY);
    CHECK_OK(tarn_python_configure("limit=1G"));
    CHECK_STATUS(tarn_python_configure("limit=2G"), TARN_ERROR_BUSY);
}

ISOLATED_TEST(frees_after_the_driver_has_shut_down_return)
{
    start(1, "");
    CUstream stream = new_stream(0);
    const mempool_id id = {1, 0};
    char *temporary = capture_graph(stream, id);
    char *ptr = torch_alloc(stream);
    fake->shut_down();
    torch_free(ptr, stream);
    tarn_torch_release_graph(0, id);
    CHECK(tarn_pool_of(temporary) == pool_if_open(0));
}

static void retain(void *references)
{
    ++*(int *)references;
}

static void release(void *references)
{
    --*(int *)references;
}

ISOLATED_TEST(cupy_reuses_what_torch_freed)
{
    start(1, "limit=100M");
    int references = 0;
    cupy_lease *lease = NOT_NULL(tarn_cupy_lease(0, nullptr, true, &references, retain, release));
    char *tensor = torch_alloc(nullptr);
    CHECK_FAILS(tarn_cupy_alloc(lease, block, 0), TARN_ERROR_OUT_OF_MEMORY);
    CHECK_EQ(references, 0);
    torch_free(tensor, nullptr);
    CHECK(tarn_cupy_alloc(lease, block, 0) == tensor);
    CHECK_OK(tarn_cupy_end_lease(lease));
}

static void check_array_waits_for_its_stream(CUstream stream, bool attach)
{
    int references = 0;
    cupy_lease *lease = NOT_NULL(tarn_cupy_lease(0, stream, attach, &references, retain, release));
    char *array = NOT_NULL(tarn_cupy_alloc(lease, block, 0));
    CHECK_EQ(references, 1);
    /* The fake runs the per-thread stream's work on its default stream. */
    fake->launch(stream == CU_STREAM_PER_THREAD ? nullptr : stream, array, block);
    tarn_cupy_free(lease, array, 0);
    CHECK_EQ(references, 0);
    CHECK_OK(tarn_cupy_end_lease(lease));
    if (stream != CU_STREAM_PER_THREAD)
        REQUIRE(cuStreamDestroy(stream) == CUDA_SUCCESS);

    CUstream next = new_stream(0);
    char *other = torch_alloc(next);
    CHECK(apart(other, array));
    torch_free(other, next);
    CHECK_EQ(reserved_after_trim(), 0);
}

ISOLATED_TEST(an_array_waits_for_its_stream_of_any_kind)
{
    start(1, "");
    check_array_waits_for_its_stream(new_stream(0), true);
    check_array_waits_for_its_stream(new_stream(0), false);
    check_array_waits_for_its_stream(CU_STREAM_PER_THREAD, true);
}
