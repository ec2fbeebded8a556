/* The vendors' operations for IPC and timers, called directly. The importer is this program, run
 * again with the offer in an inherited file. */
#include "device/device.h"

#include "support/gpu.h"

#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define OFFER_VARIABLE "TARN_TEST_OFFER"

enum { SENT = 0xaa, REPLY = 0xbb };

struct offer {
    struct exported_grant grant;
    size_t size;
    bool is_piece;
};

static const struct memory_sort plain = {.kind = TARN_KIND_DEVICE, .is_resident = true};

static int last_byte(void *base, size_t size)
{
    unsigned char byte = 0;
    CHECK_OK(device_copy(gpu.device, &byte, (void *)((uintptr_t)base + size - 1), 1));
    return byte;
}

static void *map_piece(uint64_t piece, size_t size)
{
    void *base = nullptr;
    REQUIRE_OK(DEVICE_CALL(gpu.device, reserve, size, size, &base));
    REQUIRE_OK(DEVICE_CALL(gpu.device, map, base, size, piece));
    REQUIRE_OK(DEVICE_CALL(gpu.device, allow, base, size));
    return base;
}

static void drop_piece(uint64_t piece, void *base, size_t size)
{
    CHECK_OK(DEVICE_CALL(gpu.device, unmap, base, size));
    CHECK_OK(DEVICE_CALL(gpu.device, unreserve, base, size));
    CHECK_OK(DEVICE_CALL(gpu.device, piece_destroy, piece));
}

TEST(an_importer_reads_and_answers)
{
    const char *file = getenv(OFFER_VARIABLE);
    struct offer offer;
    uint64_t piece = 0;
    void *base = nullptr;
    if (!file)
        test_skip("runs only as another test's second process");
    gpu_require();
    REQUIRE(pread((int)strtol(file, nullptr, 10), &offer, sizeof offer, 0) == sizeof offer);
    if (offer.is_piece) {
        REQUIRE_OK(
            DEVICE_CALL(gpu.device, piece_import, offer.grant.descriptor, offer.size, &piece));
        base = map_piece(piece, offer.size);
    } else {
        REQUIRE_OK(DEVICE_CALL(gpu.device, import_grant, &offer.grant, &base));
    }
    CHECK_EQ(last_byte(base, offer.size), SENT);
    CHECK_OK(device_fill(gpu.device, base, REPLY, offer.size));
    if (offer.is_piece)
        drop_piece(piece, base, offer.size);
    else
        CHECK_OK(DEVICE_CALL(gpu.device, import_end, base));
}

/* The importer gets the descriptor under another number, as it would over a socket. */
static void check_importer_answers(struct offer offer, void *base)
{
    char *arguments[] = {"importer", "--spec", gpu.name, "an_importer_reads_and_answers", nullptr};
    char number[16];
    int file = memfd_create("offer", 0);
    int status = -1;
    pid_t child = 0;
    if (offer.grant.descriptor >= 0)
        offer.grant.descriptor = dup(offer.grant.descriptor);
    REQUIRE(write(file, &offer, sizeof offer) == sizeof offer);
    snprintf(number, sizeof number, "%d", file);
    setenv(OFFER_VARIABLE, number, 1);
    CHECK_EQ(posix_spawn(&child, "/proc/self/exe", nullptr, nullptr, arguments, environ), 0);
    unsetenv(OFFER_VARIABLE);
    CHECK_EQ(waitpid(child, &status, 0), child);
    CHECK_EQ(status, 0);
    CHECK_EQ(last_byte(base, offer.size), REPLY);
    close(file);
    if (offer.grant.descriptor >= 0)
        close(offer.grant.descriptor);
}

static void *export_new_grant(struct offer *offer)
{
    void *base = nullptr;
    REQUIRE_OK(DEVICE_CALL(gpu.device, alloc, &plain, offer->size, 512, &base));
    REQUIRE_OK(device_fill(gpu.device, base, SENT, offer->size));
    REQUIRE_OK(DEVICE_CALL(gpu.device, export_grant, base, &offer->grant));
    return base;
}

static void drop_grant(const struct offer *offer, void *base)
{
    if (gpu.device->driver->export_end)
        CHECK_OK(DEVICE_CALL(gpu.device, export_end, &offer->grant));
    CHECK_OK(DEVICE_CALL(gpu.device, free, &plain, base));
}

TEST(a_grant_is_shared_with_another_process_and_its_successor_has_a_new_handle)
{
    struct offer first = {.size = 4 * MIB};
    struct offer second = first;
    gpu_require();
    void *base = export_new_grant(&first);
    check_importer_answers(first, base);
    drop_grant(&first, base);

    base = export_new_grant(&second);
    if (gpu.fake)
        CHECK(memcmp(first.grant.bytes, second.grant.bytes, sizeof first.grant.bytes) != 0);
    drop_grant(&second, base);
}

TEST(a_piece_is_shared_with_another_process)
{
    uint64_t piece = 0;
    gpu_require();
    if (!gpu.device->features.exports_pieces)
        test_skip("the driver cannot share virtual memory");
    struct offer offer = {.size = gpu.device->features.granule, .is_piece = true};
    REQUIRE_OK(DEVICE_CALL(gpu.device, piece_create, offer.size, &piece));
    void *base = map_piece(piece, offer.size);
    REQUIRE_OK(device_fill(gpu.device, base, SENT, offer.size));
    REQUIRE_OK(DEVICE_CALL(gpu.device, piece_export, piece, &offer.grant.descriptor));
    check_importer_answers(offer, base);
    CHECK_EQ(close(offer.grant.descriptor), 0);
    drop_piece(piece, base, offer.size);
}

TEST(timers_measure_the_work_between_them)
{
    const uint64_t duration = 5000000;
    void *start = nullptr;
    void *end = nullptr;
    uint64_t elapsed = 0;
    gpu_require();
    test_stream stream = gpu_stream();
    void *base = nullptr;
    REQUIRE_OK(DEVICE_CALL(gpu.device, alloc, &plain, 8 * MIB, 512, &base));
    REQUIRE_OK(DEVICE_CALL(gpu.device, timer_create, &start));
    REQUIRE_OK(DEVICE_CALL(gpu.device, timer_create, &end));

    CHECK_OK(DEVICE_CALL(gpu.device, event_record, start, stream.native));
    gpu.vendor->fill_async(base, 0, 8 * MIB, stream.native);
    if (gpu.fake) {
        gpu.fake->launch(stream.native, base, 1);
        gpu.fake->spend(stream.native, duration);
    }
    CHECK_OK(DEVICE_CALL(gpu.device, event_record, end, stream.native));
    if (gpu.fake)
        CHECK_STATUS(DEVICE_CALL(gpu.device, timer_elapsed, start, end, &elapsed), TARN_ERROR_BUSY);
    CHECK_OK(DEVICE_CALL(gpu.device, event_sync, end));
    CHECK_OK(DEVICE_CALL(gpu.device, timer_elapsed, start, end, &elapsed));
    CHECK(gpu.fake ? elapsed == duration : elapsed > 0);

    CHECK_OK(DEVICE_CALL(gpu.device, event_destroy, start));
    CHECK_OK(DEVICE_CALL(gpu.device, event_destroy, end));
    CHECK_OK(DEVICE_CALL(gpu.device, free, &plain, base));
}
