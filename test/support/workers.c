/* Threads for tests. */
#include "workers.h"

#include "harness.h"

#include <stdlib.h>
#include <unistd.h>

enum { FLAG_PATIENCE_MS = 30000 };

struct test_thread {
    pthread_t id;
    thread_body body;
    void *context;
    unsigned index;
};

static void call_body(void *argument)
{
    struct test_thread *thread = argument;
    thread->body(thread->context, thread->index);
}

static void *thread_main(void *thread)
{
    test_run_guarded(call_body, thread);
    return nullptr;
}

thread_group threads_start(unsigned count, thread_body body, void *context)
{
    struct test_thread *threads = NOT_NULL(calloc(count, sizeof *threads));
    for (unsigned i = 0; i < count; i++) {
        threads[i] = (struct test_thread){.body = body, .context = context, .index = i};
        if (pthread_create(&threads[i].id, nullptr, thread_main, &threads[i]) != 0)
            abort();
    }
    return (thread_group){threads, count};
}

void threads_join(thread_group group)
{
    for (unsigned i = 0; i < group.count; i++)
        pthread_join(group.threads[i].id, nullptr);
    free(group.threads);
}

void threads_run(unsigned count, thread_body body, void *context)
{
    threads_join(threads_start(count, body, context));
}

void flag_wait(atomic_bool *flag)
{
    for (unsigned waited_ms = 0; !atomic_load(flag); waited_ms++) {
        REQUIRE(waited_ms < FLAG_PATIENCE_MS);
        sleep_ms(1);
    }
}

void sleep_ms(unsigned milliseconds)
{
    usleep(milliseconds * 1000);
}
