/* A provider on the public table that counts its calls, has a capacity, reuses addresses at once,
 * and fails or stops when told. A call that breaks the table's rules fails the test, and so does
 * memory that is still out when the test ends. */
#ifndef TEST_FAKE_PROVIDER_H
#define TEST_FAKE_PROVIDER_H

#include <tarn/tarn.h>

constexpr size_t FAKE_PROVIDER_GRANULE = (size_t)2 << 20;
#define FAKE_PROVIDER_FAILURE "the fake provider was told to fail"

typedef struct fake_provider fake_provider;

typedef struct fake_provider_options {
    size_t capacity; /* by default 16 GiB, or 2 under an emulator */
    tarn_memory_kind kind;
    bool inaccessible;     /* the CPU faults on it */
    bool reserves;         /* offers reserve, unreserve, back and unback */
    bool poorly_aligned;   /* every grant starts 256 bytes past a page */
    bool no_fill_and_copy; /* leaves those two out of the table */
} fake_provider_options;

typedef enum provider_call {
    PROVIDER_ALLOC = 1,
    PROVIDER_FREE = 2,
    PROVIDER_RESERVE = 4,
    PROVIDER_UNRESERVE = 8,
    PROVIDER_BACK = 16,
    PROVIDER_UNBACK = 32,
    PROVIDER_FILL = 64,
    PROVIDER_COPY = 128,
    PROVIDER_GETS = PROVIDER_ALLOC | PROVIDER_RESERVE | PROVIDER_BACK,
    PROVIDER_RETURNS = PROVIDER_FREE | PROVIDER_UNRESERVE | PROVIDER_UNBACK,
} provider_call;

typedef struct fake_provider_state {
    size_t used_bytes;
    size_t peak_bytes;
    size_t reservations;
    uint64_t memory_calls; /* all but fill and copy */
    uint64_t data_calls;   /* fill and copy */
    uint64_t injected_failures;
    bool destroyed;
} fake_provider_state;

/* Runs at the end of a call that succeeded, with no lock held: it may block, or call Tarn. */
typedef void (*provider_hook)(provider_call call, void *base, size_t size, void *context);

/* The fake lasts until the test ends. */
fake_provider *fake_provider_create(fake_provider_options options);
tarn_provider *fake_provider_handle(fake_provider *fake);

/* Gives up the Tarn handle before the test ends. */
void fake_provider_drop_handle(fake_provider *fake);

fake_provider_state fake_provider_read(fake_provider *fake);

/* Of the calls in the mask, lets `skip` through and fails the next `count` with `status`. */
void fake_provider_fail(fake_provider *fake, unsigned calls, unsigned skip, unsigned count,
                        tarn_status status);

/* Accepts that the test leaves memory out, after it made a release fail. */
void fake_provider_allow_leaks(fake_provider *fake);

void fake_provider_hook(fake_provider *fake, provider_hook hook, void *context);

/* Copies to or from the fake's memory, behind Tarn's back. */
bool fake_provider_copy(fake_provider *fake, void *to, const void *from, size_t size);

bool fake_provider_is_backed(fake_provider *fake, const void *base, size_t size);

#endif
