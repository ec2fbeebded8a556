#include "providers/cuda/calls.h"

struct cuda_calls cuda_calls;

#define SYMBOL(function) {#function, &cuda_calls.function, false},

static const struct symbol symbols[] = {
    FUNCTIONS(SYMBOL){"cuMemAdvise", &cuda_calls.advise, false},
    {"cuStreamGetCaptureInfo_v2", &cuda_calls.capture_info, false},
};

struct driver_library cuda_library = {
    .library = {.sonames = (const char *const[]){"libcuda.so.1", nullptr},
                .symbols = symbols,
                .symbol_count = COUNT_OF(symbols)},
};

tarn_status cuda_fail(const char *function, CUresult result)
{
    const char *name = nullptr;
    const char *text = nullptr;

    cuda_calls.cuGetErrorName(result, &name);
    cuda_calls.cuGetErrorString(result, &text);
    return fail_result(function, (int)result, name, text);
}
