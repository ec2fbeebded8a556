/* The CUDA context and stream that a worker's contender runs in. */
#ifndef BENCH_CUDA_SESSION_H
#define BENCH_CUDA_SESSION_H

typedef struct cuda_session {
    int device;
    void *context; /* the primary context */
    void *stream;
} cuda_session;

/* Starts the driver and makes the context current. The session lasts as long as the worker. */
cuda_session cuda_start(int ordinal);

/* Makes that context current in this thread, if there is a session. */
void cuda_enter_thread(void);

#endif
