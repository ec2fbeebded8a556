/* What a test may ask of the fake Level Zero driver, beyond control.h. */
#ifndef FAKE_LEVEL_ZERO_CONTROL_H
#define FAKE_LEVEL_ZERO_CONTROL_H

#include "control.h"

#define FAKE_LEVEL_ZERO_SYMBOL "fake_level_zero"
constexpr int FAKE_SUB_DEVICES = 2;
constexpr int FAKE_COMPUTE_GROUP = 1;
constexpr int FAKE_FIRST_PCI_BUS = 1;
constexpr size_t FAKE_LARGEST_PLAIN_SIZE = (size_t)4 << 30;

/* To be read and written only while no other thread calls the driver. */
typedef struct fake_level_zero_state {
    bool lacks_extensions;
    size_t resident_bytes;
    uint64_t relaxed_allocations;
    uint64_t blocking_frees;
    uint64_t deferred_frees;
    void *last_context; /* of the latest allocation or piece */
    void *last_device;
} fake_level_zero_state;

#endif
