/* Tells a story again and again, failing a later call beneath Tarn each time: metadata allocations,
 * system calls, and each call of the fake provider or driver. --spec names the pool, and may have
 * "custom" or "unreserving" as its device, for the fake provider. */
#ifndef TEST_FAULTS_SWEEP_H
#define TEST_FAULTS_SWEEP_H

#include "support/gpu.h"
#include "support/pools.h"

/* Makes a call during which the fault may strike. It may fail only then, with a fitting error, and
 * must succeed when it is made again. */
#define STEP(call)    \
    do                \
        step_begin(); \
    while (step_has_failed((call), #call, __FILE__, __LINE__))

/* For a call that returns a block. */
#define STEP_TO(block, call) STEP(((block) = (call)) ? TARN_OK : tarn_last_status())

/* For a call that ends its object even if it fails. */
#define LAST_STEP(call) (step_begin(), (void)step_has_failed((call), #call, __FILE__, __LINE__))

void step_begin(void);
bool step_has_failed(tarn_status status, const char *text, const char *file, int line);

/* For isolated tests. The story gets a new pool, and must undo all else that it does. With no
 * story, the faults strike the opening of the pool. */
void sweep(void (*story)(tarn_pool *pool));

/* Makes the sweep also fail what a process allocates only once, at the price of a fork each. */
void sweep_first_uses_too(void);

/* Skips the test unless --spec names a GPU. */
void sweep_on_gpu(void (*story)(tarn_pool *pool));

#endif
