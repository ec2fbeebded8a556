/* Tarn used from plug-ins that are loaded with local scope. */
#include "plugin.h"

#include "support/harness.h"

#include <dlfcn.h>
#include <limits.h>

static void *load(const char *relative_path)
{
    char path[PATH_MAX];
    test_path(path, sizeof path, relative_path);
    return NOT_NULL(dlopen(path, RTLD_NOW | RTLD_LOCAL));
}

static const plugin *calls_of(void *library)
{
    return NOT_NULL(dlsym(library, PLUGIN_SYMBOL));
}

TEST(plug_ins_share_one_tracker)
{
    void *producer = load("../lib/test/plugin-one.so");
    void *consumer = load("../lib/test/plugin-two.so");
    REQUIRE(calls_of(producer) != calls_of(consumer));
    void *block = NOT_NULL(calls_of(producer)->allocate("host", 100));
    CHECK_EQ(dlclose(producer), 0);
    CHECK(tarn_pool_of(block) != nullptr);
    CHECK(calls_of(consumer)->dispose(block));
    CHECK(tarn_pool_of(block) == nullptr);
    CHECK_EQ(dlclose(consumer), 0);
}

#ifdef TARN_HAS_CUDA
/* The driver is on no search path, has no unversioned name, and is loaded with local scope. */
ISOLATED_TEST(a_plug_in_finds_a_driver_that_was_loaded_privately)
{
    load("../lib/test/cuda/libcuda.so.1");
    REQUIRE(dlsym(RTLD_DEFAULT, "cuInit") == nullptr);
    const plugin *calls = calls_of(load("../lib/test/plugin-one.so"));
    void *block = NOT_NULL(calls->allocate("cuda:0", 100));

    tarn_pointer_info info;
    REQUIRE_OK(tarn_query(block, &info));
    CHECK_EQ(info.kind, TARN_KIND_DEVICE);
    CHECK(calls->dispose(block));
}
#endif
