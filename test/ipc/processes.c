/* Processes that lack permissions, fork or die. */
#include "remote.h"
#include "support/gpu.h"
#include "support/host.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* Makes a system call of this thread fail with EPERM, as a container's profile does. With `flags`,
 * only where its third argument has them all. */
static void forbid(unsigned call, unsigned flags)
{
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 4),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[2])),
        BPF_STMT(BPF_ALU | BPF_AND | BPF_K, flags),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, flags, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };

    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){COUNT_OF(code), code}) != 0)
        test_skip("this system has no seccomp filters");
}

static void check_opens(tarn_status status, void *const *ptr)
{
    REQUIRE_OK(status);
    CHECK(pattern_is_at(*ptr, 5 * MIB, 9));
    CHECK_OK(tarn_ipc_close(*ptr));
    CHECK_OK(tarn_ipc_purge(nullptr));
}

static void check_needs_carrying(const message *exported)
{
    void *ptr = nullptr;

    CHECK_STATUS(tarn_ipc_open(&exported->handle, sizeof exported->handle, nullptr, &ptr),
                 TARN_ERROR_UNSUPPORTED);
    CHECK_ERROR_SAYS("tarn_ipc_descriptors");
    check_opens(open_carrying(exported, &ptr), &ptr);
}

ISOLATED_TEST(sharing_works_without_ptrace_permission)
{
    remote_require("");

    message exported = remote_share(remote_alloc(5 * MIB), 5 * MIB, 9);
    void *ptr = nullptr;

    forbid(SYS_pidfd_getfd, 0);
    if (is_on_gpu() && exported.descriptor_count > 1)
        check_needs_carrying(&exported); /* a driver's descriptor cannot be opened afresh */
    else
        check_opens(tarn_ipc_open(&exported.handle, sizeof exported.handle, nullptr, &ptr), &ptr);
    forbid(SYS_openat, O_PATH);
    check_needs_carrying(&exported);
}

#ifndef TEST_SANITIZED /* a sanitizer makes system calls of its own */
TEST(reopening_makes_no_system_call)
{
    enum { HAS_NO_STRICT_MODE = 2 };
    int status = 0;

    remote_require("");

    message exported = remote_export(remote_alloc(MIB));
    void *ptr = must_open(&exported);
    CHECK_OK(tarn_ipc_close(ptr));

    pid_t child = fork();
    if (child == 0) {
        if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) != 0)
            _exit(HAS_NO_STRICT_MODE);
        syscall(SYS_exit, try_open(&exported, &ptr) != TARN_OK || tarn_ipc_close(ptr) != TARN_OK);
    }
    REQUIRE(waitpid(child, &status, 0) == child);
    if (WIFEXITED(status) && WEXITSTATUS(status) == HAS_NO_STRICT_MODE)
        test_skip("this process cannot enter seccomp's strict mode");
    CHECK_EQ(status, 0);
}
#endif

TEST(the_wrong_descriptors_are_refused)
{
    remote_require("");

    const message exported = remote_export(remote_alloc(MIB));
    size_t descriptors = count_descriptors();
    int stranger = memfd_create("stranger", MFD_CLOEXEC);
    void *ptr = nullptr;

    for (size_t i = 0; i < exported.descriptor_count; i++) {
        message wrong = exported;

        wrong.descriptors[i] = stranger;
        CHECK_STATUS(open_carrying(&wrong, &ptr), TARN_ERROR_INVALID_ARGUMENT);
        wrong.descriptors[i] = -1;
        CHECK_STATUS(open_carrying(&wrong, &ptr), TARN_ERROR_INVALID_ARGUMENT);
        wrong.descriptor_count = i;
        CHECK_STATUS(open_carrying(&wrong, &ptr), TARN_ERROR_INVALID_ARGUMENT);
    }
    close(stranger);
    CHECK_EQ(count_descriptors(), descriptors);
}

TEST(shared_objects_have_no_name_and_are_private_to_the_user)
{
    remote_require("");

    message exported = remote_export(remote_alloc(MIB));
    for (size_t i = 0; i < (is_on_gpu() ? 1 : exported.descriptor_count); i++) {
        struct stat file;

        REQUIRE(fstat(exported.descriptors[i], &file) == 0);
        CHECK_EQ(file.st_mode & (S_IRWXG | S_IRWXO), 0);
        CHECK_EQ(file.st_nlink, 0);
    }
}

TEST(a_killed_exporter_leaves_stale_handles_and_imports_that_close)
{
    remote_require("");

    message exported = remote_share(remote_alloc(MIB), MIB, 4);
    void *ptr = must_open(&exported);

    remote_kill();
    if (!is_on_gpu())
        CHECK(pattern_is_at(ptr, MIB, 4));
    CHECK_OK(tarn_ipc_close(ptr));
    CHECK_OK(tarn_ipc_purge(nullptr));
    CHECK_STATUS(try_open(&exported, &ptr), TARN_ERROR_STALE_HANDLE);
}

TEST(a_dead_exporters_memory_leaves_the_cache_at_the_next_miss)
{
    remote_require("");

    message cached = remote_export(remote_alloc(MIB));
    CHECK_OK(tarn_ipc_close(must_open(&cached)));

    message other = remote_export(remote_alloc(64 * MIB));
    void *ptr = nullptr;
    remote_kill();
    CHECK_STATUS(try_open(&other, &ptr), TARN_ERROR_STALE_HANDLE);
    CHECK_EQ(cache_stats().idle_bytes, 0);
}

static void check_closed(void *context)
{
    const message *exported = context;

    for (size_t i = 0; i < exported->descriptor_count; i++)
        CHECK(fcntl(exported->descriptors[i], F_GETFD) < 0);
}

TEST(a_forked_child_does_not_keep_exported_pieces_alive)
{
    if (!strstr(memory_spec(), "growth=range"))
        test_skip("needs a GPU's virtual memory");
    memory_require();

    message own = {};
    REQUIRE_OK(tarn_ipc_export(tarn_alloc(pool_open("%s", memory_spec()), 40 * MIB), &own.handle));
    REQUIRE_OK(tarn_ipc_descriptors(&own.handle, own.descriptors, MOST_DESCRIPTORS,
                                    &own.descriptor_count));
    REQUIRE(own.descriptor_count > 1);
    run_forked(check_closed, &own);
}

typedef struct inherited {
    tarn_pool *pool;
    void *block;
    tarn_ipc_handle handle;
} inherited;

static void destroy_and_import(void *context)
{
    inherited *parents = context;
    void *ptr = nullptr;

    CHECK_OK(tarn_pool_destroy(parents->pool));
    REQUIRE_OK(tarn_ipc_open(&parents->handle, sizeof parents->handle, nullptr, &ptr));
    CHECK(!tarn_pool_of(ptr));
    pattern_write(ptr, MIB, 6);
}

TEST(a_forked_child_imports_from_its_parent_and_cannot_end_the_export)
{
    if (is_on_gpu())
        test_skip("drivers do not work after a fork");

    inherited own = {.pool = pool_open("%s", memory_spec())};
    void *ptr = nullptr;

    own.block = NOT_NULL(tarn_alloc(own.pool, MIB));
    REQUIRE_OK(tarn_ipc_export(own.block, &own.handle));
    run_forked(destroy_and_import, &own);
    REQUIRE_OK(tarn_ipc_open(&own.handle, sizeof own.handle, nullptr, &ptr));
    CHECK(pattern_is_at(ptr, MIB, 6));
    CHECK_OK(tarn_ipc_close(ptr));
}
