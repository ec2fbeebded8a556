// PyTorch's CUDA caching allocator as a peer, called from C++. EXPANDABLE selects its expandable
// segments. It needs an installed PyTorch, so build-pytorch compiles it and CMake does not.
#include "peer.h"

#include <c10/core/AllocatorConfig.h>
#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAFunctions.h>

#include <exception>
#include <stdexcept>
#include <string>

namespace
{
namespace caching = c10::cuda::CUDACachingAllocator;

// PyTorch has one allocator for the process, so a pool is only the arguments of its calls.
struct pool {
    c10::DeviceIndex device;
    cudaStream_t stream;
} the_pool;

thread_local std::string cause;

void *failed(const char *message)
{
    cause = message;
    return nullptr;
}

// A PyTorch that lacks expandable segments only warns, so look at the segment that it makes.
bool start()
{
    c10::CachingAllocator::setAllocatorSettings(EXPANDABLE ? "expandable_segments:True"
                                                           : "expandable_segments:False");
    caching::init(c10::cuda::device_count_ensure_non_zero());
    c10::cuda::set_device(the_pool.device);

    caching::raw_delete(caching::raw_alloc_with_stream(1, the_pool.stream));
    if (caching::snapshot().segments.at(0).is_expandable != EXPANDABLE)
        throw std::runtime_error("this PyTorch ignores the expandable_segments setting");
    caching::emptyCache();
    return true;
}

void *open_pool(int ordinal, void *stream)
{
    the_pool = {static_cast<c10::DeviceIndex>(ordinal), static_cast<cudaStream_t>(stream)};
    try {
        [[maybe_unused]] static const bool started = start();
        caching::resetPeakStats(the_pool.device);
        caching::resetAccumulatedStats(the_pool.device);
        return &the_pool;
    } catch (const std::exception &error) {
        return failed(error.what());
    }
}

void close_pool(void *)
{
    caching::emptyCache();
}

void *allocate(void *, size_t size)
{
    try {
        return caching::raw_alloc_with_stream(size, the_pool.stream);
    } catch (const std::exception &error) {
        return failed(error.what());
    }
}

void release(void *, void *block, size_t)
{
    caching::raw_delete(block);
}

void read_usage(void *, tarn_bench_usage *usage)
{
    const auto stats = caching::getDeviceStats(the_pool.device);
    const auto all = static_cast<size_t>(c10::CachingAllocator::StatType::AGGREGATE);

    usage->peak_reserved_bytes = stats.reserved_bytes[all].peak;
    usage->provider_calls = stats.num_device_alloc + stats.num_device_free;
}

const char *last_error()
{
    return cause.c_str();
}
} // namespace

const tarn_bench_peer tarn_bench_plugin = {
    .version = TARN_BENCH_PEER_VERSION,
    .cuda_device = true,
    .stream_ordered = true,
    .open = open_pool,
    .close = close_pool,
    .alloc = allocate,
    .free = release,
    .usage = read_usage,
    .last_error = last_error,
};
