/* Takes the input as a handle to describe, and as bits to flip in a real one whose checksum is then
 * put right. The process that a handle names is always this program's own exporter. */
#include "ipc/handle.h"

#include "fuzz.h"

#include <string.h>
#include <sys/socket.h>
#include <tarn/tarn.h>
#include <unistd.h>

static struct handle real;

[[noreturn]] static void export_until_closed(int socket)
{
    tarn_pool *pool = nullptr;
    tarn_ipc_handle handle;

    EXPECT(tarn_pool_open("host,mapping=shared,growth=regions", &pool) == TARN_OK);
    for (size_t size = 8 * MIB; size >= KIB; size /= 8)
        EXPECT(tarn_ipc_export(tarn_alloc(pool, size), &handle) == TARN_OK);
    EXPECT(write(socket, &handle, sizeof handle) == sizeof handle);
    _exit(read(socket, &handle, 1) != 0);
}

int LLVMFuzzerInitialize(int *, char ***)
{
    int sockets[2];

    EXPECT(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, sockets) == 0);

    bool is_exporter = fork() == 0;
    close(sockets[!is_exporter]);
    if (is_exporter)
        export_until_closed(sockets[1]);
    EXPECT(read(sockets[0], &real, sizeof real) == sizeof real);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct handle forged = real;
    tarn_ipc_handle bytes;
    tarn_ipc_info info;
    void *ptr = nullptr;

    tarn_ipc_describe(data, size, &info);

    /* Pairs of a place and the bits to flip there. */
    for (size_t i = 0; i + 1 < size; i += 2)
        ((uint8_t *)&forged)[data[i] % sizeof forged] ^= data[i + 1];
    forged.chain.process = real.chain.process;
    handle_write(forged, &bytes);
    if (tarn_ipc_open(&bytes, sizeof bytes, nullptr, &ptr) != TARN_OK) {
        EXPECT(size >= 2 && *tarn_last_error());
        return 0;
    }
    EXPECT(tarn_ipc_describe(&bytes, sizeof bytes, &info) == TARN_OK);
    EXPECT(((char *)ptr)[0] == 0 && ((char *)ptr)[info.size - 1] == 0);
    EXPECT(tarn_ipc_close(ptr) == TARN_OK);
    if (size % 2)
        EXPECT(tarn_ipc_purge(nullptr) == TARN_OK);
    return 0;
}
