/* The fake provider. Grants are cut from one arena, lowest address first. Inaccessible memory keeps
 * its contents in pages elsewhere. One lock covers a fake's state. */
#include "fake_provider.h"

#include "harness.h"
#include "ranges.h"

#include <sys/mman.h>
#include <unistd.h>

#define PAGE ((size_t)getpagesize())
constexpr int POOR_ALIGNMENT = 256;

#ifdef TEST_EMULATED
constexpr size_t DEFAULT_CAPACITY = 2 * GIB; /* qemu-user keeps a record for each reserved page */
#else
constexpr size_t DEFAULT_CAPACITY = 16 * GIB;
#endif

struct fake_provider {
    pthread_mutex_t lock;
    fake_provider_options options;
    tarn_provider_ops ops;
    tarn_provider *handle;
    uintptr_t arena;
    size_t arena_size;
    range_set memory; /* grants and backed pieces; the tag is a piece's handle */
    range_set reservations;
    uint64_t last_handle;
    fake_provider_state state;
    bool leaks_allowed;
    provider_hook hook;
    void *hook_context;
    struct {
        unsigned calls;
        unsigned skip;
        unsigned count;
        tarn_status status;
    } failure;
};

static tarn_status enter(fake_provider *fake, provider_call call)
{
    pthread_mutex_lock(&fake->lock);
    if (call & (PROVIDER_FILL | PROVIDER_COPY))
        fake->state.data_calls++;
    else
        fake->state.memory_calls++;

    if (!(fake->failure.calls & call) || fake->failure.count == 0)
        return TARN_OK;
    if (fake->failure.skip > 0) {
        fake->failure.skip--;
        return TARN_OK;
    }
    fake->failure.count--;
    fake->state.injected_failures++;
    return tarn_fail(fake->failure.status, FAKE_PROVIDER_FAILURE);
}

static tarn_status leave(fake_provider *fake, tarn_status status, provider_call call, void *base,
                         size_t size)
{
    provider_hook hook = fake->hook;
    void *context = fake->hook_context;
    pthread_mutex_unlock(&fake->lock);
    if (hook && status == TARN_OK)
        hook(call, base, size, context);
    return status;
}

static tarn_status broken_rule(void)
{
    return tarn_fail(TARN_ERROR_PROVIDER, "the fake provider was misused");
}

static tarn_status full(void)
{
    return tarn_fail(TARN_ERROR_OUT_OF_MEMORY, "the fake provider is full");
}

/* Memory that the CPU may touch faults once it is returned, as real memory would. */
static void set_access(const fake_provider *fake, uintptr_t base, size_t size, int protection)
{
    if (fake->options.inaccessible)
        return;
    void *start = (void *)(base - base % PAGE);
    size_t length = round_up(size + base % PAGE, PAGE);
    mprotect(start, length, protection);
    madvise(start, length, MADV_DONTNEED);
}

static tarn_status add_memory(fake_provider *fake, uintptr_t base, size_t size, uint64_t handle)
{
    if (!base || size > fake->options.capacity - fake->state.used_bytes)
        return full();
    if (!CHECK(size > 0 && !ranges_overlap(&fake->memory, base, size)))
        return broken_rule();

    void *bytes = fake->options.inaccessible ? pages_map(size, 0, true) : (void *)base;
    set_access(fake, base, size, PROT_READ | PROT_WRITE);
    ranges_insert(&fake->memory, (range){base, size, bytes, nullptr, handle});
    fake->state.used_bytes += size;
    if (fake->state.peak_bytes < fake->state.used_bytes)
        fake->state.peak_bytes = fake->state.used_bytes;
    return TARN_OK;
}

static tarn_status drop_memory(fake_provider *fake, void *base, size_t size, uint64_t handle)
{
    range *item = ranges_at(&fake->memory, (uintptr_t)base);
    CHECK(item != nullptr);
    if (!item || !CHECK_EQ(item->size, size) || !CHECK_EQ(item->tag, handle))
        return broken_rule();

    if (fake->options.inaccessible)
        munmap(item->bytes, size);
    set_access(fake, item->base, size, PROT_NONE);
    ranges_remove(&fake->memory, item);
    fake->state.used_bytes -= size;
    return TARN_OK;
}

static uintptr_t place_grant(const fake_provider *fake, size_t size, size_t alignment)
{
    uintptr_t end = fake->arena + fake->arena_size;
    if (size > fake->arena_size)
        return 0;
    if (!fake->options.poorly_aligned)
        return ranges_first_fit(&fake->memory, fake->arena, end, size,
                                alignment > PAGE ? alignment : PAGE);

    /* Whole pages are taken, so that no two grants share a page's protection. */
    uintptr_t page = ranges_first_fit(&fake->memory, fake->arena, end,
                                      round_up(size + POOR_ALIGNMENT, PAGE), PAGE);
    return page ? page + POOR_ALIGNMENT : 0;
}

static tarn_status fake_alloc(void *state, size_t size, size_t alignment, void **base)
{
    fake_provider *fake = state;
    tarn_status status = enter(fake, PROVIDER_ALLOC);
    *base = (void *)place_grant(fake, size, alignment);
    if (status == TARN_OK)
        status = add_memory(fake, (uintptr_t)*base, size, 0);
    return leave(fake, status, PROVIDER_ALLOC, *base, size);
}

static tarn_status fake_free(void *state, void *base, size_t size)
{
    tarn_status status = enter(state, PROVIDER_FREE);
    if (status == TARN_OK)
        status = drop_memory(state, base, size, 0);
    return leave(state, status, PROVIDER_FREE, base, size);
}

static tarn_status add_reservation(fake_provider *fake, size_t size, size_t alignment, void **base)
{
    if (!CHECK(size > 0 && size % FAKE_PROVIDER_GRANULE == 0))
        return broken_rule();
    *base = pages_map(size, alignment > FAKE_PROVIDER_GRANULE ? alignment : FAKE_PROVIDER_GRANULE,
                      false);
    if (!*base)
        return full();
    ranges_insert(&fake->reservations, (range){.base = (uintptr_t)*base, .size = size});
    return TARN_OK;
}

static tarn_status fake_reserve(void *state, size_t size, size_t alignment, void **base)
{
    *base = nullptr;
    tarn_status status = enter(state, PROVIDER_RESERVE);
    if (status == TARN_OK)
        status = add_reservation(state, size, alignment, base);
    return leave(state, status, PROVIDER_RESERVE, *base, size);
}

static tarn_status drop_reservation(fake_provider *fake, void *base, size_t size)
{
    range *item = ranges_at(&fake->reservations, (uintptr_t)base);
    if (!CHECK(item && item->size == size) ||
        !CHECK(fake->leaks_allowed || !ranges_overlap(&fake->memory, (uintptr_t)base, size)))
        return broken_rule();
    if (ranges_overlap(&fake->memory, (uintptr_t)base, size))
        return tarn_fail(TARN_ERROR_PROVIDER, "the range is still backed");
    munmap(base, size);
    ranges_remove(&fake->reservations, item);
    return TARN_OK;
}

static tarn_status fake_unreserve(void *state, void *base, size_t size)
{
    tarn_status status = enter(state, PROVIDER_UNRESERVE);
    if (status == TARN_OK)
        status = drop_reservation(state, base, size);
    return leave(state, status, PROVIDER_UNRESERVE, base, size);
}

static tarn_status fake_back(void *state, void *base, size_t size, uint64_t *handle)
{
    fake_provider *fake = state;
    tarn_status status = enter(fake, PROVIDER_BACK);
    if (!CHECK(ranges_around(&fake->reservations, (uintptr_t)base, size) != nullptr) ||
        !CHECK_EQ(((uintptr_t)base | size) % FAKE_PROVIDER_GRANULE, 0))
        status = broken_rule();
    *handle = ++fake->last_handle;
    if (status == TARN_OK)
        status = add_memory(fake, (uintptr_t)base, size, *handle);
    return leave(fake, status, PROVIDER_BACK, base, size);
}

static tarn_status fake_unback(void *state, void *base, size_t size, uint64_t handle)
{
    tarn_status status = enter(state, PROVIDER_UNBACK);
    if (status == TARN_OK)
        status = drop_memory(state, base, size, handle);
    return leave(state, status, PROVIDER_UNBACK, base, size);
}

static tarn_status fake_fill(void *state, void *base, int byte, size_t size)
{
    fake_provider *fake = state;
    tarn_status status = enter(fake, PROVIDER_FILL);
    if (status == TARN_OK && !CHECK(ranges_fill(&fake->memory, (uintptr_t)base, byte, size)))
        status = broken_rule();
    return leave(fake, status, PROVIDER_FILL, base, size);
}

static bool any_address(uintptr_t address)
{
    return address != 0;
}

static tarn_status fake_copy(void *state, void *to, const void *from, size_t size)
{
    fake_provider *fake = state;
    tarn_status status = enter(fake, PROVIDER_COPY);
    if (status == TARN_OK &&
        !CHECK(ranges_copy(&fake->memory, (uintptr_t)to, (uintptr_t)from, size, any_address)))
        status = broken_rule();
    return leave(fake, status, PROVIDER_COPY, to, size);
}

static size_t fake_free_bytes(void *state)
{
    fake_provider *fake = state;
    return fake->options.capacity - fake_provider_read(fake).used_bytes;
}

static void fake_destroy(void *state)
{
    fake_provider *fake = state;
    CHECK(!fake->state.destroyed);
    fake->state.destroyed = true;
}

static void finish(void *argument)
{
    fake_provider *fake = argument;
    fake_provider_drop_handle(fake);
    CHECK(fake->state.destroyed);
    if (!fake->leaks_allowed) {
        CHECK_EQ(fake->state.used_bytes, 0);
        CHECK_EQ(fake->reservations.count, 0);
    }
    ranges_clear(&fake->memory);
    ranges_clear(&fake->reservations);
    munmap((void *)fake->arena, fake->arena_size);
}

fake_provider *fake_provider_create(fake_provider_options options)
{
    fake_provider *fake = test_scratch(sizeof *fake);
    pthread_mutex_init(&fake->lock, nullptr);
    fake->options = options;
    if (!options.capacity)
        fake->options.capacity = DEFAULT_CAPACITY;
    fake->arena_size = 2 * fake->options.capacity + GIB;
    fake->arena = (uintptr_t)NOT_NULL(pages_map(fake->arena_size, FAKE_PROVIDER_GRANULE, false));

    fake->ops = (tarn_provider_ops){.version = TARN_PROVIDER_OPS_VERSION,
                                    .name = "fake",
                                    .alloc = fake_alloc,
                                    .free = fake_free,
                                    .fill = options.no_fill_and_copy ? nullptr : fake_fill,
                                    .copy = options.no_fill_and_copy ? nullptr : fake_copy,
                                    .free_bytes = fake_free_bytes,
                                    .destroy = fake_destroy};
    tarn_provider_info info = {.kind = options.kind,
                               .no_cpu_access = options.inaccessible,
                               .capacity = fake->options.capacity};
    if (options.reserves) {
        fake->ops.reserve = fake_reserve;
        fake->ops.unreserve = fake_unreserve;
        fake->ops.back = fake_back;
        fake->ops.unback = fake_unback;
        info.granule = FAKE_PROVIDER_GRANULE;
    }
    REQUIRE_OK(tarn_provider_create_custom(&fake->ops, fake, &info, &fake->handle));
    test_defer(finish, fake);
    return fake;
}

tarn_provider *fake_provider_handle(fake_provider *fake)
{
    return fake->handle;
}

void fake_provider_drop_handle(fake_provider *fake)
{
    CHECK_OK(tarn_provider_destroy(fake->handle));
    fake->handle = nullptr;
}

fake_provider_state fake_provider_read(fake_provider *fake)
{
    pthread_mutex_lock(&fake->lock);
    fake_provider_state state = fake->state;
    state.reservations = fake->reservations.count;
    pthread_mutex_unlock(&fake->lock);
    return state;
}

void fake_provider_fail(fake_provider *fake, unsigned calls, unsigned skip, unsigned count,
                        tarn_status status)
{
    pthread_mutex_lock(&fake->lock);
    fake->failure.calls = calls;
    fake->failure.skip = skip;
    fake->failure.count = count;
    fake->failure.status = status;
    pthread_mutex_unlock(&fake->lock);
}

void fake_provider_allow_leaks(fake_provider *fake)
{
    fake->leaks_allowed = true;
}

void fake_provider_hook(fake_provider *fake, provider_hook hook, void *context)
{
    pthread_mutex_lock(&fake->lock);
    fake->hook = hook;
    fake->hook_context = context;
    pthread_mutex_unlock(&fake->lock);
}

bool fake_provider_copy(fake_provider *fake, void *to, const void *from, size_t size)
{
    pthread_mutex_lock(&fake->lock);
    bool copied = ranges_copy(&fake->memory, (uintptr_t)to, (uintptr_t)from, size, any_address);
    pthread_mutex_unlock(&fake->lock);
    return copied;
}

bool fake_provider_is_backed(fake_provider *fake, const void *base, size_t size)
{
    pthread_mutex_lock(&fake->lock);
    bool backed = ranges_cover(&fake->memory, (uintptr_t)base, size);
    pthread_mutex_unlock(&fake->lock);
    return backed;
}
