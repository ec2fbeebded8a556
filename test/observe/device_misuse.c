/* Kernels that write in and around a block, for compute-sanitizer.sh to watch. */
#include "support/cuda_driver.h"
#include "support/pools.h"

constexpr int SIZE = 100;

static const char poke_text[] = ".version 6.3\n"
                                ".target sm_50\n"
                                ".address_size 64\n"
                                ".visible .entry poke(.param .u64 p_byte)\n"
                                "{\n"
                                "    .reg .u64 %byte;\n"
                                "    .reg .u16 %one;\n"
                                "    ld.param.u64 %byte, [p_byte];\n"
                                "    mov.u16 %one, 1;\n"
                                "    st.global.u8 [%byte], %one;\n"
                                "    ret;\n"
                                "}\n";

static void write_byte(size_t offset, bool frees_first)
{
    CUmodule module = nullptr;
    CUfunction poke = nullptr;

    gpu_require();
    if (!cuda.cuLaunchKernel)
        test_skip("needs a real GPU");
    IN_CONTEXT(cuModuleLoadData(&module, poke_text));
    IN_CONTEXT(cuModuleGetFunction(&poke, module, "poke"));

    tarn_pool *pool = pool_open("%s", gpu.name);
    char *block = NOT_NULL(tarn_alloc(pool, SIZE));
    char *byte = block + offset;
    NOT_NULL(tarn_alloc(pool, SIZE)); /* keeps the page mapped, as in a real program */
    if (frees_first)
        CHECK_OK(tarn_free(block));
    IN_CONTEXT(cuLaunchKernel(poke, 1, 1, 1, 1, 1, 1, 0, nullptr, (void *[]){&byte}, nullptr));
    IN_CONTEXT(cuStreamSynchronize(nullptr));
}

TEST(last_byte)
{
    write_byte(SIZE - 1, false);
}

TEST(overrun)
{
    write_byte(SIZE, false);
}

TEST(use_after_free)
{
    write_byte(0, true);
}
