// Tarn for C++17 containers. Both types borrow their pool, which must outlive its blocks.
// Containers read and write their elements, so the pool's memory must be open to the CPU.
#ifndef TARN_TARN_HPP
#define TARN_TARN_HPP

#include <tarn/tarn.h>

#include <cstddef>
#include <cstdio>
#include <limits>
#include <memory_resource>
#include <new>
#include <type_traits>

namespace tarn
{

// A std::bad_alloc that carries this thread's last failure. Making one allocates nothing.
class bad_alloc : public std::bad_alloc
{
  public:
    bad_alloc() noexcept : status_(tarn_last_status())
    {
        std::snprintf(message_, sizeof message_, "%s", tarn_last_error());
    }

    const char *what() const noexcept override
    {
        return message_;
    }
    tarn_status status() const noexcept
    {
        return status_;
    }

  private:
    tarn_status status_;
    char message_[640];
};

namespace detail
{

inline void *allocate(tarn_pool *pool, std::size_t bytes, std::size_t alignment)
{
    // Every block is aligned to 16 bytes, and tarn_alloc is the faster call.
    void *block =
        alignment <= 16 ? tarn_alloc(pool, bytes) : tarn_alloc_aligned(pool, bytes, alignment);
    if (!block)
        throw bad_alloc();
    return block;
}

} // namespace detail

// Resources are equal if they have the same pool, so a container's elements stay in its memory.
class memory_resource final : public std::pmr::memory_resource
{
  public:
    explicit memory_resource(tarn_pool *pool) noexcept : pool_(pool)
    {
    }

    tarn_pool *pool() const noexcept
    {
        return pool_;
    }

  private:
    void *do_allocate(std::size_t bytes, std::size_t alignment) override
    {
        return detail::allocate(pool_, bytes, alignment);
    }

    void do_deallocate(void *block, std::size_t, std::size_t) override
    {
        tarn_free(block);
    }

    bool do_is_equal(const std::pmr::memory_resource &other) const noexcept override
    {
#ifdef __cpp_rtti
        const auto *same_type = dynamic_cast<const memory_resource *>(&other);
        return same_type && same_type->pool_ == pool_;
#else
        return this == &other;
#endif
    }

    tarn_pool *pool_;
};

// The pool follows the elements when containers are moved or swapped, and stays on copy assignment.
template <class T> class allocator
{
  public:
    using value_type = T;
    using propagate_on_container_move_assignment = std::true_type;
    using propagate_on_container_swap = std::true_type;

    explicit allocator(tarn_pool *pool) noexcept : pool_(pool)
    {
    }
    template <class U> allocator(const allocator<U> &other) noexcept : pool_(other.pool())
    {
    }

    [[nodiscard]] T *allocate(std::size_t count)
    {
        constexpr std::size_t size = sizeof(T); // NOLINT(bugprone-sizeof-expression): any T will do
        if (count > std::numeric_limits<std::size_t>::max() / size)
            throw std::bad_array_new_length();
        return static_cast<T *>(detail::allocate(pool_, count * size, alignof(T)));
    }

    void deallocate(T *block, std::size_t) noexcept
    {
        tarn_free(block);
    }

    tarn_pool *pool() const noexcept
    {
        return pool_;
    }

  private:
    tarn_pool *pool_;
};

template <class T, class U> bool operator==(const allocator<T> &a, const allocator<U> &b) noexcept
{
    return a.pool() == b.pool();
}

template <class T, class U> bool operator!=(const allocator<T> &a, const allocator<U> &b) noexcept
{
    return !(a == b);
}

} // namespace tarn

#endif
