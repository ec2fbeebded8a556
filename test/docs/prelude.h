/* The names that the manual's fragments take for granted. A fragment may declare its own. */
#ifndef TEST_DOCS_PRELUDE_H
#define TEST_DOCS_PRELUDE_H

#include <assert.h>
#include <err.h>
#include <stdio.h>
#include <sys/socket.h>
#include <tarn/tarn.h>

#ifdef __cplusplus
#include <string>
#include <tarn/tarn.hpp>
#include <vector>
#endif

extern tarn_pool *pool, *pinned_pool, *device_pool;
extern tarn_device *device, *gpu, *gpu0, *gpu1;
extern tarn_stream *stream;
extern void *block, *buffer, *data, *on_gpu, *pinned, *received, *context;
extern size_t size, bytes, length;
extern uint64_t key;
extern unsigned local_rank;
extern int connection;

/* A runtime's own handles and functions. */
extern struct native_context *my_context, *ze_context;
extern struct native_device *ze_device;
extern struct native_stream *my_stream;
extern int hip_device;

void launch_kernel(void *memory, struct native_stream *on);
void begin_capture(struct native_stream *on);
void end_capture(struct native_stream *on);
void run_one_step(void);

#endif
