/* The file provider: what it stores, what it spares, and running out of room. */
#include "support/host.h"

#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#define INVALID TARN_ERROR_INVALID_ARGUMENT

static char folder[32];
static char path[64];

static void remove_folder(void *)
{
    unlink(path);
    CHECK_EQ(rmdir(folder), 0);
}

/* With NULL there is no file yet. */
static void prepare_file(const char *content)
{
    snprintf(folder, sizeof folder, "tarn-files-XXXXXX");
    NOT_NULL(mkdtemp(folder));
    snprintf(path, sizeof path, "%s/a, b=c.bin", folder);
    test_defer(remove_folder, nullptr);
    if (content) {
        FILE *file = NOT_NULL(fopen(path, "w"));
        fputs(content, file);
        fclose(file);
    }
}

static const char *spec_with(const char *settings)
{
    static char spec[192];
    snprintf(spec, sizeof spec, "host,file=\"%s\",%s", path, settings);
    return spec;
}

static bool file_holds(uint64_t offset, const char *text)
{
    char found[32] = "";
    int file = open(path, O_RDONLY);
    CHECK_EQ(pread(file, found, strlen(text), (off_t)offset), strlen(text));
    close(file);
    return strcmp(found, text) == 0;
}

static struct stat file_status(void)
{
    struct stat status;
    REQUIRE(stat(path, &status) == 0);
    return status;
}

/* Returns the block's offset. */
static uint64_t store(tarn_pool *pool, size_t size, const char *text)
{
    char *block = NOT_NULL(tarn_alloc(pool, size));
    uint64_t offset;
    snprintf(block, size, "%s", text);
    REQUIRE_OK(tarn_file_offset(tarn_pool_provider(pool), block, &offset));
    return offset;
}

TEST(stored_bytes_are_found_again_by_their_offsets)
{
    prepare_file(nullptr);
    tarn_pool *pool = pool_open("%s", spec_with(""));
    uint64_t small = store(pool, 32, "small");
    uint64_t large = store(pool, 5 * MIB, "large");
    CHECK_OK(pool_destroy(pool));
    CHECK(file_holds(small, "small") && file_holds(large, "large"));
    CHECK_EQ(file_status().st_mode & 0077, 0);

    size_t length = (size_t)file_status().st_size;
    pool = pool_open("%s", spec_with("file_mode=append"));
    tarn_provider *provider = tarn_pool_provider(pool);
    void *old;
    CHECK_STATUS(tarn_file_address(provider, length - 1, 2, &old), INVALID);
    CHECK_STATUS(tarn_file_address(provider, 1, SIZE_MAX, &old), INVALID);
    REQUIRE_OK(tarn_file_address(provider, large, 5 * MIB, &old));
    CHECK_LE(length, store(pool, MIB, "later"));
    CHECK(strcmp(old, "large") == 0);
    CHECK_STATUS(tarn_free(old), TARN_ERROR_UNKNOWN_POINTER);
    CHECK_STATUS(tarn_file_offset(provider, &old, &small), INVALID);
    CHECK_STATUS(tarn_file_offset(tarn_pool_provider(pool_open("host")), old, &small),
                 TARN_ERROR_UNSUPPORTED);
}

TEST(an_existing_file_is_spared_unless_told_otherwise)
{
    prepare_file("precious");
    check_spec_refused(spec_with(""), INVALID, "file_mode=append");
    CHECK_OK(pool_destroy(pool_open("%s", spec_with("file_mode=overwrite"))));
    CHECK(file_holds(0, "precious"));
    CHECK_EQ(file_status().st_size, strlen("precious"));

    tarn_pool *pool = pool_open("%s", spec_with("file_mode=overwrite,file_offset=1M,pool=proxy"));
    CHECK_EQ(store(pool, 16, "after"), MIB);
    CHECK_OK(pool_destroy(pool));
    CHECK(file_holds(0, "precious"));

    pool = pool_open("%s", spec_with("file_mode=overwrite,file_size=64K,pool=proxy"));
    CHECK_EQ(store(pool, 16, "replaced"), 0);
    CHECK(file_holds(0, "replaced") && file_holds(MIB, "after"));
}

TEST(a_private_pool_sees_its_file_and_leaves_it_alone)
{
    tarn_ipc_handle handle;

    prepare_file("precious");
    pool_open("%s", spec_with("file_mode=append"));
    tarn_pool *pool = pool_open("%s", spec_with("file_mode=private,pool=proxy"));
    for (int i = 0; i < 2; i++) {
        char *block = NOT_NULL(tarn_alloc(pool, MIB));
        CHECK(strcmp(block, "precious") == 0);
        memset(block, 'x', MIB);
        CHECK_STATUS(tarn_ipc_export(block, &handle), TARN_ERROR_UNSUPPORTED);
        CHECK_OK(tarn_free(block));
    }
    CHECK(file_holds(0, "precious"));
    CHECK_EQ(file_status().st_size, strlen("precious"));
}

TEST(a_private_pool_needs_no_right_to_write)
{
    /* Not even root may write to a running program. */
    tarn_pool *pool = pool_open("host,file=/proc/self/exe,file_mode=private,pool=proxy");
    char *block = NOT_NULL(tarn_alloc(pool, 4));
    CHECK(memcmp(block, "\177ELF", 4) == 0);
    block[0] = 0;
}

TEST(a_file_that_cannot_serve_is_refused_and_nothing_is_left)
{
    prepare_file(nullptr);
    check_spec_refused(spec_with("file_size=1M,file_offset=1M"), INVALID, "file_size");
    CHECK(access(path, F_OK) != 0);
    check_spec_refused(spec_with("pool=nope"), INVALID, "nope");
    CHECK(access(path, F_OK) != 0);
    check_spec_refused("host,file=no/such/folder", TARN_ERROR_PROVIDER, "no/such/folder");
    REQUIRE(mkfifo(path, 0600) == 0);
    check_spec_refused(spec_with("file_mode=overwrite"), INVALID, "not a regular file");
}

static void find_file_busy(void *pool)
{
    CHECK_OK(tarn_pool_destroy(pool));
    check_spec_refused(spec_with("file_mode=append"), TARN_ERROR_BUSY, "in use");
}

TEST(one_provider_at_a_time_has_a_file)
{
    prepare_file("");
    tarn_pool *pool = pool_open("%s", spec_with(""));
    find_file_busy(nullptr);
    run_forked(find_file_busy, pool);
    CHECK_OK(pool_destroy(pool));
    pool_open("%s", spec_with(""));
}

/* Every block that is given out must take its writes, and a freed one must be had again. */
static void fill_up(const char *spec, size_t megabytes, const char *cause)
{
    tarn_pool *pool = pool_open("%s", spec);
    void *last = nullptr;
    size_t count = 0;
    for (void *block; count <= megabytes && (block = tarn_alloc(pool, MIB)); count++)
        last = memset(block, 1, MIB);
    CHECK_EQ(count, megabytes);
    CHECK_STATUS(tarn_last_status(), TARN_ERROR_OUT_OF_MEMORY);
    CHECK_ERROR_SAYS(cause);
    CHECK_OK(tarn_free(last));
    CHECK(tarn_alloc(pool, MIB));
    CHECK_OK(pool_destroy(pool));
}

TEST(a_file_grows_no_longer_than_its_size_setting)
{
    prepare_file(nullptr);
    fill_up(spec_with("file_size=5M"), 5, "file_size");
    CHECK_EQ(file_status().st_size, 5 * MIB);
}

TEST(a_full_file_can_be_opened_again_for_its_bytes)
{
    void *old = nullptr;
    prepare_file(nullptr);
    fill_up(spec_with("file_size=4M"), 4, "file_size");

    tarn_pool *pool = pool_open("%s", spec_with("file_size=4M,file_mode=append"));
    REQUIRE_OK(tarn_file_address(tarn_pool_provider(pool), 0, 4 * MIB, &old));
    CHECK_EQ(((char *)old)[4 * MIB - 1], 1);
    CHECK_FAILS(tarn_alloc(pool, 1), TARN_ERROR_OUT_OF_MEMORY);
    CHECK_ERROR_SAYS("file_size");
}

TEST(the_bytes_before_the_blocks_have_disk_space_too)
{
    prepare_file(nullptr);
    store(pool_open("%s", spec_with("file_offset=1M")), 16, "first");
    CHECK_LE(file_status().st_size, file_status().st_blocks * 512);
}

static void open_with_streams_closed(void *)
{
    tarn_ipc_handle handle;
    int kept = dup(STDOUT_FILENO);
    int taken = 0;

    for (int stream = 0; stream <= STDERR_FILENO; stream++)
        close(stream);
    pool_open("%s", spec_with(""));
    pool_open("host,file=%s", folder);
    CHECK_OK(tarn_ipc_export(tarn_alloc(pool_open("host,mapping=shared"), 64), &handle));
    for (int stream = 0; stream <= STDERR_FILENO; stream++)
        taken += fcntl(stream, F_GETFD) >= 0;
    test_restore(STDOUT_FILENO, kept);
    CHECK_EQ(taken, 0);
}

TEST(no_descriptor_takes_the_place_of_a_closed_standard_stream)
{
    prepare_file(nullptr);
    run_forked(open_with_streams_closed, nullptr);
}

ISOLATED_TEST(a_wide_entry_of_the_environment_moves_no_data)
{
    char entries[128];
    uint64_t offset = 0;
    prepare_file("precious");
    snprintf(entries, sizeof entries, "host.file=%s,file_mode=overwrite,named.file_offset=8M",
             folder);
    setenv("TARN_CONF", entries, 1);

    check_spec_refused(spec_with(""), INVALID, "file_mode=append");
    tarn_pool *pool = pool_open("%s", spec_with("file_mode=append,name=named"));
    offset = store(pool, 16, "appended");
    CHECK(file_holds(0, "precious") && file_holds(offset, "appended"));
    CHECK_LE(8 * MIB, offset);

    store(pool_open("host"), 16, "in the folder");
    pool = pool_open("host,huge_pages=off");
    CHECK_STATUS(tarn_file_offset(tarn_pool_provider(pool), leave_idle(pool, 16), &offset),
                 TARN_ERROR_UNSUPPORTED);
}

static void fill_to_limit(void *)
{
    REQUIRE(setrlimit(RLIMIT_FSIZE, &(struct rlimit){7 * MIB, 7 * MIB}) == 0);
    fill_up(spec_with(""), 7, "ulimit -f");
    check_spec_refused("host,mapping=shared", TARN_ERROR_OUT_OF_MEMORY, "ulimit -f");
}

TEST(the_limit_on_file_size_is_an_error_and_not_a_signal)
{
    prepare_file(nullptr);
    run_forked(fill_to_limit, nullptr);
}

/* The mount is seen by this process alone, and ends with it. */
static bool mount_small_disk(void)
{
    return unshare(CLONE_NEWNS) == 0 &&
           mount("none", "/", nullptr, MS_REC | MS_PRIVATE, nullptr) == 0 &&
           mount("none", folder, "tmpfs", 0, "size=9m") == 0;
}

static void unmount_disk(void *)
{
    CHECK_EQ(umount(folder), 0);
}

ISOLATED_TEST(a_full_disk_fails_the_allocation)
{
    char scratch[64];
    prepare_file(nullptr);
    if (!mount_small_disk())
        test_skip("this process may not mount a small file system");
    test_defer(unmount_disk, nullptr);

    /* A nameless file gives its space back as it goes. */
    tarn_pool *idle = pool_open("host,file=%s", folder);
    leave_idle(idle, 8 * MIB);
    check_drains(idle);
    snprintf(scratch, sizeof scratch, "host,file=%s,file_size=1G", folder);
    fill_up(scratch, 9, "No space left");
    fill_up(spec_with("file_size=1G"), 9, "No space left");
}

TEST(hundreds_of_file_pools_fit_in_the_address_space)
{
    tarn_pool *pools[ROUNDS(700)] = {};
    char spec[64];

#ifdef TEST_EMULATED
    test_skip("the emulator has too few addresses");
#endif
    prepare_file(nullptr);
    snprintf(spec, sizeof spec, "host,file=%s", folder);
    for (size_t i = 0; i < COUNT_OF(pools); i++)
        CHECK_OK(tarn_pool_open(spec, &pools[i]));
    for (size_t i = 0; i < COUNT_OF(pools); i++)
        CHECK_OK(tarn_pool_destroy(pools[i]));
}
