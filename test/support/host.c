#include "host.h"

#include <dirent.h>
#include <dlfcn.h>
#include <limits.h>
#include <linux/mempolicy.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

void use_topology(const char *name)
{
    char relative[NAME_MAX];
    char path[PATH_MAX];
    snprintf(relative, sizeof relative, "../lib/test/topologies/%s.xml", name);
    test_path(path, sizeof path, relative);
    setenv("HWLOC_XMLFILE", path, 1);
}

bool is_hwloc_loaded(void)
{
    return dlopen("libhwloc.so.15", RTLD_NOW | RTLD_NOLOAD) != nullptr;
}

kernel_policy policy_at(const void *address)
{
    kernel_policy policy = {};
    if (syscall(SYS_get_mempolicy, &policy.mode, policy.nodes, 8 * sizeof policy.nodes, address,
                address ? (long)MPOL_F_ADDR : 0L) != 0)
        test_skip("the kernel does not report NUMA policies to this process");
    return policy;
}

size_t resident_bytes(void *base, size_t size)
{
    size_t page = (size_t)getpagesize();
    unsigned char *states = test_scratch(size / page + 1);
    size_t bytes = 0;
    test_needs_real_pages();
    REQUIRE(mincore(base, size, states) == 0);
    for (size_t i = 0; i < size / page; i++)
        bytes += (states[i] & 1) * page;
    return bytes;
}

tarn_placement placement_of(tarn_pool *pool)
{
    tarn_placement placement;
    REQUIRE_OK(tarn_provider_get_placement(tarn_pool_provider(pool), &placement));
    return placement;
}

void check_spec_refused(const char *spec, tarn_status status, const char *cause)
{
    tarn_pool *pool = nullptr;
    CHECK_STATUS(tarn_pool_open(spec, &pool), status);
    CHECK_ERROR_SAYS(cause);
    CHECK(pool == nullptr);
}

void run_forked(void (*body)(void *), void *argument)
{
    int status = 0;
    pid_t child = fork();
    REQUIRE(child >= 0);
    if (child == 0) {
        test_run_guarded(body, argument);
        _exit(test_has_failed());
    }
    REQUIRE(waitpid(child, &status, 0) == child);
    CHECK_EQ(status, 0);
}

constexpr size_t INHERITED_BYTES = 4 * MIB;

static void try_inherited_pool(void *block)
{
    tarn_pool *pool = tarn_pool_of(block);
    tarn_pool *second = nullptr;

    CHECK_FAILS(tarn_alloc(pool, 64), TARN_ERROR_UNSUPPORTED);
    CHECK_ERROR_SAYS("after fork");
    CHECK_FAILS(tarn_alloc(pool, MIB), TARN_ERROR_UNSUPPORTED);
    CHECK_FAILS(tarn_calloc(pool, 1, 64), TARN_ERROR_UNSUPPORTED);
    CHECK_FAILS(tarn_alloc_aligned(pool, 64, 4 * KIB), TARN_ERROR_UNSUPPORTED);
    CHECK_FAILS(tarn_realloc(pool, block, INHERITED_BYTES + MIB), TARN_ERROR_UNSUPPORTED);
    CHECK_STATUS(tarn_pool_create(tarn_pool_provider(pool), nullptr, &second),
                 TARN_ERROR_UNSUPPORTED);
    CHECK_OK(tarn_free(block));
    CHECK_OK(tarn_pool_trim(pool, 0));
    CHECK_OK(tarn_pool_destroy(pool));
}

void check_stays_with_parent(tarn_pool *pool)
{
    char *block = NOT_NULL(tarn_alloc(pool, INHERITED_BYTES));
    bool is_readable = region_of(block).cpu_accessible;

    if (is_readable)
        memset(block, 'p', INHERITED_BYTES);
    leave_idle(pool, 2 * MIB);
    leave_idle(pool, 64);
    run_forked(try_inherited_pool, block);
    CHECK(!is_readable || (block[0] == 'p' && block[INHERITED_BYTES - 1] == 'p'));
    leave_idle(pool, 64);
    CHECK_OK(tarn_free(block));
}

size_t count_descriptors(void)
{
    DIR *folder = NOT_NULL(opendir("/proc/self/fd"));
    size_t count = 0;

    while (readdir(folder))
        count++;
    closedir(folder);
    return count;
}
