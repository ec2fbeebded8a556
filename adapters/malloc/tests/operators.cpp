/* new and delete. One build replaces the aligned pair, as the standard lets a program do. */
#include <cstdint>
#include <cstdlib>
#include <new>
#include <pthread.h>
#include <tarn/tarn.h>

extern "C" {
#include "support/harness.h"
}

namespace
{
int handler_calls;
void *reserve;
const std::align_val_t page{4096};
} // namespace

#ifdef REPLACES_ALIGNED_PAIR
static int replaced_calls;

void *operator new(std::size_t size, std::align_val_t alignment)
{
    void *block = std::aligned_alloc(static_cast<std::size_t>(alignment), size);

    replaced_calls++;
    return block ? block : throw std::bad_alloc();
}

void operator delete(void *ptr, std::align_val_t /*alignment*/) noexcept
{
    replaced_calls++;
    std::free(ptr);
}
#endif

template <typename Delete>
static void check_pair(void *block, std::size_t alignment, Delete release)
{
    tarn_pool *pool = tarn_pool_of(block);
    const std::size_t size = tarn_usable_size(block);
    tarn_stats before;
    tarn_stats after;

    CHECK_LE(40, size);
    CHECK_EQ(reinterpret_cast<std::uintptr_t>(block) % alignment, 0);
    CHECK_OK(tarn_pool_stats(pool, &before));
    release(block);
    CHECK_OK(tarn_pool_stats(pool, &after));
    CHECK_EQ(after.live_bytes + size, before.live_bytes);
}

TEST(every_form_uses_the_pool)
{
    using std::nothrow;

    check_pair(operator new(40), 16, [](void *p) { operator delete(p); });
    check_pair(operator new(40), 16, [](void *p) { operator delete(p, 40); });
    check_pair(operator new(40, nothrow), 16, [](void *p) { operator delete(p, nothrow); });
    check_pair(operator new[](40), 16, [](void *p) { operator delete[](p); });
    check_pair(operator new[](40), 16, [](void *p) { operator delete[](p, 40); });
    check_pair(operator new[](40, nothrow), 16, [](void *p) { operator delete[](p, nothrow); });
    check_pair(operator new(40, page), 4096, [](void *p) { operator delete(p, page); });
    check_pair(operator new(40, page), 4096, [](void *p) { operator delete(p, 40, page); });
    check_pair(operator new(40, page, nothrow), 4096,
               [](void *p) { operator delete(p, page, nothrow); });
    check_pair(operator new[](40, page), 4096, [](void *p) { operator delete[](p, page); });
    check_pair(operator new[](40, page), 4096, [](void *p) { operator delete[](p, 40, page); });
    check_pair(operator new[](40, page, nothrow), 4096,
               [](void *p) { operator delete[](p, page, nothrow); });
#ifdef REPLACES_ALIGNED_PAIR
    CHECK_EQ(replaced_calls, 12);
#endif
}

template <typename New> static bool throws(New allocate)
{
    try {
        allocate();
    } catch (const std::bad_alloc &) {
        return true;
    }
    return false;
}

/* These two need TARN_CONF=malloc.limit=64M. */
TEST(failure_throws_or_gives_null)
{
    CHECK(throws([] { operator delete(operator new(GIB)); }));
    CHECK(throws([] { operator delete[](operator new[](GIB, page), page); }));
    std::set_new_handler([] { throw std::bad_alloc(); });
    reserve = operator new(GIB, std::nothrow);
    CHECK(!reserve);
    reserve = operator new[](GIB, page, std::nothrow);
    CHECK(!reserve);
    std::set_new_handler(nullptr);
}

TEST(the_new_handler_can_make_room)
{
    reserve = operator new(40 * MIB);
    std::set_new_handler([] {
        handler_calls++;
        operator delete(reserve);
        std::set_new_handler(nullptr);
    });
    operator delete(operator new(40 * MIB));
    CHECK_EQ(handler_calls, 1);
}
