/* How a shared library adds an allocator to tarn-bench: it defines `tarn_bench_plugin`.
 * The library is loaded in a child process, and the peer is named after its file. */
#ifndef TARN_BENCH_PEER_H
#define TARN_BENCH_PEER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define TARN_BENCH_PEER_VERSION 1

/* Both count from the pool's opening. A figure that is left at -1 is not reported. */
typedef struct tarn_bench_usage {
    int64_t peak_reserved_bytes;
    int64_t provider_calls;
} tarn_bench_usage;

typedef struct tarn_bench_peer {
    uint32_t version;    /* TARN_BENCH_PEER_VERSION */
    bool cuda_device;    /* it serves CUDA device memory; otherwise host memory */
    bool stream_ordered; /* its calls are ordered on the stream given to `open` */

    /* Makes an empty pool, or returns NULL. On CUDA, device `ordinal`'s primary context is current
     * in every thread and `stream` is a CUstream. Only one pool is open at a time. */
    void *(*open)(int ordinal, void *stream);

    /* Called once every block is freed. Must return all memory to the system or the driver. */
    void (*close)(void *pool);

    /* Called from any thread. `size` is never 0, and NULL means failure. */
    void *(*alloc)(void *pool, size_t size);
    void (*free)(void *pool, void *block, size_t size);

    /* Optional. */
    void (*usage)(void *pool, tarn_bench_usage *usage);

    /* Optional: why this thread's `open` or `alloc` failed. */
    const char *(*last_error)(void);
} tarn_bench_peer;

#ifdef __cplusplus
extern "C" {
#endif
__attribute__((visibility("default"))) extern const tarn_bench_peer tarn_bench_plugin;
#ifdef __cplusplus
}
#endif

#endif
