#include "providers/gpu/calls.h"

#include <dlfcn.h>
#include <link.h>

static int read_load_count(struct dl_phdr_info *info, size_t, void *count)
{
    *(uint64_t *)count = info->dlpi_adds;
    return 1;
}

/* A dlopen that misses searches the disk, so it is repeated only once something new is loaded. */
bool driver_library_find(struct driver_library *driver)
{
    uint64_t load_count = 0;

    if (LOAD(driver->library.is_loaded, acquire))
        return true;
    dl_iterate_phdr(read_load_count, &load_count);
    if (LOAD(driver->absent_at, relaxed) == load_count)
        return false;
    for (const char *const *soname = driver->library.sonames; *soname; soname++) {
        void *handle = dlopen(*soname, RTLD_LAZY | RTLD_NOLOAD);

        if (handle) {
            tarn_status status = library_load(&driver->library);

            dlclose(handle);
            return status == TARN_OK;
        }
    }
    (void)dlerror(); /* the application must not find this miss there */
    STORE(driver->absent_at, load_count, relaxed);
    return false;
}
