/* Strikes with one fault, and audits what is left. The linker sends Tarn's calls to the wrappers.
 */
#include "base/error.h"
#include "base/meta.h"
#include "tracker/tracker.h"

#include "sweep.h"

#include "support/host.h"
#include "support/workers.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

enum source { NOTHING, METADATA, SYSTEM, PROVIDER, DRIVER };

struct fault {
    enum source source;
    unsigned call; /* a provider_call or a fake_call */
    unsigned skip;
    bool is_lasting; /* all such calls fail until the step ends, and none for want of memory */
};

static struct {
    struct fault fault;
    bool is_armed;
    bool has_struck;
    bool struck_in_step;
    uint64_t calls_before;
    uint64_t failures_before;
} run;

static void (*told)(tarn_pool *pool);
static bool starts_cold;
static fake_provider *provider;
static atomic_uint *strikes; /* shared with forked children */

static bool strikes_now(enum source source)
{
    if (!run.is_armed || run.fault.source != source)
        return false;
    if (run.fault.skip > 0) {
        run.fault.skip--;
        return false;
    }
    run.struck_in_step = true;
    run.is_armed = run.fault.is_lasting;
    errno = ENOMEM;
    return true;
}

#define WRAP(type, name, parameters, arguments, source, failure)          \
    type __real_##name parameters;                                        \
    type __wrap_##name parameters;                                        \
    type __wrap_##name parameters                                         \
    {                                                                     \
        return strikes_now(source) ? (failure) : __real_##name arguments; \
    }

WRAP(void *, meta_alloc, (size_t size), (size), METADATA, (fail_errno("bookkeeping"), nullptr))
WRAP(void *, mmap, (void *at, size_t size, int access, int flags, int file, off_t offset),
     (at, size, access, flags, file, offset), SYSTEM, MAP_FAILED)
WRAP(int, mprotect, (void *at, size_t size, int access), (at, size, access), SYSTEM, -1)
WRAP(int, memfd_create, (const char *name, unsigned flags), (name, flags), SYSTEM, -1)
WRAP(int, ftruncate, (int file, off_t size), (file, size), SYSTEM, -1)

static void arm_driver(unsigned count)
{
    gpu.fake->fail((fake_call)run.fault.call, run.fault.skip, count,
                   run.fault.is_lasting ? FAKE_HARDWARE_FAULT : FAKE_OUT_OF_MEMORY);
}

static void arm_provider(unsigned count)
{
    fake_provider_fail(provider, run.fault.call, run.fault.skip, count,
                       run.fault.is_lasting ? TARN_ERROR_PROVIDER : TARN_ERROR_OUT_OF_MEMORY);
}

static uint64_t provider_calls;

static void count_provider_call(provider_call call, void *, size_t, void *)
{
    provider_calls += call == run.fault.call;
}

static uint64_t calls_so_far(void)
{
    return run.fault.source == DRIVER ? gpu_calls((fake_call)run.fault.call) : provider_calls;
}

static uint64_t failures_so_far(void)
{
    return run.fault.source == DRIVER ? gpu.fake->read().injected_failures
                                      : fake_provider_read(provider).injected_failures;
}

void step_begin(void)
{
    tarn_pointer_info info;

    tarn_query(&run, &info); /* leaves an error that no step may pass off as its own */
    run.struck_in_step = false;
    run.is_armed = !run.has_struck;
    if (run.is_armed && run.fault.source >= PROVIDER) {
        run.calls_before = calls_so_far();
        run.failures_before = failures_so_far();
        (run.fault.source == DRIVER ? arm_driver : arm_provider)(run.fault.is_lasting ? UINT_MAX
                                                                                      : 1);
    }
}

bool step_has_failed(tarn_status status, const char *text, const char *file, int line)
{
    if (run.is_armed && run.fault.source >= PROVIDER) {
        run.struck_in_step = failures_so_far() > run.failures_before;
        run.fault.skip -= (unsigned)(calls_so_far() - run.calls_before);
        (run.fault.source == DRIVER ? arm_driver : arm_provider)(0);
    }
    run.is_armed = false;
    run.has_struck |= run.struck_in_step;
    if (status == TARN_OK)
        return false;

    bool is_fitting = status == TARN_ERROR_OUT_OF_MEMORY || status == TARN_ERROR_PROVIDER;
    if (!run.struck_in_step || !is_fitting) {
        test_status(status, run.struck_in_step ? TARN_ERROR_OUT_OF_MEMORY : TARN_OK, text, file,
                    line);
        test_stop();
    }
    test_status(tarn_last_status(), status, text, file, line);
    return true;
}

static tarn_status open_pool(tarn_pool **pool)
{
    const char *spec = test_spec("host");
    tarn_pool_options options = {.settings = spec + strcspn(spec, ",")};

    return provider ? tarn_pool_create(fake_provider_handle(provider), &options, pool)
                    : tarn_pool_open(spec, pool);
}

/* What a provider or driver refuses to take back stays with it. A release starts by entering a
 * context and relaxing the capture mode. */
static bool may_strand_memory(struct fault fault)
{
    const unsigned releases = 1U << FAKE_CALL_CONTEXT | 1U << FAKE_CALL_CAPTURE |
                              1U << FAKE_CALL_FREE | 1U << FAKE_CALL_UNRESERVE |
                              1U << FAKE_CALL_RELEASE | 1U << FAKE_CALL_UNMAP |
                              1U << FAKE_CALL_DESTROY | 1U << FAKE_CALL_CLOSE_IMPORT;

    return (fault.source == PROVIDER && fault.call & PROVIDER_RETURNS) ||
           (fault.source == DRIVER && 1U << fault.call & releases);
}

struct holdings {
    fake_gpu_state driver;
    fake_provider_state provider;
};

static struct holdings holdings_now(void)
{
    struct holdings now = {};

    if (gpu.fake)
        now.driver = gpu.fake->read();
    if (provider)
        now.provider = fake_provider_read(provider);
    return now;
}

static void tell(void *argument)
{
    const struct fault *fault = argument;
    struct holdings before = holdings_now();
    tarn_pool *pool = nullptr;

    run = (typeof(run)){.fault = *fault};
    if (told)
        REQUIRE_OK(open_pool(&pool));
    else
        STEP(open_pool(&pool));
    gpu.device = tarn_pool_device(pool);
    if (told)
        told(pool);
    if (gpu.fake)
        gpu.fake->complete_all();
    /* A block stays live if the driver cannot say that its fill or copy has ended, and in a proxy
     * pool if the provider refuses it. */
    if (!(fault->source == DRIVER && fault->is_lasting) && !may_strand_memory(*fault))
        CHECK_EQ(stats_of(pool).live_bytes, 0);
    LAST_STEP(tarn_pool_destroy(pool));
    *strikes += run.has_struck;

    struct holdings after = holdings_now();
    if (may_strand_memory(*fault))
        return;
    CHECK_EQ(after.driver.violations, before.driver.violations);
    CHECK_EQ(after.driver.objects, before.driver.objects);
    CHECK_EQ(after.driver.context_references, before.driver.context_references);
    CHECK_EQ(after.provider.used_bytes, before.provider.used_bytes);
    CHECK_EQ(after.provider.reservations, before.provider.reservations);
}

static void tell_in_new_process(void *fault)
{
    run_forked(tell, fault);
}

static void tell_on_thread(void *fault, unsigned)
{
    tell(fault);
}

static size_t metadata_in_use(void)
{
    return meta_live_bytes() - tracker_spare_bytes();
}

/* A process sets up some things once, such as a pair of peers. Only a leak grows twice. */
static void tell_until_steady(void *argument)
{
    struct fault *fault = argument;
    size_t metadata = 0;
    size_t descriptors = 0;

    for (int try = 0; try < 2; try++) {
        metadata = metadata_in_use();
        descriptors = count_descriptors();
        /* A context that the driver refuses to pop stays on its thread. */
        if (fault->source == DRIVER && fault->call == FAKE_CALL_CONTEXT)
            threads_run(1, tell_on_thread, fault);
        else
            tell(fault);
        if (metadata_in_use() == metadata && count_descriptors() == descriptors)
            return;
    }
    CHECK_EQ(metadata_in_use(), metadata);
    if (!may_strand_memory(*fault))
        CHECK_EQ(count_descriptors(), descriptors);
}

static void fail_each(enum source source, unsigned call, void (*teller)(void *fault))
{
    static const char *const names[] = {"no", "metadata", "system", "provider", "driver"};

    for (int is_lasting = 0; is_lasting <= (teller == tell_until_steady); is_lasting++) {
        struct fault fault = {source, call, .is_lasting = is_lasting};

        for (unsigned before = UINT_MAX; before != *strikes; fault.skip++) {
            before = *strikes;
            test_run_guarded(teller, &fault);
            if (test_has_failed()) {
                printf("  with a %s %s fault in call %u, after %u that passed\n",
                       is_lasting ? "lasting" : "single", names[source], call, fault.skip);
                test_stop();
            }
        }
    }
}

static bool device_is(const char *name)
{
    return strncmp(test_spec("host"), name, strlen(name)) == 0;
}

static bool is_on_provider(void)
{
    return device_is("custom") || device_is("unreserving");
}

void sweep(void (*story)(tarn_pool *pool))
{
    told = story;
    strikes =
        mmap(nullptr, sizeof *strikes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    REQUIRE(strikes != MAP_FAILED);
    if (is_on_provider()) {
        provider = fake_provider_create((fake_provider_options){.reserves = device_is("custom")});
        fake_provider_hook(provider, count_provider_call, nullptr);
        fake_provider_allow_leaks(provider);
    } else if (!device_is("host")) {
        gpu_load();
        REQUIRE(gpu.fake);
    }

    if (starts_cold)
        fail_each(METADATA, 0, tell_in_new_process);
    if (!provider && !story)
        fail_each(SYSTEM, 0, tell_in_new_process);
    fail_each(METADATA, 0, tell_until_steady);
    if (!provider)
        fail_each(SYSTEM, 0, tell_until_steady);
    for (unsigned call = 1; provider && call <= PROVIDER_COPY; call *= 2)
        fail_each(PROVIDER, call, tell_until_steady);
    /* A driver starts once, and the vendors' own tests fail that. */
    for (unsigned call = FAKE_CALL_START + 1; gpu.fake && call < FAKE_CALL_COUNT; call++)
        fail_each(DRIVER, call, tell_until_steady);
    CHECK(*strikes > 0);
}

void sweep_first_uses_too(void)
{
    starts_cold = true;
}

void sweep_on_gpu(void (*story)(tarn_pool *pool))
{
    if (is_on_provider() || device_is("host"))
        test_skip("needs a GPU");
    sweep(story);
}
