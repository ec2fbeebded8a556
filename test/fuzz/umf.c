/* Takes the input as UMF_CONF, UMF_LOG and the text of UMF_CONF_FILE, split at '|'. The first part
 * is also a CTL path, asked of a pool that was made with those settings. No file is opened. */
#include "query.c"   // NOLINT(bugprone-suspicious-include)
#include "startup.c" // NOLINT(bugprone-suspicious-include)

#include "fuzz.h"

static char *file_text;

FILE *__wrap_fopen(const char *path, const char *mode);
FILE *__wrap_fopen(const char *, const char *mode)
{
    return mode[0] == 'r' && file_text ? fmemopen(file_text, strlen(file_text), "r") : nullptr;
}

static void forget_defaults(void)
{
    for (size_t owner = 0; owner < COUNT_OF(presets); owner++) {
        for (struct preset *preset; (preset = presets[owner]); free(preset))
            presets[owner] = preset->next;
    }
}

/* The value is on the heap at its exact size, so that an overrun shows. */
static void ask(const char *prefix, const char *rest, void *object, size_t size)
{
    void *value = calloc(1, size);
    char *path = nullptr;

    EXPECT(asprintf(&path, "%s%s", prefix, rest) >= 0);
    umfCtlSet(path, value, size, object);
    umfCtlGet(path, value, size, object);
    umfCtlExec(path, nullptr, 0, object);
    free(path);
    free(value);
}

static void make_and_ask(const char *path, size_t size)
{
    umf_os_memory_provider_params_handle_t provider_params = nullptr;
    umf_disjoint_pool_params_handle_t pool_params = nullptr;
    umf_memory_provider_handle_t provider = nullptr;
    umf_memory_pool_handle_t pool = nullptr;

    EXPECT(umfOsMemoryProviderParamsCreate(&provider_params) == SUCCESS);
    EXPECT(umfDisjointPoolParamsCreate(&pool_params) == SUCCESS);
    EXPECT(umfMemoryProviderCreate(umfOsMemoryProviderOps(), provider_params, &provider) ==
           SUCCESS);
    if (umfPoolCreate(umfDisjointPoolOps(), provider, pool_params, 0, &pool) == SUCCESS) {
        EXPECT(umfFree(umfPoolMalloc(pool, 100)) == SUCCESS);
        if (!strstr(path, "{}")) { /* each would take an argument of the caller's */
            ask("", path, nullptr, size);
            ask("umf.pool.by_handle.{}.", path, pool, size);
            ask("umf.provider.by_handle.{}.", path, provider, size);
        }
        EXPECT(umfPoolDestroy(pool) == SUCCESS);
    }
    EXPECT(umfMemoryProviderDestroy(provider) == SUCCESS);
    umfDisjointPoolParamsDestroy(pool_params);
    umfOsMemoryProviderParamsDestroy(provider_params);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static char *entries[3];
    char *text = file_text = strndup((const char *)data, size);
    const char *conf = strsep(&file_text, "|");
    const char *log = strsep(&file_text, "|");

    set_variable(&entries[0], "UMF_CONF", conf);
    set_variable(&entries[1], "UMF_LOG", log ? log : "");
    set_variable(&entries[2], "UMF_CONF_FILE", file_text ? "file" : "");
    read_environment();
    make_and_ask(conf, 1 + size % 16);
    forget_defaults();
    free(text);
    return 0;
}
