/* Ordered pairs of GPUs, and what their driver says of them. A pair is named by its devices'
 * numbers and contexts, not their handles, and is never freed, so it is found with no lock. */
#ifndef TARN_PEER_PAIR_H
#define TARN_PEER_PAIR_H

#include "device/device.h"

struct pair_end {
    tarn_backend backend;
    int ordinal;
    int sub_device;
    void *native_context;
};

struct pair {
    struct pair *next_in_bucket;
    struct pair_end accessor_name;
    struct pair_end owner_name;
    struct peer_link link;

    /* Guarded by the lock in access.c. */
    atomic_size_t enables; /* may be read without it */
    struct link in_enabled;
    tarn_device *accessor; /* handles, held while it is enabled */
    tarn_device *owner;
    bool owns_switch; /* the driver's switch was off, so Tarn turns it off again */
};

/* NULL if nobody has asked about the pair. */
struct pair *pair_find(const tarn_device *accessor, const tarn_device *owner);

/* Asks the driver the first time. The devices are not aliases. */
tarn_status pair_get(const tarn_device *accessor, const tarn_device *owner, struct pair **pair);

#endif
