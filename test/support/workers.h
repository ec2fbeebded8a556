/* Threads in which checks work, and ways to order them. */
#ifndef TEST_WORKERS_H
#define TEST_WORKERS_H

#include <pthread.h>
#include <stdatomic.h>

typedef void (*thread_body)(void *context, unsigned index);

typedef struct thread_group {
    struct test_thread *threads;
    unsigned count;
} thread_group;

/* Starts `count` threads, numbered from 0. */
thread_group threads_start(unsigned count, thread_body body, void *context);
void threads_join(thread_group group);
void threads_run(unsigned count, thread_body body, void *context);

/* Waits until another thread sets the flag. Fails the test and stops if none ever does. */
void flag_wait(atomic_bool *flag);

void sleep_ms(unsigned milliseconds);

#endif
