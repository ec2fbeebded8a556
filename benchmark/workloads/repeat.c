/* Repeats: calls that a message-passing library makes for every message, and that Tarn answers from
 * what it has kept. */
#include "workloads/timing.h"
#include "workloads/workloads.h"

#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <tarn/tarn.h>
#include <unistd.h>

constexpr int WARM_UP = 4096;

typedef struct repeater {
    tarn_device *device;
    tarn_device *peer;
    tarn_ipc_handle handle;
} repeater;

typedef struct exporter {
    pid_t process;
    int socket;
} exporter;

static size_t reopen(void *state, size_t count)
{
    const repeater *self = state;
    void *ptr = nullptr;

    for (size_t i = 0; i < count; i++) {
        check_tarn(tarn_ipc_open(&self->handle, sizeof self->handle, nullptr, &ptr));
        check_tarn(tarn_ipc_close(ptr));
    }
    return count;
}

static size_t ask_affinity(void *state, size_t count)
{
    const repeater *self = state;
    tarn_affinity affinity;

    for (size_t i = 0; i < count; i++)
        check_tarn(tarn_device_affinity(self->device, &affinity));
    return count;
}

static size_t ask_peer(void *state, size_t count)
{
    const repeater *self = state;
    tarn_peer_info link;

    for (size_t i = 0; i < count; i++)
        check_tarn(tarn_peer_query(self->device, self->peer, &link));
    return count;
}

/* The next GPU of its backend, which is the same one if there is no other. */
static tarn_device *open_peer(const tarn_device *device)
{
    tarn_device_info info;
    tarn_device *peer = nullptr;
    int count = 0;

    check_tarn(tarn_device_get_info(device, &info));
    check_tarn(tarn_device_count(info.backend, &count));

    char *name = new_text("%s:%d", tarn_backend_name(info.backend), (info.ordinal + 1) % count);
    check_tarn(tarn_device_open(name, &peer));
    free(name);
    return peer;
}

int export_until_closed(const char *spec)
{
    tarn_pool *pool = nullptr;
    tarn_ipc_handle handle;

    check_tarn(tarn_pool_open(spec, &pool));
    check_tarn(tarn_ipc_export(tarn_alloc(pool, MIB), &handle));
    if (write(STDIN_FILENO, &handle, sizeof handle) != sizeof handle ||
        read(STDIN_FILENO, &handle, 1) != 0)
        fail("the importer broke off");
    check_tarn(tarn_pool_destroy(pool));
    return 0;
}

/* It runs this program afresh, since drivers do not work after a fork. The cache treats all memory
 * alike, so the pool is one that needs no descriptors carried. */
static exporter start_exporter(repeater *self)
{
    tarn_device_info device;
    posix_spawn_file_actions_t actions;
    exporter child = {};
    int ends[2];

    check_tarn(tarn_device_get_info(self->device, &device));

    char *spec =
        device.backend == TARN_BACKEND_HOST
            ? new_text("host,mapping=shared")
            : new_text("%s:%d,growth=regions", tarn_backend_name(device.backend), device.ordinal);
    char *arguments[] = {"tarn-bench", EXPORTER_OPTION, spec, nullptr};
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        fail("cannot make a socket pair");
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);

    int error =
        posix_spawn(&child.process, "/proc/self/exe", &actions, nullptr, arguments, environ);
    if (error)
        fail("cannot start the exporter: %s", strerror(error));
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    child.socket = ends[0];
    if (read(child.socket, &self->handle, sizeof self->handle) != sizeof self->handle)
        fail("no IPC handle came from a pool of %s", spec);
    free(spec);
    return child;
}

static void stop_exporter(exporter child)
{
    check_tarn(tarn_ipc_purge(nullptr));
    close(child.socket);
    waitpid(child.process, nullptr, 0);
}

sample run_repeat(const contender *who, const row *work, int64_t time_ns)
{
    static const step_function steps[] = {
        [REPEAT_IPC_OPEN] = reopen, [REPEAT_AFFINITY] = ask_affinity, [REPEAT_PEER] = ask_peer};
    allocator heap = who->open(work);
    repeater self = {.device = tarn_pool_device(heap.pool)};
    exporter child = work->repeated == REPEAT_IPC_OPEN ? start_exporter(&self) : (exporter){};

    if (work->repeated == REPEAT_PEER)
        self.peer = open_peer(self.device);
    steps[work->repeated](&self, 1);

    sample result = time_alone(&heap, steps[work->repeated], &self, WARM_UP, time_ns);
    if (child.process)
        stop_exporter(child);
    check_tarn(tarn_device_close(self.peer));
    allocator_close(&heap);
    return result;
}
