/* C++'s new and delete, under their Itanium ABI names, so that C programs load no C++ run time.
 *
 * A program may replace only the plain or only the aligned pair, and expect the other forms to call
 * it. So those go through the exported names. When memory runs out, the run time's own operator
 * takes over: it tries malloc again, calls the new-handler, and throws or catches bad_alloc. */
#include "errors.h"
#include "heap.h"

#include <dlfcn.h>
#include <stdlib.h>

EXPORT void *new_plain(size_t size) __asm__("_Znwm");
EXPORT void *new_aligned(size_t size, size_t alignment) __asm__("_ZnwmSt11align_val_t");
EXPORT void *new_array(size_t size) __asm__("_Znam");
EXPORT void *new_array_aligned(size_t size, size_t alignment) __asm__("_ZnamSt11align_val_t");
EXPORT void delete_plain(void *ptr) __asm__("_ZdlPv");
EXPORT void delete_aligned(void *ptr, size_t alignment) __asm__("_ZdlPvSt11align_val_t");
EXPORT void delete_array(void *ptr) __asm__("_ZdaPv");
EXPORT void delete_array_aligned(void *ptr, size_t alignment) __asm__("_ZdaPvSt11align_val_t");

/* The run time may have come with a plug-in, outside the global scope. */
COLD static void *runtime_operator(const char *name)
{
    static const char *const sonames[] = {"libstdc++.so.6", "libc++.so.1"};
    void *function = dlsym(RTLD_NEXT, name);

    for (size_t i = 0; !function && i < COUNT_OF(sonames); i++) {
        void *library = dlopen(sonames[i], RTLD_LAZY | RTLD_NOLOAD);

        function = library ? dlsym(library, name) : nullptr;
    }
    return function;
}

COLD static void *throwing_operator(const char *name)
{
    void *function = runtime_operator(name);

    if (function)
        return function;
    report("operator new is out of memory, and no shared C++ run time is there to throw bad_alloc");
    abort();
}

void *new_plain(size_t size)
{
    void *block = malloc(size);

    return LIKELY(block) ? block : ((typeof(new_plain) *)throwing_operator("_Znwm"))(size);
}

void *new_aligned(size_t size, size_t alignment)
{
    void *block = aligned_alloc(alignment, size);

    if (LIKELY(block))
        return block;
    return ((typeof(new_aligned) *)throwing_operator("_ZnwmSt11align_val_t"))(size, alignment);
}

void delete_plain(void *ptr)
{
    free(ptr);
}

void delete_aligned(void *ptr, size_t)
{
    free(ptr);
}

void *new_array(size_t size)
{
    return new_plain(size);
}

void *new_array_aligned(size_t size, size_t alignment)
{
    return new_aligned(size, alignment);
}

void delete_array(void *ptr)
{
    delete_plain(ptr);
}

void delete_array_aligned(void *ptr, size_t alignment)
{
    delete_aligned(ptr, alignment);
}

#define UNPACK(...) __VA_ARGS__

/* A nothrow form has to catch what a replacement or a new-handler throws, which only the run time
 * can do. Its operator calls the throwing one above. */
#define NOTHROW_NEW(name, parameters, arguments, without_runtime)              \
    EXPORT void *name(UNPACK parameters, const void *tag);                     \
    void *name(UNPACK parameters, const void *tag)                             \
    {                                                                          \
        static void *_Atomic known;                                            \
        if (!LOAD(known, relaxed))                                             \
            STORE(known, runtime_operator(#name), relaxed);                    \
        typeof(name) *function = (typeof(name) *)LOAD(known, relaxed);         \
        return function ? function(UNPACK arguments, tag) : (without_runtime); \
    }

NOTHROW_NEW(_ZnwmRKSt9nothrow_t, (size_t size), (size), malloc(size))
NOTHROW_NEW(_ZnamRKSt9nothrow_t, (size_t size), (size), malloc(size))
NOTHROW_NEW(_ZnwmSt11align_val_tRKSt9nothrow_t, (size_t size, size_t alignment), (size, alignment),
            aligned_alloc(alignment, size))
NOTHROW_NEW(_ZnamSt11align_val_tRKSt9nothrow_t, (size_t size, size_t alignment), (size, alignment),
            aligned_alloc(alignment, size))

#define DELETE(name, call, ...)               \
    EXPORT void name(void *ptr, __VA_ARGS__); \
    void name(void *ptr, __VA_ARGS__)         \
    {                                         \
        call;                                 \
    }

DELETE(_ZdlPvm, delete_plain(ptr), size_t)
DELETE(_ZdaPvm, delete_array(ptr), size_t)
DELETE(_ZdlPvRKSt9nothrow_t, delete_plain(ptr), const void *)
DELETE(_ZdaPvRKSt9nothrow_t, delete_array(ptr), const void *)
DELETE(_ZdlPvmSt11align_val_t, delete_aligned(ptr, alignment), size_t, size_t alignment)
DELETE(_ZdaPvmSt11align_val_t, delete_array_aligned(ptr, alignment), size_t, size_t alignment)
DELETE(_ZdlPvSt11align_val_tRKSt9nothrow_t, delete_aligned(ptr, alignment), size_t alignment,
       const void *)
DELETE(_ZdaPvSt11align_val_tRKSt9nothrow_t, delete_array_aligned(ptr, alignment), size_t alignment,
       const void *)
