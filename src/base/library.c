#include "base/library.h"

#include "base/error.h"
#include "base/lock.h"
#include "base/meta.h"

#include <dlfcn.h>
#include <string.h>

static void *open_any(const char *const *sonames, int flags)
{
    void *handle = nullptr;

    for (; *sonames && !handle; sonames++)
        handle = dlopen(*sonames, RTLD_NOW | RTLD_LOCAL | flags);
    return handle;
}

static tarn_status resolve(const struct library *library, void **addresses)
{
    void *handle = open_any(library->sonames, RTLD_NOLOAD);

    if (!handle)
        handle = open_any(library->sonames, 0);
    if (!handle)
        return tarn_fail(TARN_ERROR_NO_DRIVER, "no driver: %s", dlerror());
    for (size_t i = 0; i < library->symbol_count; i++) {
        addresses[i] = dlsym(handle, library->symbols[i].name);
        if (!addresses[i] && !library->symbols[i].is_optional) {
            tarn_fail(TARN_ERROR_NO_DRIVER, "the driver is too old: %s", dlerror());
            dlclose(handle);
            return TARN_ERROR_NO_DRIVER;
        }
    }
    return TARN_OK;
}

/* dlopen runs constructors, which may call Tarn, so only the last step is locked. */
tarn_status library_load(struct library *library)
{
    if (LOAD(library->is_loaded, acquire))
        return TARN_OK;

    size_t bytes = library->symbol_count * sizeof(void *);
    void **addresses = meta_alloc(bytes);
    tarn_status status = addresses ? resolve(library, addresses) : TARN_ERROR_OUT_OF_MEMORY;

    lock_take(global_lock(RANK_DEVICES));
    if (status == TARN_OK && !LOAD(library->is_loaded, relaxed)) {
        for (size_t i = 0; i < library->symbol_count; i++)
            memcpy(library->symbols[i].pointer, &addresses[i], sizeof(void *));
        STORE(library->is_loaded, true, release);
    }
    lock_drop(global_lock(RANK_DEVICES));
    meta_free(addresses, bytes);
    return status;
}
