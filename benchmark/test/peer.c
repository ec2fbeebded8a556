/* A plug-in over malloc. TEST_PEER_FAULT names what it does when asked for FAULTY_SIZE bytes. */
#include "peer.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

constexpr int FAULTY_SIZE = 777777;
constexpr int RESERVED_BYTES = 3000;

static bool fault_is(const char *name)
{
    const char *fault = getenv("TEST_PEER_FAULT");

    return fault && strcmp(fault, name) == 0;
}

static void *open_pool(int, void *)
{
    static char pool;

    if (fault_is("crash at start"))
        abort();
    puts("chatter that must stay out of the report");
    fflush(stdout);
    return &pool;
}

static void close_pool(void *)
{
}

/* A block holds only its size, so that a free with the wrong one is caught. */
static void *allocate(void *, size_t size)
{
    if (size == FAULTY_SIZE && fault_is("crash"))
        abort();
    if (size == FAULTY_SIZE && fault_is("hang"))
        pause();
    if (size == 0 || (size == FAULTY_SIZE && fault_is("refuse")))
        return nullptr;

    size_t *block = malloc(sizeof *block);
    if (block)
        *block = size;
    return block;
}

static void release(void *, void *block, size_t size)
{
    if (*(size_t *)block != size)
        abort();
    free(block);
}

static void read_usage(void *, tarn_bench_usage *usage)
{
    usage->peak_reserved_bytes = RESERVED_BYTES;
}

static const char *last_error(void)
{
    return "told to \"refuse\"";
}

const tarn_bench_peer tarn_bench_plugin = {.version = TARN_BENCH_PEER_VERSION,
                                           .open = open_pool,
                                           .close = close_pool,
                                           .alloc = allocate,
                                           .free = release,
                                           .usage = read_usage,
                                           .last_error = last_error};
