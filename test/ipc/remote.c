#include "remote.h"

#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

constexpr int EXIT_SKIPPED = 77;

static struct {
    pid_t process;
    int socket;
    bool must_carry;
    message last_export;
} remote;

static int reap(void)
{
    int status = 0;

    if (remote.process > 0) {
        close(remote.socket);
        CHECK_EQ(waitpid(remote.process, &status, 0), remote.process);
    }
    remote.process = 0;
    return status;
}

static void drop_descriptors(void)
{
    while (remote.last_export.descriptor_count > 0)
        close(remote.last_export.descriptors[--remote.last_export.descriptor_count]);
}

static void stop(void *)
{
    drop_descriptors();
    CHECK_OK(tarn_ipc_purge(nullptr));
    CHECK_OK(tarn_ipc_limit_idle(GIB));

    tarn_ipc_cache_stats stats = cache_stats();
    CHECK_EQ(stats.open_bytes + stats.idle_bytes, 0);
    CHECK_EQ(stats.maps, stats.unmaps);
    CHECK_EQ(reap(), 0);
}

static bool may_take_descriptors(void)
{
    int process = (int)syscall(SYS_pidfd_open, remote.process, 0);
    int taken = (int)syscall(SYS_pidfd_getfd, process, STDIN_FILENO, 0);

    if (process >= 0)
        close(process);
    return taken >= 0 && close(taken) == 0;
}

static void spawn(void)
{
    char program[PATH_MAX];
    char *arguments[] = {program, "--child", "--spec", (char *)memory_spec(), nullptr};
    posix_spawn_file_actions_t actions;
    int ends[2];

    test_path(program, sizeof program, "test-ipc-exporter");
    REQUIRE(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) == 0);
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
    CHECK_EQ(test_spawn(&remote.process, &actions, arguments), 0);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    remote.socket = ends[0];
}

void remote_start(const char *settings)
{
    message request = {.action = ACTION_OPEN_POOL};

    spawn();
    snprintf(request.text, sizeof request.text, "%s,%s", memory_spec(), settings);
    send(remote.socket, &request, sizeof request, MSG_NOSIGNAL);
    if (!message_receive(remote.socket, &request)) {
        int status = reap();

        REQUIRE(WIFEXITED(status) && WEXITSTATUS(status) == EXIT_SKIPPED);
        test_skip("no such GPU");
    }
    remote.must_carry = is_on_gpu() && !may_take_descriptors();
    test_defer(stop, nullptr);
}

void remote_require(const char *settings)
{
    memory_require();
    remote_start(settings);
}

void remote_kill(void)
{
    REQUIRE(kill(remote.process, SIGKILL) == 0);
    CHECK(WIFSIGNALED(reap()));
}

message remote_ask(message request)
{
    message_send(remote.socket, &request);
    REQUIRE(message_receive(remote.socket, &request));
    if (request.status != TARN_OK)
        REQUIRE_OK(tarn_fail(request.status, "in the exporter: %s", request.text));
    return request;
}

char *remote_alloc(size_t size)
{
    return remote_ask((message){ACTION_ALLOC, .size = size}).address;
}

void remote_release(char *block)
{
    drop_descriptors();
    remote_ask((message){ACTION_FREE, .address = block});
    remote_ask((message){.action = ACTION_TRIM});
}

message remote_export(char *address)
{
    drop_descriptors();
    remote.last_export = remote_ask((message){ACTION_EXPORT, .address = address});
    return remote.last_export;
}

message remote_share(char *address, size_t size, unsigned seed)
{
    remote_ask((message){ACTION_WRITE, address, size, .seed = seed});
    return remote_export(address);
}

tarn_status open_carrying(const message *exported, void **ptr)
{
    tarn_ipc_options options = {.descriptors = exported->descriptors,
                                .descriptor_count = exported->descriptor_count};

    return tarn_ipc_open(&exported->handle, sizeof exported->handle, &options, ptr);
}

tarn_status try_open(const message *exported, void **ptr)
{
    tarn_status status = tarn_ipc_open(&exported->handle, sizeof exported->handle, nullptr, ptr);

    return status == TARN_ERROR_UNSUPPORTED && remote.must_carry ? open_carrying(exported, ptr)
                                                                 : status;
}

char *must_open(const message *exported)
{
    void *ptr = nullptr;

    REQUIRE_OK(try_open(exported, &ptr));
    return ptr;
}

tarn_ipc_cache_stats cache_stats(void)
{
    tarn_ipc_cache_stats stats;

    REQUIRE_OK(tarn_ipc_stats(&stats));
    return stats;
}
