/* The provider object: an operation table, and what its memory is like. */
#ifndef TARN_PROVIDER_PROVIDER_H
#define TARN_PROVIDER_PROVIDER_H

#include "base/error.h"
#include "device/device.h"

#include <tarn/pointer.h>

struct tarn_provider {
    const tarn_provider_ops *ops;
    void *state;
    tarn_provider_info info; /* with every default filled in */
    bool is_self_contained;  /* no other provider competes for its memory */
    bool covers_peers;       /* it opens all its memory to its device's enabled peers */
    atomic_size_t references;
    struct gauge reserved; /* by all its pools */
    bool has_settings;     /* it is a device's built-in provider */
    struct settings settings;
};

#define PROVIDER_CALL(provider, operation, ...)    \
    PLUGIN_CALL((provider)->ops->name, #operation, \
                (provider)->ops->operation((provider)->state, __VA_ARGS__))

tarn_status provider_fill(const tarn_provider *provider, void *base, int byte, size_t size);
tarn_status provider_copy(const tarn_provider *provider, void *to, const void *from, size_t size);

/* What the tracker says of a new region of such memory, but for its pool and provider. */
tarn_pointer_info describe_region(const tarn_provider_info *memory, void *base, size_t size);

/* Fills in the defaults of `memory`, which then holds a handle on its device. If it names neither
 * device nor kind, it is like the tracked region around `address`, if there is one. */
tarn_status complete_memory_info_at(const void *address, tarn_provider_info *memory);

#endif
