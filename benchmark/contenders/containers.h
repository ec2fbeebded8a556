/* The two types of tarn.hpp, as the functions of a CALL_SIZED allocator. */
#ifndef BENCH_CONTAINERS_H
#define BENCH_CONTAINERS_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Each takes a tarn_pool. An allocation gives NULL in place of throwing. */
void *resource_allocate(void *pool, size_t size);
void resource_deallocate(void *pool, void *block, size_t size);
void *container_allocate(void *pool, size_t size);
void container_deallocate(void *pool, void *block, size_t size);

#ifdef __cplusplus
}
#endif

#endif
