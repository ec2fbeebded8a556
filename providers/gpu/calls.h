/* A vendor lists its driver's functions once, and gets a table of pointers to them. */
#ifndef TARN_PROVIDERS_GPU_CALLS_H
#define TARN_PROVIDERS_GPU_CALLS_H

#include "base/library.h"

/* NOLINTNEXTLINE(bugprone-macro-parentheses): a declaration. */
#define DECLARE(function) typeof(function) *function;

struct driver_library {
    struct library library;
    _Atomic uint64_t absent_at; /* how many objects the process had loaded at the last miss */
};

/* Resolves the symbols if the process has loaded the library already, and says whether it has. */
bool driver_library_find(struct driver_library *driver);

#endif
