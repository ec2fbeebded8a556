// tarn.hpp under the standard containers.
#include <tarn/tarn.hpp>

#include <map>
#include <string>
#include <vector>

// The harness is C.
#include <pthread.h>
extern "C" {
#include "support/harness.h"
}

namespace
{

template <class T> using vector = std::vector<T, tarn::allocator<T>>;

tarn_pool *open_pool(const char *spec)
{
    tarn_pool *pool = nullptr;
    REQUIRE_OK(tarn_pool_open(spec, &pool));
    test_defer([](void *opened) { CHECK_OK(tarn_pool_destroy(static_cast<tarn_pool *>(opened))); },
               pool);
    return pool;
}

size_t live_bytes(tarn_pool *pool)
{
    tarn_stats stats;
    CHECK_OK(tarn_pool_stats(pool, &stats));
    return stats.live_bytes;
}

template <class Error, class Body> bool throws(Body body)
{
    try {
        body();
    } catch (const Error &) {
        return true;
    }
    return false;
}

} // namespace

TEST(nested_containers_live_in_the_resources_pool)
{
    tarn_pool *pool = open_pool("host");
    tarn::memory_resource resource(pool);
    {
        std::pmr::map<int, std::pmr::string> names(&resource);
        for (int i = 0; i < 100; i++)
            names[i].assign(100, 'x');
        CHECK(tarn_pool_of(&names[7]) == pool);
        CHECK(tarn_pool_of(names[7].data()) == pool);
        CHECK_LE(100 * 100, live_bytes(pool));
    }
    CHECK_EQ(live_bytes(pool), 0);
}

TEST(an_allocator_rebinds_and_honours_alignment)
{
    struct alignas(8192) page {
        char byte;
    };
    tarn_pool *pool = open_pool("host");
    tarn::memory_resource resource(pool);
    const tarn::allocator<char> bytes(pool);
    {
        const vector<char> first(1, 'a', bytes);
        const vector<page> pages(3, bytes);
        CHECK_EQ(reinterpret_cast<uintptr_t>(pages.data()) % alignof(page), 0);

        void *block = resource.allocate(1, MIB);
        CHECK_EQ(reinterpret_cast<uintptr_t>(block) % MIB, 0);
        resource.deallocate(block, 1, MIB);

        std::map<int, int, std::less<>, tarn::allocator<std::pair<const int, int>>> squares(bytes);
        CHECK(tarn_pool_of(&squares[3]) == pool);
    }
    CHECK_EQ(live_bytes(pool), 0);
}

TEST(equality_moves_and_copies_follow_the_pool)
{
    tarn_pool *one = open_pool("host");
    tarn_pool *two = open_pool("host");
    CHECK(tarn::memory_resource(one) == tarn::memory_resource(one));
    CHECK(tarn::memory_resource(one) != tarn::memory_resource(two));
    CHECK(tarn::memory_resource(one) != *std::pmr::new_delete_resource());
    CHECK(tarn::allocator<int>(one) == tarn::allocator<char>(one));
    CHECK(tarn::allocator<int>(one) != tarn::allocator<int>(two));

    vector<int> source(10, 1, tarn::allocator<int>(one));
    vector<int> target{tarn::allocator<int>(two)};
    target = source;
    CHECK(tarn_pool_of(target.data()) == two);
    target = std::move(source);
    CHECK(tarn_pool_of(target.data()) == one);
    CHECK_EQ(live_bytes(two), 0);
}

TEST(a_failure_throws_bad_alloc_with_its_cause)
{
    tarn_pool *pool = open_pool("host,name=small,limit=4M");
    tarn::memory_resource resource(pool);
    vector<int> numbers(10, 5, tarn::allocator<int>(pool));

    CHECK(throws<std::bad_alloc>([&] { std::pmr::vector<char>(8 * MIB, &resource).clear(); }));
    CHECK(throws<std::bad_array_new_length>(
        [&] { CHECK(!numbers.get_allocator().allocate(SIZE_MAX / 2)); }));
    try {
        numbers.resize(2 * MIB);
    } catch (const tarn::bad_alloc &error) {
        CHECK_STATUS(tarn_free(&resource), TARN_ERROR_UNKNOWN_POINTER); // a later failure
        CHECK_CONTAINS(error.what(), "out of memory in pool 'small'");
        CHECK_EQ(error.status(), TARN_ERROR_OUT_OF_MEMORY);
        CHECK_EQ(numbers.size(), 10);
        return;
    }
    CHECK(numbers.empty());
}
