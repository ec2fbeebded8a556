#include "providers/hip/calls.h"

struct hip_calls hip_calls;

#define SYMBOL(function) {#function, &hip_calls.function, false},

static const struct symbol symbols[] = {
    FUNCTIONS(SYMBOL){"hipStreamGetId", &hip_calls.hipStreamGetId, true},
};

struct driver_library hip_runtime_library = {
    .library = {.sonames = (const char *const[]){"libamdhip64.so.7", "libamdhip64.so.6",
                                                 "libamdhip64.so.5", nullptr},
                .symbols = symbols,
                .symbol_count = COUNT_OF(symbols)},
};

tarn_status hip_read_version(void)
{
    int version = 0;

    TRY(CALL(hipRuntimeGetVersion, &version));
    STORE(hip_calls.version, version, relaxed);
    return TARN_OK;
}

hipError_t hip_count_devices(int *count)
{
    hipError_t result = QUIETLY(hipGetDeviceCount, count);

    STORE(hip_calls.has_no_device, result == hipErrorNoDevice, relaxed);
    return result;
}
