#include "early.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

static char *block;
static _Atomic int handler_calls;

/* Too large for a thread's cache, so it needs the pool's locks. */
static void allocate_in_handler(void)
{
    void *large = malloc(100000);

    handler_calls += large != nullptr;
    free(large);
}

[[gnu::constructor]] static void start(void)
{
    pthread_atfork(allocate_in_handler, allocate_in_handler, allocate_in_handler);
    block = strdup(EARLY_TEXT);
}

[[gnu::destructor]] static void stop(void)
{
    free(block);
    allocate_in_handler();
}

char *early_take_block(void)
{
    char *taken = block;

    block = nullptr;
    return taken;
}

int early_handler_calls(void)
{
    return handler_calls;
}
