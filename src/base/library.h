/* Libraries that are loaded on first use, so that one binary runs with or without them. */
#ifndef TARN_BASE_LIBRARY_H
#define TARN_BASE_LIBRARY_H

#include "base/util.h"

#include <tarn/status.h>

struct symbol {
    const char *name;
    void *pointer;    /* where its address goes */
    bool is_optional; /* if it is absent, the address is NULL */
};

struct library {
    const char *const *sonames; /* best first, ending in NULL; one that is loaded already wins */
    const struct symbol *symbols;
    size_t symbol_count;
    atomic_bool is_loaded;
};

/* Resolves all symbols, once. A failure is TARN_ERROR_NO_DRIVER, and a later call tries again. */
tarn_status library_load(struct library *library);

#endif
