/* C++ that a C program loads late. */
#include <cstdint>
#include <new>

extern "C" [[gnu::visibility("default")]] bool catches_bad_alloc()
{
    try {
        ::operator delete(::operator new(PTRDIFF_MAX));
    } catch (const std::bad_alloc &) {
        return true;
    }
    return false;
}
