/* A library with hidden visibility that links Tarn for itself. It is built twice. */
#ifndef TEST_PLUGIN_H
#define TEST_PLUGIN_H

#include <tarn/tarn.h>

#define PLUGIN_SYMBOL "plugin_calls"

typedef struct plugin {
    /* Opens a pool and returns a block of it, or NULL. */
    void *(*allocate)(const char *spec, size_t size);
    /* Frees the block, destroys its pool, and says whether both worked. */
    bool (*dispose)(void *block);
} plugin;

#endif
