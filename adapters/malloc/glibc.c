#include "glibc.h"

#include "errors.h"

#include <dlfcn.h>
#include <link.h>
#include <malloc.h>
#include <unistd.h>

static _Atomic uintptr_t first_break;
static atomic_bool has_mappings; /* glibc has had memory beyond its main heap */

static struct code {
    uintptr_t base;
    size_t size;
} libc_code, loader_code;

void *next_definition(void *_Atomic *known, const char *name)
{
    if (!LOAD(*known, relaxed))
        STORE(*known, dlsym(RTLD_NEXT, name), relaxed);
    return LOAD(*known, relaxed);
}

size_t glibc_usable_size(void *ptr)
{
    return NEXT(malloc_usable_size)(ptr);
}

int glibc_trim(size_t pad)
{
    return NEXT(malloc_trim)(pad);
}

void glibc_note_start(void)
{
    uintptr_t none = 0;

    if (UNLIKELY(!LOAD(first_break, relaxed)))
        atomic_compare_exchange_strong(&first_break, &none, (uintptr_t)sbrk(0));
}

/* glibc aborts on a pointer that is not its own, so it is given only those that may be. */
COLD static bool may_be_mapped(const void *ptr, size_t main_heap_bytes)
{
    struct errors errors;
    tarn_pointer_info info;

    if (!LOAD(has_mappings, relaxed)) {
        struct mallinfo2 totals = mallinfo2();

        if (totals.hblks == 0 && totals.arena == main_heap_bytes)
            return false;
        STORE(has_mappings, true, relaxed);
    }

    /* A wrapped range may hide a block of the pool. */
    errors_save(&errors);
    bool is_tracked = tarn_query(ptr, &info) == TARN_OK;
    errors_restore(&errors);
    return !is_tracked;
}

bool glibc_may_own(const void *ptr)
{
    glibc_note_start();

    uintptr_t base = LOAD(first_break, relaxed);
    size_t size = (uintptr_t)sbrk(0) - base;
    return (uintptr_t)ptr % alignof(max_align_t) == 0 &&
           ((uintptr_t)ptr - base < size || may_be_mapped(ptr, size));
}

static bool holds(struct code code, uintptr_t address)
{
    return address - code.base < code.size;
}

bool glibc_has_code_at(const void *address)
{
    return holds(libc_code, (uintptr_t)address) || holds(loader_code, (uintptr_t)address);
}

static int note_object(struct dl_phdr_info *object, size_t, void *)
{
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        struct code code = {object->dlpi_addr + segment->p_vaddr, segment->p_memsz};

        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X))
            continue;
        if (holds(code, (uintptr_t)__libc_malloc))
            libc_code = code;
        else if (object->dlpi_addr == _r_debug.r_ldbase)
            loader_code = code;
    }
    return 0;
}

void glibc_note_code(void)
{
    dl_iterate_phdr(note_object, nullptr);
}
