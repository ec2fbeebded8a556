#include "exiting.h"

#include <pthread.h>

atomic_bool exiting_is_followed;

static pthread_key_t key;
static _Thread_local enum { UNSEEN, RUNNING, EXITING } stage;

static void on_thread_exit(void *value)
{
    (void)value;
    stage = EXITING;
}

void exiting_follow(void)
{
    STORE(exiting_is_followed, pthread_key_create(&key, on_thread_exit) == 0, release);
}

bool exiting_check(void)
{
    if (stage == UNSEEN) {
        stage = RUNNING; /* first, because pthread_setspecific may allocate */
        pthread_setspecific(key, &key);
    }
    return stage == EXITING;
}
