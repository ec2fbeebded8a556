/* Tarn and its peers. Their functions run only in a worker, which serves one contender, and they
 * report trouble through fail(). */
#ifndef BENCH_CONTENDER_H
#define BENCH_CONTENDER_H

#include "contenders/allocator.h"
#include "row.h"
#include "support.h"

#include <tarn/status.h>

enum {
    SERVES_HOST = 1 << 0,
    SERVES_CUDA_DEVICE = 1 << 1,
    SERVES_CUDA_OTHER = 1 << 2, /* pinned and shared memory */
    ALLOCATES = 1 << 3,
    STREAM_ORDERED = 1 << 4,
    LOOKS_UP = 1 << 5,
    IS_TARN = 1 << 6,
    ALIGNS = 1 << 7,
    ZEROES_AND_RESIZES = 1 << 8,
    HAS_POOLS = 1 << 9, /* many may be open at once, in the style CALL_POOL */
};

/* What is known of a contender once it has loaded. */
typedef struct profile {
    target memory; /* Tarn finds it from the spec; a peer is told */
    unsigned traits;
    char origin[MESSAGE_SIZE]; /* the file that it came from, or Tarn's device */
} profile;

typedef struct contender {
    const char *name;
    const char *argument; /* Tarn's spec, or a plug-in's file */
    unsigned traits;
    void (*load)(const char *argument, profile *self);
    allocator (*open)(const row *work); /* an empty pool */
} contender;

contender tarn_contender(const char *spec);
contender plugin_contender(const char *file);

/* Fails with Tarn's message. */
void check_tarn(tarn_status status);

extern const contender glibc_peer, jemalloc_peer, tcmalloc_peer, mimalloc_peer;
extern const contender umf_default_peer, umf_tuned_peer, umf_on_tarn_peer;
extern const contender cuda_alloc_peer, cuda_async_peer, cuda_attribute_peer;

/* Ends with NULL. */
extern const contender *const known_peers[];

bool traits_serve(unsigned traits, const target *memory);
bool traits_suit(unsigned traits, const row *work);

/* Loads the first of the NULL-ended `names` that is installed, and notes its path if asked. */
void *load_library(const char *const *names, profile *self);
entry_point find_function(void *library, const char *name);

/* A pool whose blocks are wrapped regions of `work->max_size` bytes. */
allocator open_wrapped_regions(const row *work);

#endif
