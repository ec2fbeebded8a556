/* The sanitizers are reached through weak symbols and Valgrind through client requests, so the
 * library needs neither at run time. */
#include "base/checkers.h"

#ifdef TARN_HAS_VALGRIND
#include <valgrind/memcheck.h>
#else
/* Each request goes unanswered, as it does outside Valgrind. */
#define UNANSWERED(a, b, c) ((void)(a), (void)(b), (void)(c), 0)
#define VALGRIND_GET_VBITS(base, bits, size) UNANSWERED(base, bits, size)
#define VALGRIND_MAKE_MEM_NOACCESS(base, size) UNANSWERED(base, size, 0)
#define VALGRIND_MAKE_MEM_DEFINED(base, size) UNANSWERED(base, size, 0)
#define VALGRIND_CREATE_MEMPOOL(owner, zone, is_zeroed) (void)UNANSWERED(owner, zone, is_zeroed)
#define VALGRIND_DESTROY_MEMPOOL(owner) (void)(owner)
#define VALGRIND_MEMPOOL_ALLOC(owner, block, size) (void)UNANSWERED(owner, block, size)
#define VALGRIND_MEMPOOL_FREE(owner, block) (void)UNANSWERED(owner, block, 0)
#endif

/* Named through labels, since the sanitizers' own names are reserved in C. */
#define SANITIZER_CALL(name, symbol) \
    [[gnu::weak, gnu::visibility("default")]] void name(const void *, size_t) __asm__(symbol)

SANITIZER_CALL(asan_poison, "__asan_poison_memory_region");
SANITIZER_CALL(asan_unpoison, "__asan_unpoison_memory_region");
SANITIZER_CALL(lsan_add_root, "__lsan_register_root_region");
SANITIZER_CALL(lsan_remove_root, "__lsan_unregister_root_region");

bool checker_is_present(void)
{
    char byte = 0;
    char validity = 0;

    /* Valgrind's other tools, such as its profilers, leave this request unanswered. */
    return asan_poison || VALGRIND_GET_VBITS(&byte, &validity, 1) == 1;
}

void checker_forbid(const void *base, size_t size)
{
    if (asan_poison)
        asan_poison(base, size);
    (void)VALGRIND_MAKE_MEM_NOACCESS(base, size);
}

void checker_allow(const void *base, size_t size)
{
    if (asan_unpoison)
        asan_unpoison(base, size);
    (void)VALGRIND_MAKE_MEM_DEFINED(base, size);
}

/* New blocks count as initialised: Valgrind cannot see a device or another process write them. */
void checker_add_owner(const void *owner)
{
    VALGRIND_CREATE_MEMPOOL(owner, 0, true);
}

void checker_remove_owner(const void *owner)
{
    VALGRIND_DESTROY_MEMPOOL(owner);
}

void checker_note_alloc(const void *owner, const void *block, size_t size)
{
    if (owner)
        VALGRIND_MEMPOOL_ALLOC(owner, block, size);
}

/* Valgrind forbids the whole block by itself, which is the caller's to decide. */
void checker_note_free(const void *owner, const void *block, size_t size)
{
    if (owner) {
        VALGRIND_MEMPOOL_FREE(owner, block);
        (void)VALGRIND_MAKE_MEM_DEFINED(block, size);
    }
}

void checker_set_searched(const void *base, size_t size, bool is_searched)
{
    if (lsan_add_root)
        (is_searched ? lsan_add_root : lsan_remove_root)(base, size);
}
