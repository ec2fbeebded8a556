/* The hooks that must throw: PyTorch takes a NULL block for a good one.
 *
 * Python programs and cuDNN's fallbacks catch c10::OutOfMemoryError by type. It is thrown through
 * the C++ ABI, from two symbols of the running PyTorch, so one binary serves every version. */
#include "graphs.h"
#include "torch.h"

#include <cxxabi.h>
#include <stdexcept>
#include <string>

namespace
{

struct source_location {
    const char *function;
    const char *file;
    uint32_t line;
};

/* c10::Error(SourceLocation, std::string). OutOfMemoryError adds no member to that class. */
using error_constructor = void (*)(void *, source_location, std::string);

/* Several times sizeof(c10::Error). */
constexpr size_t error_bytes = 1024;

error_constructor construct_error;
std::type_info *out_of_memory_type;

void destroy_error(void *error)
{
    static_cast<std::exception *>(error)->~exception();
}

[[noreturn]] void throw_last_error()
{
    const bool out_of_memory = tarn_last_status() == TARN_ERROR_OUT_OF_MEMORY;
    /* Libraries that retry with a smaller batch look for these words. */
    std::string message = out_of_memory ? "CUDA out of memory. Tarn: " : "Tarn: ";
    message += tarn_last_error();
    if (out_of_memory && construct_error && out_of_memory_type) {
        void *error = abi::__cxa_allocate_exception(error_bytes);
        construct_error(error, {__func__, "tarn", __LINE__}, message);
        abi::__cxa_throw(error, out_of_memory_type, destroy_error);
    }
    throw std::runtime_error(message);
}

} // namespace

/* If either is NULL, out of memory is a std::runtime_error like any other failure. */
TARN_API void tarn_torch_set_error_type(error_constructor constructor, std::type_info *type)
{
    construct_error = constructor;
    out_of_memory_type = type;
}

TARN_API void *tarn_torch_alloc(size_t size, int device, void *native_stream)
{
    if (size == 0)
        return nullptr;
    void *ptr = tarn_torch_try_alloc(size, device, native_stream);
    if (!ptr)
        throw_last_error();
    return ptr;
}

TARN_API void tarn_torch_record_stream(void *ptr, void *native_stream)
{
    if (tarn_torch_try_record_stream(ptr, native_stream) != TARN_OK)
        throw_last_error();
}

TARN_API void tarn_torch_empty_cache()
{
    if (tarn_python_trim() != TARN_OK)
        throw_last_error();
}
