/* Both ends of the conversation with a worker: the parent sends requests, and gets one reply to
 * each, and one when the contender has loaded. */
#include "worker.h"

#include "workloads/workloads.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* The row's pointers hold in the child, since traces are read before any fork. */
typedef struct request {
    row work;
    int64_t time_ns;
} request;

typedef struct reply {
    verdict result;
    profile about;
    sample figures;
} reply;

static int parent_socket;

const char *outcome_name(outcome status)
{
    static const char *const names[] = {"not run", "ok",      "absent",
                                        "failed",  "crashed", "timed out"};

    return names[status];
}

static void send_failure(const char *message)
{
    reply answer = {.result.status = FAILED};

    snprintf(answer.result.cause, sizeof answer.result.cause, "%s", message);
    send(parent_socket, &answer, sizeof answer, MSG_NOSIGNAL);
}

/* Keeps the one-off costs of a library and its driver out of every first pass. */
static void use_once(const contender *who)
{
    allocator heap = who->open(&(row){});

    allocator_free(heap.style, &heap, allocator_alloc(heap.style, &heap, KIB), KIB);
    allocator_close(&heap);
}

static sample take_turn(const contender *who, const target *memory, const request *next)
{
    static sample (*const runners[])(const contender *, const row *, int64_t) = {
        [WORK_CHURN] = run_churn, [WORK_LOOKUP] = run_lookup, [WORK_REPEAT] = run_repeat,
        [WORK_CALL] = run_call,   [WORK_POOLS] = run_pools,   [WORK_REPLAY] = run_replay};
    const row *work = &next->work;

    /* Writing one word of a big block would charge a malloc for clearing a huge page, which a real
     * program would go on to use. A host worker does one turn, so this is never undone. */
    if (memory->backend == TARN_BACKEND_HOST && (work->recording || work->max_size > 64 * KIB))
        prctl(PR_SET_THP_DISABLE, 1UL, 0UL, 0UL, 0UL);
    return runners[work->work](who, work, next->time_ns);
}

[[noreturn]] static void serve(const worker *child)
{
    reply answer = {.result.status = OK, .about = child->about};
    request next;

    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){});
    dup2(STDERR_FILENO, STDOUT_FILENO); /* a peer's chatter must not land in the report */
    set_failure_handler(send_failure);

    answer.about.traits = child->who.traits;
    child->who.load(child->who.argument, &answer.about);
    use_once(&child->who);
    while (send(parent_socket, &answer, sizeof answer, MSG_NOSIGNAL) == sizeof answer &&
           recv(parent_socket, &next, sizeof next, 0) == sizeof next)
        answer.figures = take_turn(&child->who, &answer.about.memory, &next);
    _exit(EXIT_SUCCESS);
}

void worker_start(worker *child)
{
    int ends[2];

    fflush(nullptr);
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0 ||
        (child->pid = fork()) < 0)
        fail("cannot start a child process: %s", strerror(errno));
    if (child->pid == 0) {
        close(ends[0]);
        parent_socket = ends[1];
        serve(child);
    }
    close(ends[1]);
    child->socket = ends[0];
}

void worker_dismiss(const worker *child)
{
    if (child->pid)
        kill(child->pid, SIGKILL);
}

/* Returns the wait status. A process that is already exiting keeps its own. */
static int reap(worker *child)
{
    int status = 0;

    worker_dismiss(child);
    waitpid(child->pid, &status, 0);
    close(child->socket);
    child->pid = 0;
    return status;
}

void worker_stop(worker *child)
{
    if (child->pid)
        reap(child);
}

static reply receive(worker *child, unsigned timeout_s)
{
    struct pollfd waiting = {.fd = child->socket, .events = POLLIN};
    reply answer = {};
    verdict *result = &answer.result;

    if (poll(&waiting, 1, (int)timeout_s * 1000) == 0) {
        result->status = TIMED_OUT;
        snprintf(result->cause, sizeof result->cause, "no answer in %u s", timeout_s);
    } else if (recv(child->socket, &answer, sizeof answer, 0) != sizeof answer) {
        int status = reap(child);

        result->status = CRASHED;
        if (WIFSIGNALED(status))
            snprintf(result->cause, sizeof result->cause, "%s", strsignal(WTERMSIG(status)));
        else
            snprintf(result->cause, sizeof result->cause, "exit status %d", WEXITSTATUS(status));
    }
    if (result->status != OK)
        worker_stop(child);
    return answer;
}

verdict worker_await_start(worker *child, unsigned timeout_s)
{
    reply answer = receive(child, timeout_s);

    if (answer.result.status == OK)
        child->about = answer.about;
    return answer.result;
}

verdict worker_run(worker *child, const row *work, int64_t time_ns, unsigned timeout_s,
                   sample *result)
{
    request next = {*work, time_ns};

    /* If the child has died, receiving says how. */
    send(child->socket, &next, sizeof next, MSG_NOSIGNAL);

    reply answer = receive(child, timeout_s);
    *result = answer.figures;
    return answer.result;
}
