/* The handles and enumerations that the other headers share. */
#ifndef TARN_TYPES_H
#define TARN_TYPES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define TARN_VERSION_MAJOR 0
#define TARN_VERSION_MINOR 1
#define TARN_VERSION_PATCH 0

/* Where the compiler can, calls skip the PLT: the jump is a tenth of a small allocation. */
#if defined(__GNUC__) && !defined(__clang__)
#define TARN_DIRECT_CALL __attribute__((noplt))
#else
#define TARN_DIRECT_CALL
#endif

#ifdef __cplusplus
#define TARN_API extern "C" __attribute__((visibility("default"))) TARN_DIRECT_CALL
#else
#define TARN_API __attribute__((visibility("default"))) TARN_DIRECT_CALL
#endif

typedef struct tarn_device tarn_device;
typedef struct tarn_provider tarn_provider;
typedef struct tarn_pool tarn_pool;
typedef struct tarn_stream tarn_stream;
typedef struct tarn_budget tarn_budget;

typedef enum tarn_backend {
    TARN_BACKEND_HOST = 0,
    TARN_BACKEND_CUDA = 1,
    TARN_BACKEND_HIP = 2,
    TARN_BACKEND_LEVEL_ZERO = 3,
} tarn_backend;

typedef enum tarn_memory_kind {
    TARN_KIND_DEFAULT = 0,          /* in options only: host on the host, device on a GPU */
    TARN_KIND_HOST = 1,             /* ordinary pageable memory */
    TARN_KIND_PINNED = 2,           /* page-locked host memory that the GPU can reach */
    TARN_KIND_DEVICE = 3,           /* the GPU's own memory */
    TARN_KIND_SHARED = 4,           /* migrates between host and GPU */
    TARN_KIND_SHARED_READ_ONLY = 5, /* shared, and mostly read: each side may keep a copy */
} tarn_memory_kind;

/* The names that specs use, such as "cuda" and "pinned"; "unknown" for any other value. */
TARN_API const char *tarn_backend_name(tarn_backend backend);
TARN_API const char *tarn_kind_name(tarn_memory_kind kind);

#endif
