/* A fake Level Zero driver, for the real loader to load. Each file fills in some of the tables that
 * the loader asks for. */
#ifndef FAKE_LEVEL_ZERO_H
#define FAKE_LEVEL_ZERO_H

#include "level_zero_control.h"
#include "model.h"

#include <string.h>

#pragma GCC visibility push(default)
#include <level_zero/ze_ddi.h>

extern fake_level_zero_state fake_level_zero;
#pragma GCC visibility pop

/* The API fixes the parameters, needed or not. */
#pragma GCC diagnostic ignored "-Wunused-parameter"

typedef struct level_zero_device {
    int ordinal;
    int sub_device; /* -1 for a whole device; its parts draw on its memory */
} level_zero_device;

/* Gives the driver's code for a result, and keeps its description for this thread. */
ze_result_t translate(fake_result result);

/* Evaluates `result` under the model's lock, unless the call is refused. */
#define DRIVER(call, result) \
    translate(fake_leave(fake_enter(FAKE_CALL_##call) ? (result) : fake_refusal()))

/* Defines the function that hands the loader one table. */
#define TABLE(Name, name) \
    ze_result_t zeGet##Name##ProcAddrTable(ze_api_version_t version, ze_##name##_dditable_t *table)

/* A newer loader's table is longer than these headers may know. */
#define SET_LATER_ENTRY(index, minor, function)                                       \
    if (version >= ZE_MAKE_VERSION(1, minor))                                         \
    memcpy((char *)table + (index) * sizeof(void *), &(typeof(function) *){function}, \
           sizeof(void *))

/* Reports a descriptor that is not of the wanted type. */
fake_result check_type(const void *structure, ze_structure_type_t type);

/* A context spans all devices, and the model's does not. NULL if the context has been destroyed. */
fake_context *context_on(ze_context_handle_t context, int ordinal);

/* Carries out the deferred frees that no work holds up any more. */
void finish_deferred_frees(void);

/* 19.2 MHz, in 32 bits that start just short of wrapping. */
constexpr int TICKS_PER_SECOND = 19200000;
constexpr uint32_t FIRST_TICK = UINT32_MAX - 100;

static inline int ordinal_of(ze_device_handle_t device)
{
    return device ? ((level_zero_device *)device)->ordinal : 0;
}

ze_result_t evict(ze_context_handle_t context, ze_device_handle_t device, void *base, size_t size);
ze_result_t make_resident(ze_context_handle_t context, ze_device_handle_t device, void *base,
                          size_t size);

#endif
