/* Each parser refuses what is over its limit, in a process with little memory and time to spend. */
#include "support/host.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <trace.h>
#include <unistd.h>
#include <zlib.h>

#ifdef HAS_UMF
#include <abi.h>
#endif

static void cap_resources(void)
{
    REQUIRE(setrlimit(RLIMIT_CPU, &(struct rlimit){20, 20}) == 0);
#ifndef TEST_SANITIZED /* a sanitizer maps terabytes */
    REQUIRE(setrlimit(RLIMIT_AS, &(struct rlimit){256 * MIB, 256 * MIB}) == 0);
#endif
}

static char *repeat(const char *text, size_t size)
{
    char *repeated = test_scratch(size + 1);
    size_t length = strlen(text);

    for (size_t at = 0; at + length <= size; at += length)
        memcpy(repeated + at, text, length); // NOLINT(bugprone-not-null-terminated-result)
    return repeated;
}

ISOLATED_TEST(long_settings_are_refused)
{
    char *text = repeat("host,", MIB);
    tarn_pool *pool = pool_open("host,growth=regions");

    cap_resources();
    check_spec_refused(text, TARN_ERROR_INVALID_ARGUMENT, "over the limit of 64 KiB");
    CHECK_STATUS(tarn_setting_set(pool, "limit", text), TARN_ERROR_INVALID_ARGUMENT);
    CHECK_STATUS(tarn_setting_set(pool, text, "1G"), TARN_ERROR_INVALID_ARGUMENT);
    REQUIRE(setenv("TARN_CONF", text, 1) == 0);
    check_spec_refused("host", TARN_ERROR_INVALID_ARGUMENT, "over the limit of 64 KiB");
    unsetenv("TARN_CONF");
}

ISOLATED_TEST(a_long_ipc_handle_is_refused_unread)
{
    void *unreadable = mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    void *ptr = nullptr;

    cap_resources();
    CHECK_STATUS(tarn_ipc_open(unreadable, GIB, nullptr, &ptr), TARN_ERROR_INVALID_ARGUMENT);
    CHECK_ERROR_SAYS("has 128 bytes");
}

static void check_trace_refused(int file, const char *cause)
{
    trace_error error = {};
    char path[32];
    trace read;

    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    CHECK(!trace_read(path, &read, &error));
    CHECK_CONTAINS(error.cause, cause);
    close(file);
}

ISOLATED_TEST(a_huge_trace_is_refused_unread)
{
    int file = memfd_create("trace", 0);

    REQUIRE(ftruncate(file, TRACE_BYTE_LIMIT + 1) == 0);
    cap_resources();
    check_trace_refused(file, "longer than 1024 MiB");
}

/* One gzip member of a mebibyte, over and over: four gibibytes in all. */
static int make_bomb(const char *text)
{
    int file = memfd_create("trace", 0);
    gzFile packer = NOT_NULL(gzdopen(dup(file), "wb"));
    char member[8 * KIB];

    REQUIRE(gzputs(packer, repeat(text, MIB)) > 0 && gzclose(packer) == Z_OK);

    ssize_t size = pread(file, member, sizeof member, 0);
    for (int i = 1; i < 4096; i++)
        REQUIRE(write(file, member, (size_t)size) == size);
    return file;
}

ISOLATED_TEST(a_gzip_bomb_is_refused_early)
{
    static const char *const texts[] = {"\n", "#", "a 1 1\nf 1\n"};

    cap_resources();
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        check_trace_refused(make_bomb(texts[i]), "unpacks to more than 100 times");
}

#ifdef HAS_UMF
ISOLATED_TEST(long_umf_settings_and_paths_are_refused)
{
    char *entries = repeat("umf.logger.pid=1;", MIB);
    char *path = repeat("umf.pool.default.", MIB);
    int errors = memfd_create("errors", 0);
    char said[256] = "";
    bool has_pid = true;

    cap_resources();
    REQUIRE(setenv("UMF_CONF", entries, 1) == 0 && setenv("UMF_CONF_FILE", "/dev/zero", 1) == 0);
    REQUIRE(dup2(errors, STDERR_FILENO) >= 0);
    CHECK_EQ(umfCtlGet("umf.logger.pid", &has_pid, sizeof has_pid), UMF_RESULT_SUCCESS);
    CHECK(!has_pid && pread(errors, said, sizeof said - 1, 0) > 0);
    CHECK_CONTAINS(said, "UMF_CONF: ignored, since it is over the limit of 64 KiB");
    CHECK_CONTAINS(said, "/dev/zero: ignored");
    CHECK_EQ(umfCtlSet(path, &has_pid, sizeof has_pid), UMF_RESULT_ERROR_INVALID_ARGUMENT);
}
#endif
