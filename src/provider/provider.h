/* The provider object: an operation table, and what its memory is like. */
#ifndef TARN_PROVIDER_PROVIDER_H
#define TARN_PROVIDER_PROVIDER_H

#include "base/error.h"
#include "device/device.h"

#include <sys/types.h>
#include <tarn/pointer.h>

struct tarn_provider {
    const tarn_provider_ops *ops;
    void *state;
    tarn_provider_info info; /* with every default filled in */
    bool is_self_contained;  /* no other provider competes for its memory */
    bool covers_peers;       /* it opens all its memory to its device's enabled peers */
    _Atomic pid_t owner;     /* 0 if a forked child gets its own copy of the memory */
    atomic_size_t references;
    struct gauge reserved; /* by all its pools */
    bool has_settings;     /* it is a device's built-in provider */
    struct settings settings;
};

#define PROVIDER_CALL(provider, operation, ...)    \
    PLUGIN_CALL((provider)->ops->name, #operation, \
                (provider)->ops->operation((provider)->state, __VA_ARGS__))

/* For memory that a forked child shares, or does not get. The child has a copy of the books, so it
 * would hand out what the parent does, and give back what the parent still uses. */
void provider_bind_to_process(tarn_provider *provider);

/* Whether it is bound to another process. The second refuses it if so. */
bool provider_is_inherited(const tarn_provider *provider);
tarn_status provider_check_owner(const tarn_provider *provider);

/* Binds a provider whose memory lies in that of `beneath`, if that is bound. NULL is fine. */
void provider_bind_like(tarn_provider *provider, const tarn_provider *beneath);

tarn_status provider_fill(const tarn_provider *provider, void *base, int byte, size_t size);
tarn_status provider_copy(const tarn_provider *provider, void *to, const void *from, size_t size);

/* What the tracker says of a new region of such memory, but for its pool and provider. */
tarn_pointer_info describe_region(const tarn_provider_info *memory, void *base, size_t size);

/* Fills in the defaults of `memory`, which then holds a handle on its device. If it names neither
 * device nor kind, it is like the tracked region around `address`, if there is one. */
tarn_status complete_memory_info_at(const void *address, tarn_provider_info *memory);

#endif
