/* Talking to whichever memory checker the process runs under: AddressSanitizer, LeakSanitizer or
 * Valgrind's Memcheck. Without one, each call does nothing. */
#ifndef TARN_BASE_CHECKERS_H
#define TARN_BASE_CHECKERS_H

#include "base/util.h"

/* Whether one of them checks accesses. */
bool checker_is_present(void);

void checker_forbid(const void *base, size_t size);
void checker_allow(const void *base, size_t size);

/* Blocks belong to an owner, which is any address that stands for it. Valgrind then says where a
 * block was allocated and freed. A NULL owner leaves it untold. */
void checker_add_owner(const void *owner);
void checker_remove_owner(const void *owner);
void checker_note_alloc(const void *owner, const void *block, size_t size);
void checker_note_free(const void *owner, const void *block, size_t size);

/* Starts or stops the search for leaks looking for pointers in a span's readable pages. */
void checker_set_searched(const void *base, size_t size, bool is_searched);

#endif
