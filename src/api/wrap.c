/* Tracking memory that no pool owns. */
#include "api/block.h"
#include "base/meta.h"
#include "provider/provider.h"
#include "tracker/tracker.h"

struct wrap {
    tarn_wrap_options options; /* holds a handle on its device */
    size_t size;
};

static void wrap_delete(struct wrap *wrap)
{
    device_release(wrap->options.device);
    META_DELETE(wrap);
}

tarn_status tarn_wrap(void *base, size_t size, const tarn_wrap_options *options)
{
    tarn_wrap_options given = options ? *options : (tarn_wrap_options){};
    tarn_provider_info memory = {
        .device = given.device, .kind = given.kind, .no_cpu_access = given.no_cpu_access};
    struct record *record = nullptr;

    REQUIRE(base);
    if (size == 0)
        return tarn_fail(TARN_ERROR_INVALID_ARGUMENT, "a wrapped range cannot be empty");
    /* The tracker sees only a pool's regions, and not the blocks in them. */
    if (tarn_pool_of(base))
        TRY(query_bounds(base, size, &(tarn_block_info){}));
    TRY(complete_memory_info_at(base, &memory));

    struct wrap *wrap = META_NEW(struct wrap);
    if (!wrap) {
        device_release(memory.device);
        return TARN_ERROR_OUT_OF_MEMORY;
    }
    given.device = memory.device;
    *wrap = (struct wrap){given, size};

    tarn_pointer_info info = describe_region(&memory, base, size);
    tarn_status status = tracker_insert(&info, nullptr, wrap, &record);
    if (status != TARN_OK)
        wrap_delete(wrap);
    return status;
}

tarn_status tarn_unwrap(void *base)
{
    void *owner = nullptr;

    TRY(tracker_remove_wrap((uintptr_t)base, &owner));

    struct wrap *wrap = owner;
    if (wrap->options.deleter)
        wrap->options.deleter(base, wrap->size, wrap->options.deleter_context);
    wrap_delete(wrap);
    return TARN_OK;
}
