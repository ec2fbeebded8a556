/* What the libFuzzer targets share. scripts/fuzz runs them. */
#ifndef TEST_FUZZ_H
#define TEST_FUZZ_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define EXPECT(condition) \
    ((condition)          \
         ? (void)0        \
         : (fprintf(stderr, "%s:%d: not true: %s\n", __FILE__, __LINE__, #condition), abort()))

/* setenv would keep every value for ever. `*entry` holds the latest, and starts as NULL. */
static inline void set_variable(char **entry, const char *name, const char *value)
{
    unsetenv(name);
    free(*entry);
    EXPECT(asprintf(entry, "%s=%s", name, value) >= 0 && putenv(*entry) == 0);
}

#endif
