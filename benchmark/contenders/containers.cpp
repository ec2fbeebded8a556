#include "contenders/containers.h"

#include <tarn/tarn.hpp>

namespace
{

// Calls through the base class, as a container does. `volatile` keeps the call virtual.
template <class Call> auto with_resource(void *pool, Call call)
{
    tarn::memory_resource resource(static_cast<tarn_pool *>(pool));
    std::pmr::memory_resource *volatile base = &resource;

    return call(*base);
}

tarn::allocator<char> allocator_on(void *pool)
{
    return tarn::allocator<char>(static_cast<tarn_pool *>(pool));
}

} // namespace

void *resource_allocate(void *pool, size_t size)
{
    try {
        return with_resource(pool, [=](auto &resource) { return resource.allocate(size); });
    } catch (const std::bad_alloc &) {
        return nullptr;
    }
}

void resource_deallocate(void *pool, void *block, size_t size)
{
    with_resource(pool, [=](auto &resource) { resource.deallocate(block, size); });
}

void *container_allocate(void *pool, size_t size)
{
    try {
        return allocator_on(pool).allocate(size);
    } catch (const std::bad_alloc &) {
        return nullptr;
    }
}

void container_deallocate(void *pool, void *block, size_t size)
{
    allocator_on(pool).deallocate(static_cast<char *>(block), size);
}
