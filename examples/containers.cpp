// Puts standard containers in a pool, and shows what running out looks like.
#include <memory>
#include <print>
#include <string>
#include <tarn/tarn.hpp>
#include <vector>

static int use_containers(tarn_pool *pool)
{
    std::vector<float, tarn::allocator<float>> samples(1000, tarn::allocator<float>(pool));
    std::println("the samples are in pool '{}'", tarn_pool_name(tarn_pool_of(samples.data())));

    tarn::memory_resource resource(pool);
    std::pmr::vector<std::pmr::string> lines(&resource);
    lines.emplace_back(200, 'x');
    std::println("the text is in pool '{}'", tarn_pool_name(tarn_pool_of(lines[0].data())));

    try {
        samples.resize(100'000'000);
    } catch (const std::bad_alloc &error) {
        std::println("as expected: {}", error.what());
        return 0;
    }
    return 1;
}

int main()
{
    tarn_pool *pool = nullptr;

    if (tarn_pool_open("host,name=staging,limit=16M", &pool) != TARN_OK) {
        std::println(stderr, "containers: {}", tarn_last_error());
        return 1;
    }
    const std::unique_ptr<tarn_pool, decltype(&tarn_pool_destroy)> owner(pool, tarn_pool_destroy);
    try {
        return use_containers(pool);
    } catch (const std::exception &error) {
        std::println(stderr, "containers: {}", error.what());
        return 1;
    }
}
