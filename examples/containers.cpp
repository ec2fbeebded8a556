// Puts standard containers in a pool, and shows what running out looks like.
#include <iostream>
#include <memory>
#include <print>
#include <stdexcept>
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
    std::unique_ptr<tarn_pool, decltype(&tarn_pool_destroy)> pool(nullptr, tarn_pool_destroy);

    try {
        if (tarn_pool_open("host,name=staging,limit=16M", std::out_ptr(pool)) != TARN_OK)
            throw std::runtime_error(tarn_last_error());
        return use_containers(pool.get());
    } catch (const std::exception &error) {
        std::cerr << "containers: " << error.what() << '\n';
        return 1;
    }
}
