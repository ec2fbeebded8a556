/* Tarn coming and going with a plug-in. This program links the static library, so nothing else
 * keeps the shared one loaded. */
#include "support/gpu.h"
#include "support/host.h"
#include "support/workers.h"

#include <dlfcn.h>
#include <limits.h>

typedef struct holder {
    void *library;
    bool (*hold_block)(const char *spec);
    atomic_bool has_cache;
    atomic_bool is_unloaded;
} holder;

static void load(holder *plugin, const char *relative_path)
{
    char path[PATH_MAX];

    test_path(path, sizeof path, relative_path);
    REQUIRE(!dlopen(path, RTLD_NOW | RTLD_NOLOAD));
    plugin->library = NOT_NULL(dlopen(path, RTLD_NOW | RTLD_LOCAL));
    *(void **)&plugin->hold_block = NOT_NULL(dlsym(plugin->library, "hold_block"));
}

static void outlive_the_plugin(void *context, unsigned)
{
    holder *plugin = context;

    CHECK(plugin->hold_block("host"));
    plugin->has_cache = true;
    flag_wait(&plugin->is_unloaded);
}

static void do_nothing(void *)
{
}

static void load_and_unload(const char *relative_path)
{
    size_t descriptors = count_descriptors();
    pthread_key_t keys[2];

    for (int round = 0; round < ROUNDS(200); round++) {
        holder plugin = {};

        load(&plugin, relative_path);
        CHECK(plugin.hold_block("host,mapping=shared"));

        thread_group thread = threads_start(1, outlive_the_plugin, &plugin);
        flag_wait(&plugin.has_cache);
        CHECK_EQ(dlclose(plugin.library), 0);
        plugin.is_unloaded = true;
        threads_join(thread);

        /* The lowest free key is given, so one that leaks shows. */
        REQUIRE(pthread_key_create(&keys[round > 0], nullptr) == 0);
        pthread_key_delete(keys[round > 0]);
    }
    CHECK_EQ(keys[1], keys[0]);
    CHECK_EQ(count_descriptors(), descriptors);
    run_forked(do_nothing, nullptr); /* would call any fork handler that was left behind */
}

ISOLATED_TEST(a_plug_in_on_the_shared_library_can_be_reloaded)
{
    load_and_unload("../lib/test/holder-tarn.so");
}

ISOLATED_TEST(a_plug_in_that_holds_the_static_library_can_be_reloaded)
{
    load_and_unload("../lib/test/holder-tarn_static.so");
}

ISOLATED_TEST(library_destructors_may_free_after_the_driver_has_shut_down)
{
    holder plugins[2] = {};

    gpu_load();
    if (!gpu.fake)
        test_skip("needs the fake driver");
    load(&plugins[0], "../lib/test/holder-tarn_static.so");
    load(&plugins[1], "../lib/test/holder-tarn.so");
    CHECK(plugins[0].hold_block(gpu.name) && plugins[1].hold_block(gpu.name));
    gpu.fake->shut_down();
}
