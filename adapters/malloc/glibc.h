/* glibc's own allocator, which serves what the pool may not. */
#ifndef TARN_MALLOC_GLIBC_H
#define TARN_MALLOC_GLIBC_H

#include <stddef.h>

/* Exported under these names too, so reaching them needs no dlsym, which allocates. */
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_memalign(size_t alignment, size_t size);
void *__libc_realloc(void *ptr, size_t size);
void __libc_free(void *ptr);

size_t glibc_usable_size(void *ptr);
int glibc_trim(size_t pad);

/* The function that this library's own of that name hides. */
#define NEXT(function)                                          \
    __extension__({                                             \
        static void *_Atomic known;                             \
        (typeof(function) *)next_definition(&known, #function); \
    })

void *next_definition(void *_Atomic *known, const char *name);

/* Notes where glibc's main heap starts, if it has not been noted yet. Called before each
 * allocation from glibc. */
void glibc_note_start(void);

/* For an address outside the pool: false if it is certainly no block of glibc's. */
bool glibc_may_own(const void *ptr);

/* Whether the address is in the code of libc or the loader, once glibc_note_code has run. */
bool glibc_has_code_at(const void *address);
void glibc_note_code(void);

#endif
